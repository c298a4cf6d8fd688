"""What `backfill --outdated` must not release."""

import pytest

import dqgate
from gating import DAY, files_in, project
from support import csv, rule, suite

PATH = f"in/{DAY}.csv"


def published_project(**settings):
    own = {"data": "in/{as_of}.csv", "suite": "own", "publish_to": "lake"}
    return project(datasets={"a": own | settings})


def test_replaced_data_does_not_come_back():
    gate = published_project()
    for close, path in ((100, PATH), (1, "fix.csv"), (-1, "worse.csv")):
        gate.run(csv(f"symbol,close / A,{close}", path), dataset="a", as_of=DAY)
    [result] = gate.backfill(dataset="a", outdated=True)
    assert (result.state, "replaced" in result.reason) == ("blocked", True)
    assert list(files_in(f"lake/as_of_date={DAY}").values()) == [b"symbol,close\nA,1\n"]


def test_late_data_stays_late():
    gate = published_project()
    fresh = suite(rule("freshness", column="day", max_age="2d"))
    csv(f"day / {DAY}", PATH)
    assert not gate.run(suite=fresh, dataset="a", as_of=DAY, now="2026-03-01T00:00Z").may_flow
    assert not gate.backfill(suite=fresh, dataset="a", outdated=True).may_flow


def test_it_says_that_an_earlier_run_still_flows(cli):
    gate = published_project()
    good = gate.run(csv("symbol,close / A,1", PATH), dataset="a", as_of=DAY)
    gate.run(csv("symbol,close / A,-1", PATH), dataset="a", as_of=DAY)
    assert f"consumers still get run {good.gate_id}" in cli("backfill", "--all", "--outdated").err


def test_a_mistyped_name_is_refused():
    gate = published_project(parts=["us", "eu"])
    with pytest.raises(dqgate.UsageError, match="has a dataset b"):
        gate.backfill(dataset="b", outdated=True)
    with pytest.raises(dqgate.UsageError, match="no part uk"):
        gate.backfill(dataset="a", part="uk", outdated=True)


def test_a_date_keeps_its_periods_when_the_cadence_changes():
    gate = published_project(cadence="every 6h", data="in/{as_of:%d%H}.csv")
    gate.run(csv("symbol,close / A,-1", "in/1200.csv"), dataset="a", as_of=f"{DAY}T00:00")
    gate = published_project(cadence="every 12h", data="in/{as_of:%d%H}.csv")
    csv("symbol,close / A,1", "in/1200.csv")
    with pytest.raises(dqgate.UsageError, match="periods of 360 minutes"):
        gate.run(dataset="a", as_of=f"{DAY}T00:00")
    [result] = gate.backfill(dataset="a", outdated=True)
    assert (result.exit_code, "another cadence" in result.reason) == (1, True)
    assert gate.run("in/1200.csv", dataset="a", as_of="2026-02-13T00:00").may_flow


@pytest.mark.parametrize(("hour", "may_flow"), [("08", True), ("23", True), ("12", False)])
def test_the_same_file_keeps_its_clock_and_a_new_one_gets_the_end_of_its_day(hour, may_flow):
    gate = published_project()
    fresh = rule("freshness", column="at", max_age="2h")
    csv(f"at,close / {DAY}T08:00Z,-1", PATH)
    strict = suite(fresh, rule("close_positive"))
    gate.run(suite=strict, dataset="a", as_of=DAY, now=f"{DAY}T08:30Z")
    csv(f"at,close / {DAY}T{hour}:00Z,-1", PATH)
    assert gate.backfill(suite=suite(fresh), dataset="a", outdated=True).may_flow == may_flow


def test_a_date_can_be_divided_anew_once_its_runs_are_revoked():
    data = csv("symbol,close / A,1")
    first = published_project(cadence="hourly").run(data, dataset="a", as_of=f"{DAY}T09:00")
    gate = published_project(cadence="hourly", timezone="Etc/UTC")
    second = gate.run(data, dataset="a", as_of=f"{DAY}T10:00")
    gate = published_project(cadence="hourly", timezone="Europe/Berlin")
    for run in (first, second):
        with pytest.raises(dqgate.UsageError, match="keeps its periods"):
            gate.run(data, dataset="a", as_of=f"{DAY}T15:00")
        gate.revoke(run.gate_id, "wrong zone")
    assert gate.run(data, dataset="a", as_of=f"{DAY}T15:00").may_flow
