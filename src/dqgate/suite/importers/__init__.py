"""Makes suites from the rules of other tools.

The package of each tool has a function `translate`, which returns a `Draft` for each table.
"""
