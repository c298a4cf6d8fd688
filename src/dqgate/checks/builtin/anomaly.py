"""`anomaly`: an aggregate is held against what earlier days, or times of day, predict."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from statistics import median
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field

from dqgate.calendars import Calendar
from dqgate.checks.base import Context, EarlierSummary, HistoryCheck, Skip, Verdict, from_suite
from dqgate.checks.builtin.custom import SqlCheck
from dqgate.checks.by_period import BatchPeriod, chart_date
from dqgate.checks.hints import Alarms, ProofContext, ProofHints
from dqgate.checks.measures import Aggregate, Measure
from dqgate.checks.mutations import LoseRows, RepeatRows
from dqgate.checks.params import Name, Rate
from dqgate.checks.traits import TypeTraits
from dqgate.wording import counted, short

if TYPE_CHECKING:
    from dqgate.statistics.alarms import Band

_DEPTH = 91
_TREND_DAYS = 28
# In a dataset's first days, so many periods up to the batch's time of day share their spread.
_FIRST_DAYS = 13
_PERIODS_POOLED = 12
_DAYS_FOR_A_SHIFT = 3  # the earlier days against which a period's new normal is measured


class _Forecast(NamedTuple):
    past: Sequence[EarlierSummary]  # for the chart, oldest first
    bands: Sequence["Band | None"]  # of each of those and, last, of the batch
    basis: str  # what it has learned from, to follow "after"


def _periods_to_learn_from(period: BatchPeriod) -> Iterator[datetime]:
    yield from period.same_time_on_days_before(_DEPTH)
    length = timedelta(minutes=period.periods.minutes)
    for start in period.same_time_on_days_before(_FIRST_DAYS):
        yield from (start - steps * length for steps in range(1, _PERIODS_POOLED))


class Anomaly(HistoryCheck, SqlCheck):
    """An aggregate lies in the band that earlier partitions predict.

    The band follows trend and weekday over the last 91 partitions, and passes over closed days and
    earlier anomalies. It learns month ends and the day after a holiday, and follows
    [accepted alarms](monitoring.md#accepting-an-alarm). It is skipped until there are 10 partitions
    to learn from. A period shorter than a day is compared with the same time on earlier days. See
    [anomalies](monitoring.md#anomalies).
    """

    type = "anomaly"
    dimension = "consistency"
    shape = "aggregate"
    depth = _DEPTH
    type_traits = TypeTraits(learns_from_history=True, further_periods=_periods_to_learn_from)

    sql: Name = Field("count(*)", description="The aggregate.")
    false_alarm_rate: Rate = Field(
        0.001, description="How often a sound batch may fail, such as `0.1%`."
    )

    def subject(self) -> object:
        return self.sql

    def measures(self, context: Context) -> Mapping[str, Measure]:
        if SqlCheck.reveals(self, context):
            raise LookupError("the aggregate is of a sensitive column, and would be stored")
        return {"value": Aggregate(from_suite(self.parsed, context))}

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        if (value := values["value"]) is None:
            # A group that is gone has no value, but its count is 0.
            return 0 if self.sql.lower().startswith("count(") else None
        if not isinstance(value, int | float | Decimal):
            raise TypeError(f"{self.short} must give a number")
        return value if math.isfinite(value) else None

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        today = context.require_as_of()
        if not context.calendar.is_open(today):
            raise Skip("a closed day")
        known = [
            past
            for past in reversed(earlier)
            if past.as_of and past.memory is not None and context.calendar.is_open(past.as_of)
        ]
        period = BatchPeriod.of(context.periods, context.as_of_time)
        if period:
            forecast = _by_time_of_day(known, period, context.calendar, self.false_alarm_rate)
        else:
            forecast = _by_day(known, today, context.calendar, self.false_alarm_rate)
        band = forecast.bands[-1]
        assert band
        passed = current is not None and band.low <= current <= band.high
        message = (
            f"{self.short} is {'NULL' if current is None else short(current)}; expected about "
            f"{short(band.expected)}, from {short(band.low)} to {short(band.high)}, "
            f"after {forecast.basis}"
        )
        values = [(chart_date(past.as_of, past.as_of_time), past.memory) for past in forecast.past]
        values.append((chart_date(today, context.as_of_time), current))
        trend = [
            {"date": when, "value": value, **_rounded_ends(own)}
            for (when, value), own in zip(values, forecast.bands, strict=True)
        ]
        details = {"value": current, **band._asdict(), "trend": trend[-_TREND_DAYS:]}
        return Verdict(passed, "" if passed else message, details)

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([LoseRows(), RepeatRows()])

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        # No detail says which rate would pass, so each round tries a hundredth of the last.
        rate = Decimal(str(alarms.tried.get("false_alarm_rate", "1%")).removesuffix("%"))
        return {"false_alarm_rate": f"{rate / 100:f}%"}


def _by_day(
    known: Sequence[EarlierSummary], today: date, calendar: Calendar, false_alarm_rate: float
) -> _Forecast:
    """Returns the forecast from a series with one value a day, oldest first. Raises `Skip`."""
    from dqgate.statistics import bands
    from dqgate.statistics.special_days import special_days

    days = [past.as_of for past in known if past.as_of]
    *kinds, kinds_today = special_days([*days, today], calendar)
    points = [
        bands.Point(day, past.memory, past.failed, past.accepted, special)
        for day, past, special in zip(days, known, kinds, strict=True)
    ]
    points = bands.since_new_normal(points)
    sound = sum(not point.alarmed for point in points)
    if sound < bands.FEWEST:
        raise Skip(f"not enough history: {sound} of {bands.FEWEST} partitions")
    expected = bands.expected_bands(points, today, false_alarm_rate, kinds_today)
    return _Forecast(known[-len(points) :], expected, counted(sound, "partition"))


def _by_time_of_day(
    known: Sequence[EarlierSummary],
    period: BatchPeriod,
    calendar: Calendar,
    false_alarm_rate: float,
) -> _Forecast:
    """Returns the forecast from the same clock time on earlier days. Raises `Skip`."""
    if not period.has_usual_length(period.own.start):
        raise Skip("the change of the clock gives this period another length")
    usual = [past for past in known if past.as_of_time and period.has_usual_length(past.as_of_time)]
    # Of a time that the clock shows twice, the first stands for its day.
    by_day = {
        past.as_of: past
        for past in reversed(usual)
        if past.as_of_time and period.has_same_clock_time(past.as_of_time)
    }
    by_day.pop(period.own.day, None)
    same_time = list(reversed(by_day.values()))
    # A new normal holds at every time of day, from the period in which it was accepted.
    shifts = [past for past in usual if past.accepted == "new normal"]
    try:
        forecast = _by_day(
            _with_steps(same_time, shifts), period.own.day, calendar, false_alarm_rate
        )
        if shifts and _is_before(same_time[-1], shifts[-1]):
            forecast = _scaled(forecast, _ratio_of(shifts[-1], usual, period))
    except Skip:
        levelled = _at_the_level_of(shifts[-1], usual, period) if shifts else usual
        forecast = _in_the_first_days(levelled, same_time, period, false_alarm_rate)
    return forecast._replace(basis=f"{forecast.basis} at {period.clock(period.own.start):%H:%M}")


def _is_before(past: EarlierSummary, other: EarlierSummary) -> bool:
    return bool(past.as_of_time and other.as_of_time and past.as_of_time < other.as_of_time)


def _with_steps(
    same_time: Sequence[EarlierSummary], shifts: Sequence[EarlierSummary]
) -> list[EarlierSummary]:
    """Returns one time of day's series, in which the first value from each shift on is a step."""
    series = list(same_time)
    for shift in shifts:
        for place, past in enumerate(series):
            if not _is_before(past, shift) and past.accepted != "once":
                series[place] = replace(past, accepted="new normal")
                break
    return series


def _ratio_of(shift: EarlierSummary, known: Sequence[EarlierSummary], period: BatchPeriod) -> float:
    """Returns a period's value over that of its time on the days before, or 1 if none is known."""

    def place_of(past: EarlierSummary) -> object:
        assert past.as_of and past.as_of_time
        return period.clock(past.as_of_time).time(), past.as_of.weekday() > 4

    before = [
        past.memory
        for past in known
        if _is_before(past, shift) and _is_sound(past) and place_of(past) == place_of(shift)
    ]
    usual = median(before[-_DAYS_FOR_A_SHIFT:]) if before else 0
    return float(shift.memory / usual) if usual * shift.memory > 0 else 1


def _is_sound(past: EarlierSummary) -> bool:
    return not past.failed or past.accepted == "new normal"


def _scaled(forecast: _Forecast, ratio: float) -> _Forecast:
    """Returns the forecast for a time of day that has not come round since the level changed."""
    *earlier, band = forecast.bands
    assert band
    if ratio == 1:
        return forecast
    # The ratio comes from a single value, which is as uncertain as the one to be judged.
    low, high = (
        band.expected + math.sqrt(2) * (end - band.expected) for end in (band.low, band.high)
    )
    band = band._replace(low=ratio * low, expected=ratio * band.expected, high=ratio * high)
    return forecast._replace(bands=[*earlier, band])


def _at_the_level_of(
    shift: EarlierSummary, known: Sequence[EarlierSummary], period: BatchPeriod
) -> list[EarlierSummary]:
    """Returns the periods with those before a new normal brought to its level."""
    ratio = _ratio_of(shift, known, period)
    return [
        replace(past, memory=ratio * past.memory) if _is_before(past, shift) else past
        for past in known
    ]


def _in_the_first_days(
    known: Sequence[EarlierSummary],
    same_time: Sequence[EarlierSummary],
    period: BatchPeriod,
    false_alarm_rate: float,
) -> _Forecast:
    """Returns a forecast from too few days for a trend or for weekdays. Raises `Skip`."""
    from dqgate.statistics import first_days

    is_weekend = period.own.day.weekday() > 4

    def is_alike(past: EarlierSummary) -> bool:
        return bool(past.as_of and (past.as_of.weekday() > 4) == is_weekend and _is_sound(past))

    readings = [
        first_days.Reading(past.as_of, period.clock(past.as_of_time).time(), past.memory)
        for past in filter(is_alike, known)
        if past.as_of and past.as_of_time and past.as_of < period.own.day
    ]
    clock = period.clock(period.own.start).time()
    band = first_days.band_at(clock, readings, false_alarm_rate)
    days = sum(map(is_alike, same_time))
    if band is None:
        kind = "weekend days" if is_weekend else "weekdays"
        wanted = f"{first_days.FEWEST_DAYS} {kind} at {clock:%H:%M}"
        raise Skip(f"not enough history: {days} of {wanted}")
    no_bands = [None] * len(same_time)
    return _Forecast(same_time, [*no_bands, band], counted(days, "partition"))


def _rounded_ends(band: "Band | None") -> dict[str, float]:
    if band is None:
        return {}
    return {"low": float(f"{band.low:.6g}"), "high": float(f"{band.high:.6g}")}
