"""`status` says first what consumers get, and whether the publish target agrees."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import dqgate
from dqgate.cli.status_table import table
from gating import DAY, batch, run
from hourly import hourly, run_at

ONLY_IF_SET = {"current_quality_status", "current_state", "target_lags"}


def publish(gate, close=1, **keywords):
    return run(gate, close, publish_to="lake", **keywords)


def words_of(cli, *flags, day=DAY):
    [line] = [line for line in cli("status", *flags).out.splitlines() if day in line]
    return " ".join(line.split())


def fail_to_withdraw(gate, made):
    """Revokes a run whose published file was edited, and so is no longer dqgate's to delete."""
    [file] = Path("lake", f"as_of_date={made.contract['as_of_date']}").glob("*.csv")
    file.write_bytes(batch(7).read_bytes())
    with pytest.raises(dqgate.RunError):
        gate.revoke(made.gate_id, "wrong")
    return file


def test_an_approved_failure_that_flows_again_leads_its_line(cli, gate):
    bad = publish(gate, -1)
    gate.approve(bad.gate_id, "known")
    corrected = publish(gate)
    gate.revoke(corrected.gate_id, "wrong")
    assert words_of(cli).startswith(
        f"{DAY} FAIL approved consumers get {bad.gate_id}; "
        f"newest run: PASS revoked {corrected.gate_id}"
    )
    [line] = json.loads(cli("status", "--json").out)
    assert (line["quality_status"], line["state"]) == ("PASS", "revoked")
    assert (line["current_quality_status"], line["current_state"]) == ("FAIL", "approved")


def test_a_released_day_with_a_rejected_rerun_leads_with_the_release(cli, gate):
    good = publish(gate)
    assert not ONLY_IF_SET & json.loads(cli("status", "--json").out)[0].keys()
    rerun = publish(gate, -1)
    gate.reject(rerun.gate_id, "wrong")
    assert words_of(cli).startswith(
        f"{DAY} PASS released consumers get {good.gate_id}; "
        f"newest run: FAIL rejected {rerun.gate_id}"
    )


def test_revoked_data_that_is_still_published_is_shown_however_old(cli, gate):
    made = publish(gate)
    publish(gate, as_of="2026-02-13")
    file = fail_to_withdraw(gate, made)
    expected = f"{DAY} PASS revoked TARGET OUT OF DATE: it may still hold blocked data"
    assert words_of(cli).startswith(expected)
    assert words_of(cli, "--last", 1).startswith(expected)
    lines = json.loads(cli("status", "--json").out)
    assert [line.get("target_lags") for line in lines] == [True, None]
    file.unlink()
    assert "TARGET" not in words_of(cli)


def test_a_target_that_lags_is_not_said_to_give_the_earlier_run(cli, gate):
    first = publish(gate)
    fail_to_withdraw(gate, publish(gate, 2))
    assert words_of(cli).startswith(
        f"{DAY} PASS released TARGET OUT OF DATE: consumers should get {first.gate_id}; newest run"
    )


def test_a_period_whose_target_lags_shares_no_line():
    gate = hourly()
    for hour in range(5):
        run_at(gate, f"0{hour}:00")
    lines = gate.status(now=f"{DAY}T04:30Z")
    lines[1] = replace(lines[1], target_lags=True)
    [shown] = [line for line in table(lines, lists_each_run=False) if "OUT OF DATE" in line]
    assert lines[1].gate_id in shown
