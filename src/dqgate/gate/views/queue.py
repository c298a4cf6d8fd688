"""What waits for a person, grouped by cause: quarantine, held rows, alarms and stale data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from dqgate.checks.registry import type_names
from dqgate.gate.acceptances import learns_from_history
from dqgate.gate.ledger.queries.waiting import WaitingRun
from dqgate.gate.ledger.records import UPSTREAM_GUARD, Record
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.views.failed_checks import failed_names

QueueName = Literal["quarantined", "held", "alarms", "stale"]
Cause = tuple[str, ...]  # the names of checks, or for stale data those of datasets upstream

DAYS_OF_ALARMS = 14  # up to each dataset's newest date


@dataclass(frozen=True)
class Group:
    """The runs that wait for one cause, oldest date first."""

    cause: Cause
    runs: list[WaitingRun]

    @property
    def datasets(self) -> list[str]:
        return sorted({run.dataset for run in self.runs})


def groups_in(transaction: Transaction, queue: QueueName) -> list[Group]:
    """Returns a queue's runs by cause, oldest first. Those that an upstream blocks come last."""
    waiting = transaction.waiting
    if queue == "alarms":
        return _grouped(_open_alarms(transaction))
    if queue == "stale":
        return _grouped((_replaced_datasets(run), run) for run in waiting.stale())
    runs = waiting.held() if queue == "held" else waiting.in_quarantine()
    return _grouped((cause_of(run), run) for run in runs)


def cause_of(run: Record | WaitingRun) -> Cause:
    """Returns the names of the checks that block a run."""
    critical = [check for check in run.failed_checks if check["severity"] == "CRITICAL"]
    return tuple(sorted(failed_names(critical, run.row_count)))


def _replaced_datasets(run: WaitingRun) -> Cause:
    # Each cause begins with the partition that was replaced, and a dataset's id has no space.
    return tuple(sorted({cause.partition(" ")[0] for cause in run.stale_causes}))


def _grouped(runs: Iterable[tuple[Cause, WaitingRun]]) -> list[Group]:
    by_cause = defaultdict(list)
    for cause, run in runs:
        by_cause[cause].append(run)
    groups = (Group(cause, own) for cause, own in by_cause.items())
    return sorted(groups, key=lambda group: UPSTREAM_GUARD in group.cause)


def _open_alarms(transaction: Transaction) -> Iterator[tuple[Cause, WaitingRun]]:
    types = list(filter(learns_from_history, type_names()))
    accepted = transaction.waiting.accepted_alarms()
    span = timedelta(DAYS_OF_ALARMS - 1)
    newest = transaction.listings.newest_dates()
    since = {dataset: max(day, date.min + span) - span for dataset, day in newest.items()}
    for run in transaction.waiting.recent_failures(types, since):
        for check in run.failed_checks:
            is_alarm = check["type"] in types and check["outcome"] == "failed"
            if is_alarm and (run.gate_id, check["name"]) not in accepted:
                yield (check["name"],), run
