"""Adds the guard `upstream_released` to the report of `check --dataset`, which records nothing."""

from dataclasses import replace

from dqgate.evaluation.parsing import parse_date
from dqgate.gate.context import GateContext
from dqgate.gate.layout import present_layout
from dqgate.gate.runs import guards
from dqgate.gate.runs.jobs import Batch
from dqgate.gate.runs.upstream import Upstreams, dependencies_of
from dqgate.gate.runs.upstream_partitions import Extent
from dqgate.reports.model import Report


def with_upstream_guard(context: GateContext, batch: Batch, report: Report) -> Report:
    """Returns the report with a failure if an upstream partition is not released now."""
    dataset = batch.dataset
    if dataset is None or report.summary.closed_day or not dependencies_of(context, dataset):
        return report
    if batch.as_of is None:
        warning = f"the datasets that {dataset} depends on were not looked at: give --as-of"
        return replace(report, warnings=[*report.warnings, warning])
    extent = Extent.of(parse_date(batch.as_of), batch.time, present_layout(context, dataset))
    faults = Upstreams(context, dataset, extent, contract={}).faults
    return guards.with_failures(report, guards.upstream_released(faults))
