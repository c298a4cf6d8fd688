"""Works out which rows of a table need not be copied, because the run's filter will drop them.

A source uses this only to copy less. The real filter still runs on the copy, and the verdict must
be the same as on the whole table. So a row is left out only where its stored values prove that the
filter drops it. In particular, a row with an unreadable value in a column of the filter is kept.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from dqgate.columns import Need
from dqgate.engines.base import Engine
from dqgate.errors import Unreadable
from dqgate.sources.comparisons import Constant, required_comparisons
from dqgate.sources.inference.binding import BoundColumn, bind
from dqgate.sources.model import TEXTUAL, Field, Part, RawTable
from dqgate.sql import all_of, any_of, literal
from dqgate.suite.reading import Reading
from dqgate.suite_sql import PartitionValues, SuiteSql

TIMESTAMPS = ("timestamp", "instant")  # the stored types without a zone and with one
# For each stored type: the declared types, and the needs, under which its values stay as they are.
_TYPES_AS_STORED = {
    "integer": ("integer", "number"),
    "date": ("date",),
    "boolean": ("boolean",),
    "text": ("text",),
    "iso date": ("text", "date"),
    **dict.fromkeys(TIMESTAMPS, ("timestamp", "date")),
}
_WEAK_NEEDS = (Need.NAME, Need.ANY, Need.TEXT)
_NEEDS_AS_STORED = {
    "integer": (*_WEAK_NEEDS, Need.ORDERED, Need.NUMBER),
    "date": (*_WEAK_NEEDS, Need.ORDERED, Need.TEMPORAL),
    "boolean": (*_WEAK_NEEDS, Need.ORDERED, Need.BOOLEAN),
    "text": _WEAK_NEEDS,
    **dict.fromkeys(("iso date", *TIMESTAMPS), (*_WEAK_NEEDS, Need.ORDERED, Need.TEMPORAL)),
}
_ISO_DATE = re.compile(r"(19|20)\d\d-\d\d-\d\d", re.ASCII)
# Text that type inference may read with the help of other rows: 01/02/2026, and 1,234 or 1.234.
_UNCLEAR_DATE = r"^\D*\d\d?[-/.]\d\d?[-/.]\d\d"
_UNCLEAR_NUMBER = r"\d[.,]\d"


class StoredColumn(NamedTuple):
    """A column of the filter whose typed values are its stored values."""

    field: Field
    kind: str  # a key of `_TYPES_AS_STORED`


@dataclass(frozen=True)
class Pushdown:
    """A run's filters, with all that decides how the columns in them are read."""

    filters: Sequence[SuiteSql]
    values: PartitionValues
    reading: Reading
    needs: Mapping[str, Need]
    # Each gives further needs of some SQL that renames columns, from the columns' names in order.
    renamed_needs: Sequence[Callable[[Sequence[str]], Mapping[str, Need]]] = ()
    is_in_utc: bool = False  # whether the suite takes the date of an instant in UTC

    @property
    def conditions(self) -> list[str]:
        """Returns each filter as SQL, with the values of the partition in it."""
        return [where.render(self.values, ()) for where in self.filters]

    def condition(
        self,
        fields: Sequence[Field],
        unavailable: Collection[str] = (),
        iso_dates: Collection[str] = (),
    ) -> str | None:
        """Returns SQL on the fields that is true of every row that must be copied, or None for all.

        The SQL does not read the `unavailable` fields. The caller vouches that the text fields in
        `iso_dates` hold nothing but NULL and dates that pass `is_iso_date`.
        """
        columns = self.stored_columns(fields, iso_dates)
        if columns is None:
            return None

        def compare(name: str, operator: str, constants: Sequence[Constant]) -> str | None:
            column = columns[name]
            if column.field.name in unavailable:
                return None
            return _comparison(column, operator, constants)

        tests = [test for sql in self.conditions for test in required_comparisons(sql, compare)]
        dates = [column.field for column in columns.values() if column.kind == "date"]
        if not tests or any(field.name in unavailable for field in dates):
            return None
        # An infinite date is the only unreadable value that these columns can hold.
        infinite = [
            f"{field.sql} = DATE '{end}'" for field in dates for end in ("infinity", "-infinity")
        ]
        return any_of([all_of(tests), *infinite])

    def needs_other_rows(self, engine: Engine, part: Part) -> bool:
        """Returns whether rows that were left out of `part` could decide how its text is read.

        For instance, 01/02/2026 is read as the other rows of its column show. The caller must then
        copy the whole table.
        """
        clues = [_UNCLEAR_DATE]
        if self.reading.read.thousands or self.reading.read.currency:
            clues.append(_UNCLEAR_NUMBER)
        tests = [
            f"regexp_matches({field.sql}, {literal('|'.join(clues))})"
            for bound in self._bind(part.fields)
            for field in bound.fields
            if field and field.stored in TEXTUAL and not _stays_text(bound)
        ]
        if not tests:
            return False
        return bool(
            engine.fetch(f"SELECT 1 FROM {part.relation} WHERE {any_of(tests)} LIMIT 1").rows
        )

    def _bind(self, fields: Sequence[Field]) -> list[BoundColumn]:
        """Returns the columns as the run will bind them, each with the strongest need of it."""
        try:
            columns = bind(RawTable([Part("", list(fields))]), self.reading.columns, self.needs)
        except Unreadable:  # the run reports this when it binds the columns itself
            return []

        def position(column: BoundColumn) -> int:
            """Orders the columns as `SELECT *` does: constants, the table's own, absent ones."""
            field = column.fields[0]
            if field is None:
                return len(fields)
            return -1 if field.is_envelope else fields.index(field)

        names = [column.name for column in sorted(columns, key=position)]
        for needs_of in self.renamed_needs:
            needs = needs_of(names)
            for column in columns:
                column.need = max(column.need, needs.get(column.name, Need.NAME))
        return columns

    def stored_columns(
        self, fields: Sequence[Field], iso_dates: Collection[str], with_timestamps: bool = False
    ) -> dict[str, StoredColumn] | None:
        """Returns the filters' columns by name, or None unless each is read just as it is stored.

        Any other column could have an unreadable value in any row, or take its type from all rows.
        Only a caller that can tell which timestamps are infinite asks for those.
        """
        if any(map(self.values.absent_from, self.filters)):
            return None  # the real filter reports what is wrong with it
        # The suite's columns come first, and take a name from a column of the table that has it.
        by_name = {name: bound for bound in reversed(self._bind(fields)) for name in bound.names}
        columns = {}
        for name in (name for where in self.filters for name in where.needs):
            bound = by_name.get(name)
            field = bound.fields[0] if bound else None
            if not bound or not field or field.is_envelope or bound.spec.from_path:
                return None
            if bound.spec.epoch or (self.reading.read.trim and field.stored in TEXTUAL):
                return None
            is_iso = field.name in iso_dates and not self.reading.read.date_format
            kind = "iso date" if is_iso else field.stored
            if not _is_read_as_stored(bound, kind) or (kind in TIMESTAMPS and not with_timestamps):
                return None
            columns[name] = StoredColumn(field, kind)
        return columns


