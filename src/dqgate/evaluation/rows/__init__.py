"""Fetches a few of the rows that break a check, for the report."""
