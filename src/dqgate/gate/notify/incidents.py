"""One open incident per partition, and the notices that go with it."""

import uuid
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import insert, select, update
from sqlalchemy.engine import Connection

from dqgate.gate.ledger.connection import timestamp
from dqgate.gate.ledger.records import Record, Standing, decisions_on, within
from dqgate.gate.ledger.tables import incidents, outbox
from dqgate.gate.settings.project import Project

NOTICE_FORMAT = 1


@dataclass(frozen=True)
class Incidents:
    """Its methods run in the transaction that changes the run, so no notice is ever lost."""

    project: Project
    next_commands: Callable[[Record], dict[str, str]]

    def follow(self, connection: Connection, found: Standing) -> None:
        run = found.latest
        is_open = within(incidents, run.partition), incidents.c.closed_at.is_(None)
        incident = connection.scalar(select(incidents.c.id).where(*is_open))
        if run.state == "quarantined" and not incident:
            opened = {"id": run.gate_id, "opened_at": timestamp(), **asdict(run.partition)}
            connection.execute(insert(incidents).values(opened))
            self.announce(connection, "incident.opened", run, run.gate_id)
        elif incident and run.state != "quarantined":
            closed = {"closed_at": timestamp(), "closed_by": run.gate_id}
            connection.execute(update(incidents).where(*is_open).values(closed))
            self.announce(connection, "incident.closed", run, incident)

    def announce(
        self, connection: Connection, event: str, run: Record, incident: str | None = None
    ) -> None:
        made = decisions_on(connection, run.gate_id)
        settings = self.project.for_the_record(run.dataset, run.settings)
        site = settings.get("base_url")
        notice: dict[str, Any] = {
            "notice_format": NOTICE_FORMAT,
            "id": str(uuid.uuid4()),
            "event": event,
            "at": timestamp(),
            "incident_id": incident,
            "dataset_id": run.dataset,
            "as_of_date": run.as_of,
            "part": run.part or None,
            "owner": settings["owner"],
            "gate_id": run.gate_id,
            "run_id": run.run_id,
            "state": run.state,
            "quality_status": run.status,
            "failed_checks": run.failed_checks,
            "dq_report_uri": run.report_uri,
            "review_url": site and f"{site}/runs/{run.gate_id}",
            "decision": asdict(made[-1]) if made else None,
            "commands": self.next_commands(run),
        }
        for channel in settings["channels"]:
            connection.execute(insert(outbox).values(channel=channel, notice=notice, attempts=0))