def is_iso_date(value: Any) -> bool:
    """Returns whether a value is text such as 2026-02-12, which sorts as its date does."""
    if not isinstance(value, str) or not _ISO_DATE.fullmatch(value):
        return False
    try:
        date.fromisoformat(value)
    except ValueError:
        return False
    return True


def _is_read_as_stored(bound: BoundColumn, kind: str) -> bool:
    if bound.spec.type:
        return bound.spec.type in _TYPES_AS_STORED.get(kind, ())
    return bound.need in _NEEDS_AS_STORED.get(kind, ())


def _stays_text(bound: BoundColumn) -> bool:
    return _is_read_as_stored(bound, "text")


def _comparison(column: StoredColumn, operator: str, constants: Sequence[Constant]) -> str | None:
    """Returns one comparison as SQL, or None unless each constant is of the column's own type."""
    values = [as_stored(constant, column.kind) for constant in constants]
    if None in values:
        return None
    listed = ", ".join(map(literal, values))
    return f"{column.field.sql} {operator} " + (f"({listed})" if operator == "IN" else listed)


def as_stored(constant: Constant, kind: str) -> Constant | None:
    """Returns the constant as a value of the column, or None if it would need a conversion."""
    if kind == "iso date":
        return str(constant) if is_iso_date(str(constant)) else None
    if kind == "date" and is_iso_date(constant):
        return date.fromisoformat(str(constant))
    python_type = {"integer": int, "date": date, "boolean": bool, "text": str}[kind]
    return constant if type(constant) is python_type else None
