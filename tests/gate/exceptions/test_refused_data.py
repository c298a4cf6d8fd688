"""No waiver and no holding releases what a person has rejected, and nothing does so unseen."""

import shutil

import pytest

import dqgate
from excepting import deliver, hold, in_the_lake, lines, waive
from support import rule, suite

WITH_A_FLOOR = suite(rule("range", "floor", column="close", min="$floor"), vars={"floor": 0})


@pytest.mark.parametrize("is_run_lost_too", [False, True])
@pytest.mark.parametrize("limit", [0, 1])
def test_a_rejection_holds_although_the_ledger_has_lost_it(limit, is_run_lost_too):
    gate = dqgate.Gate()
    deliver(gate, "2026-02-11")
    run = None if is_run_lost_too else hold(gate, limit=0, A=0)
    if not limit:
        waive(gate)
    shutil.copy(".dqgate/ledger.sqlite", "backup")
    run = run or hold(gate, checks=suite(rule("close_positive", min=0.5)), limit=0, A=0)
    gate.reject(run.gate_id, "wrong")
    shutil.copy("backup", ".dqgate/ledger.sqlite")
    again = hold(gate, limit=limit, A=0)
    assert (again.state, in_the_lake()) == ("quarantined", None)
    assert "the ledger has lost that" in again.text(1000)
    assert hold(gate, limit=limit, A=-1).may_flow


def test_an_older_waiver_that_did_not_apply_then_releases_no_rejected_row():
    gate = dqgate.Gate()
    hold(gate, "2026-02-11", WITH_A_FLOOR)
    waive(gate, "floor")
    remainder = hold(gate, checks=WITH_A_FLOOR, A=-5, flags={"var": {"floor": -1}})
    gate.reject(remainder.held_gate_id, "wrong")
    hold(gate, checks=WITH_A_FLOOR, A=-5)
    assert in_the_lake() == lines(A="gone")


def test_rejected_data_that_passes_other_checks_gets_a_warning():
    gate = dqgate.Gate()
    rejected = hold(gate, checks=WITH_A_FLOOR, A=-1).held_gate_id
    gate.reject(rejected, "wrong")
    passed = hold(gate, checks=WITH_A_FLOOR, A=-1, flags={"var": {"floor": -5}})
    assert f"the same data was rejected in run {rejected}" in passed.report.warnings[0]


def test_rejecting_a_rerun_says_that_consumers_still_get_its_data(cli):
    gate = dqgate.Gate()
    deliver(gate)
    waiver = waive(gate)
    waived = hold(gate, limit=0, A=0)
    gate.revoke(waiver.waiver_id, "over")
    said = cli("reject", hold(gate, limit=0, A=0).gate_id, "--reason", "wrong").err
    assert f"still get the same data as run {waived.gate_id}" in said


def test_a_lost_rejection_of_held_rows_lets_only_the_other_rows_flow():
    gate = dqgate.Gate()
    hold(gate, "2026-02-11")
    shutil.copy(".dqgate/ledger.sqlite", "backup")
    gate.reject(hold(gate, A=0).held_gate_id, "wrong")
    shutil.copy("backup", ".dqgate/ledger.sqlite")
    waive(gate)
    assert gate.verify(hold(gate, A=0).contract)
    assert in_the_lake() == lines(A="gone")
