"""The review site masks what a run's suite marks, and what the dataset's suite marks now."""

import io
import json
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

import dqgate
from secrecy import MARKED, SECRETS, leaks, suite_file
from support import csv, rule, suite, write

pytestmark = pytest.mark.long

TOKEN = "the-single-token-0123"
ROWS = f"ssn,name,amount / {SECRETS[0]},ann,-1 / {SECRETS[1]},bob,-2"
CHECKS = [
    rule("metric", "largest", sql="max(CAST(ssn AS BIGINT))", max=0),
    rule("metric", "smallest", sql="min(amount)", min=0),
    rule("range", column="amount", min=0),
    rule("range", "grouped", {"by": ["ssn"]}, column="amount", min=0),
    rule("query", sql="SELECT name AS who, CAST(ssn AS VARCHAR) AS name FROM data"),
    rule("query", "star", sql="SELECT * FROM data"),
    rule("query", "listed", sql="SELECT a FROM data t(a)"),
    rule("query", "pivot", sql="SELECT * FROM (PIVOT data ON ssn USING count(*))"),
    rule("condition", sql="CAST(ssn || 'x' AS INTEGER) > 0"),
]


class Visit:
    def __init__(self, gate):
        from fastapi.testclient import TestClient

        from dqgate.web.access import Access
        from dqgate.web.app import create_app

        app = create_app(gate._service, Access(token=TOKEN, name="desk"))
        self.client = TestClient(app, "http://localhost")
        self.client.headers["Authorization"] = f"Bearer {TOKEN}"

    def text(self, path):
        reply = self.client.get(path)
        assert reply.status_code in (200, 409), reply.text
        if path.endswith(".parquet") and reply.status_code == 200:
            return str(pq.read_table(io.BytesIO(reply.content)).to_pylist())
        return reply.text

    def everything(self, run):
        page = f"/runs/{run.gate_id}"
        rows = [f"{page}/rows{suffix}" for suffix in ("", ".csv", ".jsonl", ".parquet")]
        paths = ["/", "/datasets/people", page, *rows, f"/api{page}", "/api/runs", "/api/status"]
        return {path: self.text(path) for path in paths}

    def checks(self, run):
        report = json.loads(self.text(f"/api/runs/{run.gate_id}"))["report"]
        return {check["name"]: check for check in report["checks"]}


def run_of(gate, data, checks=None, as_of="2026-02-12", **keywords):
    return gate.run(data, checks, dataset="people", as_of=as_of, **keywords)


def leaking(pages):
    return [path for path, text in pages.items() if leaks(text)]


def gate_with_a_suite():
    write("dqgate.yaml", json.dumps({"datasets": {"people": {"suite": "suite.yaml"}}}))
    suite_file(*CHECKS, columns={})
    return dqgate.Gate()


@pytest.mark.parametrize(
    "rows",
    [ROWS.replace("ssn", "S-S-N"), ROWS.replace("ssn", SECRETS[0])],
    ids=["renamed", "like data"],
)
def test_a_marked_column_that_is_not_found_shows_nowhere(rows):
    checks = suite(rule("query", sql="SELECT * FROM data"), CHECKS[2], columns=MARKED)
    run = run_of(gate := dqgate.Gate(), csv(rows), checks)
    pages = Visit(gate).everything(run)
    assert "***" in pages[f"/runs/{run.gate_id}/rows.csv"]
    assert leaking(pages) == []


