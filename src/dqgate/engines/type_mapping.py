"""The three vocabularies of types, and the one place where each is mapped to the next.

| Vocabulary           | Says                                  | Used by                    |
|----------------------|---------------------------------------|----------------------------|
| `SqlType`            | what an expression is in a database   | the translation of SQL     |
| `StoredType`         | how a file or a table holds a column  | readers and type inference |
| `columns.ColumnType` | what a column means                   | suites and checks          |
"""

from typing import Literal

from dqgate.columns import ColumnType

# "ts" is a timestamp without a zone, and "tstz" one with a zone. A "span" is an interval in
# microseconds. A value of any "other" type is held as its text.
SqlType = Literal[
    "null", "bool", "int", "dec", "float", "text", "date", "ts", "tstz", "span", "other"
]
# "untyped" is text from a format that has no types. An "instant" is a timestamp with a zone,
# and "numeric" a decimal that may be NaN or infinite.
StoredType = Literal[
    "untyped",
    "text",
    "integer",
    "decimal",
    "numeric",
    "float",
    "boolean",
    "date",
    "timestamp",
    "instant",
    "other",
]

# How a database's column of each type is stored, unless its engine says otherwise.
STORED_TYPE: dict[SqlType, StoredType] = {
    "bool": "boolean",
    "int": "integer",
    "dec": "decimal",
    "float": "float",
    "text": "text",
    "date": "date",
    "ts": "timestamp",
    "tstz": "instant",
    "other": "other",
}
# The type of a column that is taken as it is stored.
OWN_TYPE: dict[StoredType, ColumnType | Literal["other"]] = {
    "untyped": "text",
    "text": "text",
    "integer": "integer",
    "decimal": "number",
    "numeric": "number",
    "float": "number",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
    "instant": "timestamp",
    "other": "other",
}
# The type in which DuckDB holds a value of each type.
DUCKDB_TYPE: dict[SqlType, str] = {
    "null": "VARCHAR",
    "bool": "BOOLEAN",
    "int": "BIGINT",
    "dec": "DECIMAL(38, 10)",
    "float": "DOUBLE",
    "text": "VARCHAR",
    "date": "DATE",
    "ts": "TIMESTAMP",
    "tstz": "TIMESTAMPTZ",
    "other": "VARCHAR",
}
_FROM_DUCKDB: dict[str, SqlType] = {
    '"NULL"': "null",
    "BOOLEAN": "bool",
    "DECIMAL": "dec",
    "FLOAT": "float",
    "DOUBLE": "float",
    "VARCHAR": "text",
    "DATE": "date",
    "TIMESTAMP": "ts",
    "TIMESTAMP_S": "ts",
    "TIMESTAMP_MS": "ts",
    "TIMESTAMP_NS": "ts",
    "TIMESTAMPTZ": "tstz",
    "TIMESTAMP WITH TIME ZONE": "tstz",
    "TIMESTAMPTZ_NS": "tstz",
}


def from_duckdb(native: str) -> SqlType:
    """Returns the type that DuckDB's DESCRIBE calls `native`, such as DECIMAL(18,2)."""
    name = native.partition("(")[0]
    if name.endswith(("INT", "INTEGER")):
        return "int"
    return _FROM_DUCKDB.get(name, "other")
