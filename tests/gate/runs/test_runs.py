"""A run: its evidence, its contract and its baseline."""

import hashlib
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.gate.runs import run as running
from gating import DAY, SUITE, batch, current, files_in, path_of, project, run
from support import csv, failures, rule, suite, write

PARTITION = ("--dataset", "eod", "--as-of", DAY)


@pytest.mark.parametrize(("close", "state", "code"), [(1, "released", 0), (-1, "quarantined", 1)])
def test_a_run_prints_its_contract(cli, ledger, close, state, code):
    text = f"# a comment\n{json.dumps(SUITE)}"
    data, checks = batch(close), write("s.yaml", text)
    finished = cli("run", data, "--suite", checks, *PARTITION, "--run-id", "flow-7", "--json")
    printed = json.loads(finished.out)
    content = f"sha256:{hashlib.sha256(data.read_bytes()).hexdigest()}"
    expected = {"dataset_id": "eod", "as_of_date": DAY, "run_id": "flow-7", "row_count": 3}
    expected |= {"content_hash": content, "dataset_version": content, "state": state}
    expected |= {"dqPassed": not code, "may_flow": not code}
    assert (finished.code, printed | expected) == (code, printed)
    assert {"schema_version", "schema_hash", "openmetadata_entity_ref", "suite_hash"} < set(printed)
    report = path_of(printed["dq_report_uri"])
    assert json.loads(report.read_text())["summary"]["quality_status"] == printed["quality_status"]
    assert report.with_name("suite.yaml").read_text() == text
    measures = json.loads(report.with_name("measures.json").read_text())
    assert measures["checks"]["close_positive"]["violations"] == code
    assert cli("verify", printed["contract_uri"]).code == code
    assert cli("verify", write("printed.json", finished.out)).code == code
    assert cli("verify", *PARTITION).code == code


def test_a_partial_contract_is_filled_in(gate):
    stated = {"dataset_id": "eod", "as_of_date": DAY, "dataset_version": "v1", "team": {"a": 1}}
    stated |= {"quality_status": "PASS", "dq_report_uri": "x", "schema_hash": "md5:their-own"}
    made = gate.run(batch(-1), SUITE, contract=write("c.json", json.dumps(stated)))
    assert made.contract["quality_status"] == "FAIL"
    assert path_of(made.contract["dq_report_uri"]).exists()
    kept = [made.contract[name] for name in ("team", "schema_hash", "dataset_version")]
    assert (kept, list(failures(made.report))) == (
        [{"a": 1}, "md5:their-own", "v1"],
        ["close_positive"],
    )


@pytest.mark.parametrize(
    "stated",
    [
        {"dataset_id": "x"},
        {"as_of_date": "2026-01-01"},
        {"dataset_version": "v2"},
        {"row_count": "3"},
    ],
)
def test_a_contract_that_contradicts_the_call_is_refused(stated):
    with pytest.raises(dqgate.UsageError, match="contract"):
        run(dqgate.Gate(), contract=stated, dataset_version="v1")


def test_data_that_differs_from_its_contract_fails(gate):
    promise = {"row_count": 3, "schema_hash": run(gate).contract["schema_hash"]}
    assert run(gate, contract=promise).state == "released"
    assert list(failures(run(gate, symbols=4, contract=promise).report)) == ["matches_contract"]
    assert (
        run(gate, 2, contract=run(gate).contract | {"dataset_version": None}).state == "quarantined"
    )
    wider = csv("symbol,close,x / A,1,1 / B,1,1 / C,1,1")
    assert gate.run(wider, SUITE, dataset="eod", as_of=DAY, contract=promise).state == "quarantined"


def test_use_has_to_be_allowed(ledger):
    settings = {"require": ["owner", "purpose", "retention"], "owner": "desk", "purpose": " "}
    made = run(project(datasets={"eod": settings}))
    assert made.report["metadata_complete"].details["missing"] == ["purpose", "retention"]
    assert (
        made.state,
        run(project(datasets={"eod": {**settings, "require": ["owner"]}})).state,
    ) == (
        "quarantined",
        "released",
    )


