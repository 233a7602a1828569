"""What users made, in one SQLite file."""
