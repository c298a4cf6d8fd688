"""Puts catalog updates and lineage events into the outbox, in the transaction of their run."""

from dqgate.gate.catalog import lineage
from dqgate.gate.catalog.updates import update_for
from dqgate.gate.ledger.records import Record
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.settings.project import CATALOG_PREFIX, LINEAGE_PREFIX, Project
from dqgate.reports.model import Report
from dqgate.suite.model import Suite


def queue_update(
    transaction: Transaction, project: Project, run: Record, report: Report | None
) -> None:
    """Queues the catalog's update for a new run with its report, or for a decision without one."""
    entity = project.entity_of(run.dataset, run.settings)
    # A closed day has nothing to check, and its PASS would hide the last real verdict.
    if entity and not run.closed_day:
        update = {"entity": entity, **update_for(transaction, run, report)}
        transaction.outbox.add(CATALOG_PREFIX + run.dataset, update)


def queue_lineage(
    transaction: Transaction, project: Project, run: Record, report: Report, suite: Suite
) -> None:
    """Queues the OpenLineage events of a new run."""
    if not project.lineage or lineage.is_disabled():
        return
    started_at = transaction.runs.started_at(run)
    for event in lineage.events_for(project.lineage, project, run, started_at, report, suite):
        transaction.outbox.add(LINEAGE_PREFIX + run.dataset, event)