def test_an_edited_suite_is_judged_anew_and_its_reused_version_named(gate):
    assert run(gate).report.warnings == run(gate).report.warnings == []
    made = run(gate, checks=suite(rule("close_positive", min=5)))
    assert (made.state, "suite_version 1 is reused" in str(made)) == ("quarantined", True)


def baseline_of(made):
    return made.report["coverage_drop"].details.get("baseline", {}).get("as_of_date")


def test_the_baseline_is_the_newest_earlier_sound_partition(gate):
    run(gate, as_of="2026-02-20", symbols=50)
    assert baseline_of(run(gate, as_of="2026-02-12", symbols=10)) is None
    run(gate, as_of="2026-02-13", symbols=99, part="other")
    gate.approve(run(gate, -1, "2026-02-13", symbols=20).gate_id, "real")
    assert run(gate, as_of="2026-02-14", symbols=0).report.summary.closed_day
    made = run(gate, as_of="2026-02-16", symbols=8)
    details = made.report["coverage_drop"].details
    assert (baseline_of(made), details["baseline"]["age_days"]) == ("2026-02-12", 4)
    assert (made.report.status, details["gone"]) == ("WARN", ["S8", "S9"])
    gate.approve(run(gate, -1, "2026-02-17").gate_id, "the new normal", new_baseline=True)
    assert baseline_of(run(gate, as_of="2026-02-18")) == "2026-02-17"


@pytest.mark.parametrize(("baseline", "status"), [("previous", "PASS"), ("last_passed", "WARN")])
def test_a_lasting_drop_stays_visible(gate, baseline, status):
    checks = suite(rule("coverage_drop", column="symbol", options={"baseline": baseline}))
    for day, symbols in (("10", 10), ("11", 5), ("12", 5)):
        made = run(gate, as_of=f"2026-02-{day}", symbols=symbols, checks=checks)
    assert made.report.status == status


def test_check_reads_history_and_writes_nothing(cli, ledger):
    gate = project(datasets={"eod": {"suite": "own"}})
    assert cli("check", batch(), *PARTITION).code == 0
    assert not Path(".dqgate").exists()
    run(gate, as_of="2026-02-11", symbols=10)
    before = files_in(".dqgate"), gate.status()
    assert "gone: S3, S4, S5 and 4 more" in cli("check", batch(), *PARTITION).out
    assert (files_in(".dqgate"), gate.status()) == before


def test_a_ref_can_be_a_datasets_newest_released_data(gate):
    for day, close in (("09", 1), ("10", 2), ("11", -1), ("13", 4)):
        run(gate, close, f"2026-02-{day}", publish_to="lake")
    checks, ref = suite(rule("reference", column="close", to="eod")), {"eod": "dataset:eod"}
    report = dqgate.check([{"close": n} for n in (2, -1, 4)], checks, ref=ref, as_of=DAY)
    assert [row["close"] for row in report["reference"].details["samples"]] == [-1, 4]
    with pytest.raises(dqgate.RunError, match="no released data"):
        dqgate.check([{"close": 1}], checks, ref=ref, as_of="2026-01-01")


def test_bad_rows_outlive_the_input(cli, gate):
    checks = suite(
        rule("reference", column="name", to="known"), rule("freshness", max_age="1d"),
        columns={"name": {"from_path": r"(\w+)\.csv"}},
    )  # fmt: skip
    files = [csv("v / 1", f"in/date={DAY}/A.csv"), csv("v / 2", f"in/date={DAY}/B.csv")]
    made = gate.run("in", checks, dataset="eod", as_of=DAY, now=DAY, ref={"known": [{"name": "A"}]})
    for file in files:
        file.unlink()
    finished = cli("rows", made.gate_id, "--good", "good.csv")
    assert finished.out == f"name,date,v,dq_failed_checks\nB,{DAY},2,reference\n"
    assert Path("good.csv").read_text() == f"name,date,v\nA,{DAY},1\n"


def test_rows_of_a_run_never_come_from_other_data(cli, gate):
    made = run(gate)
    assert cli("rows", made.gate_id).code == 0
    batch(-1)
    assert "keeps no data" in cli("rows", made.gate_id).err


