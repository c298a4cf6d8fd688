"""Turns the time of an orchestrator's run into the as-of values of a dataset."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Self
from zoneinfo import ZoneInfo

from dqgate.errors import UsageError
from dqgate.evaluation.parsing import time_in
from dqgate.evaluation.path_templates import has_placeholder
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.contract import ContractLike, read_contract
from dqgate.gate.layout import present_layout
from dqgate.gate.partition import dataset_id
from dqgate.periods import Period, Periods, short_utc_text


@dataclass(frozen=True)
class RunTime:
    """What a run is for, to a dataset with whole dates and to one with periods."""

    day: date
    start: datetime | None = None  # None for a run that is of the whole date
    end: datetime | None = None  # where the run covers an interval

    @classmethod
    def at(cls, moment: datetime, context: GateContext, dataset: str) -> Self:
        """Returns that of a run at one moment, whose date is in the dataset's time zone."""
        zone = ZoneInfo(context.project.dataset(dataset).timezone)
        return cls(moment.astimezone(zone).date(), moment)

    def as_of_values(self, context: GateContext, dataset: str) -> list[date]:
        """Returns the date, or the start of each period where the cadence is shorter than a day."""
        periods = periods_of(context, dataset)
        if not periods:
            return [self.day]
        return [period.start for period in self._covered(periods)]

    def as_of(self, context: GateContext, dataset: str) -> date:
        """Returns the as-of value for a gate. Raises `UsageError` where there are several."""
        first, *others = self.as_of_values(context, dataset)
        if others:
            raise UsageError(
                f"this run covers {len(others) + 1} periods of {dataset}, and a gate checks one. "
                "Schedule or partition it by the dataset's cadence, or give as_of a time"
            )
        return first

    def _covered(self, periods: Periods) -> list[Period]:
        """Returns the period that holds the start, and each later one that is over by the end."""
        if self.start is None:
            return list(periods.of_day(self.day))
        found = [periods.holding(self.start)]
        while self.end and (following := periods.holding(found[-1].end)).end <= self.end:
            found.append(following)
        return found


def periods_of(context: GateContext, dataset: str) -> Periods | None:
    """Returns how a dataset's days are divided, where its cadence is shorter than a day."""
    return present_layout(context, dataset_id(dataset)).periods


def note_if_unfinished(context: GateContext, dataset: str, as_of: date) -> str | None:
    """Returns a line for the log where the run's time has chosen a period that is not over."""
    periods = periods_of(context, dataset)
    if not periods or not isinstance(as_of, datetime):
        return None
    period = periods.holding(as_of)
    if period.end <= datetime.now(UTC):
        return None
    return (
        f"This run is of the period from {short_utc_text(period.start)}, which is not over. "
        "To check the period before it, give as_of a time in that one"
    )


def stated_in(contract: ContractLike | None) -> dict[str, Any]:
    """Returns the fields of a pipeline's contract, unless the partition chooses its path."""
    is_path = isinstance(contract, str | os.PathLike)
    if contract is None or (is_path and has_placeholder(str(contract))):
        return {}
    return read_contract(contract)


def as_of_in(stated: Mapping[str, Any], context: GateContext, dataset: str) -> date | str | None:
    """Returns the as-of value of a contract's fields, if they name one partition."""
    day: str | None = stated.get("as_of_date")
    if not periods_of(context, dataset):
        return day
    return stated.get("as_of_time") or (day if time_in(day) else None)
