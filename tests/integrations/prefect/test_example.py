"""docs/prefect.md and examples/prefect/ run as written."""

import os
from pathlib import Path

import pytest
from observing import ask, assert_states
from prefect.client.schemas.filters import FlowFilter

from doc_examples import BLOCK, run_session
from support import ROOT

pytestmark = pytest.mark.usefixtures("server")
BLOCKS = dict(BLOCK.findall((ROOT / "docs/prefect.md").read_text()))
FEATURES = {
    "eod_prices": ["ACME,0.025", "BOLT,-0.02", "CRUD,0.05"],
    "macro": ["DGS10,4.25", "DGS2,3.52"],
    "filings": ["0009900001,2", "0009900002,1"],
    "fundamentals": ["ACME,0.15", "BOLT,-0.05"],
}


def test_the_flows_of_the_page():
    names = {"__name__": "example"}
    for language, text in BLOCK.findall((ROOT / "docs/prefect.md").read_text()):
        if language == "python":
            exec(text, names)


def test_the_pipeline_healthy_and_failing():
    os.chdir("examples/prefect")
    run_session(BLOCKS["console"])
    for dataset, rows in FEATURES.items():
        assert Path(f"features/2026-02-10/{dataset}.csv").read_text().split()[1:] == rows
    runs = ask("read_flow_runs", flow_filter=FlowFilter(name={"any_": ["data-pipeline"]}))
    healthy, failing = sorted(runs, key=lambda run: run.created)
    steps = ("load", "validate", "quality_gate", "features")
    states = {f"{step} {dataset}": "Completed" for step in steps for dataset in FEATURES}
    assert_states(healthy.id, states)
    # Prefect names a task run only as it starts.
    del states["features eod_prices"]
    assert_states(
        failing.id, states | {"quality_gate eod_prices": "Failed", "features": "NotReady"}
    )
