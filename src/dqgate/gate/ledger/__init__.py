"""The ledger: runs, decisions and what follows from them, on SQLite or PostgreSQL."""
