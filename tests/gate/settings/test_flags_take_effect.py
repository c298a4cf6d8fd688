"""What is given to the gate takes effect, or is reported."""

import json
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

import dqgate
from gating import DAY, SUITE, batch, project, run
from support import rule, suite, write


def test_verify_covers_every_dataset(cli):
    gate = dqgate.Gate()
    run(gate, -1, dataset="macro"), run(gate), run(gate, dataset="fx")

    def verify(*names, flags=()):
        return cli("verify", "--as-of", DAY, *(f"--dataset={name}" for name in names), *flags)

    shown = verify("macro", "eod")
    assert (shown.code, [line[:2] for line in shown.out.splitlines()]) == (1, ["BL", "OK"])
    assert (verify("eod", "macro").code, verify("eod", "fx").code) == (1, 0)
    alone = [json.loads(verify(name, flags=["--json"]).out) for name in ("macro", "eod")]
    assert json.loads(verify("macro", "eod", flags=["--json"]).out) == {"runs": alone}
    wrong = verify("macro", "no/such", "eod")
    assert (wrong.code, len(wrong.out.splitlines())) == (2, 3)
    assert verify("eod", "fx", flags=["--data", batch()]).code == 2


def test_verify_names_a_skipped_critical_check(cli):
    skipped = rule("close_positive", options={"where": "close > 100"})
    run(dqgate.Gate(), checks=suite(skipped))
    assert "skipped CRITICAL: close_positive" in cli("verify", "--dataset=eod", "--as-of", DAY).out


def test_every_report_is_written(cli):
    project(datasets={"eod": {"suite": "own"}})
    cli("run", batch(), "--dataset=eod", "--as-of", DAY, "--report=a.json", "--report=a.md")
    made = run(dqgate.Gate(), report=["b.json", Path("b.md")])
    cli("show", made.gate_id, "--report=c.json", "--report=c.md")
    for name in "abc":
        assert json.loads(Path(f"{name}.json").read_text())["dataset_id"] == "eod"
        assert "PASS" in Path(f"{name}.md").read_text()


def test_a_time_is_reported_and_a_replacement_warns(cli):
    project(datasets={"eod": {"suite": "own", "publish_to": "lake"}})
    command = "run", batch(), "--dataset=eod", "--as-of"
    first = cli(*command, f"{DAY}T05:00")
    assert "T05:00:00 is not used" in first.out and "--part" not in first.out + first.err
    second = cli(*command, f"{DAY}T06:00", "--json")
    assert "T06:00:00 is not used" in second.err and "its own --part" in second.err
    assert "is not used" in cli("verify", "--dataset=eod", "--as-of", f"{DAY}T23:00").err
    assert cli("verify", "--dataset=eod", "--as-of", DAY).err == ""


def test_a_time_from_python_or_a_contract(caplog):
    gate, midnight = dqgate.Gate(), datetime(2026, 2, 12, tzinfo=UTC)
    assert run(gate, as_of=midnight).report.warnings == []
    assert run(gate, as_of=f"{DAY}T01:00+01:00").report.warnings == []  # the same moment
    assert run(gate, as_of=f"{DAY}T09:00", part="9").report.warnings == []
    made = run(gate, as_of=None, contract={"as_of_date": f"{DAY}T09:00Z"})
    assert "--part" in made.report.warnings[0]
    assert made.contract["as_of_date"] == DAY
    with pytest.raises(dqgate.UsageError, match="as_of_date"):
        run(gate, as_of=midnight, contract={"as_of_date": f"{DAY}T09:00Z"})
    gate.require("eod", midnight)
    assert "is not used" in caplog.text


def test_variables_take_effect_in_every_setting(monkeypatch):
    monkeypatch.setenv("TEAM", "risk")
    monkeypatch.setenv("LAKE", "")
    own = {"suite": "${SUITE:-own}", "publish_to": "${LAKE:-lake}/${TEAM:-nobody}"}
    own |= {"schema_version": "$${TEAM} is ${TEAM}", "approvers": ["${TEAM}"]}
    gate = project(store="${DQ_STORE:-kept}", ledger="${DQ_LEDGER:-}", datasets={"eod": own})
    made = run(gate, -1, checks=None)
    gate.approve(made.gate_id, "real", by="risk")
    assert made.contract["schema_version"] == "${TEAM} is risk"
    assert Path("kept/ledger.sqlite").exists() and Path(f"lake/risk/as_of_date={DAY}").exists()


