"""The main path: load, plan, measure, judge, report."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from dqgate.calendars import Calendar, UnknownDays
from dqgate.checks.base import Context, HistoryCheck, Skip
from dqgate.checks.completeness import NotNull
from dqgate.checks.guards import FIXED_GUARDS, AllChecksRan, Readable, ValidValues
from dqgate.checks.measures import EVERY_ROW
from dqgate.checks.params import as_moment
from dqgate.engines.base import QueryError
from dqgate.engines.duck import DuckEngine
from dqgate.errors import RunError, Unreadable
from dqgate.evaluation.history import Baseline, History, Memory, memory_key, remember
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging import Judged, judge, judge_history, result, skip_if_absent
from dqgate.evaluation.measuring import Measurer, Scope
from dqgate.evaluation.planning import Plan, plan
from dqgate.evaluation.sampling import identity, samples
from dqgate.evaluation.tables import Tables, described, load, show_as
from dqgate.reports.model import CheckResult, Report, Summary
from dqgate.suite.model import CheckSpec
from dqgate.suite.provenance import git_commit
from dqgate.version import __version__
from dqgate.wording import clipped, counted, some


@dataclass
class Evaluation:
    """A report, and for as long as the engine is open, the means to look at the rows."""

    report: Report
    plans: list[Plan] = field(default_factory=list)
    measurer: Measurer | None = None  # None where the data could not be read
    memories: dict[str, Memory] = field(default_factory=dict)


@contextmanager
def evaluate(job: Job, history: History | None = None) -> Iterator[Evaluation]:
    with DuckEngine(job.suite.timezone) as engine:
        try:
            evaluation = _Run(job, engine, load(job, engine), history).evaluate()
        except Unreadable as error:
            evaluation = Evaluation(_unread(job, error))
        yield evaluation


class _Run:
    def __init__(
        self, job: Job, engine: DuckEngine, tables: Tables, history: History | None
    ) -> None:
        self.job, self.tables = job, tables
        self.measurer = Measurer(engine, tables.batch)
        self.context = Context(
            tables.batch, tables.refs, job.as_of, job.now, Calendar(job.suite.calendar)
        )
        self.history = (
            _GivenBaseline(job, self.measurer, tables, self.context) if job.baseline else history
        )
        checks = (check for check in job.checks if not isinstance(check.params, FIXED_GUARDS))
        self.plans = [plan(check, self.context, tables.faults) for check in checks]
        self.memories: dict[str, Memory] = {}

    def evaluate(self) -> Evaluation:
        everything = (EVERY_ROW, Scope())
        requests = [everything, *(request for one in self.plans for request in one.requests())]
        self.measurer.measure(requests, self.job.progress)
        if any(isinstance(found, QueryError) for found in self.measurer.found.values()):
            self._require_decodable()
        rows = self.measurer[everything][()].evaluated
        closed = not rows and self._is_closed_day()
        results = {}
        for done, one in enumerate(self.plans):
            self.job.progress("fetching samples", done, len(self.plans))
            skipped = result(one.spec, "skipped", "an empty batch on a closed day")
            results[one.spec.name] = skipped if closed else self._result(one)
        report = _report(self.job, results, rows, list(self.tables.batch.notes), closed)
        return Evaluation(report, self.plans, self.measurer, self.memories)

    def _require_decodable(self) -> None:
        """Tells damaged data from a broken check."""
        batch = self.tables.batch
        values = [
            "count(*)",
            *(f"max(hash({column.written}))" for column in batch.columns.values()),
        ]
        try:
            self.measurer.engine.fetch(f"SELECT {', '.join(values)} FROM {batch.name}")
        except QueryError as error:
            raise Unreadable(f"{self.job.data.label} does not decode", str(error)) from None

    def _is_closed_day(self) -> bool:
        with suppress(UnknownDays):
            return self.job.as_of is not None and not self.context.calendar.is_open(self.job.as_of)
        return False

    def _result(self, one: Plan) -> CheckResult:
        try:
            skip_if_absent(one, self.measurer)
            judged = self._judged(one)
            if judged.failing:
                key = identity(self.plans, self.tables.batch)
                if rows := samples(one, self.measurer, judged.failing, key):
                    judged.result.details["samples"] = rows
            return judged.result
        except Skip as reason:
            return result(one.spec, "skipped", str(reason))
        except RunError:
            raise
        except Exception as error:  # whatever it is, it is never a pass
            return result(one.spec, "error", self._cause(one, error))

    def _judged(self, one: Plan) -> Judged:
        if not isinstance(one.spec.params, HistoryCheck):
            return judge(one, self.measurer, self._spokesman(one))
        memory = self.memories[memory_key(one.spec)] = remember(one, self.measurer)
        baseline = self.history.baseline_for(one.spec) if self.history else None
        return judge_history(one, memory, baseline)

    def _spokesman(self, one: Plan) -> str | None:
        """A check that has found missing or unreadable values in the columns of this one."""
        names = {column.name for column in one.columns}
        for other in self.plans:
            check = other.spec.params
            if not isinstance(check, NotNull | ValidValues) or other.obstacle:
                continue
            if other.scope.where not in ("TRUE", one.scope.where):
                continue
            for name, measure in other.measures.items():
                column = other.context[check.column].name if isinstance(check, NotNull) else name
                found = self.measurer.found[measure, other.scope]
                counts = () if isinstance(found, QueryError) else found.values()
                if column in names and any(group.violations for group in counts):
                    return other.spec.name
        return None

    def _cause(self, one: Plan, error: Exception) -> str:
        if type(error) in (LookupError, UnknownDays):  # our own words
            return str(error)
        names = [*one.spec.needs(), *one.spec.mentions()]
        tables = (self.tables.batch, *self.tables.refs.values())
        read = (table.columns.get(name) for table in tables for name in names)
        if any(column and column.sensitive for column in read):
            return (
                "it could not be evaluated; the cause is withheld, as it reads a sensitive column"
            )
        known = isinstance(error, QueryError | ValueError | TypeError)
        return clipped(str(error) if known else f"{type(error).__name__}: {error}", 300)


@dataclass
class _GivenBaseline:
    """`--baseline DATA`, measured as the batch is."""

    job: Job
    measurer: Measurer
    tables: Tables
    context: Context

    def baseline_for(self, check: CheckSpec) -> Baseline:
        earlier, engine = self.tables.baseline, self.measurer.engine
        if earlier is None or self.job.baseline is None:
            raise LookupError(self.tables.faults[""])
        facts: dict[str, Any] = {"source": self.job.baseline.label}
        day = as_moment(max(earlier.folder_dates, default=""))
        if day and not isinstance(day, datetime):
            age = self.job.as_of and (self.job.as_of - day).days
            facts |= {"as_of_date": day.isoformat(), "age_days": age}
        context = replace(self.context, batch=earlier, as_of=day or self.job.as_of)
        planned, measurer = plan(check, context, self.tables.faults), Measurer(engine, earlier)
        if planned.obstacle:
            raise type(planned.obstacle)(f"in the baseline: {planned.obstacle}")
        show_as(engine, "data", earlier)
        try:
            measurer.measure(planned.requests())
        finally:
            show_as(engine, "data", self.tables.batch)
        return Baseline(remember(planned, measurer), f"in {self.job.baseline.label}", facts)


def _unread(job: Job, error: Unreadable) -> Report:
    results = {}
    for check in job.checks:
        if isinstance(check.params, Readable):
            results[check.name] = result(check, "failed", described(error, job))
        elif check in job.suite.checks and not isinstance(check.params, AllChecksRan):
            results[check.name] = result(check, "error", "the data could not be read")
    return _report(job, results, None, [])


def _report(
    job: Job,
    results: dict[str, CheckResult],
    rows: int | None,
    notes: list[str],
    closed: bool = False,
) -> Report:
    errors = [name for name, made in results.items() if made.outcome == "error"]
    listed, checks = {check.name for check in job.suite.checks}, []
    for check in job.checks:
        made = results.get(check.name) or result(check, "passed")
        if isinstance(check.params, AllChecksRan) and errors:
            message = f"{counted(len(errors), 'check')} could not run: {some(errors)}"
            made = result(check, "failed", message, {"violations": len(errors), "checks": errors})
        if check.name in listed or not made.passed:
            checks.append(made)
    return Report(
        as_of_date=job.as_of.isoformat() if job.as_of else None,
        dq_suite_version=job.suite.suite_version,
        summary=Summary.of(checks, rows, closed),
        checks=checks,
        suite=job.suite.origin,
        suite_hash=job.suite.hash,
        suite_git_commit=git_commit(job.suite),
        source=job.data.label,
        options=job.options,
        notes=notes,
        created_at=datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z"),
        dqgate_version=__version__,
    )
