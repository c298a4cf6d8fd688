"""A check type asks for measures and judges their values. It touches no engine, file or clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, ClassVar, Literal, NamedTuple

from dqgate.calendars import Calendar
from dqgate.checks.drift_config import DEFAULTS, DriftConfig
from dqgate.checks.hints import Alarms, ProofContext, ProofHints
from dqgate.checks.measures import Counts, Measure, Rows, Sql
from dqgate.checks.model import Model
from dqgate.checks.traits import MAIN_MEASURE, TypeTraits
from dqgate.columns import Column, Need, Relation
from dqgate.expr import Expr, RawSql
from dqgate.periods import Periods
from dqgate.sql import quote
from dqgate.suite_sql import PartitionValues, SuiteSql
from dqgate.suite_sql.plain import as_expression
from dqgate.wording import rows_have

Severity = Literal["CRITICAL", "WARNING"]
Dimension = Literal[
    "completeness", "uniqueness", "validity", "accuracy", "consistency", "timeliness"
]
# These are the usual sets of options: for any check of rows, and for one that counts violations.
SCOPED = frozenset({"where", "by", "if_present"})
COUNTED = SCOPED | {"tolerance", "critical_above"}
_WHY_SKIPPED = {"as_of": "no as-of date", "as_of_time": "no as-of time", "part": "no part"}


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
    as_of_time: datetime | None = None  # the start, in UTC, of a period shorter than a day
    part: str | None = None
    periods: Periods | None = None  # how the dataset divides its days, where there is a period

    def __getitem__(self, name: str) -> Column:
        return self.batch.columns[name]

    def require_as_of(self) -> date:
        """Returns the as-of date, or skips the check if there is none."""
        if self.as_of is None:
            raise Skip("no as-of date")
        return self.as_of

    def render(self, sql: SuiteSql) -> str:
        """Returns a piece of a suite's SQL as text that is ready to run on the batch."""
        if shadowed := self.batch.shadowed & {*sql.needs, *sql.mentions}:
            raise LookupError(
                f"SQL cannot tell {min(shadowed)!r} from a column that differs only in letter "
                "case; give it another name under `columns`"
            )
        void = [name for name in sql.needs if self[name].void]
        start = self.as_of_time and self.as_of_time.astimezone(self.now.tzinfo)
        values = PartitionValues(self.as_of, start, self.part)
        if absent := values.absent_from(sql):
            raise Skip(_WHY_SKIPPED[absent])
        refs = {name: self.refs[name] for name in sql.tables if name in self.refs}
        return self.batch.marked(sql.render(values, void, {**refs, "data": self.batch}))


def from_suite(sql: SuiteSql, context: Context) -> Expr:
    """Returns a piece of a suite's SQL as an expression, with the columns that it reads."""
    # On other engines a suite's SQL is held to the portable subset, for which it must stay text.
    if context.batch.capabilities.runs_any_user_sql and (
        expression := as_expression(sql.comparisons, context.batch)
    ):
        return expression
    reads = None if sql.may_read_unnamed else frozenset(map(quote, sql.words))
    return RawSql(context.render(sql), reads=reads, has_distinct=sql.has_distinct)


@dataclass(frozen=True)
class Verdict:
    """What a check says of one group, before the suite's tolerance is applied."""

    passed: bool
    message: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    counts: Counts | None = None  # what `tolerance` and `critical_above` are held against

    @classmethod
    def counted(cls, counts: Counts, message: str, **details: Any) -> "Verdict":
        """Returns a verdict that passes if there is no violation, and else has the message."""
        return cls(counts.violations == 0, message if counts.violations else "", details, counts)


class WrittenSql(NamedTuple):
    """SQL that a suite gives as a check's parameter."""

    text: str
    parsed: SuiteSql


