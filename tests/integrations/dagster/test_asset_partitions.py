"""Which dqgate partitions a Dagster partition stands for, in the checks and in `require`."""

import json
from datetime import UTC, datetime

import dagster as dg
import pytest
from asset_runs import BAD, DAY, DAYS, GOOD, Finished, pipeline, project

import dqgate
from dqgate.integrations.dagster import quality_checks, require
from support import csv, rule, suite, write

BERLIN = "Europe/Berlin"
HOURS = dg.HourlyPartitionsDefinition(start_date="2025-10-25-00:00", timezone=BERLIN)
REGIONS = dg.StaticPartitionsDefinition(["us", "eu"])
BY_REGION = dg.MultiPartitionsDefinition({"date": DAYS, "region": REGIONS})
HOURLY = {"data": "in/{as_of:%dT%H}.csv", "cadence": "hourly", "timezone": BERLIN}
IN_PARTS = {"data": "in/{part}.csv", "parts": ["us", "eu"]}


def consumer(partitions=DAYS, **keywords):
    @dg.asset(partitions_def=partitions)
    def features(context):
        return require(context, "prices", **keywords)

    return [features]


def test_the_hour_that_occurs_twice_is_two_partitions(instance):
    project(prices=HOURLY)
    csv(GOOD, "in/26T00.csv")
    csv(BAD, "in/26T01.csv")
    keys = ("2025-10-26-02:00", "2025-10-26-02:00+0100")
    summer, winter = (Finished(instance, pipeline(HOURS), key) for key in keys)
    assert (summer.flowed, winter.flowed) == (True, False)
    times = [run.fact("contract")["as_of_time"] for run in (summer, winter)]
    assert times == ["2025-10-26T00:00:00Z", "2025-10-26T01:00:00Z"]


def test_a_day_is_that_of_the_partition_key_in_any_zone(instance):
    project(prices={"data": "in.csv"})
    csv(GOOD, "in.csv")
    tokyo = dg.DailyPartitionsDefinition(start_date="2026-01-01", timezone="Asia/Tokyo")
    contract = Finished(instance, pipeline(tokyo)).fact("contract")
    assert (contract["as_of_date"], contract.get("as_of_time")) == (DAY, None)


@pytest.mark.parametrize(
    ("settings", "partitions", "key", "words"),
    [
        ({"data": "in.csv"}, HOURS, "2025-10-26-09:00", "a cadence such as `hourly`"),
        (HOURLY, DAYS, DAY, "covers 24 periods"),
    ],
)
def test_partitions_of_another_length_are_refused(instance, settings, partitions, key, words):
    project(prices=settings)
    run = Finished(instance, pipeline(partitions), key)
    assert (run.flowed, words in run.error) == (False, True)


def test_the_second_dimension_is_the_part(instance):
    project(prices=IN_PARTS)
    csv(GOOD, "in/us.csv")
    csv(BAD, "in/eu.csv")
    for region, flows in {"us": True, "eu": False}.items():
        key = dg.MultiPartitionKey({"date": DAY, "region": region})
        run = Finished(instance, pipeline(BY_REGION), key)
        assert (run.flowed, run.fact("contract")["part"]) == (flows, region)
        assert Finished(instance, consumer(BY_REGION), key).flowed is flows
    assert "prices 2026-02-12 eu" in Finished(instance, consumer()).error


def test_multi_partitions_need_a_time():
    project(prices=IN_PARTS)
    with pytest.raises(dqgate.UsageError, match="one dimension of time"):
        pipeline(dg.MultiPartitionsDefinition({"from": REGIONS, "to": REGIONS}))


def test_without_a_part_every_part_must_arrive_and_pass(instance):
    project(prices=IN_PARTS)
    csv(GOOD, "in/us.csv")
    assert not Finished(instance, pipeline()).flowed
    csv(BAD, "in/eu.csv")
    run = Finished(instance, pipeline())
    assert (run.flowed, run.failed["close_positive"]) == (False, "ERROR")
    assert f"prices {DAY} eu: failed" in run.checks["close_positive"].description
    csv(GOOD, "in/eu.csv")
    assert Finished(instance, pipeline()).flowed


def test_a_range_of_partitions_in_one_run(instance):
    project(prices={"data": "in/{as_of}.csv"})
    csv(BAD, "in/2026-02-11.csv")
    csv(GOOD, "in/2026-02-12.csv")
    days = {"start": "2026-02-11", "end": DAY}
    tags = {f"dagster/asset_partition_range_{end}": day for end, day in days.items()}

    @dg.asset(partitions_def=DAYS, backfill_policy=dg.BackfillPolicy.single_run())
    def prices() -> None:
        """Has no value, since the default I/O manager stores one partition at a time."""

    run = Finished(instance, [prices, quality_checks(prices)], None, tags=tags)
    assert run.failed["dqgate_released"] == "ERROR"
    states = [run.fact(f"state (prices {day})") for day in days.values()]
    assert states == ["quarantined", "released"]
    one_file = quality_checks(prices, data=f"in/{DAY}.csv")
    assert "needs {as_of}" in Finished(instance, [prices, one_file], None, tags=tags).error


