"""`dqgate accept`, and what the checks of later runs are told of it."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import dqgate
from dqgate.gate.runs.history import LedgerHistory
from gating import project
from learning import deliver, earlier, first_check, keep, march, watching
from support import csv, rule, suite, write

CRITICAL = watching(severity="CRITICAL")
TWELVE_DAYS = [march(day) for day in range(1, 13)]


@pytest.fixture
def gate():
    """A gate whose dataset has had a sum of about 100 until 12 March."""
    made = dqgate.Gate()
    keep(made, TWELVE_DAYS)
    return made


def newest(gate, checks=None):
    past = earlier(gate, 14, checks)[0].past
    return past.as_of.day, past.failed, past.accepted


def test_once_and_then_as_the_new_normal(cli, ledger):
    gate = dqgate.Gate()
    keep(gate, TWELVE_DAYS)
    run = deliver(gate, 13, 200)
    assert f'dqgate accept {run.gate_id} total --reason "..."' in str(run)

    def accept(*flags):
        return cli("accept", run.gate_id, "total", "--by", "ada", "--reason", *flags)

    said = accept("a sale\x1b[2J")
    assert said.code == 0 and "total accepted once by ada" in said.out and "\x1b" not in said.out
    assert "accepted already" in accept("again").out
    assert newest(gate) == (13, True, "once")
    assert deliver(gate, 14, 200).report.status == "WARN"

    raised = json.loads(accept("a new shop", "--new-baseline", "--json").out)
    assert (raised["state"], raised["acceptance"]["new_baseline"]) == ("released", True)
    assert "accepted already" in accept("once more").out
    assert newest(gate) == (13, True, "new normal")
    assert [deliver(gate, 14, value).report.status for value in (201, 100)] == ["PASS", "WARN"]

    after = gate.show(run.gate_id)
    assert (after.report, after.contract, after.decisions) == (run.report, run.contract, [])
    shown = cli("show", run.gate_id).out
    assert "as the new normal by ada" in shown and "dqgate accept" not in shown
    listed = json.loads(cli("show", run.gate_id, "--json").out)["acceptances"]
    assert [one["reason"] for one in listed] == ["a sale\x1b[2J", "a new shop"]
    audit = gate.audit(start=march(13), end=march(13))
    assert [(e.kind, e.check, e.by, e.new_baseline) for e in audit.entries] == [
        ("run", None, None, None),
        ("acceptance", "total", "ada", False),
        ("acceptance", "total", "ada", True),
    ]
    assert not audit.faults


def test_what_cannot_be_accepted(cli, gate):
    checks = suite(
        rule("anomaly", "total", sql="sum(v)"),
        rule("anomaly", "calm"),
        rule("anomaly", "broken", sql="sum(nothing)"),
        rule("range", "small", {"severity": "WARNING"}, column="v", max=150),
    )
    gate_id = deliver(gate, 13, 200, checks).gate_id
    passed = deliver(gate, 12, 100).gate_id
    project(datasets={"d": {"approvers": ["ada"]}})
    for arguments, words in [
        ((gate_id, "calm"), "it was skipped. These can be accepted: total"),
        ((gate_id, "broken"), "it could not run"),
        ((passed, "total"), "it passed"),
        ((gate_id, "small"), "small is of the type range"),
        ((passed, "totl"), "has no check 'totl'. Did you mean 'total'?"),
        (("0badc0de", "total"), "no run 0badc0de"),
    ]:
        done = cli("accept", *arguments, "--by", "ada", "--reason", "why")
        assert (done.code, words in done.err) == (2, True), done.err
    assert "bob may not" in cli("accept", gate_id, "total", "--by", "bob", "--reason", "x").err
    assert "say why" in cli("accept", gate_id, "total", "--by", "ada").err
    assert gate.show(gate_id).acceptances == []


def test_a_rerun_of_the_same_data_keeps_the_acceptance_and_other_data_does_not(gate):
    first, second = deliver(gate, 13, 200), deliver(gate, 13, 200)
    gate.accept(first.gate_id, "total", "a new shop", new_baseline=True)
    renamed = watching("sum_of_v")
    assert newest(gate) == newest(gate, renamed) == (13, True, "new normal")
    third = deliver(gate, 13, 200, renamed)
    for run, check in [(gate.show(second.gate_id), "total"), (third, "sum_of_v")]:
        [inherited] = run.acceptances
        assert (inherited.check, inherited.inherited_from) == (check, first.gate_id)

    other = deliver(gate, 13, 300)
    assert (other.acceptances, newest(gate)) == ([], (13, True, None))
    last = deliver(gate, 13, 400)
    with pytest.raises(dqgate.UsageError, match=f"the newer run of .* is {last.gate_id}"):
        gate.accept(other.gate_id, "total", "too late")
    assert gate.show(other.gate_id).acceptances == []


def test_a_quarantined_run_stays_so_and_teaches_only_its_check(cli, gate):
    twin = rule("anomaly", "twin", sql="sum(v)")
    checks = suite(*CRITICAL["checks"], twin, rule("volume_change"))
    run = deliver(gate, 13, 200, checks)
    assert newest(gate, checks) == (12, False, None)
    said = cli("accept", run.gate_id, "total", "--new-baseline", "--reason", "a new shop").out
    assert "releases nothing: the run is still quarantined" in said
    assert f"dqgate approve {run.gate_id}" in said
    with pytest.raises(dqgate.Blocked):
        gate.require("d", march(13))

    later = deliver(gate, 14, 201, checks).report
    outcomes = [later[name].outcome for name in ("total", "twin", "volume_change")]
    assert outcomes == ["passed", "failed", "skipped"]
    gate.approve(run.gate_id, "it is right")
    assert newest(gate, checks) == (13, True, "new normal")
    gate.revoke(run.gate_id, "it was not")
    assert newest(gate, checks) == (12, False, None)


def test_a_rejected_run_teaches_nothing(gate):
    run = deliver(gate, 13, 200, CRITICAL)
    gate.accept(run.gate_id, "total", "a sale")
    assert newest(gate) == (13, True, "once")
    gate.reject(run.gate_id, "sent twice")
    assert newest(gate) == (12, False, None)
    with pytest.raises(dqgate.UsageError, match="is rejected, so no check learns from it"):
        gate.accept(run.gate_id, "total", "a new shop", new_baseline=True)


def test_last_passed_takes_an_accepted_batch(gate):
    checks = watching(baseline="last_passed")
    run = deliver(gate, 13, 200, checks)
    assert newest(gate, checks) == (12, False, None)
    gate.accept(run.gate_id, "total", "a new shop", new_baseline=True)
    assert deliver(gate, 14, 201, checks).report["total"].outcome == "passed"


def test_only_the_groups_that_failed_are_accepted():
    gate, checks = dqgate.Gate(), watching(by="shop")
    keep(gate, TWELVE_DAYS, checks, groups=['["a"]', '["b"]'])
    run = deliver(gate, 13, "shop,v / a,200 / b,101", checks)
    gate.accept(run.gate_id, "total", "a is larger now", new_baseline=True)
    by_group = earlier(gate, 14, checks)[0].by_group()
    assert {shop: past.accepted for (shop,), past in by_group.items()} == {
        "a": "new normal",
        "b": None,
    }
    later = deliver(gate, 14, "shop,v / a,200 / b,200", checks).report["total"]
    assert [one["group"] for one in later.details["groups"]] == [{"shop": "b"}]


def test_a_held_delivery_and_its_remainder_share_an_acceptance(gate):
    checks = suite(*watching()["checks"], rule("range", column="v", min=0))
    rest = deliver(gate, 13, "v / 200 / -1", checks, publish_to="lake", hold_rows=1)
    gate.accept(rest.held_gate_id, "total", "a new shop", new_baseline=True)
    assert earlier(gate, 14)[0].facts["gate_id"] == rest.gate_id
    assert newest(gate) == (13, True, "new normal")


def test_several_datasets_offer_it_too(cli, gate):
    csv("v / 200")
    write("watch.yaml", json.dumps(watching()))
    project(datasets={"d": {"data": "data.csv", "suite": "watch.yaml"}})
    assert "accept the alarm: dqgate accept " in cli("run", "--all", "--as-of", march(13)).out


def test_a_periods_acceptance_reaches_later_periods():
    gate = project(datasets={"d": {"cadence": "hourly"}})
    for day, value in [(2, 100), (3, 101), (4, 102), (5, 200)]:
        run = gate.run([{"v": value}], CRITICAL, dataset="d", as_of=f"{march(day)}T10:00")
    gate.accept(run.gate_id, "total", "a new shop", new_baseline=True)
    time = datetime(2026, 3, 5, 10, tzinfo=UTC)
    history = LedgerHistory(gate._service.context, "d", "", time + timedelta(hours=1))
    [past, *_] = [one.past for one in history.earlier(first_check(CRITICAL), march(5))]
    assert (past.as_of_time, past.accepted) == (time, "new normal")
