"""Checks of when the data is from."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from dqgate import expr
from dqgate.calendars import DAY
from dqgate.checks.base import COUNTED, Check, Context, Dimension, RowCheck, Skip, Verdict
from dqgate.checks.by_period import BatchPeriod, TimeRange
from dqgate.checks.exact import Operand, whole_microseconds
from dqgate.checks.hints import Alarms, ProofContext, ProofHints
from dqgate.checks.measures import Aggregate, Counts, Measure, Rows, Values
from dqgate.checks.moments import shifted
from dqgate.checks.mutations import (
    SetValue,
    ShiftDates,
)
from dqgate.checks.params import Name, as_moment
from dqgate.checks.traits import MAIN_MEASURE, TypeTraits
from dqgate.columns import Column, Need
from dqgate.expr import Expr
from dqgate.periods import short_utc_text
from dqgate.wording import counted, rows_have, some

_AGE = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(s|m|min|minutes?|h|hours?|d|days?|w|weeks?|open days?)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_CLOCK_SKEW = timedelta(minutes=5)  # how far ahead a timestamp may be
_LONGEST_REPEAT = timedelta(hours=2)  # by which any clock goes back
# `prove` moves dates back by whole weeks, which keeps their weekdays.
_FOUR_WEEKS = 28
_TEN_YEARS = 3640


class DateCheck(Check):
    """The base of the checks on one column of dates or timestamps."""

    dimension: ClassVar[Dimension] = "timeliness"

    column: Name = Field("date", description="A date or timestamp.")

    def needs(self) -> Mapping[str, Need]:
        return {self.column: Need.TEMPORAL}

    def _period_times(self, context: Context) -> TimeRange | None:
        """Returns the batch's period as the column holds times, if it has both a period and times.

        A timestamp without an offset is in the suite's time zone.
        """
        period = BatchPeriod.of(context.periods, context.as_of_time)
        column = context[self.column]
        if period is None or column.type != "timestamp":
            return None
        return period.times if _has_offset(column) else period.times.on_the_clock(_zone(context))

    def _time(self, context: Context) -> Expr:
        return whole_microseconds(Operand.of(context[self.column]))


class NotInFuture(DateCheck, RowCheck):
    """No date lies after the as-of date or, without one, after today.

    Today is the date in the suite's `timezone`. In a period shorter than a day, timestamps must lie
    before the period's end.
    """

    type = "not_in_future"

    def holds(self, context: Context) -> Expr:
        if times := self._period_times(context):
            return expr.compare(self._time(context), "<", times.end)
        last_day = max(_dates_of_batch(context), default=context.now.date())
        return expr.compare(expr.day(context[self.column]), "<=", last_day)

    def fault(self, context: Context) -> str:
        if times := self._period_times(context):
            return f"{self.column} at or after {_time_text(times.end, context)}"
        last_day = max(_dates_of_batch(context), default=f"today, {context.now.date()}")
        return f"{self.column} after {last_day}"

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([SetValue(self.column, shifted(context.today, 30))], suits_a_sample=True)


class PartitionMatches(DateCheck):
    """The batch is of the as-of date, and so is any `as_of_date=` folder in its path.

    It is skipped where there is no as-of date. In a period shorter than a day, timestamps and any
    `as_of_time=` folder must lie within the period. With `max_lag`, timestamps may be earlier.
    """

    type = "partition_matches"
    options = COUNTED

    rows: Literal["all", "newest"] = Field(
        "all", description="Whether each row must be of that date, or only the newest."
    )
    max_lag: int | None = Field(
        None, ge=0, le=10_000, description="How many open days earlier the date may be."
    )

    def _span(self, context: Context) -> tuple[date, date]:
        """Returns the first and the last date that pass."""
        as_of = context.require_as_of()
        days = _dates_of_batch(context)
        if self.max_lag is not None:
            days.append(context.calendar.earliest_within(self.max_lag, as_of))
        return min(days), max(days)

    def _times(self, context: Context) -> TimeRange | None:
        """Returns the timestamps that pass, where the batch is of a period."""
        times = self._period_times(context)
        if times is None or self.max_lag is None:
            return times
        assert context.periods
        first_day = context.calendar.earliest_within(self.max_lag, context.require_as_of())
        midnight = datetime.combine(first_day, time(), context.periods.zone)
        if times.start.tzinfo:
            return TimeRange(midnight.astimezone(UTC), times.end)
        return TimeRange(midnight.astimezone(_zone(context)).replace(tzinfo=None), times.end)

    def measures(self, context: Context) -> Mapping[str, Measure]:
        if times := self._times(context):
            moment = self._time(context)
            if self.rows == "newest":
                return {"newest": _newest(moment)}
            ends = [expr.compare(moment, ">=", times.start), expr.compare(moment, "<", times.end)]
            return {MAIN_MEASURE: Rows(expr.all_of(ends))}
        day = expr.day(context[self.column])
        first, last = self._span(context)
        if self.rows == "newest":
            return {"newest": _newest(day)}
        within = expr.all_of([expr.compare(day, ">=", first), expr.compare(day, "<=", last)])
        return {MAIN_MEASURE: Rows(within)}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        first, last = self._span(context)
        expected = f"{last}" if first == last else f"{first} to {last}"
        times = self._times(context)
        if times:
            expected = f"{_time_text(times.start, context)} until {_time_text(times.end, context)}"
        if self.rows == "all":
            counts = values[MAIN_MEASURE]
            message = f"{rows_have(counts.violations)} {self.column} other than {expected}"
            return Verdict.counted(counts, message)
        newest = values["newest"]
        if newest is None:
            passed = False
        else:
            passed = times.start <= newest < times.end if times else first <= newest <= last
        message = f"the newest {self.column} is {newest or 'missing'}, must be {expected}"
        return Verdict(passed, "" if passed else message, {"value": newest})

    def objection(self, context: Context) -> str | None:
        period = BatchPeriod.of(context.periods, context.as_of_time)
        # `{as_of}` in a period's path gives its date in UTC.
        dates = [context.as_of, period.own.start.date()] if period else [context.as_of]
        wrong = [text for text in context.batch.folder_dates if as_moment(text) not in dates]
        if wrong and context.as_of:
            return f"the path says as_of_date={some(wrong)}, but the as-of date is {context.as_of}"
        if period and (wrong := [t for t in context.batch.folder_times if not _names(period, t)]):
            start = short_utc_text(period.own.start)
            return f"the path says as_of_time={some(wrong)}, but the period starts at {start}"
        return None

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints(
            _stale(self.column), suits_a_sample=self.rows == "all", violations_are_a_share=True
        )


class Freshness(DateCheck):
    """The newest value is at most `max_age` old.

    A date lasts until its day ends in the suite's `timezone`. Dates after tomorrow, and
    timestamps more than five minutes ahead, are left out, so that one wrong value cannot make
    stale data look fresh. No value at all fails. Where the clocks go back, the latest clock time
    without an offset is taken for its second occurrence once that has come.
    """

    type = "freshness"
    type_traits = TypeTraits(judges_whole_batch=True)

    max_age: Name = Field(description="Such as `30m`, `24h`, `2d`, `1w` or `1 open day`.")

    @field_validator("max_age")
    @classmethod
    def _require_an_age(cls, age: str) -> str:
        if not (found := _AGE.fullmatch(age)) or ("open" in age and not found[1].isdecimal()):
            raise ValueError(f"write an age such as 24h, 2d or 1 open day, not {age!r}")
        return age

    def measures(self, context: Context) -> Mapping[str, Measure]:
        column = context[self.column]
        day = expr.day(column)
        plausible = expr.compare(day, "<=", context.now.date() + DAY)
        moment = whole_microseconds(Operand.of(column))
        if column.type == "timestamp":
            # This is in UTC: adding to a local time forgets which copy of a repeated hour it is in.
            soon = context.now.astimezone(UTC) + _CLOCK_SKEW
            plausible = expr.compare(moment, "<=", soon)
            if not _has_offset(column):
                # An engine would take a repeated clock time for its second occurrence.
                shown = TimeRange(soon - _LONGEST_REPEAT, soon).on_the_clock(_zone(context))
                plausible = expr.compare(moment, "<=", shown.end)
        return {
            "newest": _newest(expr.only_if(plausible, moment)),
            "day": _newest(expr.only_if(plausible, day)),
        }

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        newest = values["newest"]
        now = context.now
        if newest is None:
            return Verdict(False, f"no {self.column} lies at or before {now:%Y-%m-%d %H:%M %Z}")
        ended = newest
        if not isinstance(newest, datetime):
            ended = datetime.combine(newest + DAY, time())
        if isinstance(newest, datetime) and not ended.tzinfo:
            ended = _latest_occurrence(ended, now)
        ended = ended.replace(tzinfo=ended.tzinfo or now.tzinfo)
        age = max(now.astimezone(UTC) - ended.astimezone(UTC), timedelta())
        hours = age / timedelta(hours=1)
        amount, unit = _AGE.findall(self.max_age)[0]
        if unit.startswith("open"):
            value: float = context.calendar.lag(values["day"], now.date())
            passed = value <= int(amount)
            shown = counted(int(value), "open day")
        else:
            passed = age <= timedelta(seconds=float(amount) * _SECONDS[unit[0]])
            value = hours
            shown = f"{hours:,.1f} hours"
        message = f"the newest {self.column}, {newest}, is {shown} old; the limit is {self.max_age}"
        details = {"value": value, "age_hours": hours, "newest": newest}
        return Verdict(passed, "" if passed else message, details)

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints(_stale(self.column))

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        unit = " open days" if "open" in self.max_age else "h"
        return alarms.limit_for("max_age", "value", unit)


class NoGaps(DateCheck):
    """No open day is missing between the first date and the last.

    Violations are days, and a share is of the open days in that span. Without a `calendar`,
    every day is open.
    """

    type = "no_gaps"
    severity = "WARNING"
    dimension = "completeness"
    options = COUNTED
    type_traits = TypeTraits(judges_whole_batch=True)

    def measures(self, context: Context) -> Mapping[str, Measure]:
        return {"days": Values(expr.day(context[self.column]))}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        if (days := values["days"]) is None:
            raise ValueError("there are too many dates over all groups; narrow it with `where`")
        if not days:
            return Verdict.counted(Counts(0, 0), "")
        expected = set(context.calendar.open_days(days[0], days[-1]))
        if not expected:
            raise Skip("no open day in the data's span")
        gaps = sorted(expected.difference(days))
        message = f"{counted(len(gaps), 'open day')} missing: {some(gaps)}"
        return Verdict.counted(Counts(len(gaps), len(expected)), message, missing=gaps[:20])

    def proof_hints(self, context: ProofContext) -> ProofHints:
        gap = ShiftDates(self.column, -_TEN_YEARS, in_half_of_the_rows=True)
        return ProofHints([gap], violations_are_a_share=True)


def _zone(context: Context) -> tzinfo:
    """Returns the suite's time zone."""
    return context.now.tzinfo or UTC


