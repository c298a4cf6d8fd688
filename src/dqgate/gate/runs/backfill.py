"""The days of a backfill, each with its path and the clock at which it is judged."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time

from dqgate.calendars import Calendar
from dqgate.errors import NoSuchData, UsageError
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.schedule import Schedule
from dqgate.sources.locating.batch import locate
from dqgate.sources.table import as_table
from dqgate.suite.model import Suite

_PLACEHOLDER = re.compile(r"\{as_of(?::([^{}]+))?\}")
_DEFAULT_FORMAT = "%Y-%m-%d"
_NO_PLACEHOLDER = "the path needs {as_of} or {as_of:%Y%m%d}, as in 'prices/{as_of}.csv'"


@dataclass(frozen=True)
class Day:
    """One day of a backfill."""

    as_of: date
    data: str | None  # its path, so that only one day at a time is downloaded
    now: datetime  # the time at which it is judged: the end of that day
    expected: bool  # if it has no data, that data is overdue


def dates_found(pattern: str) -> list[date]:
    """Returns the dates for which the pattern names a local file or folder, oldest first."""
    if "://" in pattern:
        raise UsageError("for a bucket or a database, give --from and --to")
    first = _PLACEHOLDER.search(pattern)
    if not first:
        raise UsageError(_NO_PLACEHOLDER)
    # Only the pattern up to the end of the name that holds the first date is searched for.
    rest_of_name = pattern[first.end() :].partition("/")[0]
    head = os.path.expanduser(pattern[: first.end()] + rest_of_name)
    date_format = first[1] or _DEFAULT_FORMAT
    dated = _regex_for(head, date_format)
    found = set()
    for path in glob.glob(_PLACEHOLDER.sub(_as_wildcards, head)):  # noqa: PTH207
        with suppress(ValueError):  # The name has something other than a date there.
            if match := dated.match(path):
                found.add(datetime.strptime(match[1], date_format).date())
    if not found:
        raise NoSuchData(f"no file matches {pattern}; or give --from and --to")
    return sorted(found)


def _as_wildcards(placeholder: re.Match[str]) -> str:
    """Returns a glob for the dates of one placeholder, such as `*-*-*`."""
    return re.sub("%.", "*", placeholder[1] or _DEFAULT_FORMAT).replace("**", "*")


def _regex_for(pattern: str, date_format: str) -> re.Pattern[str]:
    """Returns a regex whose group is the first date in a path that matches the pattern."""
    before, _, after, *later_placeholders = _PLACEHOLDER.split(pattern)
    before, after = (re.escape(text).replace(r"\*", ".*?") for text in (before, after))
    day = re.sub("%.", r"\\w+?", re.escape(date_format))
    end = "" if later_placeholders else "$"
    return re.compile(f"{before}({day}){after}{end}")


def _path_for(pattern: str, day: date) -> str:
    return _PLACEHOLDER.sub(lambda found: format(day, found[1] or _DEFAULT_FORMAT), pattern)


def _exists(path: str) -> bool:
    try:
        locate([path])
    except NoSuchData:
        return False
    return True


def days_between(
    pattern: str, first: date, last: date, suite: Suite, settings: Dataset, options: RunOptions
) -> Iterator[Day]:
    """Yields the days, oldest first. A closed day is left out, unless it has a file."""
    is_table = bool(as_table(pattern, options.table, options.query))
    if is_table and not (_PLACEHOLDER.search(pattern) or "$as_of" in (options.where or "")):
        raise UsageError("say which rows are a day's, as in --where 'date = $as_of'")
    if not (is_table or _PLACEHOLDER.search(pattern)):
        raise UsageError(_NO_PLACEHOLDER)
    if first > last:
        raise UsageError(f"--from {first} is after --to {last}")
    schedule = settings.schedule or Schedule(suite.calendar, settings.due, suite.zone)
    for day in Calendar().open_days(first, last):
        path = _path_for(pattern, day)
        end_of_day = datetime.combine(day, time(23, 59, 59), suite.zone)
        now = min(end_of_day, datetime.now(suite.zone))
        has_data = schedule.expects(day) if is_table else _exists(path)
        if has_data:
            yield Day(day, path, now, expected=True)
        elif schedule.expects(day):
            # Only a cadence promises data: a suite's `weekdays` knows no holidays.
            is_late = schedule.deadline(day) < datetime.now(suite.zone)
            has_started = day >= (settings.starts or day)
            yield Day(day, None, now, expected=bool(settings.schedule) and is_late and has_started)
