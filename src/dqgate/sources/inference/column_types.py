"""Gives each column its type, and the SQL that casts its stored values to that."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from dqgate.checks.exact import Operand
from dqgate.columns import NUMERIC, TEMPORAL, ColumnType, Need
from dqgate.errors import Unreadable
from dqgate.sources.inference import precision
from dqgate.sources.inference.binding import BoundColumn
from dqgate.sources.inference.casting import casts
from dqgate.sources.inference.casting.casts import Cast, Target
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.definition import in_files
from dqgate.sources.inference.merging import Merged
from dqgate.sources.inference.stats.type_stats import TypeStats, pooled
from dqgate.sources.inference.text_types import StoredColumn, Survey
from dqgate.sources.model import TEXTUAL, Stored
from dqgate.sql import INTERNAL

OWN_TYPE: dict[Stored, ColumnType | Literal["other"]] = {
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


class TypedColumn:
    """One column of a source. Until it is settled, its value is the stored one."""

    def __init__(self, bound: BoundColumn, index: int, merged: Merged) -> None:
        self.bound, self.index, self.merged = bound, index, merged
        self.stored = StoredColumn(bound, self.hidden("written"), merged)
        self.name = ""
        self.type = OWN_TYPE[merged.stored]
        self.sql_type = merged.sql_type
        self.cast = Cast(self.hidden("written"), "TRUE", may_fail=False)
        self.is_all_null = False  # as `Column.void`
        self.differs_by_file = False
        self.is_settled = False

    def hidden(self, role: str) -> str:
        return f"{INTERNAL}{role}{self.index}"

    @property
    def is_read(self) -> bool:
        return bool(self.bound.spec.type) or self.bound.need > Need.NAME


@dataclass
class Typist:
    survey: Survey
    zone_is_set: bool

    def settle(self, column: TypedColumn, rows: Callable[[], str | None]) -> None:
        """Sets a column's type and cast. `rows` gives the rows that decide, or None for all."""
        to = column.bound.spec.type or _needed_type(column)
        if _needs_a_census(column):
            self._settle_text(column, rows())
        elif to != "other" and column.is_read:
            target = precision.stored_target(self.survey.engine, column.merged, to)
            self._set_cast(column, target, {})
        column.is_settled = True

    def _settle_text(self, column: TypedColumn, rows: str | None) -> None:
        survey, bound = self.survey, column.bound
        by_file = survey.census(column.stored, rows)
        to = bound.spec.type or survey.type_of(column.stored, by_file)
        try:
            styles = survey.styles(column.stored, by_file, to)
        except Unreadable:
            if bound.spec.type or bound.need is not Need.ANY:
                raise
            to, styles = "text", {}  # Its checks can as well compare it as it is written.
        census = pooled(by_file.values())
        column.is_all_null = not bound.spec.type and not census.kinds
        if to in NUMERIC:
            target = self._number_target(column, to, census, styles, rows)
        elif to == "timestamp":
            target = precision.timestamp_target(survey.engine, census)
        else:
            target = Target(to)
        self._set_cast(column, target, styles)

    def _number_target(
        self,
        column: TypedColumn,
        to: ColumnType,
        census: TypeStats,
        styles: Mapping[int, TextFormat],
        rows: str | None,
    ) -> Target:
        def numbers() -> str:
            written = column.stored.written
            plain = _by_file(
                [
                    (files, casts.plain_number(written, style))
                    for style, files in self._files_by_style(styles).items()
                ]
            )
            table = rows or self.survey.all_rows(column.stored)
            return f"(SELECT {plain} AS plain FROM {table}) AS numbers"

        declared = bool(column.bound.spec.type)
        has_decimals = any(map(precision.is_long_decimal, filter(None, column.bound.fields)))
        engine = self.survey.engine
        return precision.number_target(engine, to, declared, census, has_decimals, numbers)

    def _files_by_style(self, styles: Mapping[int, TextFormat]) -> dict[TextFormat, list[int]]:
        """The files of each style, the most common style last."""
        files = defaultdict(list)
        for file, style in sorted(styles.items()):
            files[style].append(file)
        by_size = sorted(files.items(), key=lambda item: len(item[1]))
        return dict(by_size) or {self.survey.plain_style: []}

    def _set_cast(
        self, column: TypedColumn, target: Target, styles: Mapping[int, TextFormat]
    ) -> None:
        source = Operand.of_sql(column.stored.written, column.merged.sql_type)
        each = [
            (files, casts.cast(source, column.merged.stored, target, style))
            for style, files in self._files_by_style(styles).items()
        ]
        cast = each[-1][1]
        if len(each) > 1:
            column.differs_by_file = True
            cast = Cast(
                value=_by_file([(files, own.value) for files, own in each]),
                missing=_by_file([(files, own.missing) for files, own in each]),
                day=cast.day and _by_file([(files, str(own.day)) for files, own in each]),
            )
        if self.zone_is_set and column.bound.spec.type == "timestamp":
            cast = cast._replace(day=None)  # It is an instant, whose date is that in the zone.
        column.type, column.sql_type, column.cast = target.type, target.sql_type, cast


def _by_file(choices: list[tuple[list[int], str]]) -> str:
    """SQL that is the one for a row's file. The last is for all other files too."""
    *others, (_, usual) = choices
    arms = " ".join(f"WHEN {in_files(files)} THEN {sql}" for files, sql in others if sql != usual)
    return f"CASE {arms} ELSE {usual} END" if arms else usual


def _needs_a_census(column: TypedColumn) -> bool:
    """Whether it is stored as text, and may be read as a number or a date."""
    bound, merged = column.bound, column.merged
    if merged.stored not in TEXTUAL:
        return False
    if bound.spec.type:
        return bound.spec.type not in ("text", "boolean")
    if bound.need in (Need.NAME, Need.BOOLEAN):
        return False
    if merged.holds or bound.need > Need.TEXT:
        return True
    return bound.need is Need.ANY and merged.stored == "untyped"


def _needed_type(column: TypedColumn) -> ColumnType | Literal["other"]:
    own, need = OWN_TYPE[column.merged.stored], column.bound.need
    if need is Need.BOOLEAN:
        return "boolean"
    if need is Need.NUMBER and own != "integer":
        return "number"
    return "date" if need is Need.TEMPORAL and own not in TEMPORAL else own