class Check(Model):
    """A check type. Its fields are the `params` of a suite, and its docstring the reference.

    A plugin's fields and methods share this namespace, so a new member needs an unusual name.
    """

    type: ClassVar[str]
    severity: ClassVar[Severity] = "CRITICAL"
    dimension: ClassVar[Dimension] = "validity"
    options: ClassVar[frozenset[str]] = SCOPED  # which of a suite's options apply to it
    judges_no_rows: ClassVar[bool] = False  # whether it has a verdict on an empty scope
    type_traits: ClassVar[TypeTraits] = TypeTraits()

    def needs(self) -> Mapping[str, Need]:
        """Returns the columns that it cannot run without: by default, the one in its `column`."""
        column = getattr(self, "column", None)
        return {column: Need.ANY} if column else {}

    def mentions(self) -> Mapping[str, Need]:
        """Returns the columns that it reads where they exist."""
        return {}

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        """Returns the `--ref` tables that it reads, each with its columns."""
        return {}

    def measures(self, context: Context) -> Mapping[str, Measure]:
        """Returns what is to be measured in the data, under names that `judge` gets back."""
        return {}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        """Returns the verdict on one group, given the value of each of `measures`."""
        raise NotImplementedError

    def objection(self, context: Context) -> str | None:
        """Returns a failure that needs no row, and so stands even where the check is skipped."""
        return None

    def reveals(self, context: Context) -> bool:
        """Returns whether its message or details could hold a value of a sensitive column."""
        return any(context[name].sensitive for name in self.needs())

    def sql_from_suite(self) -> WrittenSql | None:
        """Returns the SQL that the suite wrote for it, if it has such a parameter."""
        return None

    def proof_hints(self, context: ProofContext) -> ProofHints:
        """Returns what helps `prove` to make it fail, or to say why it cannot."""
        return ProofHints()

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        """Returns parameters under which a backtest's alarms would pass. None removes one.

        `backtest` asks only a check that takes no `tolerance`, and confirms them by a replay.
        """
        return {}


class RowCheck(Check):
    """A check that is one predicate on each row."""

    options = COUNTED

    def holds(self, context: Context) -> Sql | Rows:
        """Returns SQL that is true of a good row, false of a bad one, and NULL to pass one over."""
        raise NotImplementedError

    def fault(self, context: Context) -> str:
        """Returns what a bad row has, to follow "3 rows have"."""
        return f"a value that fails {self.type}"

    def measures(self, context: Context) -> Mapping[str, Measure]:
        rule = self.holds(context)
        return {MAIN_MEASURE: rule if isinstance(rule, Rows) else Rows(rule)}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        counts = values[MAIN_MEASURE]
        return Verdict.counted(counts, f"{rows_have(counts.violations)} {self.fault(context)}")

    def reveals(self, context: Context) -> bool:
        return False


@dataclass(frozen=True)
class EarlierSummary:
    """What a check remembered of one group of an earlier batch."""

    memory: Any  # what `remember` returned
    label: str  # words that name the batch at the end of a sentence, such as "on 2026-02-10"
    as_of: date | None = None
    age: int = 0  # in days; 0 where it is not known
    failed: bool = False  # whether this check failed on it
    as_of_time: datetime | None = None  # the start, in UTC, of a period shorter than a day
    # Whether a person has marked this check's alarm on it as expected. `failed` stays true.
    accepted: Literal["once", "new normal"] | None = None


class HistoryCheck(Check):
    """A check against earlier batches, of which only what `remember` returns is kept."""

    severity = "WARNING"
    options = SCOPED | {"baseline"}
    judges_no_rows = True
    remarks_on_a_pass: ClassVar[bool] = False  # whether its message is shown even then
    depth: ClassVar[int] = 1  # how many earlier batches it looks at

    def subject(self) -> object:
        """Returns what is measured, as JSON. History is shared while this stays the same."""
        return None

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        """Returns a small summary of one group, as JSON."""
        raise NotImplementedError

    def baseline_index(self, earlier: Sequence[EarlierSummary]) -> int:
        """Returns which of the summaries that `compare` gets is its baseline."""
        return 0

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        """Returns the verdict on a summary. `earlier` is newest first, from the baseline on."""
        raise NotImplementedError

    def reveals(self, context: Context) -> bool:
        return False  # `remember` keeps sensitive values out