def test_a_store_that_was_named_after_a_variable_stays_in_use(caplog):
    made = run(dqgate.Gate("${DQ_STORE:-.dqgate}"))
    assert project(store="${DQ_STORE:-.dqgate}").show(made.gate_id).may_flow
    assert "move it to" in caplog.text


@pytest.mark.parametrize("setting", ["publish_to", "owner", "suite"])
@pytest.mark.parametrize(
    "form", ["${A-s3cret}", "${A:?s3cret}", "${env:A}", "${}", "${A", "${A:-${B}}", "${{ A }}"]
)
def test_an_unknown_form_is_refused_with_its_line(cli, setting, form):
    write("dqgate.yaml", f'datasets:\n  eod:\n    {setting}: "{form}"\n')
    code, _, error = cli("status")
    assert (code, "dqgate.yaml:3:" in error, "s3cret" in error) == (2, True, False)


def test_an_unset_variable_is_refused_with_its_line(cli):
    write("dqgate.yaml", "datasets:\n  eod:\n    owner: ${NO_SUCH_TEAM}\n")
    assert "dqgate.yaml:3:5: this setting needs the environment variable" in cli("status").err


def test_a_misnamed_project_file_is_reported(cli):
    write("dqgate.yml", "store: elsewhere")
    assert "dqgate.yml is not read" in cli("status").err


@pytest.mark.parametrize("where", ["cadence", "suite"])
def test_backfill_honours_corrected_days(where):
    corrected = {"base": "weekdays", "closed": ["2026-02-13"], "open": ["2026-02-14"]}
    gate = project(datasets={"eod": {"cadence": corrected} if where == "cadence" else None})
    checks = SUITE | {"calendar": corrected} if where == "suite" else SUITE
    batch(name=f"in/{DAY}.csv")
    days = gate.backfill("in/{as_of}.csv", checks, dataset="eod", start=DAY, end="2026-02-15")
    assert list(days) == [date(2026, 2, 12), date(2026, 2, 14)]
    if where == "cadence":
        states = [line.state for line in gate.status(now="2026-02-15T12:00Z")]
        assert states == ["released", "closed", "never arrived", "closed"]


def test_backfill_expects_nothing_before_a_dataset_starts(cli):
    project(datasets={"eod": {"suite": "own", "cadence": "daily", "starts": DAY}})
    batch(name=f"in/{DAY}.csv")
    assert (
        cli("backfill", "in/{as_of}.csv", "--dataset=eod", "--from=2026-02-10", "--to", DAY).code
        == 0
    )


def test_settings_that_do_not_apply_are_reported(caplog):
    waiting = run(dqgate.Gate(), -1)
    gate = project(datasets={"eod": {"publish_to": "lake", "starts": DAY}})
    assert "`starts` has no effect without a `cadence`" in caplog.text
    gate.approve(waiting.gate_id, "it did settle below zero")
    assert f"run {waiting.gate_id} is not published to" in caplog.text
    run(gate, dataset="EOD")
    assert "the settings of eod do not apply to the dataset EOD" in caplog.text
    run(gate, as_of="2026-02-13")
    Path("lake").rename("moved")
    gate.rebind("eod", "moved")
    assert "dqgate.yaml still names" in caplog.text


def test_a_content_hash_of_another_form_is_reported():
    made = run(dqgate.Gate(), contract={"content_hash": "0" * 64})
    assert "content_hash was not compared" in made.report.warnings[0]


def test_flags_that_a_recorded_run_cannot_take_are_refused(cli):
    finished = cli("rows", run(dqgate.Gate(), -1).gate_id, "--where", "close > 0")
    assert (finished.code, "leave out --where" in finished.err) == (2, True)


def test_backfill_refuses_a_clock_and_warns_of_one_report_for_all_days(caplog):
    batch(name=f"{DAY}.csv")
    call = {"dataset": "eod", "start": DAY, "end": DAY}
    with pytest.raises(dqgate.UsageError, match="sets now for each day"):
        dqgate.Gate().backfill("{as_of}.csv", SUITE, now=DAY, **call)
    dqgate.Gate().backfill("{as_of}.csv", SUITE, report="day.json", **call)
    assert "overwrites the report" in caplog.text
