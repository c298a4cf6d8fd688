"""Finds the times at which a DAG's schedule starts several runs on one date."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any

from croniter import CroniterError, croniter

_START = datetime(2024, 1, 1, tzinfo=UTC)
_RUNS = 100  # enough to see a day of runs every quarter of an hour


def runs_of_one_day(schedule: Any) -> list[datetime]:
    """Returns the runs of a day that has several, or none for a schedule that is daily at most."""
    by_day: dict[date, set[datetime]] = defaultdict(set)
    for moment in _runs(schedule):
        by_day[moment.date()].add(moment)
    busiest = max(by_day.values(), key=len, default=set())
    return sorted(busiest) if len(busiest) > 1 else []


def _runs(schedule: Any) -> Iterator[datetime]:
    """Yields the first times of any kind of schedule."""
    if schedule == "@continuous" or type(schedule).__name__ == "ContinuousTimetable":
        schedule = timedelta(seconds=1)
    if isinstance(schedule, str):
        yield from _cron_runs(schedule)
    elif isinstance(schedule, timedelta) or type(schedule).__name__ == "relativedelta":
        yield from (_START + schedule * count for count in range(_RUNS))
    elif isinstance(schedule, datetime):
        yield schedule
    elif isinstance(schedule, list | tuple):
        for one in schedule:
            yield from _runs(one)
    elif schedule is not None:
        # A timetable holds one of the above. Before Airflow 3.2, most of the names were private.
        for name in ("expression", "delta", "event_dates", "timetable", "timetables"):
            yield from _runs(getattr(schedule, name, None) or getattr(schedule, f"_{name}", None))


def _cron_runs(expression: str) -> list[datetime]:
    try:
        runs = croniter(expression, _START - timedelta(seconds=1))
        return [runs.get_next(datetime) for _ in range(_RUNS)]
    except CroniterError:  # Airflow's own presets, such as @once and @quarterly, are never hourly.
        return []
