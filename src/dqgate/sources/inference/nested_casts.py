"""The cast of a column that is declared `list` or `record`."""

from collections.abc import Sequence

from dqgate.engines.base import Engine
from dqgate.errors import UsageError
from dqgate.sources.inference.casting import text_sql
from dqgate.sources.inference.casting.casts import ColumnCast
from dqgate.sources.inference.text_columns import StoredColumn
from dqgate.sources.model import TEXTUAL
from dqgate.sources.nested.json_sql import if_it_starts_with
from dqgate.sources.nested.shape import structure
from dqgate.sql import literal


def nested_cast(column: StoredColumn, engine: Engine, missing: Sequence[str]) -> ColumnCast:
    """Returns the cast to a list or a struct. A value of any other kind is unreadable."""
    bound, written = column.bound, column.written
    declared = bound.nested_type
    assert declared
    is_stored_so = all(field.nested_type == declared for field in bound.fields if field)
    if column.merged.stored == "other" and is_stored_so:
        return ColumnCast(written, f"{written} IS NULL", may_fail=False)
    if not engine.capabilities.decodes_files:
        raise UsageError(
            f"the column {bound.name} is declared {declared}, but this database does not store it "
            "as one. Leave it undeclared, and read it with JSON functions"
        )
    if column.merged.stored in TEXTUAL:
        text = if_it_starts_with("[" if declared == "list" else "{", written)
        is_missing = text_sql.is_missing(written, missing)
    else:
        text = "CAST(NULL AS VARCHAR)"
        is_nan = f" OR isnan({written})" if column.merged.stored == "float" else ""
        is_missing = f"{written} IS NULL{is_nan}"
    kind = literal(bound.json_structure or structure([], declared))
    return ColumnCast(f"from_json({text}, {kind})", is_missing)
