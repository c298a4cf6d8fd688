"""The guard `upstream_released`, and the contract's `upstream`."""

import pytest

import dqgate
from chains import CHECKS, deliver, delivery, pipeline, released, upstream_ids
from gating import DAY
from support import csv, rule, suite

HOURLY = {"cadence": "hourly"}


def fault_of(run):
    assert run.state == "quarantined"
    return run.report["upstream_released"].message


def two(upstream, own=None, **entry):
    features = {"depends_on": [{"dataset": "prices", **entry}], **(own or {})}
    return pipeline({"prices": upstream, "features": features}, published=False)


def test_a_dependant_is_released_only_after_its_upstream():
    gate = two({})
    assert fault_of(deliver(gate, "features")) == f"prices {DAY} has no run"
    bad = deliver(gate, "prices", -1)
    waiting = deliver(gate, "features")
    assert f"run {bad.gate_id} is quarantined" in fault_of(waiting)
    assert waiting.contract["upstream"] == []

    good = deliver(gate, "prices")
    features = deliver(gate, "features")
    assert (features.state, features.to_dict()["stale"]) == ("released", False)
    assert features.contract["upstream"] == [
        {
            "dataset_id": "prices",
            "as_of_date": DAY,
            "gate_id": good.gate_id,
            "content_hash": good.contract["content_hash"],
        }
    ]
    assert gate.verify(features.to_dict()).gate_id == features.gate_id


def test_other_datasets_keep_their_own_fields_of_those_names():
    gate = two({})
    assert not {"upstream", "stale"} & deliver(gate, "prices").to_dict().keys()
    own = deliver(gate, "prices", contract={"upstream": "vendor", "stale": "no"}).to_dict()
    assert (own["upstream"], own["stale"]) == ("vendor", "no")
    with pytest.raises(dqgate.Blocked, match="stale"):
        gate.verify(own | {"stale": "yes"})


def test_check_reports_the_guard_too():
    gate = two({})
    arguments = {"suite": CHECKS, "dataset": "features", "as_of": DAY}
    report = dqgate.check(delivery("features", 1), **arguments)
    assert report.status == "FAIL"
    assert report["upstream_released"].message.startswith(f"prices {DAY} has no run")
    deliver(gate, "prices")
    assert dqgate.check(delivery("features", 1), **arguments).status == "PASS"
    undated = dqgate.check(delivery("features", 1), CHECKS, dataset="features")
    assert "--as-of" in undated.warnings[0]


def test_a_date_needs_all_periods_and_parts():
    gate = two({"cadence": "every 12h", "parts": ["us", "eu"]})
    batches = [(f"{DAY}T{hour}:00", part) for hour in ("00", "12") for part in ("eu", "us")]
    runs = [deliver(gate, "prices", as_of=time, part=part) for time, part in batches[:3]]
    assert fault_of(deliver(gate, "features")) == f"prices {DAY}T12:00Z us has no run"
    runs.append(deliver(gate, "prices", as_of=f"{DAY}T12:00", part="us"))
    assert upstream_ids(deliver(gate, "features")) == [run.gate_id for run in runs]


def test_an_hour_needs_the_periods_that_overlap_it():
    # Kolkata is 5:30 ahead, so 18:00 to 19:00 in UTC has its last hour and the next day's first.
    gate = two(HOURLY | {"timezone": "Asia/Kolkata"}, HOURLY)
    before = deliver(gate, "prices", as_of=f"{DAY}T23:00")
    missing = fault_of(deliver(gate, "features", as_of=f"{DAY}T18:00"))
    assert missing == f"prices {DAY}T18:30Z has no run"
    after = deliver(gate, "prices", as_of="2026-02-13T00:00")
    features = deliver(gate, "features", as_of=f"{DAY}T18:00")
    assert upstream_ids(features) == [before.gate_id, after.gate_id]


