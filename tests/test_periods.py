"""A day's periods, held against DuckDB, whose time zones come from ICU and not from Python."""

from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import duckdb
import pytest

from dqgate.errors import UsageError
from dqgate.periods import Periods, minutes_of

BERLIN = Periods(60, ZoneInfo("Europe/Berlin"))
# A zone, a date, and that date's length in hours.
DAYS = [
    ("Europe/Berlin", "2024-03-31", 23),
    ("Europe/Berlin", "2024-10-27", 25),
    ("Australia/Lord_Howe", "2024-10-06", 23.5),
    ("Australia/Lord_Howe", "2024-04-07", 24.5),
    ("Asia/Kolkata", "2024-03-31", 24),
    ("America/Havana", "2024-03-10", 23),  # It has no midnight,
    ("America/Havana", "2024-11-03", 25),  # and this one has two.
    ("America/Santiago", "2024-04-06", 25),  # At midnight it is 23:00 again.
    ("America/Santiago", "2024-09-08", 23),
]


def minutes_of_the_day(zone, day):
    """Each minute that has this local date, in UTC, with the minutes that the clock shows."""
    rows = duckdb.execute(
        """
        SELECT second, hour(clock) * 60 + minute(clock)
        FROM (
            SELECT second, timezone($zone, to_timestamp(second)) AS clock
            FROM range($midnight - 86400, $midnight + 2 * 86400, 60) AS t(second)
        )
        WHERE clock::DATE = $day::DATE ORDER BY second
        """,
        {
            "zone": zone,
            "day": day,
            "midnight": int(datetime.fromisoformat(f"{day}T00:00Z").timestamp()),
        },
    ).fetchall()
    return [(datetime.fromtimestamp(second, UTC), shown) for second, shown in rows]


@pytest.mark.parametrize(("zone", "day", "hours"), DAYS)
def test_periods_follow_the_clock_and_cover_the_day(zone, day, hours):
    minutes = minutes_of_the_day(zone, day)
    assert len(minutes) == hours * 60
    for length in (15, 30, 60, 360):
        periods = Periods(length, ZoneInfo(zone))
        found = periods.of_day(date.fromisoformat(day))
        assert found[0].start == minutes[0][0]
        assert found[-1].end == minutes[-1][0] + timedelta(minutes=1)
        assert all(one.end == following.start for one, following in pairwise(found))
        for moment, _ in minutes[::7]:
            period = periods.holding(moment)
            assert period in found
            assert period.start <= moment < period.end
        if length <= 60:
            # A period starts at each round time, and where the clock jumps over one.
            starts = [minutes[0][0]] + [
                moment
                for (_, before), (moment, shown) in pairwise(minutes)
                if shown % length == 0 or shown // length > before // length
            ]
            assert [period.start for period in found] == starts


def test_a_long_period_grows_or_shrinks_with_the_clock():
    periods = Periods(360, BERLIN.zone)
    for day, first in [(date(2024, 3, 31), 5), (date(2024, 10, 27), 7)]:
        hours = [(one.end - one.start) / timedelta(hours=1) for one in periods.of_day(day)]
        assert hours == [first, 6, 6, 6]


def test_a_clock_time_that_is_skipped_or_repeated_is_refused():
    with pytest.raises(UsageError, match="does not exist in Europe/Berlin"):
        BERLIN.holding(datetime(2024, 3, 31, 2, 30))
    with pytest.raises(UsageError, match=r"T02:30\+02:00 or 2024-10-27T02:30\+01:00"):
        BERLIN.holding(datetime(2024, 10, 27, 2, 30))
    second = BERLIN.holding(datetime.fromisoformat("2024-10-27T02:30+01:00"))
    assert second.start == datetime(2024, 10, 27, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cadence", "minutes"),
    [("Hourly", 60), ("every 15m", 15), ("every 6 hours", 360), ("XNYS", None)],
)
def test_the_length_of_a_cadence(cadence, minutes):
    assert minutes_of(cadence) == minutes


@pytest.mark.parametrize("cadence", ["every 7m", "every 0h", "every 24h", "every day"])
def test_a_length_must_divide_the_day(cadence):
    with pytest.raises(ValueError, match=r"divide a day|write a cadence"):
        minutes_of(cadence)
