"""Data frames and lists of records."""
