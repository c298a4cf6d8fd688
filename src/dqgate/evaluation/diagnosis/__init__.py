"""Looks for what the bad rows of a failed check have in common."""