def test_a_week_is_checked_on_each_date_that_the_cadence_expects(instance):
    project(prices={"data": "in/{as_of:%d}.csv", "cadence": "weekdays"})
    weeks = dg.WeeklyPartitionsDefinition(start_date="2026-02-02", day_offset=1)
    for day in ("09", "10", "11", "12", "13"):
        csv(BAD if day == "10" else GOOD, f"in/{day}.csv")
    assert not Finished(instance, pipeline(weeks), "2026-02-09").flowed
    csv(GOOD, "in/10.csv")
    assert Finished(instance, pipeline(weeks), "2026-02-09").flowed


def test_an_hour_of_a_consumer_belongs_to_a_date_in_the_datasets_zone(instance):
    project(prices={"timezone": "America/New_York"})
    dqgate.Gate().run(csv(GOOD), dataset="prices", as_of=DAY)
    hours = dg.HourlyPartitionsDefinition(start_date="2026-02-01-00:00")
    keys = (f"{DAY}-02:00", "2026-02-13-02:00")
    assert [Finished(instance, consumer(hours), key).flowed for key in keys] == [False, True]


def test_the_datasets_variables_decide_which_checks_there_are(instance):
    project(prices={"data": "in.csv", "vars": {"needed": ["open"]}})
    present = rule("not_null", "present", {"each_column": "$needed"})
    write("suite.yaml", json.dumps(suite(present, vars={"needed": ["close"]})))
    csv("open,close / ,1", "in.csv")
    assert Finished(instance, pipeline()).failed["present_open"] == "ERROR"


def test_an_asset_without_partitions_takes_the_tick_or_the_time_of_its_run(instance):
    project(prices={"data": "in.csv", "timezone": BERLIN}, utc={"data": "in.csv"})
    csv(GOOD, "in.csv")
    tick = {".dagster/scheduled_execution_time": "2026-02-11T23:30:00+00:00"}
    assert Finished(instance, pipeline(None), None, tags=tick).fact("contract")["as_of_date"] == DAY
    before = datetime.now(UTC).date().isoformat()
    day = Finished(instance, pipeline(None, dataset="utc"), None).fact("contract")["as_of_date"]
    assert day in (before, datetime.now(UTC).date().isoformat())
    assets = pipeline(None, as_of=lambda context: context.run.tags["day"])
    run = Finished(instance, assets, None, tags={"day": "2026-01-05"})
    assert run.fact("contract")["as_of_date"] == "2026-01-05"


def test_a_daily_consumer_needs_every_period_of_its_day(instance):
    project(prices={"data": "in/{as_of:%H}.csv", "cadence": "every 12h"})
    for hour, flows in {"00": False, "12": True}.items():
        csv(GOOD, f"in/{hour}.csv")
        dqgate.Gate().run(dataset="prices", as_of=f"{DAY}T{hour}:00")
        run = Finished(instance, consumer())
        assert run.flowed is flows
    uris = [contract["data_uri"] for contract in run.result.output_for_node("features")]
    assert [uri[-6:] for uri in uris] == ["00.csv", "12.csv"]


def test_a_weekly_consumer_needs_every_expected_day(instance):
    project(prices={"data": "in.csv", "cadence": "weekdays"})
    csv(GOOD, "in.csv")
    weeks = dg.WeeklyPartitionsDefinition(start_date="2026-02-01")
    for day in (9, 10, 11, 12):
        dqgate.Gate().run(dataset="prices", as_of=f"2026-02-{day:02}")
    assert "2026-02-13 has no run" in Finished(instance, consumer(weeks), "2026-02-08").error


def test_stale_data_flows_unless_the_consumer_is_strict(instance):
    project(raw={"data": "raw.csv"}, prices={"data": "in.csv", "depends_on": ["raw"]})
    csv(GOOD, "in.csv")
    for dataset, rows in [("raw", GOOD), ("prices", GOOD), ("raw", "close / 3 / 4")]:
        csv(rows, "raw.csv")
        dqgate.Gate().run(dataset=dataset, as_of=DAY)
    (contract,) = Finished(instance, consumer()).result.output_for_node("features")
    assert contract["stale"] is True
    assert "is stale" in Finished(instance, consumer(strict=True)).error
