"""The history of a run with `--baseline DATA`: that one batch, measured as the run's own is."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from dqgate.checks.base import Context, EarlierSummary, HistoryCheck
from dqgate.checks.measures import EVERY_ROW
from dqgate.checks.params import as_moment
from dqgate.evaluation.bound_checks import BoundCheck, bind
from dqgate.evaluation.history import Earlier, period_facts, remember
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging.accounting import account_for_rows
from dqgate.evaluation.loading.tables import Tables, show_as
from dqgate.evaluation.measurements import Measurements
from dqgate.evaluation.measuring import Measurer
from dqgate.plan.scope import Scope
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec


class GivenBaseline:
    """A `History`. It measures the baseline for all history checks when it is made."""

    def __init__(self, job: Job, tables: Tables, context: Context) -> None:
        assert job.baseline
        self._source = job.baseline
        self._why_unreadable = tables.unreadable_baseline
        self._checks: dict[str, BoundCheck] = {}
        self._results = Measurements()
        self._day: date | None = None
        self._as_of_time = job.as_of_time
        self._start: datetime | None = None  # of the baseline's period, where its path has that
        specs = [spec for spec in job.checks if isinstance(spec.params, HistoryCheck)]
        if tables.baseline is None or not specs:
            return
        engine, table = tables.baseline
        day = as_moment(max(table.folder_dates, default=""))
        self._day = None if isinstance(day, datetime) else day
        context = replace(context, batch=table, as_of=day or job.as_of)
        start = as_moment(max(table.folder_times, default=""))
        if job.as_of_time and isinstance(start, datetime) and start.tzinfo:
            self._start = start
            context = replace(context, as_of_time=start)
        self._checks = {spec.name: bind(spec, context, tables.unavailable_refs) for spec in specs}
        requests = [request for check in self._checks.values() for request in check.requests()]
        measurer = Measurer(engine, table)
        # A suite's SQL calls its table `data`, so that name means the baseline for these scans.
        show_as(engine, "data", table)
        try:
            measurer.measure([(EVERY_ROW, Scope()), *requests])
        finally:
            show_as(tables.engine, "data", tables.batch)
        self._results = measurer.results

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        if self._why_unreadable:
            raise LookupError(self._why_unreadable)
        bound = self._checks[check.name]
        if bound.error:
            raise type(bound.error)(f"in the baseline: {bound.error}")
        account_for_rows(bound, self._results)
        facts: dict[str, Any] = {"source": self._source.label}
        age = (as_of - self._day).days if as_of and self._day else None
        if self._day:
            facts |= {"as_of_date": self._day.isoformat(), "age_days": age}
        if self._start:
            facts |= period_facts(self._start, self._as_of_time)
            age = facts["age_days"]
        label = f"in {self._source.short_label}"
        return [Earlier(EarlierSummary(remember(bound, self._results), label, age=age or 0), facts)]

    def data(self, earlier: Earlier) -> AbstractContextManager[Source]:
        return nullcontext(self._source)
