"""Which verdicts stop a downstream asset, and what Dagster is told of them."""

import re
import shutil
from pathlib import Path

import dagster as dg
import pytest
from asset_runs import BAD, DAY, FEW, GOOD, SUITE, Finished, pipeline, project
from dagster._core.storage.asset_check_execution_record import AssetCheckExecutionRecordStatus

import dqgate
from doc_examples import BLOCK
from dqgate.integrations.dagster import quality_checks
from support import ROOT, csv, rule, suite, write

FILE = f"in/{DAY}.csv"
STOPPED = {"close_positive": "ERROR", "dqgate_released": "ERROR"}


@pytest.fixture(autouse=True)
def prices_project(own_folder):
    project(prices={"data": "in/{as_of}.csv"})


def test_good_data_flows_and_a_skipped_check_is_no_pass(instance):
    csv(GOOD, FILE)
    assets = pipeline()
    run = Finished(instance, assets)
    assert (run.flowed, run.failed) == (True, {})
    recorded = dqgate.Gate().verify(dataset="prices", as_of=DAY)
    assert (recorded.gate_id, recorded.report.run_id) == (run.fact("gate_id"), run.result.run_id)
    assert {one.partition for one in run.checks.values()} == {DAY}
    specs = {spec.name: spec for spec in assets[1].check_specs}
    assert [spec.blocking for spec in specs.values()] == [True] * 4
    assert specs.keys() - run.checks.keys() == {"volume_change"}
    assert "skipped: volume_change" in run.checks["dqgate_released"].description
    (record,) = instance.event_log_storage.get_asset_check_execution_history(
        specs["volume_change"].key, limit=1
    )
    assert record.status == AssetCheckExecutionRecordStatus.PLANNED  # shown as skipped


def test_a_warning_is_shown_and_stops_nothing(instance):
    csv(FEW, FILE)
    run = Finished(instance, pipeline())
    ((name, severity),) = run.failed.items()
    assert re.fullmatch("two_rows_[0-9a-f]{6}", name)
    assert (run.flowed, severity, run.fact("quality_status")) == (True, "WARN", "WARN")


def test_a_failure_blocks_until_it_is_approved_and_again_once_it_is_revoked(instance):
    csv(BAD, FILE)
    assets = pipeline(op_options={"retry_policy": dg.RetryPolicy(max_retries=1)})
    run = Finished(instance, assets)
    assert (run.flowed, run.failed, run.retries) == (False, STOPPED, 0)
    assert run.checks["close_positive"].metadata["details"].value["violations"] == 1
    dqgate.Gate().approve(run.fact("gate_id"), "it did settle below zero", by="risk")
    run = Finished(instance, assets)
    assert (run.flowed, run.failed) == (True, {"close_positive": "WARN"})
    dqgate.Gate().revoke(run.fact("gate_id"), "it did not", by="risk")
    assert not Finished(instance, assets).flowed


@pytest.mark.parametrize(("rows", "decision"), [(GOOD, "revoke"), (BAD, "reject")])
def test_data_that_a_person_has_refused_does_not_flow(instance, rows, decision):
    csv(rows, FILE)
    gate = dqgate.Gate()
    getattr(gate, decision)(gate.run(dataset="prices", as_of=DAY).gate_id, "wrong", by="risk")
    run = Finished(instance, pipeline())
    assert (run.flowed, run.failed["dqgate_released"]) == (False, "ERROR")


@pytest.mark.parametrize(
    ("rows", "keywords", "guard"),
    [
        ("close / 1 / 2 / abc", {}, "valid_values"),
        ("close,a / 1,2 / 3,4,5", {}, "readable"),
        (GOOD, {"contract": {"row_count": 3}}, "matches_contract"),
    ],
)
def test_a_guard_blocks_although_the_suite_does_not_list_it(instance, rows, keywords, guard):
    csv(rows, FILE)
    run = Finished(instance, pipeline(**keywords))
    assert (run.flowed, run.failed["dqgate_released"]) == (False, "ERROR")
    assert guard in run.error


def test_a_check_that_was_added_after_the_definitions_were_loaded_blocks(instance):
    csv(GOOD, FILE)
    assets = pipeline()
    write("suite.yaml", "suite_version: '2'\nchecks: [{name: row_count, params: {min: 9}}]")
    run = Finished(instance, assets)
    assert (run.flowed, run.failed) == (False, {"dqgate_released": "ERROR"})


def test_an_executor_that_waits_only_for_outputs_is_blocked_too(instance):
    csv(BAD, FILE)
    eager = {"step_dependency_config": {"require_upstream_step_success": False}}
    run = Finished(instance, pipeline(), run_config={"execution": {"config": eager}})
    assert (run.flowed, run.failed) == (False, STOPPED)


@pytest.mark.parametrize(
    ("keywords", "words", "retries"), [({}, "no such file", 1), ({"where": "(("}, "--where", 0)]
)
def test_an_error_stops_the_consumer_and_only_an_outage_is_retried(
    instance, keywords, words, retries
):
    if keywords:
        csv(GOOD, FILE)
    retrying = {"retry_policy": dg.RetryPolicy(max_retries=1)}
    run = Finished(instance, pipeline(op_options=retrying, **keywords))
    assert (run.flowed, run.checks, run.retries) == (False, {}, retries)
    (failure,) = run.result.get_step_failure_events()
    assert words in failure.step_failure_data.error.to_string()


@pytest.mark.parametrize(("value", "flows"), [([1, 2], True), ([1, -2], False), (None, False)])
def test_without_data_the_value_of_the_asset_is_checked(instance, value, flows):
    rows = value and [{"close": close} for close in value]
    assert Finished(instance, pipeline(value=rows, dataset="own", suite=SUITE)).flowed is flows


def test_a_project_elsewhere(instance, monkeypatch):
    csv(GOOD, FILE)
    here = Path.cwd()
    monkeypatch.chdir(here.parent)
    assert Finished(instance, pipeline(project=here.name)).flowed
    assert (here / ".dqgate").is_dir()


def test_names_that_look_alike_stay_apart():
    names = ["a b", "a-b", "a_b", "dqgate_released"]
    rules = suite(*(rule("row_count", name, min=1) for name in names))
    assert len(quality_checks(dg.AssetSpec("prices"), suite=rules).check_keys) == 5


@pytest.mark.parametrize(
    ("asset", "keywords", "words"),
    [
        ("prices", {}, "the asset itself"),
        (dg.AssetSpec("unlisted"), {}, "name a suite for unlisted"),
        (dg.AssetSpec("prices"), {"were": "a > 1"}, "where"),
        (dg.AssetSpec("prices"), {"tag": "daily"}, "one dataset"),
    ],
)
def test_a_wrong_call_is_refused_when_the_definitions_are_loaded(asset, keywords, words):
    with pytest.raises(dqgate.UsageError, match=words):
        quality_checks(asset, **keywords)


def test_the_manual():
    shutil.copytree(ROOT / "examples/prices", "examples/prices")
    names = {"__name__": "example"}
    for language, text in BLOCK.findall((ROOT / "docs/dagster.md").read_text()):
        if language == "yaml":
            write(text.partition("\n")[0].removeprefix("# "), text)
        else:
            exec(text, names)
    assert dqgate.Gate().verify(dataset="prices", as_of="2026-02-10").report.summary.row_count == 10
