"""A run is stale once data that it is built on has been replaced."""

import pytest

import dqgate
from chains import deliver, deliver_all, pipeline, released
from dqgate.gate.notify.channels import notice_lines
from gating import DAY


def stale(gate):
    return [name for name in ("prices", "features", "model") if released(gate, name).stale]


@pytest.mark.long
def test_staleness_follows_the_chain_and_is_told_once_for_each_change(ledger, receiver):
    gate = pipeline(notify={"team": {"webhook": receiver.url, "secret": "s"}})
    deliver_all(gate)
    deliver(gate, "prices")
    assert (stale(gate), receiver.notices) == ([], [])

    restated = deliver(gate, "prices", 2)
    deliver(gate, "prices", 2)
    again = deliver(gate, "features")
    reason = f"prices {DAY} has new content (run {restated.gate_id})"
    assert (stale(gate), again.stale_reason) == (["features", "model"], reason)
    assert f"Stale: {reason}" in again.text()
    told = [(notice["event"], notice["dataset_id"]) for notice in receiver.notices]
    assert told == [("run.stale", "features"), ("run.stale", "model")]
    assert f"Stale: {reason}" in notice_lines(receiver.notices[1])

    deliver(gate, "features", 2)
    assert (stale(gate), len(receiver.notices)) == (["model"], 3)


def test_an_approval_keeps_a_stale_run_until_the_next_change():
    gate = pipeline(published=False)
    prices, features, model = deliver_all(gate)
    with pytest.raises(dqgate.UsageError, match="only a quarantined"):
        gate.approve(features.gate_id, "nothing to approve")
    deliver(gate, "prices", 2)
    assert f"dqgate approve {model.gate_id}" in gate.show(model.gate_id).text()
    gate.approve(model.gate_id, "too small a change")
    assert stale(gate) == ["features"]
    kept = gate.approve(features.gate_id, "too small a change")
    assert (kept.state, kept.decisions[0].state) == ("released", "approved")
    assert (deliver(gate, "features").state, stale(gate)) == ("released", [])

    deliver(gate, "prices", 3)
    assert stale(gate) == ["features", "model"]
    gate.approve(released(gate, "features").gate_id, "still too small")
    assert stale(gate) == []
    gate.revoke(prices.gate_id, "pence")
    assert released(gate, "model") is None


@pytest.mark.long
def test_a_contract_or_the_old_content_clears_it():
    gate = pipeline()
    deliver_all(gate)
    gate.revoke(deliver(gate, "prices", 2).gate_id, "a wrong restatement")
    assert stale(gate) == []
    restated = deliver(gate, "prices", 3)
    deliver(gate, "features", contract={"upstream": [restated.gate_id]})
    assert stale(gate) == []


def test_only_released_content_makes_a_run_stale():
    gate = pipeline()
    deliver(gate, "prices"), deliver(gate, "features")
    waiting = deliver(gate, "features", -1)
    failed = deliver(gate, "prices", -1)
    assert not released(gate, "features").stale
    gate.approve(failed.gate_id, "real")
    assert released(gate, "features").stale
    assert gate.approve(waiting.gate_id, "real").stale
