"""The main path: load, plan, measure, judge, report."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import Any

import duckdb

from dqgate.calendars import UnknownDays
from dqgate.checks.base import Context, HistoryCheck, Skip
from dqgate.checks.builtin.completeness import MOST_NAMES_KEPT, CoverageDrop, NotNull
from dqgate.checks.builtin.guards import FIXED_GUARDS, AllChecksRan, Readable, ValidValues
from dqgate.checks.measures import EVERY_ROW, Rows
from dqgate.columns import Column
from dqgate.engines.base import QueryError
from dqgate.errors import DqgateError, RunError, Unreadable
from dqgate.evaluation.accounting import Unaccounted, reconcile
from dqgate.evaluation.diagnosis import lost_values, root_cause
from dqgate.evaluation.exposure import reveals
from dqgate.evaluation.given_baseline import GivenBaseline
from dqgate.evaluation.history import (
    FAILED,
    History,
    Memory,
    groups_in,
    memory_key,
    remember,
)
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging import Judged, judge, judge_history, result, skip_if_absent
from dqgate.evaluation.loading.connections import Engines
from dqgate.evaluation.loading.tables import Tables, cause_of, described, load, require_decodable
from dqgate.evaluation.masking import masked_errors, masked_report
from dqgate.evaluation.measuring import Group, Measurer
from dqgate.evaluation.planning import Plan, plan
from dqgate.evaluation.rows.failed_row_cache import Suspects
from dqgate.evaluation.rows.samples import identity, samples
from dqgate.evaluation.scanning import Scope, views_of
from dqgate.reports.model import CheckResult, Report, Summary
from dqgate.reports.scorecard import scorecard
from dqgate.sql import all_of, any_of
from dqgate.suite.calendar import calendar_of
from dqgate.suite.provenance import git_commit
from dqgate.version import __version__
from dqgate.wording import counted, some

_as_a_hint = partial(suppress, QueryError, Unreadable, DqgateError, LookupError)


@dataclass
class Evaluation:
    """A report, and for as long as the engine is open, the means to look at the rows."""

    report: Report
    plans: list[Plan] = field(default_factory=list)
    measurer: Measurer | None = None  # None where the data could not be read
    memories: dict[str, Memory] = field(default_factory=dict)
    rowless: set[str] = field(default_factory=set)  # checks with a failure that is of no one row


@contextmanager
def evaluate(job: Job, history: History | None = None) -> Iterator[Evaluation]:
    with masked_errors(job), Engines(job) as engines:
        try:
            evaluation = _Run(job, load(job, engines), history).evaluate()
        except Unreadable as error:
            evaluation = Evaluation(masked_report(_unread(job, error), job, None))
        yield evaluation


class _Run:
    def __init__(self, job: Job, tables: Tables, history: History | None) -> None:
        self.job, self.tables = job, tables
        self.measurer = Measurer(tables.engine, tables.batch, memory=job.resources.for_results)
        self.context = Context(
            tables.batch,
            tables.refs,
            job.as_of,
            job.now,
            calendar_of(job.suite.calendar),
            job.suite.drift_config,
        )
        self.history = GivenBaseline(job, tables, self.context) if job.baseline else history
        checks = (check for check in job.checks if not isinstance(check.params, FIXED_GUARDS))
        self.plans = [plan(check, self.context, tables.faults) for check in checks]
        self.memories: dict[str, Memory] = {}
        self.rowless: set[str] = set()

    def evaluate(self) -> Evaluation:
        everything = (EVERY_ROW, Scope())
        requests = [everything, *(request for one in self.plans for request in one.requests())]
        self.tables.engine.explain = self.tables.engine.explain or self.job.explain
        self.measurer.measure(requests, self.job.progress)
        if self.job.has_secrets:  # a query for samples or causes holds values of the data
            self.tables.engine.explain = self.job.explain_withheld
        if any(isinstance(found, QueryError) for found in self.measurer.found.values()):
            require_decodable(self.measurer.engine, self.tables.batch, self.job)
        rows = self.measurer[everything][()].evaluated
        closed = not rows and self._is_closed_day()
        results = {}
        for done, one in enumerate(self.plans):
            self.job.progress("fetching samples", done, len(self.plans))
            skipped = result(one.spec, "skipped", "an empty batch on a closed day")
            results[one.spec.name] = skipped if closed else self._result(one)
        if self.job.suite.causes:
            failed = (one for one in self.plans if results[one.spec.name].outcome == "failed")
            self._add_causes([one for one in failed if not one.obstacle], results)
        notes = [*self.tables.batch.notes, *self.tables.notes]
        report = _report(self.job, results, rows, notes, closed)
        report = masked_report(report, self.job, [self.tables.batch, *self.tables.refs.values()])
        return Evaluation(report, self.plans, self.measurer, self.memories, self.rowless)

    @cached_property
    def _key(self) -> list[Column]:
        return identity(self.plans, self.tables.batch)

    @cached_property
    def _suspects(self) -> Suspects:
        read = views_of(self._key)
        if self.job.suite.causes:
            read += root_cause.every_trait(self.plans, self.tables.batch, self.job)
        rows = self.measurer[EVERY_ROW, Scope()][()].evaluated
        return Suspects(self.measurer, self.plans, rows, read)

    def _add_causes(self, failed: list[Plan], results: dict[str, CheckResult]) -> None:
        """Hints, so trouble in finding one costs no verdict."""
        if not failed:
            return
        self.job.progress("looking for a cause", 0, 1)
        found, leads = {}, {}
        with _as_a_hint():
            search = root_cause.Search(self.measurer, self._suspects, self.job)
            for one in failed:
                name = one.spec.name
                with _as_a_hint():
                    if isinstance(check := one.spec.params, CoverageDrop):
                        found[name] = self._cause_of_loss(one, check, results[name])
                    elif lead := search.leads(one):
                        leads[name] = lead
            self.measurer.measure(r for lead in leads.values() for r in lead.requests.values())
        for name, lead in leads.items():
            with _as_a_hint():
                found[name] = lead.likeliest(self.measurer, self.job)
        for name in filter(found.get, found):
            results[name].details["concentration"] = found[name]

    def _cause_of_loss(self, one: Plan, check: CoverageDrop, made: CheckResult) -> Any:
        if one.scope.by or "gone" not in made.details or not self.history:
            return None
        earlier = self.history.earlier(one.spec, self.job.as_of)
        baseline = next((e for e in earlier if e.facts == made.details["baseline"]), None)
        if baseline is None:  # it was revoked or replaced meanwhile
            return None
        before = baseline.by_group()[()].memory["names"]
        now = groups_in(self.memories[memory_key(one.spec)])[()]["names"]
        known: lost_values.Traits = {}
        job = self.job
        # Its rows may be gone, and then the names alone can still tell something.
        with _as_a_hint(), self.history.data(baseline) as data:
            job = replace(job, data=data)
            known = lost_values.traits_in(check, job, 2 * MOST_NAMES_KEPT)
        return lost_values.of_lost_values(check.column, before, now, known, job)

    def _is_closed_day(self) -> bool:
        with suppress(UnknownDays):
            return self.job.as_of is not None and not self.context.calendar.is_open(self.job.as_of)
        return False

    def _result(self, one: Plan) -> CheckResult:
        made = self._measured_result(one)
        if made.outcome != "error" and (objection := one.spec.params.objection(self.context)):
            message = objection if made.passed else f"{objection}; {made.message}"
            self.rowless.add(one.spec.name)
            return replace(made, passed=False, outcome="failed", message=message)
        return made

    def _measured_result(self, one: Plan) -> CheckResult:
        try:
            skip_if_absent(one, self.measurer)
            reconcile(one, self.measurer)
            judged = self._judged(one)
            if judged.rowless:
                self.rowless.add(one.spec.name)
            if judged.failing and (
                rows := samples(one, self.measurer, self._suspects, judged.failing, self._key)
            ):
                judged.result.details["samples"] = rows
            return judged.result
        except Skip as reason:
            if self.job.suite.fails_if_skipped(one.spec):
                self.rowless.add(one.spec.name)
                return result(one.spec, "failed", f"nothing to judge ({reason}); if_skipped: fail")
            return result(one.spec, "skipped", str(reason))
        except RunError:
            raise
        except Exception as error:  # whatever it is, it is never a pass
            ours = type(error) in (LookupError, UnknownDays, Unaccounted)
            if isinstance(error, UnknownDays) and not one.obstacle and reveals(one):
                ours = False  # it names a day of the data
            return result(one.spec, "error", str(error) if ours else cause_of(error, self.job))

    def _judged(self, one: Plan) -> Judged:
        if not isinstance(one.spec.params, HistoryCheck):
            return judge(one, self.measurer, partial(self._spokesman, one))
        memory = self.memories.setdefault(memory_key(one.spec), remember(one, self.measurer))
        failed = memory.setdefault(FAILED, {}).setdefault(one.spec.name, [])
        earlier = self.history.earlier(one.spec, self.job.as_of) if self.history else []
        judged = judge_history(one, memory, earlier)
        failed += map(list, judged.failing)
        return judged

    def _spokesman(self, one: Plan, group: Group) -> str | None:
        """Who already reports the group's rows, if each has a missing or unreadable value."""
        read, reported = one.columns, {}
        for other in self.plans:
            check = other.spec.params
            if other.obstacle or not isinstance(check, NotNull | ValidValues):
                continue
            for name, rule in other.measures.items():
                column = other.context[check.column].name if isinstance(check, NotNull) else name
                if isinstance(rule, Rows) and column in (c.name for c in read):
                    broken = all_of([other.scope.where, f"NOT ({rule.holds})"])
                    reported[Rows(f"({broken}) IS NOT TRUE"), one.scope] = other.spec.name, broken
        spoken = Rows(f"({any_of(broken for _, broken in reported.values())}) IS TRUE"), one.scope
        if spoken not in self.measurer.found:
            self.measurer.measure([spoken, *reported])
        if self.measurer[spoken][group].violations:
            return None
        return next(name for r, (name, _) in reported.items() if self.measurer[r][group].violations)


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
        scorecard=scorecard(checks if rows is not None else ()),
        checks=checks,
        suite=job.suite.origin,
        suite_hash=job.suite.hash,
        suite_git_commit=git_commit(job.suite),
        source=job.data.label,
        options=job.options,
        notes=[*job.notes, *notes],
        created_at=datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z"),
        dqgate_version=__version__,
        duckdb_version=duckdb.__version__,
    )
