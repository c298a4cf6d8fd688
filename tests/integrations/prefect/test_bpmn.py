"""Every path of examples/bpmn/, on SpiffWorkflow with the real gate."""

import runpy
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from SpiffWorkflow.util.task import TaskState

import dqgate
from doc_examples import BLOCK, run_session
from support import ROOT, write

LOADED = ["Due", "DataPipeline", "PurposeGate", "PurposeDecision"]
JUDGED = [*LOADED, "QualityGate", "DQDecision"]
HELD = [*JUDGED, "Quarantine", "Incident"]
REVIEWED = [*HELD, "ManualReview", "RecordDecision", "ExceptionApproved"]
BUILT = ["Released", "FeaturePipeline", "Built"]
APPROVAL = {"decision": "approve", "reason": "CRUD did settle below zero", "by": "risk-desk"}


@pytest.fixture
def process(own_folder, monkeypatch):
    monkeypatch.chdir("examples/bpmn")
    monkeypatch.syspath_prepend(ROOT / "examples/bpmn")
    return SimpleNamespace(**runpy.run_path("run_process.py"))


def advanced(process, *arguments):
    workflow = process.start(*arguments)
    process.advance(workflow)
    return workflow


def steps(workflow, state=TaskState.COMPLETED):
    tasks = workflow.get_tasks(state=state, skip_subprocesses=True)
    return [task.task_spec.bpmn_id.split("_")[1] for task in tasks if task.task_spec.bpmn_id]


def under_review(process, as_of="2026-02-12"):
    workflow = advanced(process, as_of)
    assert (steps(workflow), steps(workflow, TaskState.READY)) == (HELD, ["ManualReview"])
    return workflow, workflow.last_task.data


def test_pass_and_warn_build_features(process):
    for as_of, status in [("2026-02-10", "PASS"), ("2026-02-11", "WARN")]:
        workflow = advanced(process, as_of)
        assert (steps(workflow), workflow.data["quality_status"]) == (JUDGED + BUILT, status)
        assert Path(f"features/{as_of}.csv").exists()


def test_a_waived_day_builds_features_without_an_incident(process):
    days = {"start": "2026-02-12", "until": "2026-02-12"}
    under_review(process)
    dqgate.Gate().waive("eod_prices_us", "close_positive", **days, reason="real", by="risk-desk")
    workflow = advanced(process, "2026-02-12")
    assert (steps(workflow), workflow.data["waived"]) == (JUDGED + BUILT, True)
    assert "CRUD" in Path("features/2026-02-12.csv").read_text()


def test_a_held_row_gets_no_features(process):
    write("dqgate.yaml", Path("dqgate.yaml").read_text() + "    hold_rows: 1\n")
    workflow = advanced(process, "2026-02-12")
    assert (steps(workflow), workflow.data["rows_held"]) == (JUDGED + BUILT, 1)
    symbols = [row[:4] for row in Path("features/2026-02-12.csv").read_text().split()[1:]]
    assert (len(symbols), "CRUD" in symbols) == (9, False)


def test_another_purpose_is_refused(process):
    assert steps(advanced(process, "2026-02-10", "resale")) == [*LOADED, "Refused"]


def test_an_approved_exception_builds_features(process):
    workflow, variables = under_review(process)
    assert "close_positive" in Path(variables["incident"]).read_text()
    assert [row[:4] for row in Path(variables["bad_rows"]).read_text().split()[1:]] == ["CRUD"]
    assert not Path("features").exists()
    process.review(workflow, **APPROVAL)
    assert steps(workflow) == REVIEWED + BUILT
    assert "CRUD,-1.1829" in Path("features/2026-02-12.csv").read_text()  # -3.20 / 17.50 - 1
    [decision] = dqgate.Gate().show(variables["gate_id"]).decisions
    assert (decision.by, decision.reason) == ("risk-desk", APPROVAL["reason"])


def test_an_approval_on_the_ledger_counts(process):
    workflow, variables = under_review(process)
    dqgate.Gate().approve(variables["gate_id"], "real", by="risk-desk")
    process.review(workflow)
    assert steps(workflow) == REVIEWED + BUILT


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        (APPROVAL | {"decision": "reject"}, "rejected"),
        (APPROVAL | {"by": "intern", "exceptionApproved": True}, "quarantined"),
    ],
)
def test_anything_else_ends_as_blocked(process, answer, state):
    workflow, _ = under_review(process)
    process.review(workflow, **answer)
    assert (steps(workflow), workflow.data["state"]) == ([*REVIEWED, "Blocked"], state)
    assert not Path("features").exists()


def test_unreadable_data_cannot_be_approved(process):
    write("../prices/2026-02-12.csv", 'symbol,date\n"ACME,1,2,3\nBOLT\n')
    workflow, _ = under_review(process)
    process.review(workflow, **APPROVAL)
    assert steps(workflow)[-1] == "Blocked" and "could not be read" in workflow.data["refusal"]


def test_revoked_data_passes_its_checks_and_is_still_held(process):
    dqgate.Gate().revoke(advanced(process, "2026-02-10").data["gate_id"], "wrong", by="risk-desk")
    workflow, variables = under_review(process, "2026-02-10")
    process.review(workflow, **APPROVAL)
    assert (variables["dqPassed"], steps(workflow)[-1]) == (True, "Blocked")


def test_a_gate_that_cannot_run_stops_the_process(process):
    write(".dqgate", "a file where the store should be")
    workflow = process.start("2026-02-10")
    with pytest.raises(dqgate.DqgateError):
        process.advance(workflow)
    assert (steps(workflow), steps(workflow, TaskState.STARTED)) == (LOADED, ["QualityGate"])


def test_the_page_runs(process):
    run_session(dict(BLOCK.findall((ROOT / "docs/bpmn.md").read_text()))["console"])


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/bpmn/**/*.bpmn")), ids=lambda p: p.name)
def test_every_element_is_drawn(path):
    root = ElementTree.parse(path)
    drawn = {shape.get("bpmnElement") for shape in root.find(".//{*}BPMNPlane")}
    assert drawn == {element.get("id") for element in root.find("{*}process")}
