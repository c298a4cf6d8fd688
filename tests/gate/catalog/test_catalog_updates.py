"""What runs and decisions leave in the catalog."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from stand_in_catalog import CASES, TABLE, label

import dqgate
from gating import DAY, batch, project, run
from support import csv, rule, suite

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("catalog")]  # the models load once
BEFORE, AFTER = "2026-02-11", "2026-02-13"


def test_setup_creates_what_is_missing_and_nothing_twice(bare_catalog, configure, cli):
    configure(url=f"{bare_catalog.url}/api/")
    theirs = bare_catalog.entities["classifications"]["DQ"] = {"description": "Theirs"}
    created = json.loads(cli("catalog", "setup", "--json").out)["created"]
    assert len(created) == 10
    assert {"property dq_status", "tag DQ.WARN", "test definition dqgate_check"} < set(created)
    assert bare_catalog.entities["classifications"]["DQ"] is theirs
    assert cli("catalog", "setup")[:2] == (0, "The catalog is ready.\n")


def test_setup_refuses(bare_catalog, configure, cli):
    assert [cli("catalog", action).code for action in ("setup", "sync", "other")] == [2, 2, 2]
    configure()
    bare_catalog.properties["run_id"] = {"name": "run_id", "propertyType": {"id": "integer"}}
    code, _, err = cli("catalog", "setup")
    assert code == 2 and "run_id with another type" in err
    bare_catalog.version = "1.7.5"
    code, _, err = cli("catalog", "setup")
    assert code == 3 and "needs 1.8 or later" in err
    assert {method for method, _ in bare_catalog.requests} == {"GET"}


def test_the_table_follows_the_runs(catalog, configure, postgres, monkeypatch):
    monkeypatch.setenv("DQGATE_LEDGER", postgres())  # the other tests have SQLite
    catalog.add_table(tags=[label("PII.None")], extension={"steward": "them"})
    gate = configure()
    run(gate, as_of=BEFORE, symbols=10)
    assert catalog.shown() == ("PASS", ["PII.None"])
    run(gate, symbols=3)
    assert catalog.shown() == ("WARN", ["PII.None", "DQ.WARN"])
    failed = run(gate, -1, AFTER, run_id="nightly-7", dataset_version="v9")
    assert catalog.shown() == ("FAIL", ["PII.None", "DQ.FAIL"])
    assert catalog.tables[TABLE]["extension"] == {
        "steward": "them",
        "dq_status": "FAIL",
        "dq_as_of_date": AFTER,
        "dq_suite_version": "1",
        "dq_report_uri": failed.contract["dq_report_uri"],
        "run_id": "nightly-7",
        "dataset_version": "v9",
        "results_summary": "eod 2026-02-13 is quarantined. Failed: close_positive.",
    }
    result = catalog.results[catalog.case("close_positive")][-1]
    assert (result["failedRows"], result["passedRows"]) == (1, 2)
    assert result["timestamp"] == 1770940800000
    assert {"name": "run_id", "value": "nightly-7"} in result["testResultValue"]
    run(gate, 1, AFTER)
    assert catalog.shown() == ("PASS", ["PII.None"])
    assert catalog.statuses("close_positive") == ["Success", "Success", "Failed", "Success"]
    assert catalog.incident("close_positive") == ["New", "Resolved"]
    assert catalog.statuses("coverage_drop")[0] == "Aborted"  # skipped, for want of a baseline


@pytest.mark.parametrize(("opens", "incident"), [(False, []), (True, ["New"])])
def test_a_warning_opens_an_incident_only_on_request(catalog, configure, opens, incident):
    gate = configure(**({"warnings_open_incidents": True} if opens else {}))
    run(gate, -1, checks=suite(rule("close_positive", options={"severity": "WARNING"})))
    assert catalog.incident("close_positive") == incident
    assert catalog.results[catalog.case("close_positive")][0]["result"].startswith("WARNING: ")


def test_an_approval_resolves_the_incident_with_its_reason(catalog, configure):
    gate = configure()
    failed = run(gate, -1)
    gate.approve(failed.gate_id, "Oil <did> go negative", by="desk")
    details = catalog.incidents[catalog.case("close_positive")][-1]
    comment = details["testCaseResolutionStatusDetails"]["testCaseFailureComment"]
    assert "Approved by desk" in comment and "Oil &lt;did&gt; go negative" in comment
    assert catalog.shown() == ("FAIL", ["DQ.FAIL"])
    assert "is approved" in catalog.tables[TABLE]["extension"]["results_summary"]
    assert run(gate, -1).state == "approved"
    assert catalog.incident("close_positive") == ["New", "Resolved"] * 2


def test_a_waived_failure_and_held_rows_show_and_open_no_incident(catalog, configure):
    gate = configure()
    run(gate, as_of=BEFORE)
    waiver = gate.waive("eod", "close_positive", until=DAY, reason="halted")
    run(gate, -1)
    results = catalog.results[catalog.case("close_positive")]
    assert any(one["result"].startswith(f"WAIVED ({waiver.waiver_id}): ") for one in results)
    assert waiver.waiver_id in catalog.tables[TABLE]["extension"]["results_summary"]
    run(gate, -1, AFTER, publish_to="lake", hold_rows=1)
    assert catalog.shown() == ("WARN", ["DQ.WARN"])
    assert "Held: 1 row" in catalog.tables[TABLE]["extension"]["results_summary"]
    assert catalog.incident("close_positive") == []


def test_an_incident_stays_open_while_any_partition_awaits_a_decision(catalog, configure):
    gate = configure()
    first, second = run(gate, -1, BEFORE), run(gate, -1)
    gate.approve(second.gate_id, "Real")
    assert catalog.incident("close_positive") == ["New"]
    gate.reject(first.gate_id, "Wrong")
    assert catalog.incident("close_positive") == ["New", "Resolved"]


def test_a_decision_outside_the_project_is_queued(
    catalog, configure, monkeypatch, tmp_path_factory
):
    gate, store = configure(), Path(".dqgate").resolve()
    released = run(gate)
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    dqgate.Gate(store).revoke(released.gate_id, "Restated")
    assert gate.sync_catalog() == (1, [])
    assert catalog.shown() == ("FAIL", ["DQ.FAIL"])


def test_a_backfill_never_overwrites_a_newer_status(catalog, configure):
    gate = configure()
    run(gate, -1)
    run(gate, 1, BEFORE)
    run(dqgate.Gate("another_store"), 1, "2026-02-10")
    assert catalog.shown() == ("FAIL", ["DQ.FAIL"])
    assert catalog.statuses("close_positive") == ["Success", "Success", "Failed"]


def test_neither_another_part_nor_a_closed_day_hides_a_failure(catalog, configure):
    gate = configure()
    run(gate, -1, part="a")
    run(gate, 1, part="b")
    assert run(gate, as_of="2026-02-14", symbols=0).report.summary.closed_day
    assert catalog.shown() == ("FAIL", ["DQ.FAIL"])


def test_a_guard_that_is_mended_passes_again(catalog, configure):
    gate = configure()
    run(gate, contract={"row_count": 99})
    run(gate)
    assert catalog.statuses("matches_contract") == ["Failed", "Success"]
    assert catalog.incident("matches_contract") == ["New", "Resolved"]


def test_any_name_of_a_check_gets_its_own_case(catalog, configure):
    names = ["close > 0", "close < 0", 'a::b."c"/|', "é" * 300]
    checks = suite(*(rule("not_null", name, column="close") for name in names))
    configure().run(csv("close / 1"), checks, dataset="eod", as_of=DAY)
    assert len(catalog.entities[CASES]) == 4
    assert [catalog.statuses(name) for name in names[:3]] == [["Success"]] * 3


def test_another_writer_between_read_and_patch_keeps_its_changes(catalog, configure):
    gate = configure()
    run(gate, -1)
    theirs = [label("PII.None"), label("Tier.Tier1")]

    def meddle(method, _):
        table = catalog.tables[TABLE]
        if method == "PATCH" and theirs and table["extension"]["dq_status"] == "PASS":
            table.update(tags=[theirs.pop(), *table["tags"]], version=table["version"] + 1)

    catalog.before = meddle
    run(gate, 1)
    assert catalog.shown() == ("PASS", ["PII.None", "Tier.Tier1"])


def test_a_project_without_a_catalog_loads_none_of_it():
    project(datasets={"eod": {"catalog_entity": TABLE}})
    script = (
        f"import sys, dqgate; dqgate.Gate().run('{batch()}', 'own', dataset='eod', as_of='{DAY}');"
        "print([name for name in sys.modules if 'gate.catalog' in name or name == 'httpx'])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_a_late_failure_of_an_earlier_hour_is_not_the_newest_result(catalog, configure):
    gate = configure({"cadence": "hourly"})
    run(gate, 1, f"{DAY}T09:00")
    run(gate, -1, f"{DAY}T08:00")
    assert catalog.statuses("close_positive") == ["Failed", "Success"]
    shown = catalog.tables[TABLE]["extension"]
    assert (shown["dq_as_of_date"], shown["dq_status"]) == (DAY, "PASS")
    assert shown["results_summary"].startswith(f"eod {DAY}T09:00Z is released")
