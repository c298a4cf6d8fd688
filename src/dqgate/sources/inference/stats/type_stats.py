"""Counts the kinds of value in a text column, file by file and over every row."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from dqgate.engines.base import Engine
from dqgate.sources.inference import value_formats
from dqgate.sources.inference.casting import casts, date_casts
from dqgate.sources.inference.casting.text_format import TextFormat, padded
from dqgate.sources.inference.definition import FILE_NUMBER
from dqgate.sql import INTERNAL, literal, matches, only_if

NUMBERS = tuple(value_formats.NUMBER_KINDS)
PLAIN_NUMBERS = ("integer", "digits", "point3", "point")
DATES = (*value_formats.DATE_KINDS, "formatted")
_HEAD, _ROWS = 20_000, f"{INTERNAL}rows"


@dataclass
class TypeStats:
    """The values of one column that are not missing."""

    kinds: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    # Any of "clock", "zone" and "nanoseconds" for dates, and "long" and "other minus" for numbers.
    traits: set[str] = field(default_factory=set)
    plain: bool = True  # whether each is as `value_formats.PLAIN_KINDS` has it

    def add(self, kind: str, count: int, example: str) -> None:
        if kind != "missing":
            self.kinds[kind] += int(count)
            self.examples[kind] = min(example, self.examples.get(kind, example))

    def count(self, *kinds: str) -> int:
        return sum(self.kinds[kind] for kind in kinds)


def pooled(censuses: Iterable[TypeStats]) -> TypeStats:
    total = TypeStats()
    for census in censuses:
        for kind, count in census.kinds.items():
            total.add(kind, count, census.examples[kind])
        total.traits |= census.traits
        total.plain &= census.plain
    return total


@dataclass
class CensusTaker:
    """Takes the census of one text column."""

    engine: Engine
    table: str  # what follows FROM
    text: str  # the column's name in it
    style: TextFormat
    by_file: bool  # whether the table has `FILE_NUMBER`; without it, all rows are of file 0

    def take(self, localised: str, likely_dates: bool) -> dict[int, TypeStats]:
        """The census of each file that has rows, by the file's number.

        `localised` is SQL that is true in files where a negative number may be written (5).
        """
        found: dict[int, TypeStats] = defaultdict(TypeStats)
        table, plain_kind = self._weighted(), self._plain_kind(likely_dates)
        # Most columns hold only plain values, which a few short patterns tell apart.
        is_long = f"length({self.text}) >= 16 AND strpos({self.text} || '.', '.') > 16"
        for file, kind, long, count, example in self._counted(table, plain_kind, is_long):
            if kind == "text":
                found[file].plain = False
            else:
                found[file].add(kind, count, example)
                found[file].traits |= {"long"} if long else set()
        if not all(census.plain for census in found.values()):
            self._add_others(found, f"{table} WHERE {plain_kind} = 'text'", localised)
        return dict(found)

    def _add_others(self, found: dict[int, TypeStats], table: str, localised: str) -> None:
        rows = self._counted(table, self._kind(self.text), self._trait(self.text))
        signed = {file for file, kind, *_ in rows if kind == "other minus"}
        if signed and localised != "FALSE":
            text = f"CASE WHEN {localised} THEN {casts.with_plain_minus(self.text)}"
            text += f" ELSE {self.text} END"
            rows = self._counted(table, self._kind(text), self._trait(text))
            for file in signed - {file for file, kind, *_ in rows if kind == "other minus"}:
                found[file].traits.add("other minus")
        for file, kind, traits, count, example in rows:
            found[file].add(kind, count, example)
            if traits and kind in (NUMBERS if traits == "long" else DATES):
                found[file].traits.update(traits.split())

    def _counted(self, table: str, kind: str, trait: str) -> list[tuple[Any, ...]]:
        """Rows of a file's number, a kind, a trait, how many values have them, and an example."""
        keys = [FILE_NUMBER, kind, trait] if self.by_file else [kind, trait]
        positions = ", ".join(str(position + 1) for position in range(len(keys)))
        rows = self.engine.fetch(
            f"SELECT {', '.join(keys)}, sum({_ROWS}), min({self.text})"
            f" FROM {table} GROUP BY {positions}"
        ).rows
        return rows if self.by_file else [(0, *row) for row in rows]

    def _weighted(self) -> str:
        """Where the first values repeat, each distinct value is judged once."""
        keys = f"{self.text}, {FILE_NUMBER}" if self.by_file else self.text
        head = f"SELECT {self.text} FROM {self.table} LIMIT {_HEAD}"
        distinct = f"SELECT count(DISTINCT {self.text}) FROM ({head}) AS head"
        if (
            self.engine.capabilities.has_cheap_queries
            and self.engine.fetch(distinct).rows[0][0] < _HEAD * 0.9
        ):
            counted = f"SELECT {keys}, count(*) AS {_ROWS} FROM {self.table} GROUP BY {keys}"
            return f"({counted}) AS weighted"
        return f"(SELECT {keys}, 1 AS {_ROWS} FROM {self.table}) AS weighted"

    def _plain_kind(self, likely_dates: bool) -> str:
        kinds = value_formats.PLAIN_KINDS
        order = sorted(kinds, key=lambda kind: (kind == "year first") != likely_dates)
        tests = [(matches(self.text, kinds[kind]), kind) for kind in order]
        return _first_of([(casts.is_empty(self.text), "missing"), *tests])

    def _kind(self, text: str) -> str:
        patterns = value_formats.NUMBER_KINDS | value_formats.DATE_KINDS
        patterns["other minus"] = value_formats.OTHER_MINUS
        patterns["amount"] = value_formats.WITH_UNIT
        tests = {kind: padded(text, pattern) for kind, pattern in patterns.items()}
        likely = ["year first", *PLAIN_NUMBERS]  # first, for speed: most values end here
        branches = [(tests.pop(kind), kind) for kind in likely]
        branches.append((casts.is_missing(text, self.style), "missing"))
        branches.append((padded(text, value_formats.BOOLEAN), "boolean"))
        branches.append((f"NOT regexp_matches({text}, '[0-9]')", "text"))
        if self.style.date_format:
            branches.append((f"{date_casts.to_date(text, self.style)} IS NOT NULL", "formatted"))
        branches += [(test, kind) for kind, test in tests.items()]
        return _first_of(branches)

    def _trait(self, text: str) -> str:
        zone = f"CASE WHEN {date_casts.has_zone(text)} THEN ' zone' ELSE '' END"
        nanos = f"CASE WHEN {date_casts.has_nanoseconds(text)} THEN ' nanoseconds' ELSE '' END"
        long = only_if(f"regexp_matches({text}, {literal(value_formats.LONG_NUMBER)})", "'long'")
        return f"CASE WHEN contains({text}, ':') THEN 'clock' || {zone} || {nanos} ELSE {long} END"


def _first_of(branches: Iterable[tuple[str, str]]) -> str:
    arms = " ".join(f"WHEN {test} THEN {kind!r}" for test, kind in branches)
    return f"CASE {arms} ELSE 'text' END"
