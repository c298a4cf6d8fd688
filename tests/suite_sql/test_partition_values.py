"""`$part` and `$as_of_time` in a suite's SQL and in row filters."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pytest

import dqgate
from databases import on
from dqgate.errors import UsageError
from dqgate.evaluation.loading.connections import batch_pushdown
from dqgate.evaluation.preparing import prepare_job
from dqgate.sources.model import Field
from support import counts, csv, judge, rule, suite, write

BERLIN = ZoneInfo("Europe/Berlin")
THE_HOUR = "ts >= $as_of_time AND ts < $as_of_time + INTERVAL 1 HOUR"
# Berlin's clock shows 02:00 at both 00:00 and 01:00 UTC. The hours have 1, 2, 4 and 8 rows.
FIRST_HOUR = datetime(2025, 10, 25, 23, tzinfo=UTC)
INSTANTS = [
    FIRST_HOUR + timedelta(hours=hour, minutes=7 * row)
    for hour in range(4)
    for row in range(2**hour)
]
HOURS = {"01:00+02:00": 1, "02:00+02:00": 2, "02:00+01:00": 4, "03:00+01:00": 8}


def of_hour(data, hour, check, zone="Europe/Berlin", **keywords):
    write("dqgate.yaml", "datasets: {events: {cadence: hourly, timezone: Europe/Berlin}}")
    rules = suite(check, timezone=zone) if zone else suite(check)
    return dqgate.check(data, rules, dataset="events", as_of=f"2025-10-26T{hour}", **keywords)


@on("duckdb", "sqlite", "postgres", "spark")
def test_a_filter_selects_each_hour_while_the_clock_goes_back(place):
    data = place.put({"ts": INSTANTS})
    check = rule("row_count", min=1)
    found = {hour: of_hour(data, hour, check, where=THE_HOUR).summary.row_count for hour in HOURS}
    assert found == HOURS


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_text_with_an_offset_is_an_instant(zone):
    data = csv(" / ".join(["ts", *(time.astimezone(BERLIN).isoformat() for time in INSTANTS)]))
    report = of_hour(data, "02:00+02:00", rule("condition", sql=THE_HOUR), zone)
    assert counts(report["condition"]) == (15 - 2, 15)


@on("duckdb", "sqlite", "postgres")
def test_local_times_are_refused_only_for_the_hour_that_comes_twice(place):
    data = place.put({"ts": [time.astimezone(BERLIN).replace(tzinfo=None) for time in INSTANTS]})
    check = rule("condition", sql=THE_HOUR)
    assert of_hour(data, "01:00", check, where=THE_HOUR).summary.row_count == 1
    assert of_hour(data, "03:00", check, where=THE_HOUR).summary.row_count == 8
    with pytest.raises(UsageError, match="02:00 comes twice on 2025-10-26 in Europe/Berlin"):
        of_hour(data, "02:00+02:00", check, where=THE_HOUR)
    assert of_hour(data, "02:00+01:00", check)["condition"].outcome == "error"


@pytest.mark.parametrize("part", ["007", "o'hare"])
def test_the_part_is_text(part):
    result = judge(f"shop / {part} / 7 / 7", rule("condition", sql="shop = $part"), part=part)
    assert counts(result) == (2, 3)


def test_only_the_parts_rows_are_copied_from_a_table():
    with duckdb.connect("t.duckdb") as connection:
        connection.execute("CREATE TABLE t AS SELECT unnest(['eu', 'us', 'us']) AS region")
    table = dqgate.Table("duckdb:///t.duckdb", "t", where="region = $part")
    rules = suite(rule("row_count", min=1))
    assert dqgate.check(table, rules, part="us").summary.row_count == 2
    pushdown = batch_pushdown(prepare_job(table, rules, part="us"))
    assert "region = 'us'" in pushdown.condition([Field("region", "region", "text")])


@pytest.mark.parametrize(
    ("sql", "reason", "advice"),
    [("ts = $part", "no part", "give --part"), (THE_HOUR, "no as-of time", "with a time")],
)
def test_without_the_value_a_check_is_skipped_and_a_filter_is_refused(sql, reason, advice):
    data = "ts / 2026-02-12T09:00Z"
    result = judge(data, rule("condition", sql=sql), as_of="2026-02-12")
    assert (result.outcome, result.message) == ("skipped", reason)
    with pytest.raises(UsageError, match=advice):
        judge(data, rule("row_count", min=1), where=sql, as_of="2026-02-12")
