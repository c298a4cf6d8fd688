"""Reads the ref `dataset:ID`, which stands for the newest released data of another dataset."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from dqgate.errors import Blocked, RunError, UsageError
from dqgate.evaluation.parsing import parse_date
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.partition import as_of_text
from dqgate.gate.release import released_run
from dqgate.gate.settings.project import DATASET_PREFIX
from dqgate.sources.base import Source
from dqgate.sources.files import FileSource


def newest_released(
    context: GateContext, dataset: str, as_of: date | str | None, scratch: Path
) -> Source:
    """Returns all parts of the dataset's newest released date, up to the batch's own date.

    With a later date, a backfill would be judged by what came after it.
    """
    name = DATASET_PREFIX + dataset
    last = as_of_text(parse_date(as_of) if as_of else date.max)
    partitions = []
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            partitions = transaction.partitions.newest_fully_released(dataset, last)
    if not partitions:
        limit = f" up to {last}" if as_of else ""
        raise RunError(f"{name} has no released data{limit}")
    try:
        Journal(context).require_known_parts(partitions)
        kept = [Evidence(context.store, released_run(context, key)) for key in partitions]
        if any(evidence.is_filtered() for evidence in kept):
            raise UsageError("it was checked with --where, so some of its rows are unchecked")
        pieces = [evidence.data(scratch) for evidence in kept]
    except (Blocked, UsageError) as error:
        raise RunError(f"{name}: {error}") from None
    label = f"{name} {partitions[0].as_of}"
    if len(pieces) == 1:
        return replace(pieces[0], label=label)
    # Several parts may have come from one path, so their files go by where the copies are.
    return FileSource.of_paths(label, [piece.at(file) for piece in pieces for file in piece.files])
