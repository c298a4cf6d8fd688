"""Builds the views of typed columns, and defines them on the engine as one relation."""

from dqgate.capabilities import Capabilities
from dqgate.checks.exact import Operand, whole_microseconds
from dqgate.columns import NESTED, TEMPORAL, Column, FiniteProof, Relation
from dqgate.engines.base import Engine
from dqgate.engines.type_mapping import OWN_TYPE
from dqgate.sources.inference.binding import BoundColumn
from dqgate.sources.inference.casting import casts
from dqgate.sources.inference.column_types import TypedColumn
from dqgate.sources.inference.definition import ColumnViews, TypedSelect
from dqgate.sources.inference.parsed import parsed_select
from dqgate.sources.inference.vectors import vectors_of
from dqgate.sources.model import RawTable
from dqgate.sources.nested.json_sql import as_json
from dqgate.sql import INTERNAL, only_if, quote
from dqgate.suite.reading import Reading


def define_relation(
    engine: Engine,
    name: str,
    source: RawTable,
    reading: Reading,
    columns: list[TypedColumn],
    numbered: bool,
) -> Relation:
    """Defines a view of all the rows under `name`, and returns its description.

    With `numbered`, the view also says by number which file each row is from.
    """
    aliases, shadowed = _give_names(columns)
    capabilities = engine.capabilities
    made = [_column(column, source, capabilities) for column in columns]
    exact, if_finite, proofs = [], [], []
    for column, checked in zip(columns, made, strict=True):
        own_aliases = [alias for alias, owner in aliases.items() if owner == column.name]
        exact.append(_views(column, own_aliases, capabilities.decodes_files, assume_finite=False))
        if_finite.append(
            _views(column, own_aliases, capabilities.decodes_files, assume_finite=True)
        )
        # Without NaN, infinity minus infinity is NULL, and so a sum proves nothing.
        if column.cast.all_finite and (capabilities.has_nan or capabilities.has_zero_dates):
            proofs.append(FiniteProof(checked, f"(({column.cast.all_finite}) IS NOT FALSE)"))
    definition = TypedSelect(name, source.parts, exact, if_finite, tuple(proofs), numbered)
    engine.define(name, definition.select(None))
    definition.vectors = vectors_of(source, reading.read, list(zip(columns, made, strict=True)))
    if parsed := source.parsed:
        definition.parsed = parsed_select(definition, columns, parsed)
    visible = sorted(columns, key=lambda column: _position(column.bound, source))
    # `SELECT *` gives the source's own columns first, and no field that the suite does not name.
    named_paths = [c.name for c in visible if c.bound.parent and c.bound.named]
    return Relation(
        name=name,
        visible=(*(c.name for c in visible if not c.bound.parent), *aliases, *named_paths),
        columns={name: made[c.index] for c in reversed(columns) for name in c.bound.names},
        layout=tuple(made[column.index] for column in visible),
        headers={c.bound.header: c.name for c in visible if c.bound.header},
        schema={
            c.bound.header: c.bound.spec.type or OWN_TYPE[c.merged.holds or c.merged.stored]
            for c in visible
            if c.bound.header
        },
        declared=frozenset(reading.columns),
        shadowed=shadowed,
        capabilities=capabilities,
        has_secrets=any(spec.sensitive for spec in reading.columns.values()),
        definition=definition,
        folder_dates=source.folder_dates,
        folder_times=source.folder_times,
        notes=tuple(source.notes),
        name_advice=next(iter(source.name_advice), ""),
    )


def _position(bound: BoundColumn, source: RawTable) -> tuple[int, int, int]:
    """Returns a key that sorts the columns in the source's order, after any constants."""
    for index, (found, part) in enumerate(zip(bound.fields, source.parts, strict=True)):
        if found and not found.is_envelope:
            return index, part.fields.index(found), 0
        if found and found.path:  # The fields of a record follow its column.
            parent = next(at for at, one in enumerate(part.fields) if one.name == found.path[0])
            return index, parent, part.fields.index(found)
    return (-1, 0, 0) if any(bound.fields) else (len(source.parts), 0, 0)


