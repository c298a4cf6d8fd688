"""`quality_gate` in real flows, on a real server."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from contextvars import copy_context
from pathlib import Path
from queue import Queue

import pytest
from observing import artifacts, ask, assert_states, events, eventually, task_runs
from prefect import flow, task
from prefect.cache_policies import INPUTS
from prefect.flow_runs import resume_flow_run
from prefect.input import read_flow_run_input
from prefect.runtime import flow_run
from prefect.states import Cancelling, Running
from prefect.utilities.annotations import quote

import dqgate
from dqgate.integrations.prefect import quality_gate
from support import csv, rule, suite, write

pytestmark = pytest.mark.usefixtures("server")

GOOD, BAD = "examples/prices/2026-02-10.csv", "examples/prices/2026-02-12.csv"
HEALTHY = {"data": GOOD, "suite": "eod_prices", "dataset": "eod_us", "as_of": "2026-02-10"}
FAILING = HEALTHY | {"data": BAD, "as_of": "2026-02-12"}
APPROVAL = {"decision": "approve", "reason": "CRUD did settle below zero", "by": "risk-desk"}
FLOWED = {"quality_gate eod_us": "Completed", "consume": "Completed"}
STOPPED = {"quality_gate eod_us": "Failed"}

eager_gate = quality_gate.with_options(retry_delay_seconds=0)


@task(task_run_name="consume")
def consume(run):
    Path("consumed").touch()
    return run


def run_flow(body, **options):
    """The flow run's id, its final state's name, and its result or exception."""
    state = flow(name="gated", **options)(lambda: body())(return_state=True)
    return state.state_details.flow_run_id, state.name, state.result(raise_on_failure=False)


def gated(**keywords):
    return lambda: consume(eager_gate(**keywords))


def tries(flow_run_id):
    return [run.run_count for run in task_runs(flow_run_id)]


def test_healthy_data_flows_under_the_flow_runs_id():
    id_, state, run = run_flow(gated(**HEALTHY))
    assert (state, run.state, run.contract["run_id"]) == ("Completed", "released", str(id_))
    assert_states(id_, FLOWED)
    assert [event["event"] for event in events(id_, 1)] == ["dqgate.gate.passed"]


def test_a_fail_stops_the_flow_once_and_leaves_an_artifact_and_an_event():
    id_, state, error = run_flow(gated(**FAILING), persist_result=True)
    assert (state, type(error), error.report.status) == ("Failed", dqgate.Blocked, "FAIL")
    assert_states(id_, STOPPED)
    assert (tries(id_), Path("consumed").exists()) == ([1], False)
    [artifact], [event] = artifacts(id_), events(id_, 1)
    assert artifact.key == "dqgate-eod-us"
    assert "CRUD" in artifact.data and f"dqgate approve {error.report.gate_id}" in artifact.data
    assert event["event"] == "dqgate.gate.failed"
    assert event["resource"]["prefect.resource.id"] == "dqgate.dataset.eod_us"
    assert event["payload"]["failed_checks"] == ["close_positive"]


def test_rows_and_connections_get_through_and_a_warning_flows():
    marks = suite(rule("range", column="mark", max=100, options={"severity": "WARNING"}))
    where = {"dataset": "marks", "as_of": "2026-02-10"}

    def body():
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute("CREATE TABLE marks AS SELECT 82 AS mark")
            table = quality_gate(dqgate.Table(connection, "marks"), marks, **where)
        return table.report.status, quality_gate([{"mark": 166}], marks, **where).report.status

    id_, _, statuses = run_flow(body)
    assert statuses == ("PASS", "WARN")
    assert events(id_, 2)[1]["event"] == "dqgate.gate.warned"


@pytest.mark.parametrize("gate", [quality_gate, quality_gate.with_options(cache_policy=INPUTS)])
def test_a_verdict_is_never_cached(gate):
    def body():
        for source in (GOOD, BAD):
            gate(**HEALTHY | {"data": shutil.copy(source, "today.csv")})

    assert type(run_flow(body, persist_result=True)[2]) is dqgate.Blocked


def test_trouble_is_retried_and_a_wrong_call_is_not():
    id_, _, error = run_flow(gated(**HEALTHY | {"data": "late.csv"}))
    assert_states(id_, STOPPED)
    assert isinstance(error, dqgate.RunError) and tries(id_) == [3]
    id_, _, error = run_flow(gated(**HEALTHY, publish="lake"))
    assert_states(id_, STOPPED)
    assert "Did you mean 'publish_to'" in str(error) and tries(id_) == [1]


@pytest.mark.parametrize(
    ("review", "message"), [(True, "how long"), ("4h", "how long"), (0, "how long"), (9, "within")]
)
def test_a_wrong_review_is_refused_before_the_run(review, message):
    with pytest.raises(dqgate.UsageError, match=message):
        quality_gate.fn(**HEALTHY, review=review)
    assert not Path(".dqgate").exists()


def test_a_refused_artifact_changes_no_verdict(monkeypatch, caplog):
    def refuse(*_, **__):
        raise RuntimeError("no room")

    monkeypatch.setattr("dqgate.integrations.prefect.announcing.create_markdown_artifact", refuse)
    assert run_flow(gated(**HEALTHY))[1] == "Completed"
    assert "no room" in caplog.text


@contextmanager
def under_way(body):
    """Runs a flow beside the test. Gives its id, and the future of `run_flow`."""
    ids = Queue()

    def announced():
        ids.put(flow_run.id)
        return body()

    with ThreadPoolExecutor() as pool:
        finished = pool.submit(copy_context().run, run_flow, announced)
        yield ids.get(timeout=30), finished


def form_shown(id_, saying="close_positive"):
    """Waits for a pause with its form, and returns the gate id that it asks about."""

    def look():
        state = ask("read_flow_run", id_).state
        keys = state.is_paused() and state.state_details.run_input_keyset
        shown = keys and saying in (read_flow_run_input(keys["description"], id_) or "")
        return shown and state.message.split()[-1]

    return eventually(look)


def test_only_an_approvers_answer_with_a_reason_lets_the_flow_go_on():
    write("dqgate.yaml", "datasets: {eod_us: {approvers: [risk-desk]}}")
    with under_way(gated(**FAILING, review=40)) as (id_, finished):
        form_shown(id_)
        with pytest.raises(RuntimeError, match="Cannot resume"):
            resume_flow_run(id_, APPROVAL | {"reason": " "})
        ask("set_flow_run_state", id_, Running(), force=True)
        form_shown(id_)
        resume_flow_run(id_, APPROVAL | {"by": "intern"})
        form_shown(id_, "intern may not approve")
        assert not Path("consumed").exists()
        resume_flow_run(id_, APPROVAL)
    _, state, run = finished.result()
    assert (state, run.state, run.report.status) == ("Completed", "approved", "FAIL")
    assert [(d.by, d.reason) for d in run.decisions] == [("risk-desk", APPROVAL["reason"])]
    assert_states(id_, FLOWED)
    assert [e["event"] for e in events(id_, 2)] == ["dqgate.gate.failed", "dqgate.gate.approved"]
    assert APPROVAL["reason"] in artifacts(id_)[-1].data
    assert run_flow(gated(**FAILING))[1] == "Completed"  # the identical rerun inherits it


def test_the_command_line_resumes_the_flow():
    with under_way(gated(**FAILING, review=40)) as (id_, finished):
        command = ["approve", form_shown(id_), "--reason", "real", "--by", "risk-desk"]
        subprocess.run([sys.executable, "-m", "dqgate", *command], check=True)
    assert finished.result()[1] == "Completed"
    assert_states(id_, FLOWED)


def overwrite_and_approve(_, gate_id):
    csv("symbol / other", BAD)
    dqgate.Gate().approve(gate_id, "real", by="risk-desk")


ENDINGS = {
    "Rejected by": lambda id_, _: resume_flow_run(id_, APPROVAL | {"decision": "reject"}),
    "superseded": lambda *_: dqgate.Gate().run(**FAILING),
    "is not what run": overwrite_and_approve,
    "without a decision": lambda id_, _: ask("set_flow_run_state", id_, Cancelling()),
}


@pytest.mark.parametrize("message", ENDINGS)
def test_a_review_that_releases_nothing(message):
    errors = []

    def body():
        try:
            gated(**FAILING, review=40)()
        except dqgate.Blocked as error:
            errors.append(str(error))
            raise

    with under_way(body) as (id_, _):
        ENDINGS[message](id_, form_shown(id_))
    assert message in errors[0] and not Path("consumed").exists()


def test_a_review_times_out():
    id_, state, error = run_flow(gated(**FAILING, review=0.5))
    assert (state, "without a decision" in str(error)) == ("Failed", True)
    assert_states(id_, STOPPED)


def test_unreadable_data_is_not_put_to_review():
    id_, state, _ = run_flow(gated(**FAILING | {"data": write("x.parquet", "no")}, review=40))
    history = [found.name for found in ask("read_flow_run_states", id_)]
    assert (state, "Paused" in history) == ("Failed", False)


def test_two_gates_take_turns():
    def body():
        gates = [quality_gate.submit(**FAILING | {"dataset": d}, review=40) for d in "ab"]
        return [gate.result().state for gate in gates]

    with under_way(body) as (id_, finished):
        asked = set()
        for _ in "ab":
            asked.add(form_shown(id_))
            resume_flow_run(id_, APPROVAL)
    assert (len(asked), finished.result()[2]) == (2, ["approved", "approved"])


def test_parts_keep_their_artifacts_apart_and_a_shared_partition_is_warned_of(caplog):
    some = suite(rule("row_count", min=1))

    def gate_rows(count, **names):
        return eager_gate(quote([{"n": 1}] * count), some, as_of="2026-02-10", **names)

    def apart():
        gate_rows(1, dataset="eod_us")
        gate_rows(2, dataset="eod", part="us")
        gate_rows(3, dataset="eod-us")

    id_, state, _ = run_flow(apart)
    assert (state, len({artifact.key for artifact in artifacts(id_)})) == ("Completed", 3)
    assert "its own part" not in caplog.text
    run_flow(lambda: [gate_rows(count, dataset="each") for count in (1, 2)])
    assert "gated different data as each 2026-02-10" in caplog.text
