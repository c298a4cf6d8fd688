"""The audit trail: its entries, its files, and the damage that it reports."""

import csv
import io
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import dqgate
from excepting import deliver, hold, waive
from gating import DAY, project
from support import ROOT, write

RANGE = ("--from", "2026-02-10", "--to", DAY)
REASON = '=HYPERLINK("x"),\n\x1b[31m'


def history(gate):
    """Makes an approved, a waived and a held day, and one before the range. Returns their runs."""
    hold(gate, "2026-02-09")
    approved = hold(gate, "2026-02-10", limit=0, A=0)
    gate.approve(approved.gate_id, REASON, by="bob")
    waiver = waive(gate)
    waived = hold(gate, "2026-02-11", A=0)
    gate.revoke(waiver.waiver_id, "over", by="eve")
    return approved, waived, hold(gate, DAY, A=0, B=0), waiver


def test_it_lists_every_run_decision_waiver_and_held_count(gate, cli):
    approved, waived, remainder, waiver = history(gate)
    deliver(gate, dataset="other")
    code, out, _ = cli("audit", *RANGE, "--dataset", "eod", "--output", "audit.jsonl")
    entries = list(map(json.loads, Path("audit.jsonl").read_text().splitlines()))
    names = ("kind", "gate_id", "state", "by", "waiver_ids", "rows_held")
    ids = [waiver.waiver_id]
    assert [tuple(entry[name] for name in names) for entry in entries] == [
        ("run", approved.gate_id, "approved", None, None, None),
        ("decision", approved.gate_id, "approved", "bob", None, None),
        ("waiver", None, "revoked", "ada", ids, None),
        ("run", waived.gate_id, "approved", None, ids, None),
        ("decision", waived.gate_id, "approved", "ada", ids, None),
        ("waiver revocation", None, "revoked", "eve", ids, None),
        ("run", remainder.held_gate_id, "held", None, None, 2),
        ("run", remainder.gate_id, "released", None, None, 2),
    ]
    assert (code, entries[1]["reason"]) == (0, REASON)
    assert out.startswith("4 runs, 2 decisions, 1 waiver, rows held in 1 run, in audit.jsonl")

    rows = list(csv.DictReader(io.StringIO(cli("audit", *RANGE).out)))
    assert [row["dataset_id"] for row in rows] == ["eod"] * 8 + ["other"]
    assert rows[1]["reason"].startswith("'=HYPERLINK") and rows[1]["reason"].isprintable()
    gate.reject(remainder.held_gate_id, "wrong")
    assert gate.prune("0s") and gate.audit(start=DAY, end=DAY)


def in_the_ledger(sql):
    def edit():
        with closing(sqlite3.connect(".dqgate/ledger.sqlite")) as connection, connection:
            connection.execute(sql)

    return edit


def first(pattern):
    return next(Path().glob(pattern))


