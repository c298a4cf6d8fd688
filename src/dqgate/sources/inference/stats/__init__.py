"""Counts the kinds of value in text columns, from which their types are inferred."""
