"""Engines run SQL. `base.Engine` is the boundary, and DuckDB the engine for files."""
