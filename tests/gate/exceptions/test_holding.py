"""When rows are held, what can be decided on them, and what later runs see."""

import json
import shutil
from pathlib import Path

import pytest

import dqgate
from chains import pipeline
from dqgate.gate.notify.channels import notice_lines
from dqgate.gate.runs import run as run_module
from excepting import POSITIVE, deliver, hold, in_the_lake, lines, waive
from gating import DAY, current, path_of, project
from support import csv, rule, suite, write

WITHOUT_A = lines(A="gone")


@pytest.fixture
def local():
    return dqgate.Gate()


def test_a_bad_row_is_held_and_the_others_are_published(gate, cli):
    remainder = hold(gate, A=0, flags={"contract": {"row_count": 5, "own": "kept"}})
    delivery = gate.show(remainder.held_gate_id)
    assert (remainder.state, remainder.report.status) == ("released", "WARN")
    assert [check.name for check in remainder.report.failures] == ["rows_held"]
    assert (delivery.state, delivery.report.status, delivery.may_flow) == ("held", "FAIL", False)
    assert delivery.remainder_gate_id == remainder.gate_id
    stated = {
        name: remainder.contract[name] for name in ("row_count", "rows_held", "held_gate_id", "own")
    }
    assert stated == {
        "row_count": 4,
        "rows_held": 1,
        "held_gate_id": delivery.gate_id,
        "own": "kept",
    }
    assert in_the_lake() == path_of(gate.require("eod", DAY)).read_text().splitlines() == WITHOUT_A
    assert Path("in/eod.csv").read_text().splitlines() == lines(A=0)

    assert (
        gate.verify(remainder.to_dict(), data=f"lake/as_of_date={DAY}").gate_id == remainder.gate_id
    )
    with pytest.raises(dqgate.Blocked, match="lacks the rows held"):
        gate.verify(remainder.contract, data="in/eod.csv")
    with pytest.raises(dqgate.Blocked, match="Only its other rows"):
        gate.verify(delivery.contract)
    for run in (remainder, delivery):
        assert cli("rows", run.gate_id).out == "symbol,close,dq_failed_checks\nA,0,close_positive\n"
    [line] = gate.status()
    assert (line.gate_id, line.rows_held, line.held_state) == (remainder.gate_id, 1, "held")
    assert f"1 row held in {delivery.gate_id}, awaiting a decision" in cli("status").out


def test_a_contract_has_the_new_fields_only_with_hold_rows(local):
    theirs = {"contract": {"rows_held": "theirs"}}
    assert deliver(local, flags=theirs).contract["rows_held"] == "theirs"
    contract = hold(local, flags=theirs).contract
    assert (contract["rows_held"], contract["held_gate_id"]) == (0, None)


def test_only_the_rows_of_failed_critical_checks_are_held(local, cli):
    warning = rule("range", "small", {"severity": "WARNING"}, column="close", max=5)
    tolerated = rule("not_null", options={"tolerance": 1}, column="close")
    remainder = hold(local, checks=suite(*POSITIVE["checks"], warning, tolerated), A=0, B=9, C="")
    assert in_the_lake() == lines(A="gone", B=9, C="")
    assert cli("rows", remainder.gate_id, "--good", "good.csv").out.splitlines()[1:] == [
        "A,0,close_positive"
    ]
    assert Path("good.csv").read_text().splitlines() == in_the_lake()


def with_(*checks):
    return suite(*POSITIVE["checks"], *checks)


@pytest.mark.parametrize(
    ("keywords", "why"),
    [
        ({"limit": 1, "B": 0}, "2 rows of 5 are bad, and hold_rows allows 1"),
        ({"limit": "19.9%"}, "1 row of 5 is bad, and hold_rows allows 19.9%"),
        ({"limit": "100%", **dict.fromkeys("BCDE", 0)}, "every row is bad"),
        ({"checks": with_(rule("row_count", min=6))}, "row_count cannot be traced to rows"),
        ({"checks": with_(rule("metric", sql="min(close)", min=1))}, "metric cannot be traced"),
        ({"checks": with_(rule("query", sql="SELECT 1 AS one"))}, "query cannot be traced"),
        (
            {"checks": with_(rule("row_count", min=5))},
            "without the 1 bad row, the batch fails row_count",
        ),
        ({"checks": with_(rule("not_null", column="open"))}, "could not be read or evaluated"),
        ({"B": "1,2"}, "could not be read or evaluated"),
        ({"flags": {"contract": {"row_count": 4}}}, "matches_contract cannot be traced"),
    ],
)
def test_otherwise_the_batch_is_quarantined_and_the_output_says_why(local, keywords, why):
    run = hold(local, A=0, **keywords)
    assert (run.state, in_the_lake()) == ("quarantined", None)
    assert why in run.text(1000)
    assert [entry.gate_id for entry in local.audit(start=DAY, end=DAY).entries] == [run.gate_id]


