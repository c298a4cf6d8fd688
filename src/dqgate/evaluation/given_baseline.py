"""`--baseline DATA`, which stands in for history."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any

from dqgate.checks.base import Context, Past
from dqgate.checks.measures import EVERY_ROW
from dqgate.checks.params import as_moment
from dqgate.evaluation.accounting import reconcile
from dqgate.evaluation.history import (
    Earlier,
    remember,
)
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.tables import Tables, show_as
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.planning import plan
from dqgate.evaluation.scanning import Scope
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec


@dataclass
class GivenBaseline:
    """It is measured as the batch is."""

    job: Job
    tables: Tables
    context: Context
    own: Measurer | None = None

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        if self.tables.baseline is None or self.job.baseline is None:
            raise LookupError(self.tables.faults[""])
        engine, earlier = self.tables.baseline
        facts: dict[str, Any] = {"source": self.job.baseline.label}
        day = as_moment(max(earlier.folder_dates, default=""))
        if day and not isinstance(day, datetime):
            age = as_of and (as_of - day).days
            facts |= {"as_of_date": day.isoformat(), "age_days": age}
        context = replace(self.context, batch=earlier, as_of=day or as_of)
        planned = plan(check, context, self.tables.faults)
        measurer = self.own = self.own or Measurer(engine, earlier)
        if planned.obstacle:
            raise type(planned.obstacle)(f"in the baseline: {planned.obstacle}")
        show_as(engine, "data", earlier)
        try:
            measurer.measure([(EVERY_ROW, Scope()), *planned.requests()])
        finally:
            show_as(self.tables.engine, "data", self.tables.batch)
        reconcile(planned, measurer)
        label = f"in {self.job.baseline.short_label}"
        return [
            Earlier(Past(remember(planned, measurer), label, age=facts.get("age_days") or 0), facts)
        ]

    def data(self, earlier: Earlier) -> AbstractContextManager[Source]:
        assert self.job.baseline
        return nullcontext(self.job.baseline)
