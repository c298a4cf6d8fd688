"""Lists in full the values that a `coverage_drop` check lost, from what the ledger remembers.

The ledger keeps each run's distinct values, also of a table and after `prune`, so no data is read.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dqgate.checks.builtin.completeness import MOST_NAMES_KEPT
from dqgate.errors import Blocked, DqgateError
from dqgate.evaluation.history import (
    History,
    Memory,
    failed_groups,
    groups_in,
    is_passed_over,
    memory_key,
    same_measure,
)
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import Record
from dqgate.plan.scope import Group
from dqgate.reports.model import CheckResult
from dqgate.suite.model import CheckSpec

_NO_NAMES = (
    f"one of the two runs kept only a count, as it does above {MOST_NAMES_KEPT:,} distinct values "
    "and for a sensitive column"
)


class ListedType(NamedTuple):
    """A check type whose report cuts a list short, and the keys of that list in its details."""

    noun: str
    values_key: str
    count_key: str


LISTED = {
    "coverage_drop": ListedType("lost value", "gone", "gone_count"),
    "no_gaps": ListedType("missing day", "missing", "violations"),
}


@dataclass(frozen=True)
class Loss:
    """What one group of a check's `by` has lost. Without `by`, the batch is the one group."""

    group: Group
    values: list[str]
    count: int  # It is more than there are `values` where those are from the report.
    failed: bool
    baseline: str | None = None  # the gate id of the run that had them

    def is_start_of(self, whole: "Loss | None") -> bool:
        """Returns whether another list has the same count, and begins with these values."""
        if whole is None or whole.count != self.count:
            return False
        return whole.values[: len(self.values)] == self.values


@dataclass(frozen=True)
class LostValues:
    losses: list[Loss]  # Those that failed come first.
    why_incomplete: str | None = None  # With a reason, the losses are only those in the report.

    @property
    def count(self) -> int:
        return sum(loss.count for loss in self.losses)

    def lines(self) -> list[tuple[Loss, str]]:
        """Returns each known value with its group's loss."""
        return [(loss, value) for loss in self.losses for value in loss.values]


class _Baseline(NamedTuple):
    gate_id: str
    names: list[str] | None


def lost_values(
    context: GateContext, run: Record, spec: CheckSpec, check: CheckResult, history: History
) -> LostValues:
    """Returns all that the check lost, or else what its report names, and why that is all."""
    return complete_losses(check, lambda: _remembered_losses(context, run, spec, check, history))


def complete_losses(check: CheckResult, find_all: Callable[[], list[Loss]]) -> LostValues:
    """Returns the full lists if they agree with the report. `find_all` may raise `Blocked`."""
    reported = reported_losses(check)
    is_grouped = "groups_total" in check.details
    if reported and not is_grouped and len(reported[0].values) == reported[0].count:
        return LostValues(reported)
    try:
        losses = find_all()
    except Blocked as reason:
        return LostValues(reported, str(reason))
    by_group = {loss.group: loss for loss in losses}
    if not all(start.is_start_of(by_group.get(start.group)) for start in reported):
        return LostValues(reported, "what is on record now does not agree with the report")
    with_values = [loss for loss in losses if loss.count]
    return LostValues(sorted(with_values, key=lambda loss: not loss.failed))


def reported_losses(check: CheckResult) -> list[Loss]:
    """Returns the start of each list that the report has."""
    _, values_key, count_key = LISTED[check.type]
    return [
        Loss(
            tuple(entry.get("group", {}).values()),
            entry[values_key],
            entry[count_key],
            failed=not check.passed,
        )
        for entry in check.details.get("groups", [check.details])
        if entry.get(values_key)
    ]


def _remembered_losses(
    context: GateContext, run: Record, spec: CheckSpec, check: CheckResult, history: History
) -> list[Loss]:
    memory = _memory(context, run, spec)
    present = groups_in(memory)
    failed = failed_groups(memory, spec.name)
    if failed is None:  # An early dqgate did not store them, and so the report has to tell.
        listed = check.details.get("groups", [] if check.passed else [{"group": {}}])
        failed = {tuple(entry["group"].values()) for entry in listed}
    if spec.by and spec.baseline == "last_passed":
        baselines = _last_passed(context, run, spec, present.keys() | failed, history)
    else:
        baselines = _named_baseline(context, spec, check.details.get("baseline", {}))
    losses = []
    for group, baseline in baselines.items():
        names = present[group]["names"] if group in present else []
        if names is None or baseline.names is None:
            raise Blocked(_NO_NAMES)
        gone = sorted(set(baseline.names) - set(names))
        losses.append(Loss(group, gone, len(gone), group in failed, baseline.gate_id))
    if not failed <= {loss.group for loss in losses}:
        raise Blocked("the baseline of a group that failed is no longer known")
    return losses


def _named_baseline(
    context: GateContext, spec: CheckSpec, facts: Mapping[str, Any]
) -> dict[Group, _Baseline]:
    """Returns each group's values in the run that the report names, whatever became of it."""
    with context.ledger.reading() as transaction:
        found = transaction.runs.with_ids([facts.get("gate_id", "")])
    if not found:
        raise Blocked("the baseline is not a run of this store")
    [baseline] = found
    groups = groups_in(_memory(context, baseline, spec))
    return {group: _Baseline(baseline.gate_id, kept["names"]) for group, kept in groups.items()}


def _last_passed(
    context: GateContext, run: Record, spec: CheckSpec, groups: set[Group], history: History
) -> dict[Group, _Baseline]:
    """Returns each group's values in the newest run that it passed. The report names only one."""
    baselines: dict[Group, _Baseline] = {}
    for batch in history.earlier(spec, run.partition.day):
        for group, past in batch.by_group().items():
            if group in groups and not is_passed_over(past, spec):
                baselines.setdefault(group, _Baseline(batch.facts["gate_id"], past.memory["names"]))
    with context.ledger.reading() as transaction:
        used = transaction.runs.stubs({baseline.gate_id for baseline in baselines.values()})
    if any(baseline.number > run.number for baseline in used):
        raise Blocked("each group has a baseline of its own, and one has been replaced since")
    return baselines


def _memory(context: GateContext, run: Record, spec: CheckSpec) -> Memory:
    """Returns what a run has stored of the check's values, however its suite spelled it."""
    memory = _stored(context, run, spec)
    if memory is None:
        try:
            checks = Evidence(context.store, run).suite().checks
        except DqgateError:
            checks = ()
        alike = [other for other in checks if other.enabled and same_measure(spec, other)]
        memory = _stored(context, run, alike[0]) if alike else None
    if memory is None:
        raise Blocked(f"the ledger has no values of run {run.gate_id}")
    return memory


def _stored(context: GateContext, run: Record, spec: CheckSpec) -> Memory | None:
    key = memory_key(spec)
    with context.ledger.reading() as transaction:
        return transaction.baselines.metrics([run.number], [key]).get((run.number, key))
