"""The release policy, without a store or a ledger. docs/gate.md states these rules."""

from types import SimpleNamespace

import pytest

from dqgate.gate import policy
from dqgate.gate.ledger.records import Decision, PartitionState, Record, Revocation

KEPT = {"target": "lake", "snapshot": "snapshots/x"}  # a published run, whose copy the store has


def record(number, state="released", **fields):
    defaults = {
        "gate_id": f"run{number}",
        "dataset": "eod",
        "part": "",
        "as_of": "2026-02-12",
        "finished_at": "",
        "run_id": "",
        "status": "PASS" if state in ("released", "revoked") else "FAIL",
        "row_count": 1,
        "closed_day": False,
        "failed_checks": [],
        "suite_version": "1",
        "suite_hash": "suite",
        "template_hash": fields.get("suite_hash", "suite"),
        "content_hash": f"content{number}",
        "fingerprint": f"fingerprint{number}",
        "report_uri": "",
        "evidence": {},
        "settings": {},
        "new_baseline": False,
        "target": None,
        "snapshot": None,
    }
    return Record(number=number, state=state, **defaults | fields)


def decision(state, gate_id="run1"):
    return Decision(gate_id, state, "ada", "2026-02-12T09:00:00Z", "because", "", "")


def numbers(runs):
    return [run.number for run in runs]


@pytest.mark.parametrize(
    ("status", "state"), [("PASS", "released"), ("WARN", "released"), ("FAIL", "quarantined")]
)
def test_the_state_of_a_new_run(status, state):
    report = SimpleNamespace(status=status)
    assert policy.state_of(report) == state


@pytest.mark.parametrize(
    ("others", "approvals", "expected"),
    [
        ([record(1, "approved")], None, []),
        ([record(1, "approved", fingerprint="same")], None, [1]),
        ([record(1, "approved", fingerprint="same")], {"run1"}, [1]),
        ([record(1, "approved", fingerprint="same")], set(), []),
        ([record(1, "rejected", fingerprint="same")], set(), [1]),
        # Data that passed and was revoked stays revoked under other flags, but not another suite.
        ([record(1, "revoked", content_hash="same")], None, [1]),
        ([record(1, "revoked", content_hash="same", suite_hash="other")], None, []),
        ([record(1, "revoked", content_hash="same", status="FAIL")], None, []),
        (
            [record(2, "approved", fingerprint="same"), record(1, "revoked", content_hash="same")],
            None,
            [1],
        ),
    ],
)
def test_from_which_runs_a_decision_is_inherited(others, approvals, expected):
    new = record(9, content_hash="same", fingerprint="same")
    assert numbers(policy.runs_to_inherit_from(new, others, approvals)) == expected


@pytest.mark.parametrize(
    ("newest_first", "current"),
    [
        ([record(2), record(1)], 2),
        ([record(1, "approved")], 1),
        ([record(1, "quarantined")], None),
        ([record(2, "quarantined"), record(1)], None),
        ([record(2, "quarantined"), record(1, **KEPT)], None),
        ([record(2, "quarantined", **KEPT), record(1, **KEPT)], 1),
        ([record(3, "revoked", **KEPT), record(2, "rejected", **KEPT), record(1, **KEPT)], 1),
        ([record(2, "revoked", **KEPT), record(1, target="lake")], None),
        ([record(2, closed_day=True), record(1, "quarantined")], None),
        ([record(1, closed_day=True)], 1),
    ],
)
def test_which_run_consumers_get(newest_first, current):
    state = policy.partition_state(newest_first, before=None)
    assert (state.current and state.current.number) == current


FIRST = record(1, **KEPT)
UP_TO_DATE = PartitionState(FIRST, FIRST, "lake", published=True, target_lags=False)


@pytest.mark.parametrize(
    ("newest_first", "before", "published", "lags"),
    [
        ([record(1)], None, False, False),
        ([record(1, "quarantined", **KEPT)], None, False, False),
        ([record(1, closed_day=True, **KEPT)], None, False, False),
        ([FIRST], None, True, True),
        ([record(2, "quarantined", **KEPT), FIRST], UP_TO_DATE, True, False),
        ([record(2, **KEPT), FIRST], UP_TO_DATE, True, True),
        ([record(1, "revoked", **KEPT)], UP_TO_DATE, True, True),
        (
            [FIRST],
            PartitionState(FIRST, FIRST, "lake", published=True, target_lags=True),
            True,
            True,
        ),
    ],
)
def test_when_the_target_has_to_follow(newest_first, before, published, lags):
    state = policy.partition_state(newest_first, before)
    assert (state.published, state.target_lags) == (published, lags)


def test_a_revocation_takes_the_copies_of_its_data_along():
    revoked = record(3, content_hash="same")
    others = [
        record(5, content_hash="same"),
        record(4, content_hash="same", suite_hash="later suite"),
        record(2, content_hash="same", suite_hash="earlier suite"),
        record(1),
    ]
    assert numbers(policy.runs_revoked_with(revoked, others)) == [5, 2]


@pytest.mark.parametrize(
    ("run", "applies"),
    [
        (record(1), True),
        (record(1, "revoked"), False),
        (record(2, content_hash="content1"), True),
        (record(2, content_hash="content1", part="other"), False),
        (record(2, "quarantined", content_hash="content1"), False),
        (record(2), False),
    ],
)
def test_to_which_runs_a_revocation_from_the_journal_applies(run, applies):
    revocation = Revocation.of(record(1), decision("revoked"))
    assert policy.is_revoked_by(revocation, run) is applies
