"""The ledger: the database of runs and decisions, on SQLite or PostgreSQL.

No other package knows its tables. They open a transaction with `Ledger.reading()` or
`Ledger.writing()`, and call its named queries.
"""
