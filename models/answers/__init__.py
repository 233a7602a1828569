"""Answers from the live graph: Qadpt's walk, with relations read from their names."""
