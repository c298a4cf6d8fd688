"""A period's folder lies within that of its date."""

import shutil
from pathlib import Path

import duckdb
import pytest

import dqgate
from gating import DAY, batch, files_in, project, run
from hourly import POSITIVE, hourly, run_at
from support import write

DATE = f"as_of_date={DAY}"
EIGHT = f"{DATE}/as_of_time=20260212T0800Z"
NINE = f"{DATE}/as_of_time=20260212T0900Z"


def daily():
    return project(datasets={"eod": {"publish_to": "lake"}})


def test_each_period_is_replaced_revoked_pruned_and_rebound_by_itself():
    gate = hourly(publish_to="lake", timezone="Europe/Berlin")
    replaced = run_at(gate, "09:00", 2, part="us")
    run_at(gate, "09:59", 3, part="us")
    revoked = run_at(gate, "09:00", 4, part="eu")
    run_at(gate, "10:00", 5, part="us")
    gate.revoke(revoked.gate_id, "Restated")
    assert set(gate.prune("0s")) == {replaced.gate_id, revoked.gate_id}
    read = "SELECT as_of_time, part, max(close) FROM 'lake/*/*/*/*.csv' GROUP BY ALL ORDER BY ALL"
    assert duckdb.execute(read).fetchall() == [
        ("20260212T0800Z", "us", 3),
        ("20260212T0900Z", "us", 5),
    ]
    Path("lake").rename("moved")
    shutil.rmtree(f"moved/{NINE}")
    rebound = gate.rebind("eod", "moved", republish=True)
    assert rebound.matching == [f"{NINE}/part=us", f"{EIGHT}/part=us"]
    assert len(files_in("moved")) == 2


def test_a_date_that_was_published_by_day_stays_so(ledger):
    run(daily())
    before = files_in("lake")
    gate = hourly(publish_to="lake")
    with pytest.raises(dqgate.UsageError, match=f"{DAY} was published as a whole day"):
        run_at(gate, "08:00")
    assert files_in("lake") == before
    again = run(gate, 2)
    assert gate.verify(dataset="eod", as_of=DAY).gate_id == again.gate_id


def test_a_whole_date_replaces_periods_only_once_they_are_revoked():
    gate = hourly(publish_to="lake")
    hour = run_at(gate, "08:00", part="us")
    before = files_in("lake")
    with pytest.raises(dqgate.UsageError, match=f"{DAY} was published by period"):
        run(daily(), 2)
    assert files_in("lake") == before
    gate.revoke(hour.gate_id, "Restated")
    run(daily(), 2)
    assert list(files_in("lake")) == [f"{DATE}/prices.csv"]


def test_an_approval_cannot_put_a_whole_date_over_periods():
    waiting = run(daily(), -1)
    gate = hourly(publish_to="lake")
    run_at(gate, "08:00")
    with pytest.raises(dqgate.UsageError, match="was published by period"):
        gate.approve(waiting.gate_id, "It is right")
    assert list(files_in("lake")) == [f"{EIGHT}/prices.csv"]


@pytest.mark.parametrize("folder", [DATE, f"{DATE}/part=us", EIGHT, f"{EIGHT}/part=us"])
def test_a_foreign_file_that_a_reader_would_get_is_refused(folder):
    write(f"lake/{folder}/theirs.csv", "close\n-1\n")
    with pytest.raises(dqgate.UsageError, match="this store did not publish"):
        run_at(hourly(publish_to="lake"), "08:00", part="us")
    assert list(files_in("lake")) == [f"{folder}/theirs.csv"]


def test_nothing_is_published_through_a_link_of_the_date():
    Path("elsewhere").mkdir()
    Path("lake").mkdir()
    Path("lake", DATE).symlink_to(Path("elsewhere").resolve())
    with pytest.raises(dqgate.UsageError, match="is a link"):
        run_at(hourly(publish_to="lake"), "08:00", part="us")


def test_the_date_in_an_inputs_path_is_not_repeated():
    gate = hourly(publish_to="lake", timezone="Europe/Berlin")
    data = batch(name="in/as_of_date=2026-02-11/as_of_time=20260211T2300Z/prices.csv")
    gate.run(data, POSITIVE, dataset="eod", as_of=f"{DAY}T00:00")
    assert list(files_in("lake")) == [f"{DATE}/as_of_time=20260211T2300Z/prices.csv"]
