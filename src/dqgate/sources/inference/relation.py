"""Builds the views of typed columns, and defines them on the engine as one relation."""

from dqgate.checks.exact import Operand, whole_microseconds
from dqgate.columns import Column, Relation, Shortcut, Slim
from dqgate.engines.base import Engine
from dqgate.sources.inference.binding import BoundColumn
from dqgate.sources.inference.casting import casts
from dqgate.sources.inference.column_types import OWN_TYPE, TypedColumn
from dqgate.sources.inference.definition import Definition, Views
from dqgate.sources.model import RawTable
from dqgate.sql import INTERNAL, only_if, quote
from dqgate.suite.reading import Reading


def define_relation(
    engine: Engine,
    full: str,
    source: RawTable,
    reading: Reading,
    columns: list[TypedColumn],
    numbered: bool,
) -> Relation:
    aliases, shadowed = _give_names(columns)
    spellings = [[alias for alias in aliases if aliases[alias] == c.name] for c in columns]
    exact, hopeful = (
        [_views(*pair, hope) for pair in zip(columns, spellings, strict=True)]
        for hope in (False, True)
    )
    definition = Definition(source.parts, exact, hopeful, numbered)
    engine.define(full, whole := definition.select())
    proofs = [f"({c.cast.needless}) IS NOT FALSE" for c in columns if c.cast.needless]
    shortcut = Shortcut(definition.select(hopeful=True), tuple(proofs), whole)
    made = [_column(column, source) for column in columns]
    visible = sorted(columns, key=lambda column: _position(column.bound, source))
    return Relation(
        name=full,
        visible=(*(column.name for column in visible), *aliases),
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
        capabilities=engine.capabilities,
        has_secrets=any(spec.sensitive for spec in reading.columns.values()),
        shortcut=shortcut if proofs and engine.capabilities.has_nan else None,
        slim=Slim(full, definition.names, definition.select)
        if engine.capabilities.has_scratch_tables
        else None,
        folder_dates=source.folder_dates,
        notes=tuple(source.notes),
    )


def _position(bound: BoundColumn, source: RawTable) -> tuple[int, int]:
    """The source's order, after any constants."""
    for index, (found, part) in enumerate(zip(bound.fields, source.parts, strict=True)):
        if found and not found.is_envelope:
            return index, part.fields.index(found)
    return (-1, 0) if any(bound.fields) else (len(source.parts), 0)


def _give_names(columns: list[TypedColumn]) -> tuple[dict[str, str], frozenset[str]]:
    """Names that differ by more than case, the suite's first; then its other spellings."""
    owners: dict[str, TypedColumn] = {}
    for column in columns:
        base = column.bound.name.replace("\0", " ")
        name = base = f"x{base}" if base.lower().startswith(INTERNAL) else base
        copies = 1
        while name.lower() in owners:
            name = f"{base}_{(copies := copies + 1)}"
        column.name, owners[name.lower()] = name, column
    aliases, shadowed = {}, set()
    for column in columns:
        for spelling in column.bound.names if column.is_read else ():
            if spelling.lower() not in owners:
                aliases[spelling], owners[spelling.lower()] = column.name, column
            elif owners[spelling.lower()] is not column:
                shadowed.add(spelling)
    return aliases, frozenset(shadowed)


def _views(column: TypedColumn, aliases: list[str], hopeful: bool) -> Views:
    cast, written, value = column.cast, column.hidden("written"), column.hidden("value")
    trusted, present = hopeful and cast.needless, f"{value} IS NOT NULL"
    roles = {}
    if column.type != "text":
        roles["text"] = only_if(present, casts.as_written(written, column.merged.stored))
    if column.type == "timestamp":
        moment = whole_microseconds(Operand.of_sql(value, column.sql_type))
        roles["day"] = only_if(present, cast.day or f"CAST({moment} AS DATE)")
    if cast.may_fail:
        unreadable = f"CASE WHEN {present} THEN FALSE ELSE NOT ({cast.missing}) END"
        roles["unreadable"] = "FALSE" if trusted else unreadable
    shown = {written: written} | {quote(name): value for name in (column.name, *aliases)}
    shown |= {column.hidden(role): sql for role, sql in roles.items()}
    return Views(
        written, column.merged.sql, f"{written if trusted else cast.value} AS {value}", shown
    )


def _column(column: TypedColumn, source: RawTable) -> Column:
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
        suspect=_suspect(column),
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
    )


def _suspect(column: TypedColumn) -> str | None:
    own = OWN_TYPE[column.merged.stored]
    if own != column.type and (own, column.type) != ("integer", "number"):
        return None
    return f"NOT isfinite({column.hidden('written')})" if column.cast.may_fail else "FALSE"