def _give_names(columns: list[TypedColumn]) -> tuple[dict[str, str], frozenset[str]]:
    """Gives each column a name in SQL that differs from the others by more than letter case.

    Returns the suite's other names for the columns, each with the name that it stands for, and
    the suite's names that SQL would take for another column.
    """
    owners: dict[str, TypedColumn] = {}
    for column in columns:
        base = column.bound.name.replace("\0", " ")
        if base.lower().startswith(INTERNAL):
            base = f"x{base}"
        column.name = base
        copies = 1
        while column.name.lower() in owners:
            copies += 1
            column.name = f"{base}_{copies}"
        owners[column.name.lower()] = column
    aliases, shadowed = {}, set()
    for column in columns:
        if not column.is_read:
            continue
        for name in column.bound.names:
            if name.lower() not in owners:
                aliases[name] = column.name
                owners[name.lower()] = column
            elif owners[name.lower()] is not column:
                shadowed.add(name)
    return aliases, frozenset(shadowed)


def _views(
    column: TypedColumn, aliases: list[str], has_json: bool, assume_finite: bool
) -> ColumnViews:
    """Returns the SQL of each view of a column: its value, its text, its day, and so on."""
    cast = column.cast
    written = column.hidden("written")
    value = column.hidden("value")
    is_present = f"{value} IS NOT NULL"
    skips_cast = assume_finite and cast.all_finite is not None

    views = {written: written}
    for name in (column.name, *aliases):
        views[quote(name)] = value
    if column.type != "text":
        as_text = casts.as_written(written, column.merged.stored)
        if column.bound.spec.type in NESTED and has_json:
            as_text = as_json(value)  # The same list then has the same text in every format.
        views[column.hidden("text")] = only_if(is_present, as_text)
    if column.type == "timestamp":
        moment = whole_microseconds(Operand.of_sql(value, column.sql_type))
        views[column.hidden("day")] = only_if(is_present, cast.day or f"CAST({moment} AS DATE)")
    if cast.may_fail:
        is_unreadable = f"CASE WHEN {is_present} THEN FALSE ELSE NOT ({cast.missing}) END"
        views[column.hidden("unreadable")] = "FALSE" if skips_cast else is_unreadable
    parsed = f"{written if skips_cast else cast.value} AS {value}"
    return ColumnViews(written, column.merged.sql, parsed, views)


def _column(column: TypedColumn, source: RawTable, capabilities: Capabilities) -> Column:
    """Returns the column as checks see it."""
    bound, sql = column.bound, quote(column.name)
    lacking = (part for found, part in zip(bound.fields, source.parts, strict=True) if not found)
    return Column(
        name=column.name,
        type=column.type,
        sql=sql,
        text=sql if column.type == "text" else column.hidden("text"),
        day=column.hidden("day") if column.type == "timestamp" else sql,
        unreadable=column.hidden("unreadable") if column.cast.may_fail else "FALSE",
        written=column.hidden("written"),
        suspect=_suspect(column, capabilities),
        sensitive=bound.sensitive,
        absent_from=tuple(str(file) for part in lacking if part.fields for file in part.files),
        native=" or ".join(sorted({f.native for f in bound.fields if f and f.native})) or None,
        required=min(
            (f.required for f in bound.fields if f and f.required is not None), default=None
        ),
        named=bound.named,
        optional=bound.spec.optional,
        stand_in=not any(bound.fields),
        void=column.is_all_null,
        sql_type=column.sql_type,
        advice=column.advice,
        nested_type=bound.nested_type,
        json_structure=bound.json_structure if column.type == "text" else None,
        parent=bound.parent,
        is_decimal=bound.spec.type == "decimal",
    )


def _suspect(column: TypedColumn, capabilities: Capabilities) -> str | None:
    """Returns a test on the stored value that is true of any unreadable one, if there is one."""
    own = OWN_TYPE[column.merged.stored]
    if column.is_trimmed or (
        column.bound.spec.type == "decimal" and column.merged.stored == "float"
    ):
        return None
    if own != column.type and (own, column.type) != ("integer", "number"):
        return None
    if not column.cast.may_fail:
        return "FALSE"
    if capabilities.has_zero_dates and own in TEMPORAL:
        # No index finds a date such as 2024-02-00, so that one is placed by its stored value.
        return f"{column.hidden('written')} < DATE '0001-01-02'"
    return f"NOT isfinite({column.hidden('written')})"
