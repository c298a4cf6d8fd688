"""Events are held to the classes that OpenLineage generates from its published schemas."""

import typing

import pytest
from pydantic import TypeAdapter

from gating import DAY, Receiver, project, run
from support import csv, rule, suite

pytestmark = pytest.mark.slow


def conforming(kind, content):
    """Refuses a missing or unknown field, a wrong type, and the URL of another schema."""
    fields = dict(content)
    if "_schemaURL" in fields:
        assert fields.pop("_schemaURL") == kind._get_schema()
    hints = typing.get_type_hints(kind)
    for name, value in fields.items():
        if not isinstance(value, dict | list):
            TypeAdapter(hints[name]).validate_python(value, strict=name != "eventType")
    return kind(**{name.removeprefix("_"): value for name, value in fields.items()})


def require_conforming(event):
    from openlineage.client import event_v2 as core
    from openlineage.client.facet_v2 import data_quality_assertions_dataset as assertions
    from openlineage.client.facet_v2 import data_quality_metrics_input_dataset as metrics

    assert event["schemaURL"] == core.RunEvent._get_schema()
    conforming(core.RunEvent, {name: event[name] for name in event.keys() - {"schemaURL"}})
    conforming(core.Run, event["run"])
    conforming(core.Job, event["job"])
    for upstream in event["inputs"][1:]:
        conforming(core.InputDataset, upstream)
    for output in event.get("outputs", []):
        conforming(core.OutputDataset, output)
    if facets := conforming(core.InputDataset, event["inputs"][0]).inputFacets:
        conforming(metrics.DataQualityMetricsInputDatasetFacet, facets["dataQualityMetrics"])
        kind = assertions.DataQualityAssertionsDatasetFacet
        for assertion in conforming(kind, facets["dataQualityAssertions"]).assertions:
            conforming(assertions.Assertion, assertion)


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server


def test_a_run_is_two_events_with_the_quality_facets(receiver):
    name = {"namespace": "s3://lake", "name": "eod"}
    gate = project(
        lineage={"url": f"{receiver.url}/api/v1/lineage", "token": "key"},
        datasets={"eod": {"lineage_name": name}},
    )
    checks = suite(rule("close_positive", "positive"))
    gate.run(csv("px / 1 / -1"), checks, dataset="eod", as_of=DAY, column={"close": "px"})
    gate.run(csv("other / 1"), checks, dataset="unreadable", as_of=DAY)
    for event in receiver.notices:
        require_conforming(event)
    start, end = receiver.notices[:2]
    assert (start["eventType"], end["eventType"], start["run"]) == ("START", "FAIL", end["run"])
    assert start["inputs"] == [name]
    facets = end["inputs"][0]["inputFacets"]
    assert facets["dataQualityMetrics"]["rowCount"] == 2
    assert facets["dataQualityAssertions"]["assertions"] == [
        {
            "assertion": "close_positive",
            "name": "positive",
            "success": False,
            "status": "fail",
            "severity": "error",
            "column": "px",
        }
    ]
    path, headers, _ = receiver.requests[0]
    assert (path, headers["Authorization"]) == ("/api/v1/lineage", "Bearer key")


def test_events_wait_for_a_receiver_that_is_down(receiver):
    gate, receiver.status = project(lineage={"url": receiver.url}), 503
    assert run(gate).may_flow
    receiver.status, receiver.requests = 201, []
    assert gate.sync_catalog() == (2, [])
    assert [event["eventType"] for event in receiver.notices] == ["START", "COMPLETE"]


def test_openlineages_own_switch_stops_the_events(monkeypatch):
    with Receiver() as receiver:
        gate = project(lineage={"url": receiver.url})
        monkeypatch.setenv("OPENLINEAGE_DISABLED", "True")
        run(gate)
        monkeypatch.delenv("OPENLINEAGE_DISABLED")
        assert (gate.sync_catalog(), receiver.requests) == ((0, []), [])


def test_a_dependant_has_its_upstream_among_the_inputs(receiver):
    prices = {"namespace": "s3://lake", "name": "prices"}
    features = {"namespace": "dqgate", "name": "features"}
    datasets = {"eod": {"lineage_name": prices}, "features": {"depends_on": ["eod"]}}
    gate = project(lineage={"url": receiver.url}, datasets=datasets)
    run(gate)
    run(gate, dataset="features")
    for event in receiver.notices[2:]:
        require_conforming(event)
        assert (event["inputs"][1:], event["outputs"]) == ([prices], [features])
    assert ["outputs" in event for event in receiver.notices] == [False, False, True, True]
