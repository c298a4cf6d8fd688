"""Opens and closes a partition's incident, and queues the notices about runs and waivers."""

import uuid
from dataclasses import asdict, dataclass
from typing import Any

from dqgate.gate.hints import CommandHints
from dqgate.gate.ledger.records import Record, timestamp
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.partition import fields_of
from dqgate.gate.settings.project import Project

NOTICE_FORMAT = 1
# A notice that is about no run has these fields too, as null.
_OF_A_RUN = (
    "incident_id",
    "as_of_date",
    "part",
    "gate_id",
    "run_id",
    "state",
    "quality_status",
    "dq_report_uri",
    "decision",
)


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

    def announce_held_rows(self, transaction: Transaction, run: Record) -> None:
        """Queues a notice if the run is a remainder, unless its delivery repeats an earlier one."""
        if not run.held_gate_id:
            return
        delivery = transaction.runs.get(run.held_gate_id)
        identical = transaction.runs.of_partition(run.partition, fingerprint=delivery.fingerprint)
        if sum(1 for other in identical if other.remainder_gate_id) == 1:
            self.queue_notice(transaction, "run.held", delivery)

    def announce_last_run(
        self, transaction: Transaction, waiver: WaiverRecord, run: Record
    ) -> None:
        """Queues the notice that a waiver ends with this run, unless another run has done so."""
        if not transaction.waivers.get(waiver.waiver_id).is_end_announced:
            transaction.waivers.mark_end_announced(waiver)
            self.queue_notice(transaction, "waiver.ending", run, waiver=waiver)

    def announce_waiver(self, transaction: Transaction, waiver: WaiverRecord) -> None:
        """Queues the notice that a waiver is granted or revoked. It is about no run."""
        settings = self.project.review_settings(waiver.dataset, waiver.settings)
        base_url = settings.get("base_url")
        notice = {
            **_head("waiver.revoked" if waiver.revoked_at else "waiver.granted"),
            **dict.fromkeys(_OF_A_RUN),
            "dataset_id": waiver.dataset,
            "owner": settings["owner"],
            "failed_checks": [],
            "review_url": f"{base_url}/datasets/{waiver.dataset}#waivers" if base_url else None,
            "commands": {} if waiver.revoked_at else self.hints.about_waiver(waiver.waiver_id),
            # A column may have been marked as sensitive since the waiver was granted.
            "waiver": waiver.to_document(hides_condition=bool(waiver.revoked_at)),
        }
        for channel in settings["channels"]:
            transaction.outbox.add(channel, notice)

    def queue_notice(
        self,
        transaction: Transaction,
        event: str,
        run: Record,
        incident: str | None = None,
        waiver: WaiverRecord | None = None,
    ) -> None:
        """Queues a notice of the event for each of the dataset's channels."""
        decision = transaction.decisions.last_on(run.gate_id)
        settings = self.project.review_settings(run.dataset, run.settings)
        base_url = settings.get("base_url")
        notice: dict[str, Any] = {
            **_head(event),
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
        if run.rows_held:
            notice["rows_held"] = run.rows_held
            notice["held_gate_id"] = run.held_gate_id or run.gate_id
            notice["remainder_gate_id"] = run.remainder_gate_id or run.gate_id
        if run.remarks:
            notice["remarks"] = run.remarks
        if waiver:
            notice["waiver"] = waiver.to_document(hides_condition=True)
        for channel in settings["channels"]:
            transaction.outbox.add(channel, notice)


def _head(event: str) -> dict[str, Any]:
    return {
        "notice_format": NOTICE_FORMAT,
        "id": str(uuid.uuid4()),
        "event": event,
        "at": timestamp(),
    }