RECORDS = [
    {"symbol": "A", "close": 1.5, "n": 2**60, "day": date(2026, 2, 12), "fee": Decimal("0.10")},
    {"symbol": "B", "close": 2, "n": None, "at": datetime(2026, 2, 12, 9, tzinfo=UTC), "ok": True},
]


def test_records_are_published_as_typed_parquet(gate):
    gate.run(RECORDS, SUITE, dataset="eod", as_of=DAY, publish_to="lake")
    published = pq.read_table(path_of(gate.require("eod", as_of=DAY))).to_pylist()
    assert [{k: v for k, v in row.items() if v is not None} for row in published] == [
        {k: v for k, v in row.items() if v is not None} for row in RECORDS
    ]


@pytest.mark.parametrize("frame", [list, pd.DataFrame, pl.DataFrame])
def test_an_identical_frame_inherits_and_verifies(gate, frame):
    records = [{"symbol": "A", "close": -1.0}]
    gate.approve(gate.run(frame(records), SUITE, dataset="eod", as_of=DAY).gate_id, "real")
    again = gate.run(frame(records), SUITE, dataset="eod", as_of=DAY)
    assert current(gate, data=frame(records)) == again.gate_id
    assert current(gate, data=frame([{"symbol": "A", "close": -2.0}])) is None


@pytest.mark.parametrize("records", [[{"v": 1.5}, {"v": "NA"}], [], [{"v": 1}, 5]])
def test_a_saved_frame_gets_the_frames_verdict(records):
    checks = suite(rule("not_null", column="v"), read={"format": "json"})
    made = dqgate.Gate().run(records, checks, dataset="eod", as_of=DAY)
    assert failures(made.report) == failures(dqgate.check(records, checks)) != {}


@pytest.mark.parametrize(("before", "after"), [(1, -10), (-1, 10)])
def test_a_file_that_changes_under_the_check_gets_no_verdict(monkeypatch, before, after):
    checked = running._StartedRun._check
    monkeypatch.setattr(running._StartedRun, "_check", lambda *a: (checked(*a), batch(after))[0])
    with pytest.raises(dqgate.RunError, match="changed while"):
        run(gate := dqgate.Gate(), before)
    assert gate.status() == []


@pytest.mark.parametrize("name", ["../x", "a/b", "a\\b", "..", ".", "", "a\n", "a..b", "x" * 200])
@pytest.mark.parametrize("flag", ["--dataset", "--part"])
def test_an_id_cannot_lead_elsewhere(cli, flag, name):
    assert cli("run", batch(), "--suite", "eod_prices", *PARTITION, flag, name).code == 2
    assert not Path(".dqgate").exists()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "datasets:\n  eod: {cadense: weekdays}",
            "dqgate.yaml:2:9: unknown key 'cadense'. Did you",
        ),
        ("datasets:\n  eod: {cadence: weekly}", "weekly on Monday"),
        ("datasets:\n  eod: {due: 6pm}", "such as 18:30"),
        ("datasets:\n  eod: {notify: [ops]}", "no channel"),
        ("datasets:\n  ../x: {}", "dataset id"),
        ("notify:\n  ops: {webhook: 'http://127.0.0.1/hunter2'}", "needs a secret"),
        ("ledger: ${DQGATE_UNSET}", "DQGATE_UNSET"),
        ("[]: 1", "dqgate.yaml:1"),
    ],
)
def test_a_faulty_project_file_is_refused(cli, text, words):
    write("dqgate.yaml", text)
    finished = cli("status")
    assert (finished.code, words in finished.err, "hunter2" in finished.err) == (2, True, False)


def test_the_project_file_keeps_the_daily_command_short(cli, monkeypatch):
    settings = {
        "suite": "own",
        "publish_to": "lake",
        "constant": {"symbol": "A"},
        "catalog_entity": "db.eod",
    }
    project(store="evidence", datasets={"eod": settings})
    monkeypatch.chdir(csv("close / 1", "jobs/a.csv").parent)
    printed = json.loads(cli("run", "a.csv", *PARTITION, "--json").out)
    assert printed["openmetadata_entity_ref"] == "db.eod"
    assert Path(f"../lake/as_of_date={DAY}/a.csv").exists() and Path("../evidence/runs").exists()