def test_max_age_takes_the_newest_date_within_it():
    gate = two({}, max_age="7d")
    old = deliver(gate, "prices", as_of="2026-02-05")
    assert upstream_ids(deliver(gate, "features")) == [old.gate_id]
    assert "max_age of 7d" in fault_of(deliver(gate, "features", as_of="2026-02-13"))
    assert "max_age of 7d" in fault_of(deliver(gate, "features", as_of="2026-02-04"))
    deliver(gate, "prices", -1, as_of="2026-02-10")
    assert not released(gate, "features").stale
    assert "2026-02-10" in fault_of(deliver(gate, "features", 2))
    assert deliver(gate, "features", 2, contract={"upstream": [old.gate_id]}).may_flow


def test_max_age_in_hours():
    gate = two(HOURLY, HOURLY, max_age="2h")
    old = deliver(gate, "prices", as_of="2026-02-11T23:00")
    assert upstream_ids(deliver(gate, "features", as_of=f"{DAY}T01:00")) == [old.gate_id]
    assert "max_age" in fault_of(deliver(gate, "features", as_of=f"{DAY}T02:00"))


def test_with_max_age_a_date_still_needs_all_periods_of_a_date():
    gate = two({"cadence": "every 12h"}, max_age="2d")
    evening = deliver(gate, "prices", as_of="2026-02-11T12:00")
    assert "2026-02-11T00:00Z" in fault_of(deliver(gate, "features"))
    morning = deliver(gate, "prices", as_of="2026-02-11T00:00")
    assert upstream_ids(deliver(gate, "features")) == [morning.gate_id, evening.gate_id]


def test_a_closed_day_needs_its_upstream_only_if_data_came():
    gate = two({"cadence": "weekdays"})
    saturday = {"dataset": "features", "as_of": "2026-02-14"}
    checks = suite(rule("close_positive"), calendar="weekdays")
    assert gate.run(csv("symbol,close"), checks, **saturday).may_flow
    assert "`max_age`" in fault_of(deliver(gate, **saturday))


@pytest.mark.long
def test_a_contract_states_the_runs_that_were_used():
    gate = two({})
    first, second, failed = (deliver(gate, "prices", close) for close in (1, 2, -1))
    newest = deliver(gate, "prices", 3)
    for close, entry in enumerate([first.gate_id, first.contract, first.to_dict()], 1):
        run = deliver(gate, "features", close, contract={"upstream": [entry]})
        assert (upstream_ids(run), run.stale) == ([first.gate_id], True)
    again = deliver(gate, "features", 3, contract=run.to_dict())
    assert (again.stale, "stale" in again.contract) == (True, False)

    on_failed = deliver(gate, "features", 4, contract={"upstream": [failed.gate_id]})
    assert fault_of(on_failed).endswith("which is superseded")
    assert fault_of(deliver(gate, "features", 4)) == fault_of(on_failed)

    wrong = {
        "must be a list": newest.gate_id,
        "names no run": [{"dataset_id": "prices"}],
        "has no run 00000000": ["00000000"],
        "is a run of features": [again.gate_id],
        "has the content_hash": [second.to_dict() | {"gate_id": newest.gate_id}],
    }
    for message, upstream in wrong.items():
        with pytest.raises(dqgate.UsageError, match=message):
            deliver(gate, "features", contract={"upstream": upstream})


def test_an_approval_without_the_upstream_still_follows_it():
    gate = two({})
    prices = deliver(gate, "prices", -1)
    early = gate.approve(deliver(gate, "features").gate_id, "it does not use that row")
    assert early.may_flow
    rerun = deliver(gate, "prices", -1)
    gate.approve(rerun.gate_id, "real")
    assert (gate.show(prices.gate_id).state, released(gate, "features").stale) == (
        "superseded",
        False,
    )
    gate.revoke(rerun.gate_id, "not real after all")
    assert gate.show(early.gate_id).state == "revoked"


def test_bytes_that_were_there_beside_bad_upstream_data_get_a_warning():
    gate = two({})
    bad = deliver(gate, "prices", -1)
    deliver(gate, "features")
    deliver(gate, "prices", 2)
    [warning] = deliver(gate, "features").report.warnings
    assert bad.gate_id in warning
    assert deliver(gate, "features", 2).report.warnings == []
