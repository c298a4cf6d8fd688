"""Waived runs and remainders complete the task, and Prefect is told what they are."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest
from observing import artifacts, ask, events, eventually
from prefect import flow
from prefect.flow_engine import run_flow

import dqgate
from dqgate.integrations.prefect import quality_gate
from support import csv, write

pytestmark = pytest.mark.usefixtures("server")

DAY = "2026-02-10"
PROJECT = """
datasets:
  held: {suite: s.yaml, data: in/us.csv, publish_to: lake/h, hold_rows: 1}
  waived: {suite: s.yaml, data: in/us.csv}
  parts: {suite: s.yaml, data: "in/{part}.csv", parts: [us, eu], publish_to: lake/p}
"""


@pytest.fixture(autouse=True)
def project(own_folder):
    write("dqgate.yaml", PROJECT)
    write("s.yaml", "suite_version: '1'\nchecks: [{name: close_positive}]")
    csv("close / 1 / -2 / 3", "in/us.csv")


def test_both_flow_without_a_review_and_are_announced(caplog):
    dqgate.Gate().run(dataset="waived", as_of="2026-02-09")
    waiver = dqgate.Gate().waive("waived", "close_positive", until=DAY, reason="known")

    @flow
    def gated():
        return quality_gate(dataset=["held", "waived"], as_of=DAY, review=30)

    state = gated(return_state=True)
    held, waived = state.result().runs
    assert (held.contract["row_count"], waived.contract["row_count"]) == (2, 3)
    flow_run_id = state.state_details.flow_run_id
    of_held, of_waived = artifacts(flow_run_id)
    assert of_held.description == f"WARN on {DAY}, released, 1 row held"
    assert of_waived.description == f"FAIL on {DAY}, approved, waived"
    assert held.held_gate_id in of_held.data and waiver.waiver_id in of_waived.data
    payloads = {event["event"]: event["payload"] for event in events(flow_run_id, 2)}
    assert payloads["dqgate.gate.warned"]["rows_held"] == 1
    assert payloads["dqgate.gate.approved"]["waiver_ids"] == [waiver.waiver_id]
    assert "lacks 1 row" in caplog.text and "gated different data" not in caplog.text


def test_a_delivery_that_is_approved_during_a_review_replaces_its_remainder():
    csv("close / -1 / -2 / 3", "in/eu.csv")

    def approve():
        pause = eventually(lambda: ask("read_flow_run", waiting.id).state, lambda s: s.is_paused())
        gate = dqgate.Gate()
        held = gate.verify(dataset="parts", as_of=DAY, part="us").held_gate_id
        gate.approve([held, pause.message.split()[-1]], "they are right", by="risk")

    @flow
    def gated():
        return quality_gate(dataset="parts", as_of=DAY, hold_rows=1, review=30)

    waiting = ask("create_flow_run", gated)
    with ThreadPoolExecutor() as pool:
        approval = pool.submit(copy_context().run, approve)
        runs = run_flow(gated, flow_run=waiting).runs
        approval.result()
    assert [(run.state, run.contract["row_count"]) for run in runs] == [("approved", 3)] * 2