def _has_offset(column: Column) -> bool:
    return "TZ" in column.sql_type


def _dates_of_batch(context: Context) -> list[date]:
    """Returns the as-of date, if any, and the dates of a period in the suite's time zone."""
    days = [context.as_of] if context.as_of else []
    if period := BatchPeriod.of(context.periods, context.as_of_time):
        shown = period.times.on_the_clock(_zone(context))
        days += [shown.start.date(), (shown.end - timedelta.resolution).date()]
    return days


def _time_text(moment: datetime, context: Context) -> str:
    """Returns a time for a message. One without an offset is named with the suite's zone."""
    if moment.tzinfo:
        return short_utc_text(moment)
    return f"{moment:%Y-%m-%d %H:%M} {_zone(context)}"


def _names(period: BatchPeriod, text: str) -> bool:
    """Returns whether a folder's value is the period's start, in UTC or on the dataset's clock."""
    start = period.own.start
    without_offset = [start.replace(tzinfo=None), period.clock(start)]
    if moment := as_moment(text):
        return moment in (start, *without_offset)
    with suppress(ValueError):
        return time.fromisoformat(text.removesuffix("Z")) in [one.time() for one in without_offset]
    return False


def _latest_occurrence(clock_time: datetime, now: datetime) -> datetime:
    """Returns the later of the two moments at which a clock shows this time, if that has come."""
    second = clock_time.replace(tzinfo=now.tzinfo, fold=1)
    return second if second.astimezone(UTC) <= now.astimezone(UTC) + _CLOCK_SKEW else clock_time


def _newest(moment: Expr) -> Aggregate:
    return Aggregate(expr.aggregate("max", moment, type=moment.type))


def _stale(column: str) -> list[ShiftDates]:
    return [ShiftDates(column, -_FOUR_WEEKS), ShiftDates(column, -_TEN_YEARS)]
