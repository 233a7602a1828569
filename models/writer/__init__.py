"""The writer, which words each reply."""
