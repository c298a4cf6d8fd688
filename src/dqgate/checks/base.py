"""A check type asks for measures and judges their values. It touches no engine, file or clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, ClassVar, Literal

from dqgate.calendars import Calendar
from dqgate.checks.drift_config import DEFAULTS, DriftConfig
from dqgate.checks.measures import Counts, Measure, Rows, Sql
from dqgate.checks.model import Model
from dqgate.columns import EVERY_COLUMN, Column, Need, Relation
from dqgate.expr import Expr, RawSql
from dqgate.sql import quote
from dqgate.suite_sql import SuiteSql
from dqgate.wording import rows_have

Severity = Literal["CRITICAL", "WARNING"]
Dimension = Literal[
    "completeness", "uniqueness", "validity", "accuracy", "consistency", "timeliness"
]
SCOPED = frozenset({"where", "by", "if_present"})
COUNTED = SCOPED | {"tolerance", "critical_above"}


class Skip(Exception):
    """There is nothing to judge. The message is the reason that the report shows."""


@dataclass(frozen=True)
class Context:
    """What a check may know. `context["close"]` is the batch's column of that name."""

    batch: Relation
    refs: Mapping[str, Relation]
    as_of: date | None
    now: datetime  # in the suite's time zone
    calendar: Calendar
    drift: DriftConfig = DEFAULTS
    by: tuple[Column, ...] = ()
    rows: int = 0  # in the scope and group that is being judged

    def __getitem__(self, name: str) -> Column:
        return self.batch.columns[name]

    def require_as_of(self) -> date:
        if self.as_of is None:
            raise Skip("no as-of date")
        return self.as_of

    def render(self, sql: SuiteSql) -> str:
        if shadowed := self.batch.shadowed & {*sql.needs, *sql.mentions}:
            raise LookupError(
                f"SQL cannot tell {min(shadowed)!r} from a column that differs only in letter "
                "case; give it another name under `columns`"
            )
        void = [name for name in sql.needs if self[name].void]
        as_of = self.require_as_of() if sql.uses_as_of else None
        refs = {name: self.refs[name] for name in sql.tables if name in self.refs}
        return self.batch.marked(sql.render(as_of, void, {**refs, "data": self.batch}))


def from_suite(sql: SuiteSql, context: Context) -> Expr:
    """Returns a piece of a suite's SQL as an expression, with the columns that it reads."""
    reads = None
    if not sql.has_subquery and EVERY_COLUMN not in sql.mentions:
        reads = frozenset(quote(name) for name in (*sql.needs, *sql.mentions))
    return RawSql(context.render(sql), reads=reads, has_distinct=sql.has_distinct)


@dataclass(frozen=True)
class Verdict:
    passed: bool
    message: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    counts: Counts | None = None  # what `tolerance` and `critical_above` are held against

    @classmethod
    def counted(cls, counts: Counts, message: str, **details: Any) -> "Verdict":
        return cls(counts.violations == 0, message if counts.violations else "", details, counts)


class Check(Model):
    """A check type. Its fields are the `params` of a suite, and its docstring the reference."""

    type: ClassVar[str]
    severity: ClassVar[Severity] = "CRITICAL"
    dimension: ClassVar[Dimension] = "validity"
    options: ClassVar[frozenset[str]] = SCOPED  # which of a suite's options apply to it
    judges_no_rows: ClassVar[bool] = False  # whether it has a verdict on an empty scope

    def needs(self) -> Mapping[str, Need]:
        """The columns that it cannot run without. By default, the one in its `column`."""
        return {column: Need.ANY} if (column := getattr(self, "column", None)) else {}

    def mentions(self) -> Mapping[str, Need]:
        """The columns that it reads where they exist."""
        return {}

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        """The `--ref` tables that it reads, each with its columns."""
        return {}

    def measures(self, context: Context) -> Mapping[str, Measure]:
        return {}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        """The verdict on one group, given the value of each of `measures`."""
        raise NotImplementedError

    def objection(self, context: Context) -> str | None:
        """A failure that needs no row, and so stands even where the check is skipped."""
        return None

    def reveals(self, context: Context) -> bool:
        """Whether its message or details could hold a value of a sensitive column."""
        return any(context[name].sensitive for name in self.needs())


class RowCheck(Check):
    """A check that is one predicate on each row."""

    options = COUNTED

    def holds(self, context: Context) -> Sql | Rows:
        """SQL that is true of a good row, false of a bad one, and NULL to pass a row over."""
        raise NotImplementedError

    def fault(self, context: Context) -> str:
        """What a bad row has, to follow "3 rows have"."""
        return f"a value that fails {self.type}"

    def measures(self, context: Context) -> Mapping[str, Measure]:
        rule = self.holds(context)
        return {"rows": rule if isinstance(rule, Rows) else Rows(rule)}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        counts = values["rows"]
        return Verdict.counted(counts, f"{rows_have(counts.violations)} {self.fault(context)}")

    def reveals(self, context: Context) -> bool:
        return False


@dataclass(frozen=True)
class Past:
    """An earlier batch, as one check remembers one of its groups."""

    memory: Any
    label: str  # ends a sentence: "on 2026-02-10"
    as_of: date | None = None
    age: int = 0  # in days; 0 where it is not known
    failed: bool = False  # whether this check failed on it


class HistoryCheck(Check):
    """A check against earlier batches, of which only what `remember` returns is kept."""

    severity = "WARNING"
    options = SCOPED | {"baseline"}
    judges_no_rows = True
    remarks_on_a_pass: ClassVar[bool] = False  # whether its message is shown even then
    depth: ClassVar[int] = 1  # how many earlier batches it looks at

    def subject(self) -> object:
        """What is measured, as JSON. History is shared while this stays the same."""
        return None

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        """A small summary of one group, as JSON."""
        raise NotImplementedError

    def compare(self, current: Any, earlier: Sequence[Past], context: Context) -> Verdict:
        """The verdict on a summary. `earlier` is newest first, and starts with the baseline."""
        raise NotImplementedError

    def reveals(self, context: Context) -> bool:
        return False  # `remember` keeps sensitive values out
