"""Describes the places in a column's JSON as fields."""

from dqgate.sources.model import Field
from dqgate.sources.nested.json_sql import JsonValue
from dqgate.sources.nested.shape import CONTAINERS


def json_field(path: tuple[str, ...], value: JsonValue, sql: str) -> Field:
    """Returns the field at a path, which starts with the name of a column."""
    is_inner = len(path) > 1
    is_json = not value.shape.kinds.isdisjoint(CONTAINERS)
    return Field(
        ".".join(path),
        sql,
        value.stored,
        is_envelope=is_inner,
        sql_type="BOOLEAN" if value.stored == "boolean" else None,
        path=path if is_inner else (),
        is_json=is_json,
        shape=value.shape if is_json else None,
    )
