"""Turns the values of a check's measures into its result. Nothing here runs a query."""
