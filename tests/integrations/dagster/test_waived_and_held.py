"""Waived runs flow, and no later asset gets a held row."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import dagster as dg
import pytest
from asset_runs import DAY, DAYS, Finished, pipeline, project
from dagster._core.definitions.reconstruct import ReconstructableRepository

import dqgate
from dqgate.integrations.dagster import quality_checks, require
from support import write

HOLDING = {"publish_to": "lake", "hold_rows": 1}
ROWS = [{"close": 1}, {"close": -2}, {"close": 3}]


@pytest.fixture(autouse=True)
def delivery(own_folder):
    write("in.csv", "close\n1\n-2\n3\n")


@dg.asset(partitions_def=DAYS)
def prices() -> None:
    pass


@dg.asset(partitions_def=DAYS, deps=[prices])
def features(context):
    (released,) = require(context, "prices")
    return Path(url2pathname(urlsplit(released["data_uri"]).path)).read_text()


def test_a_waived_run_flows_and_says_so(instance):
    project(prices={"data": "in.csv"})
    dqgate.Gate().run(dataset="prices", as_of="2026-02-11")
    waiver = dqgate.Gate().waive("prices", "close_positive", until=DAY, reason="known")
    run = Finished(instance, pipeline())
    assert (run.flowed, run.failed) == (True, {"close_positive": "WARN"})
    assert run.fact("waiver_ids") == waiver.waiver_id
    assert "is waived" in run.checks["close_positive"].description
    assert "approved, waived" in run.checks["dqgate_released"].description


def test_a_consumer_reads_the_remainder_also_in_a_second_run(instance):
    project(prices={"data": "in.csv"} | HOLDING)
    for _ in range(2):
        run = Finished(instance, [prices, quality_checks(prices), features])
        assert run.result.output_for_node("features") == "close\n1\n3\n"
        assert (run.failed, run.fact("rows_held")) == ({"close_positive": "WARN"}, 1)
        held = f"1 row held in run {run.fact('held_gate_id')}"
        assert held in run.checks["close_positive"].description


@pytest.mark.parametrize("data", [{}, {"data": "in.csv"}], ids=["checked", "beside a file"])
def test_an_asset_with_a_value_is_refused(instance, data):
    project(prices=data | HOLDING)
    run = Finished(instance, pipeline(value=ROWS))
    assert (run.flowed, Path(".dqgate").exists()) == (False, False)
    assert "the I/O manager keeps all that prices returns" in run.error
    stopped = Finished(instance, pipeline(value=ROWS, hold_rows=0))
    assert (stopped.flowed, stopped.fact("state")) == (False, "quarantined")


def test_one_of_a_multi_asset_with_a_value_is_refused(instance):
    project(prices={"data": "in.csv"} | HOLDING)

    @dg.multi_asset(outs={"prices": dg.AssetOut(), "other": dg.AssetOut()}, partitions_def=DAYS)
    def both():
        return ROWS, None

    run = Finished(instance, [both, quality_checks(both.get_asset_spec(dg.AssetKey("prices")))])
    assert "the I/O manager keeps all that prices returns" in run.error


CODE_LOCATION = """
import dagster as dg
from dqgate.integrations.dagster import quality_checks

@dg.asset
def prices() -> None:
    pass

@dg.asset
def loader(prices):
    return prices

job = dg.define_asset_job("only_prices", selection=[prices], executor_def=dg.in_process_executor)
defs = dg.Definitions([prices, loader], asset_checks=[quality_checks(prices)], jobs=[job])
"""


def test_an_asset_that_would_load_the_delivery_in_another_run_is_refused():
    project(prices={"data": "in.csv"} | HOLDING)
    write("location.py", CODE_LOCATION)
    location = ReconstructableRepository.for_file("location.py", "defs")
    with dg.instance_for_test() as instance:
        result = dg.execute_job(location.get_reconstructable_job("only_prices"), instance)
    (failure,) = result.get_step_failure_events()
    assert "loader loads prices" in failure.step_failure_data.error.message
