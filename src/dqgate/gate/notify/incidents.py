"""Opens and closes a partition's incident, and queues the notices about it."""

import uuid
from dataclasses import asdict, dataclass
from typing import Any

from dqgate.gate.hints import CommandHints
from dqgate.gate.ledger.records import Record, timestamp
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import fields_of
from dqgate.gate.settings.project import Project

NOTICE_FORMAT = 1


@dataclass(frozen=True)
class Notifier:
    """Works in the transaction that changes the run, so that no notice is ever lost."""

    project: Project
    hints: CommandHints

    def update_incident(self, transaction: Transaction, latest: Record) -> None:
        """Keeps an incident open for just as long as the partition's latest run is quarantined."""
        incident = transaction.incidents.open_id(latest.partition)
        if latest.state == "quarantined" and not incident:
            transaction.incidents.open(latest)
            self.queue_notice(transaction, "incident.opened", latest, latest.gate_id)
        elif incident and latest.state != "quarantined":
            transaction.incidents.close(latest)
            self.queue_notice(transaction, "incident.closed", latest, incident)

    def queue_notice(
        self, transaction: Transaction, event: str, run: Record, incident: str | None = None
    ) -> None:
        """Queues a notice of the event for each of the dataset's channels."""
        decision = transaction.decisions.last_on(run.gate_id)
        settings = self.project.review_settings(run.dataset, run.settings)
        base_url = settings.get("base_url")
        notice: dict[str, Any] = {
            "notice_format": NOTICE_FORMAT,
            "id": str(uuid.uuid4()),
            "event": event,
            "at": timestamp(),
            "incident_id": incident,
            "dataset_id": run.dataset,
            **fields_of(run.as_of),
            "part": run.part or None,
            "owner": settings["owner"],
            "gate_id": run.gate_id,
            "run_id": run.run_id,
            "state": run.state,
            "quality_status": run.status,
            "failed_checks": run.failed_checks,
            "dq_report_uri": run.report_uri,
            "review_url": f"{base_url}/runs/{run.gate_id}" if base_url else None,
            "decision": asdict(decision) if decision else None,
            "commands": self.hints.next_commands(run),
        }
        if run.stale:
            notice["stale_reason"] = run.stale_reason
        for channel in settings["channels"]:
            transaction.outbox.add(channel, notice)
