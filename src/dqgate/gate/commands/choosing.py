"""Which runs a decision is on: those that it names, or those of a range that await one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.layout import Span, present_layout
from dqgate.gate.ledger.records import AWAITING, Record, State
from dqgate.gate.ledger.waiver import is_waiver_id
from dqgate.gate.partition import dataset_id, part_id
from dqgate.gate.refusals import known_refusals

log = logging.getLogger("dqgate")


@dataclass(frozen=True, kw_only=True)
class Choice:
    """The arguments by which `approve` and `reject` choose runs."""

    gate_ids: Sequence[str] = ()
    dataset: str | None = None
    start: date | str | None = None
    end: date | str | None = None
    part: str | None = None

    @property
    def is_range(self) -> bool:
        return any(value is not None for value in (self.dataset, self.start, self.end, self.part))


def chosen_runs(context: GateContext, choice: Choice, decided: State) -> list[str]:
    """Returns the gate ids: as they are named, or a range's with the oldest date first."""
    if bool(choice.gate_ids) == choice.is_range:
        raise UsageError("give one or more gate ids, or else --dataset ID --from DATE --to DATE")
    if waiver_id := next(filter(is_waiver_id, choice.gate_ids), None):
        raise UsageError(f"{waiver_id} is a waiver, and no run. Only `revoke` takes a waiver")
    if choice.gate_ids:
        return list(dict.fromkeys(choice.gate_ids))
    if choice.dataset is None or choice.start is None or choice.end is None:
        raise UsageError("a range takes all of --dataset ID --from DATE --to DATE")
    dataset = dataset_id(choice.dataset)
    context.require_dataset(dataset)
    span = Span.of(present_layout(context, dataset), choice.start, choice.end)
    runs = []
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            runs = transaction.runs.between(dataset, span.first, span.last, *AWAITING)
    if choice.part is not None:
        runs = [run for run in runs if run.part == part_id(choice.part)]
    # Held rows go on waiting beside a later run in quarantine. One decision takes only the later.
    newest = {run.partition: run for run in reversed(runs)}
    chosen = [newest[partition] for partition in sorted(newest)]
    if decided == "approved":
        chosen = [run for run in chosen if not _was_refused(context, run)]
    if not chosen:
        raise UsageError(
            f"no run of {dataset} from {choice.start} to {choice.end} awaits a decision"
        )
    return [run.gate_id for run in chosen]


def _was_refused(context: GateContext, run: Record) -> bool:
    """Returns whether a person has refused the run's data, and warns that a range leaves it out."""
    why = known_refusals(context, run.partition, [run.content_hash]).reason
    if why is None:
        return False
    log.warning("%s is left out: %s. Approve it by its id, %s", run.partition, why, run.gate_id)
    return True
