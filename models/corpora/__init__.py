"""Readers of public data and of the labels in models/data, for training and evaluation."""
