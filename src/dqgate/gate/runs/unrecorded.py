"""Adds the guard `upstream_released` to the report of `check --dataset`, which records nothing."""

from collections.abc import Collection
from dataclasses import replace

from dqgate.evaluation.parsing import parse_date, time_in
from dqgate.gate.context import GateContext
from dqgate.gate.partition import PartitionKey, as_of_text
from dqgate.gate.runs import guards
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.runs.jobs import Batch
from dqgate.gate.runs.upstream import Upstreams, dependencies_of
from dqgate.reports.model import Report


def with_upstream_guard(
    context: GateContext, batch: Batch, report: Report, checked: Collection[Report]
) -> Report:
    """Returns the report with a failure if an upstream partition is not released now.

    `checked` are the earlier reports of the same call. A `run` would have released what they pass.
    """
    dataset = batch.dataset
    if dataset is None or report.summary.closed_day:
        return report
    upstream = {one.dataset for one in dependencies_of(context, dataset)}
    if not upstream:
        return report
    if batch.as_of is None:
        warning = f"the datasets that {dataset} depends on were not looked at: give --as-of"
        return replace(report, warnings=[*report.warnings, warning])
    time = BatchTime(parse_date(batch.as_of), batch.time, batch.periods(context))
    passes = (other for other in checked if other.dataset_id in upstream and other.status != "FAIL")
    passed = {one for one in map(_partition_of, passes) if not _is_revoked(context, one)}
    faults = Upstreams(context, dataset, time, contract={}, passed=passed).faults
    return guards.with_failures(report, guards.upstream_released(faults))


def _is_revoked(context: GateContext, partition: PartitionKey) -> bool:
    """Returns whether its newest run is revoked. The same data would pass, and stay revoked."""
    state = context.ledger.state(partition)
    return bool(state and state.latest.state == "revoked")


def _partition_of(report: Report) -> PartitionKey:
    as_of = as_of_text(parse_date(str(report.as_of_date)), time_in(report.as_of_time))
    return PartitionKey(str(report.dataset_id), as_of, report.part or "")
