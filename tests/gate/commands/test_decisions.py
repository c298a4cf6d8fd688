"""Exceptions on the record, and the release rule."""

import getpass
import json
from datetime import date

import pytest

import dqgate
from gating import DAY, SUITE, batch, current, path_of, project, run
from support import csv, rule, suite, write


def test_an_approval_is_on_the_record_and_the_report_stays(cli, gate):
    made = run(gate, -1, run_id="flow-7")
    report = path_of(made.contract["dq_report_uri"]).read_bytes()
    with pytest.raises(dqgate.Blocked, match="quarantined"):
        gate.require("eod", as_of=DAY)
    assert cli("approve", made.gate_id, "--reason", "it was\x1b[2J real").code == 0
    [decision] = json.loads(cli("show", made.gate_id, "--json").out)["decisions"]
    expected = {"by": getpass.getuser(), "run_id": "flow-7", "reason": "it was\x1b[2J real"}
    assert decision | expected | {"dq_report_uri": made.contract["dq_report_uri"]} == decision
    assert path_of(made.contract["dq_report_uri"]).read_bytes() == report
    assert path_of(gate.require("eod", as_of=DAY)).read_bytes() == batch(-1).read_bytes()
    shown = cli("status").out + cli("show", made.gate_id).out + cli("verify", made.contract_uri).out
    assert (shown.count("it was\\x1b[2J real"), "\x1b" in shown) == (3, False)


@pytest.mark.parametrize("verb", ["approve", "reject", "revoke"])
@pytest.mark.parametrize(
    "flags", [[], ["--reason", ""], ["--reason", " \t\u200b"], ["--reason", "x", "--by", " "]]
)
def test_a_blank_reason_or_name_is_refused(cli, verb, flags):
    made = run(gate := dqgate.Gate(), 1 if verb == "revoke" else -1)
    assert cli(verb, made.gate_id, *flags).code == 2
    assert gate.show(made.gate_id).state == made.state


def test_only_listed_people_approve(ledger, monkeypatch, tmp_path):
    gate = project(datasets={"eod": {"approvers": ["risk-desk"]}})
    gate_id = run(gate, -1).gate_id
    (tmp_path / "dqgate.yaml").unlink()
    for either in (gate, dqgate.Gate()):
        with pytest.raises(dqgate.UsageError, match="ask risk-desk"):
            either.approve(gate_id, "real", by="intern")
    assert gate.approve(gate_id, "real", by="risk-desk").may_flow


@pytest.mark.parametrize("rows", ["symbol,close / A,1,2", "symbol,price / A,1"])
def test_what_was_not_read_or_evaluated_is_never_released(gate, rows):
    made = gate.run(csv(rows), SUITE, dataset="eod", as_of=DAY)
    with pytest.raises(dqgate.UsageError, match="cannot be released"):
        gate.approve(made.gate_id, "trust me")
    assert gate.reject(made.gate_id, "broken").state == "rejected"


def test_a_decision_binds_to_content_suite_and_failures(gate):
    checks = suite(rule("close_positive"), rule("reference", column="symbol", to="known"))
    known = {"known": [{"symbol": "S0"}, {"symbol": "S1"}]}
    first = run(gate, -1, checks=checks, ref=known).gate_id
    gate.approve(first, "real")
    others = [
        run(gate, -2, checks=checks, ref=known),
        run(gate, -1, checks={**checks, "suite_version": "2"}, ref=known),
        run(gate, -1, checks=checks, ref={"known": [{"symbol": "S1"}, {"symbol": "S2"}]}),
        run(gate, -1, checks=checks, ref=known, as_of="2026-02-13"),
        run(gate, -1, checks=checks, ref=known, part="09:00"),
    ]
    assert {other.state for other in others} == {"quarantined"}
    again = run(gate, -1, checks=checks, ref=known)
    assert (again.state, again.decisions[0].inherited_from) == ("approved", first)


def test_a_superseded_run_cannot_be_approved(gate):
    old, new = run(gate, -1), run(gate, -2)
    with pytest.raises(dqgate.UsageError, match=f"superseded.*{new.gate_id}"):
        gate.approve(old.gate_id, "real")


@pytest.mark.parametrize("publish_to", [None, "lake"])
def test_a_later_fail_leaves_a_current_run_only_where_published(gate, publish_to):
    good = run(gate, publish_to=publish_to)
    run(gate, -1, publish_to=publish_to)
    assert current(gate) == (good.gate_id if publish_to else None)


