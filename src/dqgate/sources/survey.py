"""Decides the types of text columns, and how their numbers and dates are written.

It counts the kinds of value in every row. Where the counts leave two readings, it refuses.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from dqgate.columns import NUMERIC, TEMPORAL, ColumnType, Need
from dqgate.engines.base import Engine
from dqgate.errors import Unreadable
from dqgate.sources import casts, spellings
from dqgate.sources.binding import Slot
from dqgate.sources.casts import Style
from dqgate.sources.model import Source
from dqgate.sql import INTERNAL, matches, only_if
from dqgate.suite.reading import ReadOptions

_NUMBERS = tuple(spellings.NUMBER_KINDS)
_PLAIN_NUMBERS = ("integer", "digits", "point3", "point")
_DATES = (*spellings.DATE_KINDS, "formatted")
# Reading 1,234 as a thousand and more takes at least one clear value for this many such values.
_UNCLEAR_PER_CLEAR = 20
_HEAD, _ROWS = 20_000, f"{INTERNAL}rows"


@dataclass
class Census:
    """The values of one column that are not missing."""

    kinds: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    timed: bool = False
    zoned: bool = False
    other_minus: bool = False
    plain: bool = False  # whether each is as `spellings.PLAIN_KINDS` has it

    def add(self, kind: str, count: int, example: str) -> None:
        if kind != "missing":
            self.kinds[kind] += int(count)
            self.examples[kind] = min(example, self.examples.get(kind, example))

    def count(self, *kinds: str) -> int:
        return sum(self.kinds[kind] for kind in kinds)


def take_census(
    engine: Engine, table: str, text: str, style: Style, localised: bool, likely_dates: bool
) -> Census:
    """Most columns hold only plain values, which a few short patterns tell apart."""
    table = _weighted(engine, table, text)
    order = sorted(spellings.PLAIN_KINDS, key=lambda kind: (kind == "year first") != likely_dates)
    tests = {kind: matches(text, spellings.PLAIN_KINDS[kind]) for kind in order}
    tests = {"missing": casts.is_empty(text), **tests}
    kind_of = _first_of((test, kind) for kind, test in tests.items())
    plain = Census()
    for kind, count, example in engine.fetch(
        f"SELECT {kind_of}, sum({_ROWS}), min({text}) FROM {table} GROUP BY 1"
    ).rows:
        plain.add(kind, count, example)
    if not plain.kinds.pop("text", 0):
        return replace(plain, plain=True)
    del plain.examples["text"]
    rest = f"{table} WHERE {kind_of} = 'text'"
    census = _count_kinds(engine, rest, text, style)
    if localised and census.count("other minus"):
        census = _count_kinds(engine, rest, casts.with_plain_minus(text), style)
        census.other_minus = True
    for kind, count in plain.kinds.items():
        census.add(kind, count, plain.examples[kind])
    return census


def _weighted(engine: Engine, table: str, text: str) -> str:
    """Where the first values repeat, each distinct value is judged once."""
    head = f"SELECT count(DISTINCT {text}) FROM (SELECT {text} FROM {table} LIMIT {_HEAD}) AS head"
    if not engine.translates and engine.fetch(head).rows[0][0] < _HEAD * 0.9:
        return f"(SELECT {text}, count(*) AS {_ROWS} FROM {table} GROUP BY 1) AS weighted"
    return f"(SELECT {text}, 1 AS {_ROWS} FROM {table}) AS weighted"


def _first_of(branches: Iterable[tuple[str, str]]) -> str:
    return (
        f"CASE {' '.join(f'WHEN {test} THEN {kind!r}' for test, kind in branches)} ELSE 'text' END"
    )


def _count_kinds(engine: Engine, table: str, text: str, style: Style) -> Census:
    patterns = spellings.NUMBER_KINDS | spellings.DATE_KINDS
    patterns["other minus"] = spellings.OTHER_MINUS
    patterns["amount"] = spellings.WITH_UNIT
    tests = {kind: casts.padded(text, pattern) for kind, pattern in patterns.items()}
    likely = ["year first", *_PLAIN_NUMBERS]  # first, for speed: most values end here
    branches = [(tests.pop(kind), kind) for kind in likely]
    branches.append((casts.is_missing(text, style), "missing"))
    branches.append((casts.padded(text, spellings.BOOLEAN), "boolean"))
    branches.append((f"NOT regexp_matches({text}, '[0-9]')", "text"))
    if style.date_format:
        branches.append((f"{casts.to_date(text, style)} IS NOT NULL", "formatted"))
    branches += [(test, kind) for kind, test in tests.items()]
    clock = only_if(f"contains({text}, ':')", casts.has_zone(text))
    census, kind_of = Census(), _first_of(branches)
    for kind, zoned, count, example in engine.fetch(
        f"SELECT {kind_of}, {clock}, sum({_ROWS}), min({text}) FROM {table} GROUP BY 1, 2"
    ).rows:
        census.add(kind, count, example)
        census.timed |= kind in _DATES and zoned is not None
        census.zoned |= kind in _DATES and bool(zoned)
    return census


def text_type(slot: Slot, census: Census, localised: bool) -> ColumnType:
    """The type of an undeclared column. `localised`: whether 1,5 can be a number in it."""
    total = census.kinds.total()
    numbers = census.count(*(_NUMBERS if localised else _PLAIN_NUMBERS))
    if slot.need is Need.ORDERED:  # better unreadable than "$9" above "$10"
        numbers = census.count(*_NUMBERS, "other minus", "amount")
    number: ColumnType = "integer" if census.count("integer") == numbers > 0 else "number"
    moment: ColumnType = "timestamp" if census.timed else "date"
    if slot.need is Need.NUMBER or (not total and slot.need is not Need.TEMPORAL):
        return number
    if slot.need is Need.TEMPORAL:
        return moment
    votes = {number: numbers, moment: census.count(*_DATES), "boolean": census.count("boolean")}
    best = max(votes, key=lambda kind: votes[kind])
    if slot.need is Need.ORDERED:
        return best if votes[best] >= total - sum(votes.values()) else "text"
    return best if votes[best] == total and not census.count("digits") else "text"


@dataclass
class Survey:
    """The text columns of one source that are to be read as something else."""

    censuses: Mapping[str, Census]
    types: dict[str, ColumnType]
    lenient: Collection[str]  # those that can as well stay text
    notes: list[str]

    def _pooled(self, types: Collection[str], *kinds: str) -> int:
        return sum(c.count(*kinds) for n, c in self.censuses.items() if self.types[n] in types)

    def _ambiguous(self, types: Collection[str], kinds: Collection[str], message: str) -> None:
        for name, census in self.censuses.items():
            examples = [census.examples[kind] for kind in kinds if census.count(kind)]
            if examples and self.types[name] in types:
                if name not in self.lenient:
                    raise Unreadable(f"column {name}: {message}", examples[0].strip())
                self.types[name] = "text"

    def with_numbers(self, style: Style, options: ReadOptions, source: Source) -> Style:
        if any(c.other_minus and self.types[n] in NUMERIC for n, c in self.censuses.items()):
            self.notes.append("read numbers such as (5) and 5- as negative")
            style = replace(style, other_minus=True)
        implied = {".": ",", ",": "."}.get(options.thousands or "") or source.decimal
        decimal = options.decimal or implied or self._decimal_mark(source.delimiters)
        if options.thousands is not None:
            marks = spellings.SPACES if options.thousands in (" ", "'") else options.thousands
        elif decimal == ",":
            marks = "." + spellings.SPACES
        elif self._pooled(NUMERIC, "comma3", "grouped point", "spaced"):
            marks = "," + spellings.SPACES
            self.notes.append("read with marks between thousands")
        else:
            marks = ""
        return replace(style, decimal=decimal, thousands=marks)

    def _decimal_mark(self, delimiters: set[str]) -> str:
        def count(*kinds: str) -> int:
            return self._pooled(NUMERIC, *kinds)

        points, commas = count("point", "grouped point"), count("comma")
        if commas > points:
            # Between commas, or beside another kind of file, 1.234 is likely just that.
            most = 0 if len(delimiters) > 1 else 1 if "," in delimiters else _UNCLEAR_PER_CLEAR
            doubted = ["point3"] if count("point3") > most * commas else []
            self.notes.append("read with a decimal comma")
        elif ";" in delimiters and not points:
            doubted = ["point3", "comma3"]
        else:
            clear = points + count("point3")
            doubted = ["comma3"] if count("comma3") > _UNCLEAR_PER_CLEAR * clear else []
        cause = "its numbers are ambiguous: the mark could be for decimals or for thousands"
        self._ambiguous(NUMERIC, doubted, f'{cause}. Set read.decimal to "." or ","')
        return "," if commas > points else "."

    def with_dates(self, style: Style) -> Style:
        def count(*kinds: str) -> int:
            return self._pooled(TEMPORAL, *kinds)

        either = ("either first", "dotted", "day first", "month first")
        days, months = count("day first"), count("month first")
        if style.date_format or not count(*either):
            return style
        # With dots the day comes first, unless the data says otherwise.
        if bool(days) != bool(months) or not (days or count("either first")):
            self.notes.append(f"read dates with the {'month' if months else 'day'} first")
            return replace(style, day_first=not months)
        if count(*either) >= count("year first", "named month", "integer"):  # else: strays
            cause = "some have the day first, others the month" if days else "no day is above 12"
            fix = 'Set read.date_format, such as "%d/%m/%Y" or "%m/%d/%Y"'
            self._ambiguous(TEMPORAL, either, f"its dates are ambiguous: {cause}. {fix}")
        return style