@pytest.mark.parametrize("where", ["project", "file", "later run"])
def test_a_column_that_is_marked_later_is_masked_in_earlier_runs(where):
    gate = gate_with_a_suite() if where == "project" else dqgate.Gate()
    path = suite_file(*CHECKS, columns={})
    run = run_of(gate, csv(ROWS), path, where=f"ssn <> '{SECRETS[0]}0'")
    visit, page = Visit(gate), f"/runs/{run.gate_id}"
    assert {page, f"{page}/rows", f"/api{page}"} <= set(leaking(visit.everything(run)))

    if where == "later run":
        run_of(gate, csv(ROWS, "next.csv"), suite(*CHECKS, columns=MARKED), "2026-02-13")
    else:
        suite_file(*CHECKS)
    pages, checks = visit.everything(run), visit.checks(run)
    assert leaking(pages) == []
    assert "now marks as sensitive: ssn" in pages[page]
    assert "marked as sensitive since this run: ssn" in pages[f"{page}/rows"]
    assert "ann" in pages[f"{page}/rows.csv"]
    assert checks["query"]["details"]["samples"][0] == {"who": "ann", "name": "***"}
    assert checks["star"]["details"]["samples"][0]["name"] == "ann"
    assert checks["smallest"]["details"]["value"] == -2
    assert leaks(gate.show(run.gate_id).report.to_json())  # the evidence is as it was


def test_the_overview_and_a_path_are_masked_too():
    gate = gate_with_a_suite()
    suite_file(CHECKS[0], columns={})
    run = run_of(gate, csv("name,amount / ann,-1", f"in/ssn={SECRETS[0]}/x.csv"))
    assert "/" in leaking(Visit(gate).everything(run))
    suite_file(CHECKS[0])
    assert leaking(Visit(gate).everything(run)) == []


def test_a_later_mark_finds_the_column_under_the_runs_own_name():
    gate = gate_with_a_suite()
    suite_file(rule("pattern", column="code", regex="x"), columns={"code": {"from": "ssn"}})
    run = run_of(gate, csv(ROWS))
    suite_file(*CHECKS)
    assert leaking(Visit(gate).everything(run)) == []


def test_a_report_from_before_values_were_traced_is_masked_again():
    from dqgate.web.masking import report_to_show

    gate = dqgate.Gate()
    run = run_of(gate, csv(ROWS), suite(CHECKS[4], columns=MARKED))
    samples = [{"who": "ann", "name": SECRETS[0]}]
    checks = [replace(run.report["query"], details={"samples": samples})]
    old = replace(run.report, checks=checks, duckdb_version=None)
    shown = report_to_show(
        gate._service.context, gate._service.context.ledger.run(run.gate_id), old
    )
    assert shown["query"].details["samples"] == [{"who": "ann", "name": "***"}]


@pytest.mark.parametrize("damage", ["checks: [", None])
def test_no_value_is_shown_while_the_current_suite_cannot_be_loaded(damage):
    run = run_of(gate := gate_with_a_suite(), csv(ROWS))
    path = write("suite.yaml", damage or "")
    if damage is None:
        path.unlink()
    pages = Visit(gate).everything(run)
    assert leaking(pages) == []
    for page in (f"/runs/{run.gate_id}", f"/runs/{run.gate_id}/rows"):
        assert "current suite cannot be loaded" in pages[page]


@pytest.mark.parametrize("marks", [{"columns": MARKED}, {"refs": {"truth": {"columns": MARKED}}}])
def test_the_other_sides_value_is_shown_until_either_side_is_marked(marks):
    check = rule("reconcile", to="truth", key="name", columns=["ssn", "amount"])
    path = suite_file(check, columns={})
    ref = {"truth": csv(ROWS, "truth.csv")}
    run = run_of(gate := dqgate.Gate(), csv("ssn,name,amount / 5,ann,7"), path, ref=ref)
    visit, rows = Visit(gate), f"/runs/{run.gate_id}/rows"
    header = "dq_row,ssn,name,amount,dq_failed_checks,truth.ssn,truth.amount"
    assert visit.text(f"{rows}.csv") == f"{header}\n1,5,ann,7,reconcile,{SECRETS[0]},-1\n"
    assert "truth.ssn" in visit.text(rows) and leaks(visit.text(rows))

    suite_file(check, **{"columns": {}} | marks)
    assert leaking(visit.everything(run)) == []
    assert visit.text(f"{rows}.csv").endswith(",reconcile,***,-1\n")
    sample = visit.checks(run)["reconcile"]["details"]["samples"][0]
    assert (sample["truth.ssn"], sample["truth.amount"]) == ("***", -1)
