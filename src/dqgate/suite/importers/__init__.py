"""Suites from the rules of other tools. Each format's `translate` gives a draft for each table."""
