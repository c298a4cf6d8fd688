"""The other runs that a run's page names: its reruns, its dependencies and its baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dqgate.errors import Blocked
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.layout import Layout
from dqgate.gate.ledger.queries.waiting import WaitingRun
from dqgate.gate.ledger.records import Record
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import PartitionKey
from dqgate.gate.runs.history import series_of
from dqgate.gate.views.queue import cause_of
from dqgate.gate.views.replaced_runs import replaced_run
from dqgate.reports.model import Report
from dqgate.web.pages.queue import cause_key
from dqgate.web.pages.trends import figures_in

_RERUNS_SHOWN = 20
_DEPENDENCIES_SHOWN = 50  # in each direction


@dataclass(frozen=True)
class RelatedRuns:
    reruns: Sequence[Any]  # of its partition, newest first
    replaced: Record | None
    upstream: list[tuple[PartitionKey, Record | None]]
    downstream: list[Record]  # what consumers get of each partition, or else its latest run
    downstream_count: int
    cause: str  # of its failure, as the queue's address names it
    with_same_cause: int  # how many other runs of the dataset are in quarantine for that
    next_waiting: WaitingRun | None  # once this run is decided


@dataclass(frozen=True)
class BaselineFigures:
    run: Record  # the baseline
    lines: list[tuple[str, float, float]]  # a figure's name, its value there, and its value now


def related_runs(transaction: Transaction, run: Record) -> RelatedRuns:
    links = run.links[:_DEPENDENCIES_SHOWN]
    used = transaction.runs.with_ids([link.gate_id for link in links if link.gate_id])
    used_by_partition = {one.partition: one for one in used}
    built_on_it = transaction.dependencies.partitions_built_on(run.partition)
    states = map(transaction.partitions.state, built_on_it[:_DEPENDENCIES_SHOWN])

    cause = cause_of(run)
    alike = []
    following = None
    if run.status == "FAIL":
        waiting = transaction.waiting.in_quarantine(run.dataset)
        others = [one for one in waiting if one.gate_id != run.gate_id]
        alike = [one for one in others if cause_of(one) == cause]
    if run.state in ("approved", "rejected"):
        following = alike[0] if alike else transaction.waiting.first_in_quarantine()
    return RelatedRuns(
        reruns=transaction.listings.reruns(run.partition, _RERUNS_SHOWN),
        replaced=replaced_run(transaction, run),
        upstream=[(link.partition, used_by_partition.get(link.partition)) for link in links],
        downstream=[state.current or state.latest for state in states if state],
        downstream_count=len(built_on_it),
        cause=cause_key(cause),
        with_same_cause=len(alike),
        next_waiting=following,
    )


def beside_baseline(context: GateContext, record: Record, report: Report) -> BaselineFigures | None:
    """Returns the run's baseline, and the figures that both of them have."""
    earlier = _baseline_of(context, record, report)
    if earlier is None or record.row_count is None:
        return None
    try:
        before = figures_in(Evidence(context.store, earlier).report())
    except Blocked:
        return None
    now = figures_in(report)
    figures: list[tuple[str, float | None, float | None]] = [
        ("Rows", earlier.row_count, record.row_count),
        ("Coverage", now.covered_before or before.coverage, now.coverage),
        ("Score", before.score, now.score),
        ("Checks failed", len(earlier.failed_checks), len(record.failed_checks)),
    ]
    lines = [(name, old, new) for name, old, new in figures if old is not None and new is not None]
    return BaselineFigures(earlier, lines)


def _baseline_of(context: GateContext, record: Record, report: Report) -> Record | None:
    """Returns the run that the checks compared this one with, or else the last baseline before."""
    named = [check.details.get("baseline", {}).get("gate_id") for check in report.checks]
    gate_ids = [gate_id for gate_id in named if gate_id]
    with context.ledger.reading() as transaction:
        if gate_ids:
            found = transaction.runs.with_ids(gate_ids[:1])
        else:
            series = series_of(record.dataset, record.part, Layout.recorded_in(record.settings))
            found = transaction.baselines.newest(series, 1, record.as_of)
    return found[0] if found else None
