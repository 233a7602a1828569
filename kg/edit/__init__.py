"""Edits to the graph: what they come to, the graph that they make, and their files."""
