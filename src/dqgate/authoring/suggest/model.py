"""What was seen in the data, and the rules that are made of it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from dqgate.authoring.suggest.patterns import TextPattern

FEWEST_FOR_BANDS = 7  # partitions: a week, so that a weekend is no surprise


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
    def is_partition_label(self) -> bool:
        """Whether it has one value in each partition, as the partition's own month does."""
        return self.known("min") == self.known("max") and self.count > len(self.figures)


@dataclass
class Relationship:
    """A condition on several columns that has held so far, in nearly all rows."""

    sql: str
    columns: tuple[str, ...]
    is_order: bool  # whether it is `a <= b`, and not a sum or product
    violations: list[int] = field(default_factory=list)
    evaluated: list[int] = field(default_factory=list)


@dataclass
class Observations:
    """All that is kept of the partitions. `labels`, `days` and `rows` have an entry for each."""

    labels: list[str] = field(default_factory=list)
    days: list[date | None] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    columns: dict[str, ColumnHistory] = field(default_factory=dict)  # those in every partition
    not_in_all: list[str] = field(default_factory=list)  # the other columns
    key: list[str] | None = field(default_factory=list)  # None if no few columns are a key
    repeats: list[int] = field(default_factory=list)  # of the key, or of whole rows
    relationships: list[Relationship] = field(default_factory=list)
    sample: list[dict[str, Any]] = field(default_factory=list)  # numbers and times, as arrays
    unmeasured: set[str] = field(default_factory=set)  # the figures that a database refused
    notes: list[str] = field(default_factory=list)

    @property
    def has_history(self) -> bool:
        return len(self.rows) >= FEWEST_FOR_BANDS


@dataclass
class Rule:
    """One suggested check."""

    name: str
    type: str
    params: dict[str, Any]
    evidence: str
    column: str = ""  # "" for a rule about the batch or several columns
    critical: bool = False
    if_present: bool = False
    tolerance: int | str | None = None
    risk: float = 0.0  # the estimated chance that it fails a sound partition
    exact: bool = False  # a row rule that was never broken, and tolerates nothing


@dataclass
class Suggestion:
    """A suggested suite, before it is written as YAML."""

    settings: dict[str, Any]
    rules: list[Rule]
    partitions: list[str]
    rows: int
    budget: float | None  # None where the history is too short to share one out
    notes: list[str]

    @property
    def risk(self) -> float | None:
        return None if self.budget is None else sum(rule.risk for rule in self.rules)
