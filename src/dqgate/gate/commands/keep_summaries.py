"""Keeps what `dqgate init` has measured of a new dataset's history. It records no run."""

from collections.abc import Sequence

from dqgate.gate import recovery
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.queries.summaries import Summary


def keep_summaries(context: GateContext, dataset: str, oldest_first: Sequence[Summary]) -> None:
    """Replaces the dataset's summaries with these, all or none. Raises `DqgateError`."""
    store = context.store
    if store.names_in(store.LEDGER_IDS):
        recovery.prepare_store(context)
    else:
        # Only a run binds a store to its ledger, so that a new project can still choose another.
        store.create()
    with context.ledger.writing() as transaction:
        transaction.summaries.replace(dataset, oldest_first)
