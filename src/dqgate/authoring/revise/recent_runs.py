"""A dataset's recent runs, as the evidence for and against a change to its suite."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dqgate.authoring.suggest.partitions import Batch
from dqgate.authoring.suggest.recorded import batch_of
from dqgate.errors import DqgateError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.ledger.records import REFUSED, Record
from dqgate.gate.partition import PartitionKey
from dqgate.wording import counted

_END_OF_TIME = "9999-12-31"


@dataclass(frozen=True)
class Failure:
    """One check's failure in one run."""

    run: Record
    check: str
    details: dict[str, Any]

    @property
    def outcome(self) -> str:
        """How it was let through: `waived`, `approved` or `warned`."""
        if self.run.waived:  # A waiver of another check says nothing of this one.
            is_own = any(waiver["check"] == self.check for waiver in self.run.waived)
            return "waived" if is_own else "warned"
        return "approved" if self.run.state == "approved" else "warned"

    @property
    def was_approved(self) -> bool:
        """Whether a person let it pass, by an approval or a waiver."""
        return self.outcome != "warned"

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The details of each group that failed, or else its own."""
        return list(self.details.get("groups") or [self.details])


@dataclass
class RecentRuns:
    """The runs of the newest partitions. One that awaits a decision is in neither list."""

    flowing: list[Evidence]  # released or approved; one for each partition, oldest first
    refused: list[Evidence]  # rejected or revoked
    scratch: Path
    _batches: dict[str, Batch | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls, context: GateContext, dataset: str, part: str, last: int, scratch: Path
    ) -> "RecentRuns":
        with context.ledger.reading() as transaction:
            after_all = PartitionKey(dataset, _END_OF_TIME, part)
            newest = transaction.runs.of_earlier_partitions(after_all, last)
            first = newest[-1].as_of if newest else _END_OF_TIME
            runs = transaction.runs.between(dataset, first, _END_OF_TIME)
        runs = [run for run in runs if run.part == part and not run.closed_day]
        current = {run.as_of: run for run in reversed(runs) if run.may_flow}
        return cls(
            [Evidence(context.store, current[as_of]) for as_of in sorted(current)],
            [Evidence(context.store, run) for run in runs if run.state in REFUSED],
            scratch,
        )

    def failures_of(self, check: dict[str, Any]) -> list[Failure]:
        """Returns the failures of a check, as `Suite.to_dict` gives it, in data that flowed."""
        return list(_failures(self.flowing, check))

    def refusals_of(self, check: dict[str, Any]) -> list[Failure]:
        """Returns the failures of a check in data that was rejected or revoked."""
        return list(_failures(self.refused, check))

    def batch(self, run: Record) -> Batch | None:
        """Returns the data of a run that flowed, or None if it cannot be read again."""
        if run.gate_id not in self._batches:
            self._batches[run.gate_id] = None
            with suppress(DqgateError):
                kept = next(kept for kept in self.flowing if kept.run == run)
                self._batches[run.gate_id] = batch_of(kept, self.scratch)
        return self._batches[run.gate_id]


def described(failures: Sequence[Failure]) -> str:
    """Returns a phrase such as `approved in 2 partitions, the last on 2026-02-12`."""
    outcomes = [failure.outcome for failure in failures]
    counts = [
        f"{word} in {counted(outcomes.count(word), 'partition')}" for word in sorted(set(outcomes))
    ]
    return f"{' and '.join(counts)}, last on {failures[-1].run.as_of}"


def _failures(runs: Sequence[Evidence], check: dict[str, Any]) -> Iterator[Failure]:
    for kept in runs:
        if check["name"] not in kept.run.failed_check_names:
            continue
        with suppress(DqgateError):  # Evidence that is lost or altered shows nothing.
            # If the check has been changed since, its failure says nothing of today's.
            if check in kept.json(SUITE)["checks"]:
                result = kept.report()[check["name"]]
                if result.outcome == "failed":
                    yield Failure(kept.run, check["name"], dict(result.details))
