"""Embedded DuckDB, the engine for files and frames."""
