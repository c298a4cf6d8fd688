"""Defines a source on the engine as one typed relation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from dqgate.columns import TEMPORAL, Column, ColumnType, Need, Relation, Shortcut, Slim
from dqgate.engines.base import Engine
from dqgate.sources import casts
from dqgate.sources.binding import Slot, bind
from dqgate.sources.casts import Cast, Style
from dqgate.sources.definition import FILE, Definition, Views, as_stored
from dqgate.sources.model import TEXTUAL, Source, Stored
from dqgate.sources.sensitivity import mark_sensitive
from dqgate.sources.survey import Census, Survey, take_census, text_type
from dqgate.sql import INTERNAL, only_if, quote
from dqgate.suite.reading import Reading

_OWN_TYPE: dict[Stored, ColumnType | Literal["other"]] = {
    "other": "other",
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
}


@dataclass
class _Typed:
    slot: Slot
    index: int
    name: str = ""
    type: ColumnType | Literal["other"] = "other"
    census: Census | None = None
    cast: Cast = field(init=False)

    def hidden(self, role: str) -> str:
        return f"{INTERNAL}{role}{self.index}"

    @property
    def stored(self) -> list[str]:
        return [self.slot.sql_in(index) for index in range(len(self.slot.fields))]

    @property
    def is_read(self) -> bool:
        return bool(self.slot.spec.type) or self.slot.need > Need.NAME


def define(
    engine: Engine, label: str, source: Source, reading: Reading, needs: Mapping[str, Need]
) -> Relation:
    """Raises `Unreadable` where the data could be read in two ways."""
    slots = bind(source, reading.columns, needs)
    mark_sensitive(slots, reading.columns)
    columns = [_Typed(slot, index) for index, slot in enumerate(slots)]
    full = f"{INTERNAL}{label}"
    style = _decide_types(engine, source, reading, columns)
    aliases, shadowed = _give_names(columns)

    for column in columns:
        column.cast = _cast(column, style)
    spellings = [[alias for alias in aliases if aliases[alias] == c.name] for c in columns]
    exact, hopeful = (
        [_views(*pair, hope) for pair in zip(columns, spellings, strict=True)]
        for hope in (False, True)
    )
    definition = Definition(source.parts, exact, hopeful)
    engine.define(full, whole := definition.select())
    proofs = [f"({c.cast.needless}) IS NOT FALSE" for c in columns if c.cast.needless]
    shortcut = Shortcut(definition.select(hopeful=True), tuple(proofs), whole)
    made = [_column(column, source) for column in columns]
    visible = sorted(columns, key=lambda column: _position(column.slot, source))
    names = [quote(name) for name in (*(column.name for column in visible), *aliases)]
    return Relation(
        name=full,
        public=", ".join(names) or FILE,
        columns={name: made[c.index] for c in reversed(columns) for name in c.slot.spellings},
        layout=tuple(made[column.index] for column in visible),
        headers={c.slot.header: c.name for c in visible if c.slot.header},
        schema={
            c.slot.header: c.slot.spec.type or _OWN_TYPE[c.slot.stored]
            for c in visible
            if c.slot.header
        },
        declared=frozenset(reading.columns),
        shadowed=shadowed,
        translated=engine.translates,
        has_secrets=any(spec.sensitive for spec in reading.columns.values()),
        shortcut=shortcut if proofs and engine.has_nan else None,
        slim=None if engine.translates else Slim(full, definition.names, definition.select),
        folder_dates=source.folder_dates,
        notes=tuple(source.notes),
    )


def _position(slot: Slot, source: Source) -> tuple[int, int]:
    """The source's order, after any constants."""
    for index, (found, part) in enumerate(zip(slot.fields, source.parts, strict=True)):
        if found and not found.spare:
            return index, part.fields.index(found)
    return (-1, 0) if any(slot.fields) else (len(source.parts), 0)


def _decide_types(engine: Engine, source: Source, reading: Reading, columns: list[_Typed]) -> Style:
    options = reading.read
    style = Style(date_format=options.date_format, missing=options.missing)
    localised = bool(source.localised or options.decimal or options.thousands)
    for column in columns:
        slot = column.slot
        column.type = slot.spec.type or _stored_type(slot)
        if slot.stored in TEXTUAL and _may_be_more_than_text(slot):
            written = column.hidden("written")
            raw = f"({as_stored(source.parts, {written: column.stored})}) AS stored"
            dates = slot.spec.type in TEMPORAL or slot.need is Need.TEMPORAL
            column.census = take_census(engine, raw, written, style, localised, dates)
            column.type = slot.spec.type or text_type(slot, column.census, localised)
    surveyed = {column.slot.name: column for column in columns if column.census}
    survey = Survey(
        censuses={name: c.census for name, c in surveyed.items() if c.census},
        types={name: c.type for name, c in surveyed.items() if c.type != "other"},
        lenient=[
            n for n, c in surveyed.items() if not c.slot.spec.type and c.slot.need is Need.ANY
        ],
        notes=source.notes,
    )
    style = survey.with_dates(survey.with_numbers(style, options, source) if localised else style)
    for name, column in surveyed.items():
        column.type = survey.types[name]
    return style


