"""Gives the columns of a source their names and types."""
