"""Tells a parser which columns to keep, and lets queries read those in place of the files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dqgate.columns import Need
from dqgate.errors import Unreadable
from dqgate.sources.inference.binding import BoundColumn, bind
from dqgate.sources.inference.column_types import TypedColumn
from dqgate.sources.inference.definition import ColumnViews, TypedSelect
from dqgate.sources.inference.vectors import parsed_kind
from dqgate.sources.model import ColumnsRead, ParsedColumns, ParsedType, Part, RawTable
from dqgate.suite.reading import ColumnSpec

_BY_DECLARED_TYPE: dict[str, list[ParsedType]] = {
    "number": ["numbers"],
    "integer": ["numbers"],
    "date": ["dates"],
}
_BY_NEED: dict[Need, list[ParsedType]] = {
    Need.NUMBER: ["numbers"],
    Need.TEMPORAL: ["dates"],
    Need.ANY: ["numbers", "dates"],
    Need.ORDERED: ["numbers", "dates"],
}


def columns_read(
    part: Part, declared: Mapping[str, ColumnSpec], needs: Mapping[str, Need]
) -> ColumnsRead:
    """Returns the columns of a part whose values the suite reads, with the types they may get."""
    try:
        bound = bind(RawTable([part]), declared, needs)
    except Unreadable:  # It is raised again when the table is defined.
        return {}
    found: dict[int, frozenset[ParsedType]] = {}
    for column in bound:
        [field] = column.fields
        if field and field.position is not None and (column.spec.type or column.need > Need.NAME):
            types = _possible_types(column)
            # Two of the suite's columns may be read from one of the file's.
            found[field.position] = types & found.get(field.position, types)
    return found


def _possible_types(column: BoundColumn) -> frozenset[ParsedType]:
    if column.spec.epoch:
        return frozenset()
    if column.spec.type:
        return frozenset(_BY_DECLARED_TYPE.get(column.spec.type, ()))
    return frozenset(_BY_NEED.get(column.need, ()))


def parsed_select(
    whole: TypedSelect, columns: Sequence[TypedColumn], parsed: ParsedColumns
) -> TypedSelect:
    """Returns the SELECT of those views that the parsed columns can give."""
    available = []
    for column, views in zip(columns, whole.exact, strict=True):
        [field] = column.bound.fields
        position = field.position if field else None
        if field is None or field.is_envelope or parsed.has_text(position):
            available.append(views)
        elif position is not None and parsed_kind(column, parsed.typed.get(position, {})):
            available.append(_typed_views(column, views))
    parts = [replace(whole.parts[0], relation=parsed.relation)]
    return TypedSelect(whole.name, parts, available, available, (), whole.numbered)


def _typed_views(column: TypedColumn, of_text: ColumnViews) -> ColumnViews:
    """Returns the views of a column that is kept as numbers or dates, and not as written."""
    value = column.hidden("value")
    views = {name: sql for name, sql in of_text.views.items() if sql == value}
    views[column.hidden("unreadable")] = "FALSE"
    typed = f"CAST({of_text.written} AS {column.sql_type or 'DATE'}) AS {value}"
    return of_text._replace(parsed=typed, views=views)
