"""`run`, `backfill`, `verify` and `require` for a dataset whose partitions are hours."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import dqgate
from gating import project
from support import csv

HOURLY = {
    "data": "in/{as_of:%Y-%m-%d/%H}.csv",
    "suite": "own",
    "cadence": "hourly",
    "timezone": "Europe/Berlin",
    "publish_to": "lake",
}


def deliver(hour):
    return csv(f"symbol,close / A,{hour.day * 100 + hour.hour}", f"in/{hour:%Y-%m-%d/%H}.csv")


@pytest.mark.long
@pytest.mark.parametrize(
    ("day", "first", "hours"),
    # In the EU, clocks change at 01:00 UTC on the last Sundays of March and October.
    [("2025-03-30", "2025-03-29T23:00Z", 23), ("2025-10-26", "2025-10-25T22:00Z", 25)],
)
def test_the_days_on_which_berlins_clocks_change(cli, day, first, hours):
    gate = project(datasets={"power": HOURLY})
    starts = [datetime.fromisoformat(first) + timedelta(hours=n) for n in range(-1, hours + 1)]
    _, *own, _ = starts
    late = own[3]
    for start in starts:
        if start != late:
            deliver(start)

    done = cli("backfill", "--dataset", "power", "--from", day, "--to", day, "--json")
    entries = json.loads(done.out)
    assert done.code == 1
    assert [entry["as_of_time"] for entry in entries] == [f"{s:%Y-%m-%dT%H}:00:00Z" for s in own]
    assert {entry["as_of_date"] for entry in entries} == {day}
    assert [entry["state"] for entry in entries if not entry["may_flow"]] == ["never arrived"]
    blocked = cli("verify", "--dataset", "power", "--as-of", day)
    assert blocked.code == 1
    assert blocked.out.startswith(f"BLOCKED  power {late:%Y-%m-%dT%H}:00Z has no run")

    deliver(late)
    assert gate.run(dataset="power", as_of=late + timedelta(minutes=59)).may_flow
    assert len(gate.verify(dataset="power", as_of=day).runs) == hours
    for start in own:
        [file] = Path(f"lake/as_of_date={day}/as_of_time={start:%Y%m%dT%H}00Z").glob("*.csv")
        assert file.read_bytes() == Path(f"in/{start:%Y-%m-%d/%H}.csv").read_bytes()


@pytest.mark.parametrize(
    ("as_of", "said"),
    [
        ("2025-10-26", "give a time"),
        ("2025-10-26T02:30", "2025-10-26T02:30\\+02:00 or 2025-10-26T02:30\\+01:00"),
        ("2025-03-30T02:30", "does not exist in Europe/Berlin"),
    ],
)
def test_a_time_must_name_one_period(as_of, said):
    gate = project(datasets={"power": HOURLY})
    with pytest.raises(dqgate.UsageError, match=said):
        gate.run(dataset="power", as_of=as_of)
    with pytest.raises(dqgate.UsageError, match=said):
        gate.require("power", as_of)


def test_a_consumer_without_the_project_file_sees_periods_and_gaps(gate, tmp_path):
    gate = project(datasets={"power": HOURLY})
    deliver(datetime(2026, 2, 11, 23, tzinfo=UTC))
    run = gate.run(dataset="power", as_of="2026-02-12T00:20")
    assert run.contract["as_of_date"] == "2026-02-12"
    assert run.contract["as_of_time"] == "2026-02-11T23:00:00Z"
    with pytest.raises(dqgate.UsageError, match="do not name the same period"):
        gate.run(contract=run.contract, as_of="2026-02-12T01:00")

    Path("dqgate.yaml").unlink()
    consumer = dqgate.Gate()
    assert consumer.verify(run.contract).gate_id == run.gate_id
    assert consumer.verify(dataset="power", as_of="2026-02-11T23:59Z").gate_id == run.gate_id
    for as_of in ("2026-02-12", "2026-02-12T01:00"):
        with pytest.raises(dqgate.Blocked):
            consumer.verify(dataset="power", as_of=as_of)


def test_a_date_keeps_the_parts_and_the_cadence_that_it_was_run_with():
    daily = {"suite": "own", "parts": ["us"], "publish_to": "lake"}
    data = csv("symbol,close / A,1")
    first = project(datasets={"power": daily}).run(
        data, dataset="power", as_of="2026-02-12", part="us"
    )
    hourly = HOURLY | {"data": "in/{as_of:%d-%H}-{part}.csv", "parts": ["us", "eu"]}
    gate = project(datasets={"power": hourly})
    assert [run.gate_id for run in gate.verify(dataset="power", as_of="2026-02-12").runs] == [
        first.gate_id
    ]
    csv("symbol,close / A,2", "in/12-09-us.csv")
    assert gate.backfill(dataset="power", start="2026-02-12", end="2026-02-12").results == []
    assert gate.run(data, dataset="power", as_of="2026-02-12", part="us").may_flow


def test_a_daily_pipelines_own_as_of_time_is_kept():
    gate = project()
    stated = {"dataset_id": "eod", "as_of_date": "2026-02-12", "as_of_time": "2026-02-12T21:00:00Z"}
    run = gate.run(csv("symbol,close / A,1"), "own", contract=stated)
    assert run.contract["as_of_time"] == stated["as_of_time"]
    assert (
        gate.verify(run.contract).gate_id == gate.verify(dataset="eod", as_of="2026-02-12").gate_id
    )


def test_a_backfill_refuses_to_give_each_hour_the_same_file():
    gate = project(datasets={"power": HOURLY | {"data": "in/{as_of}.csv"}})
    with pytest.raises(dqgate.UsageError, match="needs the time of day"):
        gate.backfill(dataset="power", start="2026-02-12", end="2026-02-12")
