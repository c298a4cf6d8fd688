"""The partitions that a dataset should have and that have no run: dates, periods and parts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple, Protocol
from zoneinfo import ZoneInfo

from dqgate.calendars import DAY, Calendar
from dqgate.gate.layout import Layout
from dqgate.gate.partition import as_of_text, day_of
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.schedule import Schedule

# The states of a partition without a run.
MISSING = "never arrived"
CLOSED = "closed"
DUE = "due"

# An older date without any run is one absence, so that a dataset that ended long ago does not
# have one for each hour since.
_LISTED_BY_PERIOD = timedelta(days=31)


class Arrival(Protocol):
    """What is needed of a partition's latest run."""

    @property
    def number(self) -> int: ...
    @property
    def as_of(self) -> str: ...
    @property
    def part(self) -> str: ...
    @property
    def settings(self) -> dict[str, Any]: ...


class Absence(NamedTuple):
    """A partition without a run."""

    as_of: str
    part: str
    state: str
    due: datetime | None  # None on a closed day


def first_expected(settings: Dataset, oldest: str | None, now: datetime) -> str:
    """Returns the `as_of` from which data is expected. `oldest` is the first that has a run."""
    schedule = settings.schedule
    if not schedule:
        return oldest or as_of_text(now.date())
    if settings.starts:
        return as_of_text(settings.starts)
    return oldest or _last_overdue(schedule, now)


def absences(
    settings: Dataset, arrivals: Iterable[Arrival], since: str, now: datetime
) -> Iterator[Absence]:
    """Yields what has no run from the `as_of` `since` until now, oldest first.

    `arrivals` must have every partition from that date on. Without a cadence, only the dates
    that have a run are known to expect anything.
    """
    by_date = defaultdict(list)
    for run in sorted(arrivals, key=lambda run: run.number):
        by_date[day_of(run.as_of)].append(run)
    schedule = settings.schedule
    found: Iterator[Absence]
    if schedule:
        days = Calendar().open_days(day_of(since), now.astimezone(schedule.zone).date())
        found = (one for day in days for one in _on_schedule(settings, day, by_date[day], now))
    else:
        found = _between_runs(settings, by_date, now)
    # A whole date sorts before its periods, and stands for those from `since` on.
    first_date = as_of_text(day_of(since))
    yield from (one for one in found if one.as_of >= since or one.as_of == first_date)


def _on_schedule(
    settings: Dataset, day: date, runs: list[Arrival], now: datetime
) -> Iterator[Absence]:
    """Yields the absences of one date of a dataset that has a cadence."""
    schedule = settings.schedule
    assert schedule
    if runs:
        layout = Layout.recorded_in(runs[-1].settings)
        if layout != Layout() and schedule.expects(day):
            yield from _within_date(schedule, layout, day, runs, now)
    elif not schedule.expects(day):
        if not schedule.is_weekly:
            yield Absence(as_of_text(day), "", CLOSED, None)
    elif schedule.periods and now.date() - day > _LISTED_BY_PERIOD:
        yield from _within_date(schedule, Layout(), day, runs, now)
    else:
        yield from _within_date(schedule, Layout.of(settings), day, runs, now)


def _between_runs(
    settings: Dataset, by_date: dict[date, list[Arrival]], now: datetime
) -> Iterator[Absence]:
    """Yields the gaps that the runs' own layouts show, for a dataset that has no cadence."""
    newest = max((run.as_of for runs in by_date.values() for run in runs), default="")
    for day, runs in sorted(by_date.items()):
        layout = Layout.recorded_in(runs[-1].settings)
        if layout != Layout():
            zone = layout.periods.zone if layout.periods else ZoneInfo(settings.timezone)
            gaps = _within_date(Schedule("daily", settings.due, zone), layout, day, runs, now)
            yield from (one for one in gaps if one.as_of <= newest)


def _within_date(
    schedule: Schedule, layout: Layout, day: date, runs: list[Arrival], now: datetime
) -> Iterator[Absence]:
    """Yields the partitions that `verify` expects of a date, that have begun and have no run."""
    arrived = {(run.as_of, run.part) for run in runs}
    newest_runs = {run.as_of: run for run in runs}
    for period in layout.periods.of_day(day) if layout.periods else [None]:
        if period and period.start > now:
            return
        as_of = as_of_text(day, period.start if period else None)
        newest = newest_runs.get(as_of)
        parts = Layout.recorded_in(newest.settings).parts if newest else layout.parts
        if newest and not parts:
            continue
        for part in parts or ("",):
            if (as_of, part) not in arrived:
                due = schedule.deadline(day, period)
                yield Absence(as_of, part, MISSING if due < now else DUE, due)


def _last_overdue(schedule: Schedule, now: datetime) -> str:
    """Returns the newest `as_of` whose data is overdue if it has no run."""
    day = now.astimezone(schedule.zone).date()
    while True:
        if schedule.expects(day):
            periods = schedule.periods.of_day(day)[::-1] if schedule.periods else [None]
            for period in periods:
                if schedule.deadline(day, period) < now:
                    return as_of_text(day, period.start if period else None)
        day -= DAY
