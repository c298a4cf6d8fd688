"""What was seen in the data, and the rules that are made of it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from dqgate.authoring.suggest.patterns import TextPattern


@dataclass
class ColumnHistory:
    """What one column held. Its lists have an entry for each partition, oldest first."""

    name: str
    sql: str  # its name as a suite's SQL spells it
    sensitive: bool
    types: list[str] = field(default_factory=list)  # "" where it has no value to tell by
    stored_whole: bool = False  # whether the newest partition stores it as integers
    nested_type: str | None = None  # "list" or "record", if a partition had those
    figures: list[dict[str, Any]] = field(default_factory=list)  # such as "min" and "count"
    values: list[Counter[str]] | None = field(default_factory=list)  # None if there are too many
    pattern: TextPattern = field(default_factory=TextPattern)

    @property
    def type(self) -> str:
        """The narrowest type that fits every partition."""
        types = set(self.types) - {""}
        if types == {"integer", "number"}:
            return "number"
        if types == {"date", "timestamp"}:
            return "timestamp"
        return "text" if len(types) > 1 else next(iter(types), "")

    def each(self, figure: str) -> list[Any]:
        """Returns a figure of each partition, with None where it was not measured."""
        return [figures.get(figure) for figures in self.figures]

    def known(self, figure: str) -> list[Any]:
        """Returns a figure of those partitions that have it."""
        return [value for value in self.each(figure) if value is not None]

    @property
    def count(self) -> int:
        return sum(self.known("count"))

    @property
    def extremes(self) -> tuple[Any, Any]:
        """The lowest and the highest value of all partitions, or 0 if there is none."""
        return min(self.known("min"), default=0), max(self.known("max"), default=0)

    @property
    def most_distinct(self) -> int:
        """The highest number of distinct values in one partition."""
        return int(max(self.known("distinct"), default=0))

    @property
    def is_partition_label(self) -> bool:
        """Whether it has one value in each partition, as the partition's own month does."""
        return self.known("min") == self.known("max") and self.count > len(self.figures)


@dataclass
class Relationship:
    """A condition on several columns that has held so far, in nearly all rows."""

    kind: Literal["order", "formula"]  # `a <= b`, or a sum or product
    sql: str
    columns: tuple[str, ...]
    violations: list[int] = field(default_factory=list)
    evaluated: list[int] = field(default_factory=list)


@dataclass
class CandidateKey:
    """Columns that have told the rows of each partition apart so far, or nearly all of them."""

    columns: tuple[str, ...]
    repeats: list[int] = field(default_factory=list)


@dataclass
class Observations:
    """All that is kept of the partitions. `labels`, `days` and `rows` have an entry for each."""

    labels: list[str] = field(default_factory=list)
    days: list[date | None] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    columns: dict[str, ColumnHistory] = field(default_factory=dict)  # those in every partition
    not_in_all: list[str] = field(default_factory=list)  # the other columns
    # The search starts with no column, and adds columns when rows repeat.
    keys: list[CandidateKey] = field(default_factory=lambda: [CandidateKey(())])
    repeated_rows: list[int] = field(default_factory=list)
    relationships: list[Relationship] = field(default_factory=list)
    sample: list[dict[str, Any]] = field(default_factory=list)  # numbers and times, as arrays
    unmeasured: set[str] = field(default_factory=set)  # the figures that a database refused
    notes: list[str] = field(default_factory=list)

    def missing(self, name: str) -> list[int]:
        """Returns how many values of a column each partition lacks."""
        pairs = zip(self.rows, self.columns[name].figures, strict=True)
        return [rows - own["count"] - (own["unreadable"] or 0) for rows, own in pairs]


@dataclass
class Rule:
    """One entry under a suite's `checks`."""

    name: str
    type: str
    params: dict[str, Any]
    evidence: str
    each_column: list[str] = field(default_factory=list)
    critical: bool = False
    if_present: bool = False
    tolerance: int | str | None = None


@dataclass
class Suggestion:
    """A suggested suite, before it is written as YAML."""

    settings: dict[str, Any]
    rules: list[Rule]
    partitions: list[str]
    rows: int
    false_alarms: float  # the `false_alarm_rate` of its `monitor`
    notes: list[str]
