"""`quality_gate` with only a dataset of `dqgate.yaml`, with periods and parts."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from datetime import UTC, datetime

import pytest
from observing import artifacts, ask, eventually
from prefect import flow
from prefect.flow_engine import run_flow
from prefect.states import Scheduled

import dqgate
from dqgate.integrations.prefect import quality_gate
from support import csv, write

pytestmark = pytest.mark.usefixtures("server")

PROJECT = """
datasets:
  daily: {suite: s.yaml, data: "in/{as_of}.csv", timezone: Europe/Berlin}
  hours: {suite: s.yaml, data: "in/{as_of:%dT%H}.csv", cadence: hourly, timezone: Europe/Berlin}
  parts: {suite: s.yaml, data: "in/{part}.csv", parts: [us, eu]}
"""


@pytest.fixture(autouse=True)
def project(own_folder):
    write("dqgate.yaml", PROJECT)
    write("s.yaml", "suite_version: '1'\nchecks: [{name: close_positive}]")


def test_the_scheduled_start_chooses_the_partition_also_in_a_subflow():
    csv("close / 1", "in/2026-02-11.csv")
    csv("close / 1", "in/10T23.csv")

    @flow
    def inner():
        return quality_gate(dataset="daily")

    @flow
    def outer():
        with pytest.raises(dqgate.UsageError, match="returned nothing"):
            quality_gate(None, dataset="daily")
        return inner(), quality_gate(dataset="hours")

    due = Scheduled(scheduled_time=datetime(2026, 2, 10, 23, 20, tzinfo=UTC))
    late = ask("create_flow_run", outer, state=due)
    daily, hourly = (run.report for run in run_flow(outer, flow_run=late))
    assert (daily.as_of_date, daily.as_of_time, daily.notes) == ("2026-02-11", None, [])
    assert (hourly.as_of_date, hourly.as_of_time) == ("2026-02-11", "2026-02-10T23:00:00Z")
    assert [one.description for one in artifacts(late.id)] == [
        "PASS on 2026-02-10T23:00Z, released"
    ]


@pytest.mark.parametrize("changes", [False, True])
def test_each_part_is_announced_and_reviewed(changes):
    csv("close / 1", "in/us.csv")
    csv("close / -1", "in/eu.csv")

    def approve():
        pause = eventually(lambda: ask("read_flow_run", waiting.id).state, lambda s: s.is_paused())
        if changes:
            csv("close / -2", "in/eu.csv")
        dqgate.Gate().approve(pause.message.split()[-1], "it is right", by="risk")

    @flow
    def gated():
        return quality_gate(dataset="parts", as_of="2026-02-10", review=30)

    waiting = ask("create_flow_run", gated)
    with ThreadPoolExecutor() as pool:
        approval = pool.submit(copy_context().run, approve)
        state = run_flow(gated, flow_run=waiting, return_type="state")
        approval.result()
    result = state.result(raise_on_failure=False)
    if changes:
        assert isinstance(result, dqgate.Blocked)
        assert "the data is not what" in str(result)
    else:
        assert {one.part: one.state for one in result} == {"us": "released", "eu": "approved"}
    assert len({one.key for one in artifacts(waiting.id)}) == 2