def test_the_limit_comes_from_the_flag_or_else_the_dataset(cli):
    gate = project(datasets={"eod": {"hold_rows": "20%", "publish_to": "lake"}})
    assert deliver(gate, A=0).rows_held == 1
    assert deliver(gate, B=0, flags={"hold_rows": 0}).state == "quarantined"
    call = ("run", "in/eod.csv", "--suite", "own", "--as-of", DAY, "--dataset")
    assert json.loads(cli(*call, "eod", "--hold-rows", "1", "--json").out)["rows_held"] == 1
    for dataset, limit, message in [
        ("eod", "0.5", "whole count"),
        ("other", "1", "needs a publish target"),
    ]:
        code, _, err = cli(*call, dataset, "--hold-rows", limit)
        assert code == 2 and message in err


def test_approving_the_delivery_publishes_all_rows(gate):
    remainder = hold(gate, A=0)
    with pytest.raises(dqgate.UsageError, match=f"decided on the run {remainder.held_gate_id}"):
        gate.approve(remainder.gate_id, "fine")
    gate.approve(remainder.held_gate_id, "fine")
    assert (current(gate, data="in/eod.csv"), in_the_lake()) == (remainder.held_gate_id, lines(A=0))
    assert gate.status()[0].rows_held == 0
    rerun = hold(gate, A=0)
    assert (rerun.state, rerun.rows_held, in_the_lake()) == ("approved", 0, lines(A=0))


def test_rejecting_it_closes_the_matter_for_reruns_and_later_waivers_too(gate):
    remainder = hold(gate, A=0)
    gate.reject(remainder.held_gate_id, "wrong")
    assert (current(gate), gate.status()[0].held_state) == (remainder.gate_id, "rejected")
    waive(gate)
    assert deliver(gate, A=0).state == "rejected"
    rerun = hold(gate, A=0)
    assert (rerun.state, gate.show(rerun.held_gate_id).state) == ("released", "rejected")
    assert in_the_lake() == WITHOUT_A


def test_data_that_was_rejected_whole_is_not_published_in_part(local):
    local.reject(hold(local, limit=0, A=0).gate_id, "wrong", by="bob")
    run = hold(local, checks=with_(rule("row_count", min=1)), A=0)
    assert (run.state, in_the_lake()) == ("quarantined", None)
    assert "bob has rejected this data" in run.remarks[0]


VARIABLE = suite(rule("close_positive", min="$least"), vars={"least": 0})


@pytest.mark.parametrize("half", ["gate_id", "held_gate_id"])
def test_revoking_either_revokes_both_and_binds_to_the_delivered_data(gate, half):
    earlier = hold(gate, checks=VARIABLE, A=0)
    remainder = hold(gate, checks=VARIABLE, A=0)
    gate.revoke(getattr(remainder, half), "wrong")
    ids = [run_id for run in (earlier, remainder) for run_id in (run.gate_id, run.held_gate_id)]
    assert [gate.show(gate_id).state for gate_id in ids] == ["revoked"] * 4
    for keywords in [
        {},
        {"limit": 0},
        {"limit": "50%"},
        {"flags": {"var": {"least": -1}}},
        {"flags": {"constant": {"close": 1}}},
    ]:
        assert hold(gate, checks=VARIABLE, A=0, **keywords).state == "revoked"
    assert hold(gate, checks=VARIABLE, A=-1).state == "quarantined"  # It has the same remainder.
    assert (current(gate), in_the_lake()) == (None, None)


def test_a_revocation_outlives_a_ledger_from_before_the_run(local):
    deliver(local, "2026-02-11")
    shutil.copy(".dqgate/ledger.sqlite", "backup")
    local.revoke(hold(local, checks=VARIABLE, A=0).gate_id, "wrong")
    shutil.copy("backup", ".dqgate/ledger.sqlite")
    assert not hold(local, checks=VARIABLE, A=0).may_flow
    assert not hold(local, checks=VARIABLE, A=0, flags={"var": {"least": -1}}).may_flow
    assert in_the_lake() is None


def test_a_remainder_never_replaces_a_run_that_started_later(gate, monkeypatch):
    keep = run_module._StartedRun._keep_remainder
    later = []

    def overtaken(*arguments):
        later.append(hold(gate, B=7))
        return keep(*arguments)

    monkeypatch.setattr(run_module._StartedRun, "_keep_remainder", overtaken)
    remainder = hold(gate, A=0)
    assert (current(gate), in_the_lake()) == (later[0].gate_id, lines(B=7))
    assert gate.show(remainder.held_gate_id).state == "superseded"


