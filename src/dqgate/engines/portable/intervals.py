"""Translates constant intervals, and dates and times that are shifted by one."""

from typing import Any

from sqlglot import exp

from dqgate.engines.portable.calls import CallBuilder
from dqgate.engines.portable.values import MICROSECONDS_PER_DAY, Unportable, Value

_DAYS_PER_MONTH = 30  # as DuckDB counts when it compares intervals
_MINUTES_PER_DAY = 1440


def translate_interval(calls: CallBuilder, interval: Any) -> Value:
    """Returns an interval as its length."""
    months, days, micros = _parts(calls, interval)
    length = (months * _DAYS_PER_MONTH + days) * MICROSECONDS_PER_DAY + micros
    return calls.call("_span", calls.constant(length))


def shifted(calls: CallBuilder, moment: Value, interval: Any, sign: int) -> Value:
    """Returns the moment plus the interval, or minus it if `sign` is -1.

    Months and days go by the local calendar, and the rest by the clock.
    """
    months, days, micros = (sign * part for part in _parts(calls, interval))
    has_zone = moment.type == "tstz"
    if months or days:
        local = calls.convert(moment, "ts")
        if months:
            local = calls.expand(f"_add_months(x, {months})", local)
        if days:
            local = calls.expand(f"x + to_minutes({days * _MINUTES_PER_DAY})", local)
        moment = calls.convert(local, "tstz") if has_zone else local
    if micros:
        from_micros = "_instant_at" if has_zone else "_from_micros"
        moment = calls.expand(f"{from_micros}(_micros(x) + {micros})", moment)
    return moment


def _parts(calls: CallBuilder, interval: Any) -> list[int]:
    """Returns the months, days and microseconds of an interval, as DuckDB reads it."""
    if interval.find(exp.Column):
        raise Unportable(interval, "an interval must be a constant")
    months = "datepart('year', i) * 12 + datepart('month', i)"
    minutes = "datepart('hour', i) * 60 + datepart('minute', i)"
    micros = f"({minutes}) * 60000000 + datepart('microsecond', i)"
    parts = f"[{months}, datepart('day', i), {micros}]"
    select = f"(SELECT {parts} FROM (SELECT {interval.sql('duckdb')} AS i))"
    return list(calls.target.evaluate(select))
