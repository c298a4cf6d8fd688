"""Finds the earlier run of a partition that checked the same rows of a database table.

A table's hash also covers its label and filter, and a copy of its rows has yet another hash. What
is bound to the rows must hold however a rerun selects them.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from dqgate.errors import Blocked
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import REFUSED
from dqgate.gate.partition import PartitionKey


def binding_table_runs(context: GateContext, partition: PartitionKey) -> Iterator[Evidence]:
    """Yields the table runs that are revoked, rejected or built on others, the revoked first.

    The ledger is read on demand.
    """
    with context.ledger.reading() as transaction:
        runs = [run for run in transaction.runs.of_partition(partition) if not run.has_files]
    binding = [run for run in runs if run.state in REFUSED or run.upstream]
    for run in sorted(binding, key=lambda run: run.state != "revoked"):
        yield Evidence(context.store, run)


def run_with_same_rows(
    runs: Iterable[Evidence], schema_hash: str | None, checksum_of_rows: list[int] | None
) -> Evidence | None:
    """Returns the first of these runs that checked a table with these rows."""
    if not checksum_of_rows:
        return None
    for evidence in runs:
        with suppress(Blocked):  # Without its evidence, nothing shows what the run checked.
            content = evidence.content()
            where = evidence.report().options.get("where")
            with_these_rows = content.measured([schema_hash, where, checksum_of_rows])
            if with_these_rows.measures == content.measures:
                return evidence
    return None