@pytest.mark.parametrize(
    ("slow", "fast", "state"), [(1, 2, "released"), (-1, 2, "superseded"), (1, -2, "released")]
)
def test_a_lower_number_never_replaces_a_higher(gate, slow, fast, state):
    overtaker = []

    def overtake(step, *_):
        if step == "recording":
            data = batch(fast, name="in/other.csv")
            overtaker.append(dqgate.Gate().run(data, SUITE, dataset="eod", as_of=DAY))

    gate._service._progress = overtake
    assert run(gate, slow).state == state
    assert current(gate) == (overtaker[0].gate_id if fast > 0 else None)


def test_an_empty_batch_on_a_closed_day_replaces_nothing(gate):
    saturday = date(2026, 2, 14)
    assert run(gate, as_of=saturday, symbols=0).gate_id == current(gate, saturday)
    full = run(gate, as_of=saturday)
    assert run(gate, as_of=saturday, symbols=0).may_flow
    assert current(gate, saturday) == full.gate_id


@pytest.mark.parametrize(
    "name", ["report.json", "contract.json", "suite.yaml", "suite.resolved.json"]
)
@pytest.mark.parametrize("harm", ["missing", "altered", "of another run"])
def test_damaged_evidence_blocks(cli, gate, name, harm):
    other, made = run(gate, as_of="2026-02-11", checks={**SUITE, "suite_version": "0"}), run(gate)
    handed = write("handed.json", json.dumps(made.contract))
    file = path_of(made.contract_uri).with_name(name)
    if harm == "missing":
        file.unlink()
    elif harm == "altered":
        file.write_bytes(file.read_bytes().replace(b'"1"', b'"2"'))
    else:
        file.write_bytes(path_of(other.contract_uri).with_name(name).read_bytes())
    finished = cli("verify", handed)
    assert (finished.code, name in finished.out, current(gate)) == (1, True, None)
    with pytest.raises(dqgate.Blocked):
        gate.require("eod", as_of=DAY)


def test_damaged_evidence_cannot_be_approved(gate):
    made = run(gate, -1)
    path_of(made.contract["dq_report_uri"]).unlink()
    with pytest.raises(dqgate.Blocked):
        gate.approve(made.gate_id, "real")
    assert gate.status()[0].state == "quarantined"


def test_an_edited_contract_blocks(gate):
    earlier, made = run(gate, as_of="2026-02-11"), run(gate)
    edits = [{name: "x"} for name in (*made.contract, "added")]
    edits.append({"dq_report_uri": earlier.contract["dq_report_uri"]})
    for edit in edits:
        with pytest.raises(dqgate.Blocked):
            gate.verify(made.contract | edit)
    assert gate.verify(made.contract).gate_id == made.gate_id


def test_only_the_current_runs_contract_verifies(gate):
    old, failed = run(gate), run(gate, -1, as_of="2026-02-13")
    run(gate, 2)
    for contract in (old.contract, failed.to_dict() | {"quality_status": "PASS", "may_flow": True}):
        with pytest.raises(dqgate.Blocked):
            gate.verify(contract)


def test_verify_can_hold_the_data_to_its_hash(gate):
    made = run(gate)
    assert (current(gate, data=batch()), current(gate, data=batch(2))) == (made.gate_id, None)


def test_nothing_on_record_is_blocked(cli):
    assert cli("verify", "--dataset", "eod", "--as-of", DAY).code == 1
    assert cli("verify", write("c.json", "not json")).code == 1
    assert [cli(*words).code for words in (["verify"], ["show", "abc"], ["rows", "abc"])] == [2] * 3


def test_the_true_negative_close_of_oil(real, cli, ledger):
    header, *lines = (real / "eod/yahoo_CL_F.csv").read_text().splitlines()
    data = csv(f"{header} / {next(line for line in lines if line.startswith('2020-04-20'))}")
    partition = "--dataset", "wti", "--as-of", "2020-04-20"
    arguments = data, "--suite", "eod_prices", "--constant", "symbol=CL=F", "--publish-to", "lake"
    made = json.loads(cli("run", *arguments, *partition, "--json").out)
    assert (made["state"], cli("verify", *partition).code) == ("quarantined", 1)
    assert "-37.63" in cli("rows", made["gate_id"]).out
    assert cli("approve", made["gate_id"], "--reason", "WTI settled below zero").code == 0
    assert cli("verify", made["contract_uri"], "--data", "lake/as_of_date=2020-04-20").code == 0


def test_revoked_data_does_not_return_with_another_warning(gate):
    first = run(gate, publish_to="lake")
    run(gate, as_of="2026-02-11", symbols=10)
    warned = run(gate)
    assert (first.report.status, warned.report.status) == ("PASS", "WARN")
    gate.revoke(warned.gate_id, "wrong unit")
    assert (current(gate), run(gate, column={"close": "close"}).state) == (None, "revoked")
