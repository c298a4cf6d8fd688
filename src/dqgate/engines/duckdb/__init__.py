"""DuckDB: the private engine that checks files and frames, and a caller's own database."""

from dqgate.engines.spec import EngineSpec

ENGINE = EngineSpec(
    name="duckdb",
    title="DuckDB",
    database="dqgate.engines.duckdb.caller_table:CallersDuckDB",
    sqlglot_dialect="duckdb",
    schemes=("duckdb",),
    example_url="duckdb:///FILE",
    url_names_file=True,
    file_suffixes=(".duckdb",),
    libraries=("duckdb", "_duckdb"),
)