DAMAGE = {
    "measures.json of run .* is missing": lambda: first(
        ".dqgate/runs/eod/*-10/*/measures.json"
    ).unlink(),
    "held_rows.json of run .* has been altered": lambda: first(
        ".dqgate/runs/*/*/*/held_rows.json"
    ).write_text("{}"),
    "kept data of run .* is damaged": lambda: first(
        ".dqgate/quarantine/eod/*-12/*/data/*"
    ).write_text("x"),
    "eod.csv is missing or changed": lambda: first("lake/*-11/eod.csv").write_text("x"),
    r"store's w\w+.json is missing": lambda: first(".dqgate/waivers/eod/w????????.json").unlink(),
    r"store's w\w+.json differs": in_the_ledger(
        "UPDATE dqgate_waivers SET first_date = '2030-01-01'"
    ),
    "revoked.json differs": in_the_ledger("UPDATE dqgate_waivers SET revoked_by = 'ada'"),
    "the store has waiver": in_the_ledger("DELETE FROM dqgate_waivers"),
    "was approved, and the ledger lacks that": in_the_ledger("DELETE FROM dqgate_decisions"),
    "no verdict or decision on record": in_the_ledger(
        "UPDATE dqgate_runs SET state = 'approved' WHERE state = 'held'"
    ),
    "were not compared": lambda: shutil.rmtree("lake"),
    "which dqgate has not checked": lambda: write(f"lake/as_of_date={DAY}/more.csv", "x"),
    "the ledger has run .* under eod 2025": in_the_ledger(
        "UPDATE dqgate_runs SET as_of = '2025-02-12' WHERE state = 'held'"
    ),
    "disagree on its suite version": in_the_ledger("UPDATE dqgate_runs SET suite_version = '9'"),
    "disagree on its waivers": in_the_ledger("UPDATE dqgate_decisions SET waiver_id = NULL"),
    "the ledger lacks the state": in_the_ledger("DELETE FROM dqgate_partitions"),
    r"w\w+.json differs from": in_the_ledger("UPDATE dqgate_waivers SET condition = '(('"),
    "disagree on its held rows": in_the_ledger(
        "UPDATE dqgate_runs SET rows_held = 1 WHERE rows_held = 2"
    ),
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_it_reports_what_is_missing_or_altered(cli, fault):
    history(dqgate.Gate())
    DAMAGE[fault]()
    code, out, err = cli("audit", *RANGE)
    assert code == 1 and re.search(fault, out) and re.search(fault, err)
    assert sum(row["kind"] == "run" for row in csv.DictReader(io.StringIO(out))) >= 4


def test_it_reports_revoked_data_that_is_back_in_the_target():
    gate = dqgate.Gate()
    run = hold(gate)
    shutil.copytree("lake", "backup")
    gate.revoke(run.gate_id, "wrong")
    assert gate.audit(start=DAY, end=DAY)
    shutil.copytree("backup", "lake", dirs_exist_ok=True)
    [fault] = gate.audit(start=DAY, end=DAY).faults
    assert "is not released" in fault and "eod.csv" in fault
    shutil.rmtree(f"lake/as_of_date={DAY}")
    hold(gate, A=2, flags={"part": "eu"})
    assert gate.audit(start=DAY, end=DAY)


def test_it_reports_the_runs_that_a_ledger_from_a_backup_lacks():
    gate = dqgate.Gate()
    deliver(gate, "2026-02-11")
    shutil.copy(".dqgate/ledger.sqlite", "backup")
    lost = deliver(gate)
    shutil.copy("backup", ".dqgate/ledger.sqlite")
    assert gate.audit(start="2026-02-11", end="2026-02-11")
    faults = gate.audit(start=DAY, end=DAY).faults
    assert faults == [f"the store has run {lost.gate_id}, and the ledger lacks it"]


def test_it_replaces_no_file_but_an_earlier_audit(cli):
    gate = project(datasets={"eod": {"data": "feed/{as_of}.csv"}})
    hold(gate)
    theirs = write("theirs.csv", "a,b\n")
    for name in (
        "theirs.csv",
        "in/eod.csv",
        "feed/2030-01-01.csv",
        f"lake/as_of_date={DAY}/a.csv",
        "lake/a.csv",
        "a.txt",
    ):
        assert cli("audit", *RANGE, "--output", name).code == 2
    assert theirs.read_text() == "a,b\n"
    assert [cli("audit", *RANGE, "--output", name).code for name in ["a.csv", "a.jsonl"] * 2] == [
        0
    ] * 4


def test_without_a_store_or_with_an_unknown_dataset_nothing_is_called_sound(cli):
    assert cli("audit", *RANGE).code == 2
    deliver(dqgate.Gate())
    assert cli("audit", *RANGE, "--dataset", "eodd").code == 2


def test_the_first_store_format_is_audited_too():
    shutil.copytree(ROOT / "tests/stores/format_1", ".dqgate")
    trail = dqgate.Gate().audit(start="2026-01-01", end="2026-12-31", dataset="prices")
    kinds = [entry.kind for entry in trail.entries]
    assert (kinds.count("run"), kinds.count("decision"), trail.faults) == (5, 2, [])
