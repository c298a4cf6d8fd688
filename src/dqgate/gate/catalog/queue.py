"""Where updates and events enter the outbox, and where they leave it."""

import logging
import os
from typing import Any

from sqlalchemy import insert
from sqlalchemy.engine import Connection

from dqgate.errors import UsageError
from dqgate.gate.catalog.lineage import events_for
from dqgate.gate.catalog.sending import send_update
from dqgate.gate.catalog.server import Refused, Server
from dqgate.gate.catalog.updates import update_for
from dqgate.gate.ledger.records import Record, run_named
from dqgate.gate.ledger.tables import outbox
from dqgate.gate.notify.channels import Undelivered
from dqgate.gate.settings.project import CATALOG, LINEAGE, Project
from dqgate.reports.model import Report
from dqgate.suite.model import Suite


def queue_run(
    connection: Connection, project: Project, gate_id: str, report: Report, suite: Suite
) -> None:
    queue_update(connection, project, gate_id, report)
    if project.lineage and not _lineage_is_disabled():
        run = run_named(connection, gate_id)
        name = project.dataset(run.dataset).lineage_name
        for event in events_for(connection, project.lineage, name, run, report, suite):
            _queue(connection, LINEAGE, run, event)


def _lineage_is_disabled() -> bool:
    """OpenLineage's own switch, read as its client reads it."""
    return os.environ.get("OPENLINEAGE_DISABLED", "").strip().lower() == "true"


def queue_update(
    connection: Connection, project: Project, gate_id: str, report: Report | None = None
) -> None:
    run = run_named(connection, gate_id)
    # A closed day has nothing to check, and its PASS would hide the last real verdict.
    if (entity := project.entity_of(run.dataset, run.settings)) and not run.closed_day:
        _queue(connection, CATALOG, run, {"entity": entity, **update_for(connection, run, report)})


def _queue(connection: Connection, service: str, run: Record, notice: dict[str, Any]) -> None:
    """A queue per dataset, so that one's trouble holds up no other."""
    channel = f"{service}{run.dataset}"
    connection.execute(insert(outbox).values(channel=channel, notice=notice, attempts=0))


def send_queued(
    project: Project,
    channel: str,
    notice: dict[str, Any],
    seconds: float,
    again: bool,
    skip_refused: bool,
    later_status: dict[str, Any] | None = None,
) -> None:
    """`again` says that an earlier attempt may have got part of the way."""

    def on_refusal(what: str, error: Refused) -> None:
        if not error.is_final:
            raise error
        if not skip_refused:
            raise Undelivered(f"{what}: {error}; --skip-refused goes on without it") from None
        logging.getLogger("dqgate").warning("%s: skipped %s (%s)", channel, what, error)

    try:
        if channel.startswith(CATALOG) and project.catalog:
            dataset = channel.removeprefix(CATALOG)
            # Today's name, so that mending a wrong one frees the queue.
            entity = project.entity_of(dataset) or notice["entity"]
            if entity != notice["entity"]:
                notice |= {"entity": entity, "done": 0}
            send_update(
                project.catalog, entity, dataset, notice, seconds, again, on_refusal, later_status
            )
        elif _lineage_is_disabled():
            raise Undelivered("OPENLINEAGE_DISABLED is true", outage=True)
        else:
            assert project.lineage
            with Server(project.lineage, seconds) as server:
                try:
                    server.ask("POST", server.url, notice)
                except Refused as error:
                    on_refusal(f"a {notice['eventType']} event", error)
    except UsageError as error:
        raise Undelivered(str(error), outage=True) from None
