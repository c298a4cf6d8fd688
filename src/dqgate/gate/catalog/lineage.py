"""A run as OpenLineage events, with the data quality facets on its input."""

import os
import uuid
from typing import Any

from dqgate.gate.ledger.records import Record
from dqgate.gate.settings.project import Lineage, Project
from dqgate.reports.model import CheckResult, Report
from dqgate.suite.model import Suite
from dqgate.version import __version__

_SPEC = "https://openlineage.io/spec"
_PRODUCER = f"pkg:generic/dqgate@{__version__}"
_STATUS = {"passed": "pass", "failed": "fail", "skipped": "skip", "error": "error"}


def is_disabled() -> bool:
    """Returns whether OpenLineage's own switch is off, read as its client reads it."""
    return os.environ.get("OPENLINEAGE_DISABLED", "").strip().lower() == "true"


def events_for(
    lineage: Lineage,
    project: Project,
    run: Record,
    started_at: str,
    report: Report,
    suite: Suite,
) -> list[dict[str, Any]]:
    """Returns a START event and one last event, as the specification asks."""
    dataset = _name_of(lineage, project, run.dataset)
    built_on = [*project.upstreams_of(run.dataset), *(one.partition.dataset for one in run.links)]
    upstream = [_name_of(lineage, project, name) for name in dict.fromkeys(built_on)]
    common: dict[str, Any] = {
        "producer": _PRODUCER,
        "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": str(uuid.uuid4())},
        "job": {"namespace": lineage.namespace, "name": f"dqgate.{run.dataset}"},
    }
    if upstream:  # A consumer draws the edge between two datasets from an input to an output.
        common["outputs"] = [dataset]
    columns = _columns(suite, report)
    assertions = [_assertion(check, columns.get(check.name)) for check in report.checks]
    rows = {} if run.row_count is None else {"rowCount": run.row_count}
    facets = {
        "dataQualityAssertions": _facet(
            "1-2-0", "DataQualityAssertionsDatasetFacet", assertions=assertions
        ),
        "dataQualityMetrics": _facet(
            "1-0-3", "DataQualityMetricsInputDatasetFacet", columnMetrics={}, **rows
        ),
    }
    # The specification has had the assertions in either place, and consumers differ.
    of_dataset = {"dataQualityAssertions": facets["dataQualityAssertions"]}
    return [
        {**common, "eventType": "START", "eventTime": started_at, "inputs": [dataset, *upstream]},
        {
            **common,
            "eventType": "COMPLETE" if run.may_flow else "FAIL",
            "eventTime": run.finished_at,
            "inputs": [dataset | {"inputFacets": facets, "facets": of_dataset}, *upstream],
        },
    ]


def _name_of(lineage: Lineage, project: Project, dataset: str) -> dict[str, Any]:
    name = project.dataset(dataset).lineage_name
    return name.model_dump() if name else {"namespace": lineage.namespace, "name": dataset}


def _facet(version: str, kind: str, **fields: Any) -> dict[str, Any]:
    schema = f"{_SPEC}/facets/{version}/{kind}.json#/$defs/{kind}"
    return {"_producer": _PRODUCER, "_schemaURL": schema, **fields}


def _columns(suite: Suite, report: Report) -> dict[str, str]:
    """Returns, for each check on just one column, the data's name for that column."""
    renamed = report.options.get("column") or {}
    needs = {check.name: list(check.params.needs()) for check in suite.checks if check.enabled}
    return {name: renamed.get(one[0], one[0]) for name, one in needs.items() if len(one) == 1}


def _assertion(check: CheckResult, column: str | None) -> dict[str, Any]:
    return {
        "assertion": check.type,
        "name": check.name,
        "success": check.outcome == "passed",
        "status": _STATUS[check.outcome],
        "severity": "error" if check.severity == "CRITICAL" else "warn",
        **({"column": column} if column else {}),
    }
