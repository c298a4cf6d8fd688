"""Rules that tie a batch to its as-of date, so that an old file does not pass as today's."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise

from dqgate.authoring.suggest.evidence import FEWEST_VALUES, WEEK, may_be_empty
from dqgate.authoring.suggest.model import ColumnHistory, Observations, Rule
from dqgate.checks.column_names import calendar_part
from dqgate.columns import TEMPORAL
from dqgate.wording import counted

_WIDEST = 7  # days, of a window around the date of a daily partition
_MOST_STRAYS = 0.05  # of a partition's rows, in a column that otherwise has its date


def date_rules(seen: Observations) -> Iterator[Rule]:
    """Yields the rules on the columns of dates and timestamps, and on the parts of a date."""
    columns = [history for history in seen.columns.values() if _has_dates(history)]
    days = [day for day in seen.days if day]
    if len(days) < len(seen.days):
        yield from _undated(seen, columns)
        return
    yield from _date_parts(seen, days)
    filled = [history for history in columns if None not in history.each("last")]
    matching = [history.name for history in filled if set(history.each("other_days")) == {0}]
    if matching:
        why = f"the partition's date, in {_all_partitions(seen)}"
        rule = Rule("on_as_of_date", "partition_matches", {}, why, matching)
        rule.critical = len(days) >= WEEK
        rule.if_present = may_be_empty(seen, matching)
        yield rule
        return
    for attempt in (_window, _mostly_matching, _newest):
        if rules := [rule for history in filled for rule in attempt(seen, history, days)]:
            yield rules[0]
            return
    past = [one.name for one in filled if max(_offsets(one, "last", days)) <= 0]
    if past:
        why = "none lay after its partition's date"
        yield Rule("past", "not_in_future", {}, why, past, if_present=may_be_empty(seen, past))


def _has_dates(history: ColumnHistory) -> bool:
    ends = [*history.known("first"), *history.known("last")]
    is_usable = history.type in TEMPORAL and not history.sensitive
    return is_usable and bool(ends) and all(isinstance(day, date) for day in ends)


def _undated(seen: Observations, columns: Sequence[ColumnHistory]) -> Iterator[Rule]:
    """Yields that the earliest column is of the past. A later one may hold due dates."""
    earliest = min(columns, key=lambda history: max(history.known("last")), default=None)
    if earliest and earliest.count >= FEWEST_VALUES and max(earliest.known("last")) <= date.today():
        names = [earliest.name]
        why = "none lay after today"
        yield Rule("past", "not_in_future", {}, why, names, if_present=may_be_empty(seen, names))


def _date_parts(seen: Observations, days: Sequence[date]) -> Iterator[Rule]:
    """Yields that columns such as `year`, `month` and `day` spell the as-of date."""
    parts: dict[str, ColumnHistory] = {}
    for history in seen.columns.values():
        part = calendar_part(history.name)
        if part in ("year", "month", "day") and history.type == "integer" and not history.sensitive:
            expected = [getattr(day, part) for day in days]
            if history.each("min") == history.each("max") == expected:
                parts.setdefault(part, history)
    # A `day` alone may count the days of a study, and a `year` alone may be a fiscal one.
    # Files of yesterday's rows have the as-of date's month too, on all days but the first.
    is_confirmed = "day" in parts or any(day.day == 1 for day in days)
    if "month" in parts and len(parts) > 1 and is_confirmed:
        sql = " AND ".join(f"{history.sql} = {part}($as_of)" for part, history in parts.items())
        why = f"the partition's date, in {_all_partitions(seen)}"
        yield Rule("date_parts", "condition", {"sql": sql}, why, critical=len(days) >= WEEK)


def _window(seen: Observations, history: ColumnHistory, days: Sequence[date]) -> Iterator[Rule]:
    """Yields that all values lie within a few days of the as-of date."""
    if None in history.each("first_in_sql"):
        return
    firsts = _offsets(history, "first_in_sql", days)
    lasts = _offsets(history, "last_in_sql", days)
    low, high = min(firsts), max(lasts)
    period = _period(days)
    if max(abs(low), abs(high)) > max(period, _WIDEST) or history.count < FEWEST_VALUES:
        return
    if period > 1 and low >= 0 and high < period:  # The partition is named after its first day.
        low, high = 0, period - 1
    elif period > 1 and -period < low and high <= 0:
        low, high = 1 - period, 0
    else:
        low, high = low - _margin(firsts, low), high + _margin(lasts, high)
    value = history.sql if history.type == "date" else f"CAST({history.sql} AS DATE)"
    sql = f"{value} BETWEEN {_as_of_plus(low)} AND {_as_of_plus(high)}"
    why = f"{min(firsts)} to {max(lasts)} days from the partition's date"
    rule = Rule(f"{history.name}_near_as_of_date", "condition", {"sql": sql}, why)
    rule.if_present = may_be_empty(seen, [history.name])
    yield rule


def _mostly_matching(
    seen: Observations, history: ColumnHistory, days: Sequence[date]
) -> Iterator[Rule]:
    """Yields that all values but a few strays are of the as-of date."""
    strays = history.known("other_days")
    if len(strays) == len(days):
        worst = max(bad / count for bad, count in zip(strays, history.each("count"), strict=True))
        if worst <= _MOST_STRAYS:
            why = f"the partition's date, in all but {sum(strays):,} of {history.count:,} rows"
            rule = Rule("on_as_of_date", "partition_matches", {}, why, [history.name])
            rule.tolerance = "25%"
            rule.if_present = may_be_empty(seen, [history.name])
            yield rule


def _newest(seen: Observations, history: ColumnHistory, days: Sequence[date]) -> Iterator[Rule]:
    """Yields that the newest value is recent, for a batch that also holds older rows."""
    lasts = _offsets(history, "last", days)
    if max(lasts) <= 0 and min(lasts) >= -_WIDEST and not may_be_empty(seen, [history.name]):
        lag = -min(lasts) + _margin(lasts, min(lasts))
        params = {"rows": "newest"} | ({"max_lag": lag} if lag else {})
        why = f"at most {counted(-min(lasts), 'day')} before the partition's date"
        yield Rule("up_to_date", "partition_matches", params, why, [history.name])


def _offsets(history: ColumnHistory, figure: str, days: Sequence[date]) -> list[int]:
    """Returns by how many days a figure such as `last` lay after each partition's date."""
    return [(value - day).days for value, day in zip(history.each(figure), days, strict=True)]


def _period(days: Sequence[date]) -> int:
    """Returns the number of days that a partition covers, such as 7 for weekly ones."""
    gap = min(((b - a).days for a, b in pairwise(sorted(set(days)))), default=1)
    return 31 if 28 <= gap <= 31 else gap


def _margin(offsets: Sequence[int], extreme: int) -> int:
    """Returns the days to allow beyond an extreme. One that most partitions reach needs none."""
    if offsets.count(extreme) > 0.9 * len(offsets):
        return 0
    return max(offsets) - min(offsets)


def _as_of_plus(days: int) -> str:
    return f"$as_of {'+' if days > 0 else '-'} {abs(days)}" if days else "$as_of"


def _all_partitions(seen: Observations) -> str:
    return f"all {len(seen.rows):,} partitions" if len(seen.rows) > 1 else "the one partition"