def _may_be_more_than_text(slot: Slot) -> bool:
    if slot.spec.type:
        return slot.spec.type not in ("text", "boolean")
    if slot.need is Need.BOOLEAN:
        return False
    return slot.need > Need.TEXT or (slot.need is Need.ANY and slot.stored == "untyped")


def _stored_type(slot: Slot) -> ColumnType | Literal["other"]:
    own = _OWN_TYPE[slot.stored]
    if slot.need is Need.BOOLEAN:
        return "boolean"
    if slot.need is Need.NUMBER and own != "integer":
        return "number"
    return "date" if slot.need is Need.TEMPORAL and own not in TEMPORAL else own


def _give_names(columns: list[_Typed]) -> tuple[dict[str, str], frozenset[str]]:
    """Names that differ by more than case, the suite's first; then its other spellings."""
    owners: dict[str, _Typed] = {}
    for column in columns:
        base = column.slot.name.replace("\0", " ")
        name = base = f"x{base}" if base.lower().startswith(INTERNAL) else base
        copies = 1
        while name.lower() in owners:
            name = f"{base}_{(copies := copies + 1)}"
        column.name, owners[name.lower()] = name, column
    aliases, shadowed = {}, set()
    for column in columns:
        for spelling in column.slot.spellings if column.is_read else ():
            if spelling.lower() not in owners:
                aliases[spelling], owners[spelling.lower()] = column.name, column
            elif owners[spelling.lower()] is not column:
                shadowed.add(spelling)
    return aliases, frozenset(shadowed)


def _cast(column: _Typed, style: Style) -> Cast:
    written = column.hidden("written")
    if column.type == "other" or not column.is_read:
        return Cast(written, "TRUE", may_fail=False)
    zoned = bool(column.census and column.census.zoned)
    if column.census and column.census.kinds.keys() <= {"year first"}:
        style = replace(style, only_year_first=True)
    if column.census and column.census.plain:
        style = replace(style, plain=frozenset(column.census.kinds))
    return casts.cast(written, column.slot.stored, column.type, style, zoned)


def _views(column: _Typed, aliases: list[str], hopeful: bool) -> Views:
    cast, written, value = column.cast, column.hidden("written"), column.hidden("value")
    trusted, present = hopeful and cast.needless, f"{value} IS NOT NULL"
    roles = {}
    if column.type != "text":
        roles["text"] = only_if(present, casts.as_written(written, column.slot.stored))
    if column.type == "timestamp":
        roles["day"] = only_if(present, cast.day or f"CAST({value} AS DATE)")
    if cast.may_fail:
        unreadable = f"CASE WHEN {present} THEN FALSE ELSE NOT ({cast.missing}) END"
        roles["unreadable"] = "FALSE" if trusted else unreadable
    shown = {written: written} | {quote(name): value for name in (column.name, *aliases)}
    shown |= {column.hidden(role): sql for role, sql in roles.items()}
    return Views(written, column.stored, f"{written if trusted else cast.value} AS {value}", shown)


def _column(column: _Typed, source: Source) -> Column:
    slot, sql = column.slot, quote(column.name)
    lacking = (part for found, part in zip(slot.fields, source.parts, strict=True) if not found)
    return Column(
        name=column.name,
        type=column.type,
        sql=sql,
        text=sql if column.type == "text" else column.hidden("text"),
        day=column.hidden("day") if column.type == "timestamp" else sql,
        unreadable=column.hidden("unreadable") if column.cast.may_fail else "FALSE",
        written=column.hidden("written"),
        suspect=_suspect(column),
        sensitive=slot.sensitive,
        absent_from=tuple(str(file) for part in lacking if part.fields for file in part.files),
        native=" or ".join(sorted({f.native for f in slot.fields if f and f.native})) or None,
        required=min(
            (f.required for f in slot.fields if f and f.required is not None), default=None
        ),
        named=slot.named,
        optional=slot.spec.optional,
        stand_in=not any(slot.fields),
        void=not slot.spec.type and bool(column.census and not column.census.kinds),
    )


def _suspect(column: _Typed) -> str | None:
    own = _OWN_TYPE[column.slot.stored]
    if own != column.type and (own, column.type) != ("integer", "number"):
        return None
    return f"NOT isfinite({column.hidden('written')})" if column.cast.may_fail else "FALSE"
