"""One decision on several runs, and its preview."""

import json

import pytest

import dqgate
from chains import CHAIN, deliver, deliver_all, pipeline, published
from dqgate.gate.commit import Committer
from excepting import POSITIVE, hold
from excepting import deliver as deliver_prices
from gating import DAY, files_in, run
from hourly import hourly, run_at
from support import write

DAYS = ["2026-02-09", "2026-02-10", "2026-02-11", DAY]
RANGE = ("--dataset", "eod", "--from", DAYS[1], "--to", DAY)


def states(gate):
    return [line.state for line in gate.status()]


def test_a_range_takes_the_runs_that_await_a_decision(gate, cli):
    runs = [run(gate, close, day) for close, day in zip([-1, -1, 1, -1], DAYS, strict=True)]
    code, out, _ = cli("approve", *RANGE, "--dry-run")
    assert (code, states(gate)) == (0, ["quarantined", "quarantined", "released", "quarantined"])
    assert out.splitlines() == [
        f"eod {DAYS[1]}  {runs[1].gate_id}  quarantined -> approved  close_positive",
        f"eod {DAY}  {runs[3].gate_id}  quarantined -> approved  close_positive",
        "This would touch 2 runs. Nothing was changed.",
    ]
    decided = json.loads(cli("approve", *RANGE, "--reason", "true", "--json").out)["runs"]
    assert [one["gate_id"] for one in decided] == [runs[1].gate_id, runs[3].gate_id]
    assert states(gate) == ["quarantined", "approved", "released", "approved"]
    for made in (runs[1], runs[3]):
        [decision] = gate.show(made.gate_id).decisions
        assert (decision.dq_report_uri, decision.inherited_from) == (
            made.contract["dq_report_uri"],
            None,
        )
    assert "awaits a decision" in cli("approve", *RANGE, "--reason", "again").err


def test_several_ids_are_decided_all_or_none():
    gate = dqgate.Gate()
    ids = [run(gate, close, day).gate_id for close, day in zip([-1, -1, "1,2"], DAYS, strict=False)]
    for dry_run in (True, False):
        with pytest.raises(dqgate.UsageError, match=rf"eod {DAYS[2]}: .* No run was approved"):
            gate.approve(ids, "true", dry_run=dry_run)
    with pytest.raises(dqgate.UsageError, match="no run 00000000"):
        gate.reject([*ids, "00000000"], "wrong")
    assert states(gate) == ["quarantined"] * 3
    assert [made.state for made in gate.reject([*ids, ids[0]], "wrong")] == ["rejected"] * 3


def test_a_target_that_cannot_take_one_run_stops_all():
    gate = dqgate.Gate()
    ids = [run(gate, -1, day, publish_to="lake").gate_id for day in DAYS[:3]]
    write(f"lake/as_of_date={DAYS[1]}/theirs.csv", "x")
    for dry_run in (True, False):
        with pytest.raises(dqgate.UsageError, match=r"theirs\.csv.* No run was approved"):
            gate.approve(ids, "true", dry_run=dry_run)
    assert states(gate) == ["quarantined"] * 3


def test_a_failure_midway_names_the_runs_that_are_left(monkeypatch):
    gate = dqgate.Gate()
    ids = [run(gate, -1, day, publish_to="lake").gate_id for day in DAYS[:3]]
    commit = Committer.commit_decision

    def fail_on_the_second(committer, run, *others):
        if run.gate_id == ids[1]:
            raise dqgate.RunError("the disk is full")
        commit(committer, run, *others)

    monkeypatch.setattr(Committer, "commit_decision", fail_on_the_second)
    left = f"run {ids[1]}: .* Approved before that: {ids[0]}. Not tried: {ids[2]}"
    with pytest.raises(dqgate.DqgateError, match=left):
        gate.approve(ids, "true")
    assert states(gate) == ["approved", "quarantined", "quarantined"]


def test_a_decision_that_would_supersede_a_later_one_stops_all():
    gate = dqgate.Gate()
    held = hold(gate, A=0).held_gate_id
    later = hold(gate, limit=0, B=0).gate_id
    with pytest.raises(dqgate.UsageError, match=f"{held} is superseded.* No run was approved"):
        gate.approve([later, held], "true")
    assert gate.show(later).state == "quarantined"


def test_a_range_leaves_out_data_that_a_person_has_rejected(cli):
    gate = dqgate.Gate()
    gate.reject(deliver_prices(gate, A=0).gate_id, "wrong", by="bob")
    again = deliver_prices(gate, checks=POSITIVE | {"suite_version": "2"}, A=0)
    deliver_prices(gate, DAYS[2], A=0)
    assert "is left out: bob has rejected" in cli("approve", *RANGE, "--reason", "all").err
    assert states(gate) == ["approved", "quarantined"]
    assert "bob has rejected" in cli("approve", again.gate_id, "--reason", "after all").err
    assert states(gate) == ["approved", "approved"]


def test_a_range_takes_periods_parts_and_held_rows():
    gate = hourly()
    runs = {
        (time, part): run_at(gate, time, -1, part=part)
        for time in ("08:00", "09:00")
        for part in "ab"
    }
    planned = gate.reject(dataset="eod", start=f"{DAY}T09:00", end=DAY, part="b", dry_run=True)
    assert [change.gate_id for change in planned] == [runs["09:00", "b"].gate_id]
    assert len(gate.reject(dataset="eod", start=DAY, end=DAY, reason="wrong")) == 4
    remainder = hold(gate, f"{DAY}T10:00", A=0)
    [closed] = gate.reject(dataset="eod", start=DAY, end=DAY, reason="wrong")
    assert closed.gate_id == remainder.held_gate_id


def test_a_dry_run_lists_the_dependants_and_changes_nothing(ledger, receiver):
    gate = pipeline(notify={"ops": {"webhook": receiver.url, "secret": "s"}})
    runs = deliver_all(gate)
    restated = deliver(gate, "prices", -1)
    before = files_in("lake"), files_in(".dqgate/revocations"), len(receiver.requests)
    revoking = gate.revoke(runs[0].gate_id, dry_run=True)
    assert [(one.gate_id, one.new_state) for one in revoking] == [
        (r.gate_id, "revoked") for r in runs
    ]
    approving = gate.approve(restated.gate_id, dry_run=True)
    found = [(one.dataset_id, one.new_state, one.stale) for one in approving]
    assert found == [
        ("prices", "approved", False),
        ("features", "released", True),
        ("model", "released", True),
    ]
    assert states(gate) == ["released", "released", "quarantined"] and gate.notify() == (0, [])
    assert (files_in("lake"), files_in(".dqgate/revocations"), len(receiver.requests)) == before
    assert [published(name) for name in CHAIN] == [[1]] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--reason", "x"), "one or more gate ids"),
        (("00000000", *RANGE, "--reason", "x"), "one or more gate ids"),
        ((*RANGE[:4], "--reason", "x"), "takes all of"),
        (RANGE, "say why"),
        (("w00000000", "--reason", "x"), "is a waiver"),
        (("--dataset", "other", *RANGE[2:], "--reason", "x"), "has a dataset other"),
    ],
)
def test_a_wrong_call_decides_nothing(cli, arguments, message):
    gate = dqgate.Gate()
    run(gate, -1)
    code, _, err = cli("approve", *arguments)
    assert (code, states(gate)) == (2, ["quarantined"]) and message in err
