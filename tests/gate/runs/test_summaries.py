"""How the summaries that `init` keeps take their place in a check's history."""

import pytest

import dqgate
from dqgate.errors import NoSuchData
from dqgate.gate.runs.history import LedgerHistory
from gating import project
from learning import deliver, earlier, first_check, keep, march, watching
from support import rule, suite


def listed(batches):
    return [(one.past.as_of and one.past.as_of.day, one.past.memory["[]"]) for one in batches]


def test_summaries_stand_among_the_runs_and_yield_to_them(gate):
    keep(gate, [march(1), None, march(2), march(3), None, march(5), march(6), march(8), march(9)])
    checks = suite(*watching()["checks"], rule("range", column="v", min=0))
    deliver(gate, 2, 20, checks)
    deliver(gate, 4, 40, checks)
    assert deliver(gate, 5, -50, checks).state == "quarantined"
    gate.revoke(deliver(gate, 6, 60, checks).gate_id, "wrong")
    assert listed(earlier(gate, 9)) == [
        (8, 101),
        (4, 40),
        (3, 100),
        (2, 20),
        (1, 100),
        (None, 101),
        (None, 101),
    ]


def test_undated_summaries_keep_their_order_and_the_depth_holds():
    gate = dqgate.Gate()
    keep(gate, [None] * 100)
    deliver(gate, 1, 7)
    assert listed(earlier(gate, 2)) == [(1, 7), *((None, 100 + n % 3) for n in range(99, 9, -1))]
    keep(gate, [march(0)])
    assert listed(earlier(gate, 2)) == [(1, 7), (28, 100)]


def test_no_other_check_part_or_period_gets_them():
    gate, volume = dqgate.Gate(), suite(rule("volume_change"))
    keep(gate, [march(1)], volume)
    assert earlier(gate, 2, volume) == []
    keep(gate, [march(1)])
    assert earlier(gate, 2, part="eu") == []
    assert earlier(gate, 2, watching(where="v > 0")) == []
    [summary] = earlier(gate, 2, watching("renamed"))
    with pytest.raises(NoSuchData), LedgerHistory(gate._service.context, "d", "").data(summary):
        pass
    context = project(datasets={"d": {"cadence": "hourly"}})._service.context
    assert LedgerHistory(context, "d", "").earlier(first_check(watching()), None) == []


def test_they_are_no_runs_and_outlast_pruning(cli):
    gate = project(datasets={"d": {}})
    calls = [("status",), ("status", "d")]
    before = [cli(*call) for call in calls]
    keep(gate, [march(1)])
    assert [cli(*call) for call in calls] == before
    assert gate.audit(start=march(1), end=march(2)).entries == []
    with pytest.raises(dqgate.Blocked, match="has no run"):
        gate.require("d", march(1))
    assert gate.prune("0s") == [] and len(earlier(gate, 2)) == 1
