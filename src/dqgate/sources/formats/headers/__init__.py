"""Finds the header of a table in delimited text or in a sheet."""
