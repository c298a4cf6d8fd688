"""The shipped DAGs and the manual's page, healthy and failing."""

import re
import shutil
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
from dag_runs import ROOT, Finished, example, text_at, triggered_run

import dqgate
from dqgate.cli import run as command
from dqgate.integrations.airflow import lint_dag

DAGS = {"marks": "marks", "marks_sqlite": "marks_table"}


@pytest.mark.parametrize("dag_id", DAGS)
def test_good_marks_reach_the_summary(dag_id, capfd):
    run = Finished(example("marks.py", dag_id))
    assert run.states == {"load": "success", "gate": "success", "summary": "success"}
    assert (run.state, run.xcom("summary")) == ("success", pytest.approx(78.2))
    assert "Class average: 78.2" in capfd.readouterr().out


@pytest.mark.parametrize("dag_id", DAGS)
@pytest.mark.parametrize(("mark", "check"), [(166, "mark_max"), (None, "mark_null_check")])
def test_a_bad_mark_stops_the_summary(dag_id, mark, check):
    run = Finished(example("marks.py", dag_id), run_conf={"dewi": mark})
    assert run.states == {"load": "success", "gate": "failed", "summary": "upstream_failed"}
    assert run.state == "failed"
    report = dqgate.Gate().show(run.xcom("gate", "contract")["gate_id"]).report
    assert [(c.name, c.details["violations"]) for c in report.failures] == [(check, 1)]
    assert report.dataset_id == DAGS[dag_id]


@pytest.fixture(scope="module")
def api():
    """Airflow's REST API, called within this process."""
    from airflow.api_fastapi.app import create_app
    from fastapi.testclient import TestClient

    with TestClient(create_app(apps="core")) as client:
        login = client.post("/auth/token", json={"username": "teacher", "password": "chalk"})
        client.headers["Authorization"] = f"Bearer {login.json()['access_token']}"
        yield client


@contextmanager
def answering(api, option):
    def answer():
        runs = "/api/v2/dags/marks_approval/dagRuns"
        while not over.wait(0.3):
            waiting = api.get(f"{runs}/~/taskInstances", params={"state": "awaiting_input"})
            for one in waiting.json().get("task_instances", ()):
                body = {"chosen_options": [option], "params_input": {"reason": "bonus marks"}}
                url = f"{runs}/{one['dag_run_id']}/taskInstances/review/-1/hitlDetails"
                if api.patch(url, json=body).is_success:
                    return

    over = threading.Event()
    (thread := threading.Thread(target=answer)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def test_good_marks_need_no_review():
    run = Finished(example("approval.py", "marks_approval"))
    assert (run.states["review"], run.states["summary"]) == ("skipped", "success")


def test_an_approval_releases_the_marks_and_is_recorded(api):
    with answering(api, "Approve"):
        run = Finished(example("approval.py", "marks_approval"), run_conf={"dewi": 166})
    assert (run.states["gate"], run.states["summary"], run.state) == (
        "failed",
        "success",
        "success",
    )
    (decision,) = dqgate.Gate().show(run.xcom("gate", "contract")["gate_id"]).decisions
    assert (decision.by, decision.reason) == ("teacher", "bonus marks")
    day = run.xcom("gate", "contract")["as_of_date"]
    report = Finished(
        example("approval.py", "marks_report"), logical_date=datetime.fromisoformat(f"{day}T00:00Z")
    )
    assert (report.states["announce"], report.xcom("wait")["state"]) == ("success", "approved")


def test_a_rejection_stops_the_marks(api):
    with answering(api, "Reject"):
        run = Finished(example("approval.py", "marks_approval"), run_conf={"dewi": 166})
    assert (run.states["summary"], run.state) == ("upstream_failed", "failed")


def test_the_examples_have_no_finding():
    assert lint_dag(ROOT / "examples/airflow") == []


def test_the_manual(capfd):
    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs/airflow.md").read_text()
    blocks = re.findall(r"^```(python|console|yaml)\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    names = {}
    for language, text in blocks:
        first, _, rest = text.partition("\n")
        if language == "console":
            capfd.readouterr()
            command(first.split()[2:])
            printed = capfd.readouterr().out
            assert printed.endswith(rest), printed  # Airflow logs to pytest's stream
        elif first.startswith(("# dags/", "# dqgate.yaml")):
            Path("dags").mkdir(exist_ok=True)
            Path(first[2:]).write_text(text)
        else:
            exec(text, names)
    days = {10: "success", 12: "upstream_failed"}
    for day, state in days.items():
        run = Finished(names["prices"], logical_date=datetime(2026, 2, day, tzinfo=UTC))
        assert run.states["features"] == state
    assert Finished(names["taskflow"]).xcom("count") == 1
    held = Finished(names["holding"], logical_date=datetime(2026, 2, 12, tzinfo=UTC))
    symbols = [line[:4] for line in text_at(held.xcom("features")).split()[1:]]
    assert (len(symbols), "CRUD" in symbols) == (9, False)
    hour = Path("incoming/events/2026-02-10/09")
    hour.mkdir(parents=True)
    for part in ("us", "eu"):
        shutil.copy("examples/prices/2026-02-10.csv", hour / f"{part}.csv")
    Finished(names["events"], logical_date=datetime(2026, 2, 10, 10, tzinfo=UTC))
    assert triggered_run(names["sessions"], names["events"]).states["build"] == "success"