def test_held_rows_survive_prune_and_stay_in_status_until_someone_decides(gate, cli):
    remainder = hold(gate, "2026-01-05", A=0)
    assert hold(gate, "2026-01-05", A=0, B=0, C=0).state == "quarantined"
    hold(gate)
    assert gate.prune("0s") == []
    assert [line.rows_held for line in gate.status(last=1)] == [1, 0]
    assert "A,0" in cli("rows", remainder.gate_id).out
    gate.reject(remainder.held_gate_id, "wrong")
    assert gate.prune("0s") == [remainder.held_gate_id]
    assert current(gate, "2026-01-05") == remainder.gate_id


def test_waivers_come_first_and_their_rows_are_published(local):
    hold(local)
    waiver = waive(local)
    remainder = hold(local, limit=1, A=0, B=0)
    assert (remainder.state, remainder.waiver_ids, remainder.rows_held) == (
        "approved",
        [waiver.waiver_id],
        1,
    )
    assert in_the_lake() == lines(A=0, B="gone")


def test_dependants_are_built_on_the_published_rows(cli):
    gate = pipeline({"eod": {"hold_rows": 1}, "features": {"depends_on": ["eod"]}})
    remainder = deliver(gate, A=0)
    known = suite(rule("reference", column="symbol", to="eod", to_column="symbol"))
    ref = {"ref": {"eod": "dataset:eod"}}
    assert deliver(gate, checks=known, dataset="features", flags=ref).state == "quarantined"
    built = deliver(gate, checks=known, dataset="features", flags=ref, A="gone")
    assert [entry["gate_id"] for entry in built.contract["upstream"]] == [remainder.gate_id]
    gate.approve(remainder.held_gate_id, "fine")
    assert gate.show(built.gate_id).stale
    assert built.gate_id in gate.revoke(remainder.held_gate_id, "wrong").revoked_dependants
    assert not list(Path("lake").rglob("*.csv"))


def test_held_rows_are_revoked_with_their_upstream():
    gate = pipeline({"eod": {}, "features": {"depends_on": ["eod"], "hold_rows": 1}})
    upstream = deliver(gate)
    remainder = deliver(gate, dataset="features", A=0)
    gate.revoke(upstream.gate_id, "wrong")
    with pytest.raises(dqgate.UsageError, match="revoked with its upstream"):
        gate.approve(remainder.held_gate_id, "fine")
    assert "upstream_released cannot be traced" in deliver(gate, dataset="features", A=0).remarks[0]


def test_a_stale_remainder_is_run_again_though_its_held_rows_were_rejected():
    own = {"depends_on": ["eod"], "hold_rows": 1, "data": "in/{as_of}.csv", "suite": "s.yaml"}
    gate = pipeline({"eod": {}, "features": own})
    write("s.yaml", json.dumps(POSITIVE))
    deliver(gate)
    csv(" / ".join(lines(A=0)), f"in/{DAY}.csv")
    gate.reject(gate.run(dataset="features", as_of=DAY).held_gate_id, "wrong")
    deliver(gate, B=2)
    csv(" / ".join(lines(A=0, B=2)), f"in/{DAY}.csv")
    [again] = gate.backfill(dataset="features", outdated=True).runs
    assert (again.rows_held, again.stale) == (1, False)


def test_held_rows_send_one_notice_and_open_no_incident(receiver):
    gate = project(notify={"ops": {"webhook": receiver.url, "secret": "s"}})
    first = hold(gate, A=0)
    gate.reject(hold(gate, A=0).held_gate_id, "wrong")
    assert [notice["event"] for notice in receiver.notices] == ["run.held", "held.closed"]
    notice = receiver.notices[0]
    assert (notice["rows_held"], notice["held_gate_id"]) == (1, first.held_gate_id)
    assert f"Held: 1 row. The others are published, as run {first.gate_id}" in notice_lines(notice)


def test_held_rows_wait_again_once_their_remainder_is_current_again(gate):
    remainder = hold(gate, A=0)
    gate.revoke(hold(gate, A=7).gate_id, "the wrong file")
    assert (in_the_lake(), gate.show(remainder.held_gate_id).state) == (WITHOUT_A, "held")
    gate.approve(remainder.held_gate_id, "true")
    assert in_the_lake() == lines(A=0)


def test_a_remainder_is_built_on_what_its_delivery_is():
    gate = pipeline({"up": {}, "eod": {"hold_rows": 1, "depends_on": ["up"]}})
    for close in (1, 2):
        upstream = deliver(gate, dataset="up", A=close)
        remainder = deliver(gate, A=-close)
    assert [entry["gate_id"] for entry in remainder.contract["upstream"]] == [upstream.gate_id]
    assert not remainder.stale
    gate.revoke(upstream.gate_id, "wrong")
    assert {gate.show(one).state for one in (remainder.gate_id, remainder.held_gate_id)} == {
        "revoked"
    }
