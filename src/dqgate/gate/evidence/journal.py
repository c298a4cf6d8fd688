"""The store's own record of what happened, which shows when the ledger is out of date.

A ledger that was restored from a backup has forgotten later runs and decisions. The store has:

    runs/DATASET/DATE/GATE_ID/              written after the ledger has numbered the run
    journal/DATASET/DATE/GATE_ID.EVENT      written after the ledger has recorded the event
    revocations/DATASET/DATE.GATE_ID.json   written before the ledger records the revocation

A forgotten revocation is applied again. A forgotten run or approval is not, because the right to
write to the store must not be enough to release data. It blocks the partition's earlier runs.
"""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import select

from dqgate.errors import Blocked, RunError
from dqgate.gate.evidence.files import INPUTS, REPORT, Evidence, key_of
from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.ledger.records import (
    STARTED,
    Decision,
    Record,
    Revocation,
    decisions_on,
    find_runs,
)
from dqgate.gate.ledger.tables import runs
from dqgate.gate.partition import PartitionKey
from dqgate.storage.store import Store
from dqgate.wording import some

FINISHED = "finished"
AFTER_FORGOTTEN = "after_forgotten_runs"  # the key in a run's inputs.json
_COMPLETE = "journal/.complete"  # no dataset id starts with a dot
_GATE_ID = re.compile("[0-9a-f]{8}")
_REVOCATION = re.compile(r"[\d-]+\.([0-9a-f]{8})\.json")
_BATCH = 500  # databases limit the parameters of a query


class _Known(NamedTuple):
    number: int
    part: str
    state: str


@dataclass(frozen=True)
class Journal:
    ledger: Ledger
    store: Store

    def note(self, run: Record, event: str) -> None:
        """Records that a run has finished, or was approved or rejected."""
        self.store.mark(f"{key_of('journal', run.partition, run.gate_id)}.{event}")

    def note_revocation(self, run: Record, decision: Decision) -> None:
        key = f"revocations/{run.dataset}/{run.as_of}.{run.gate_id}.json"
        self.store.write(key, json.dumps(asdict(Revocation.of(run, decision))).encode())

    def complete(self) -> None:
        """Copies the decisions from before the store had a journal into it, once."""
        if self.store.size(_COMPLETE) is not None:
            return
        with self.ledger.reading() as connection:
            decided = find_runs(connection, runs.c.state.in_(["approved", "rejected", "revoked"]))
            decisions = [decisions_on(connection, run.gate_id)[-1] for run in decided]
        for run, decision in zip(decided, decisions, strict=True):
            if run.state == "revoked":
                self.note_revocation(run, decision)
            else:
                self.note(run, run.state)
        self.store.mark(_COMPLETE)

    def datasets_with_revocations(self) -> list[str]:
        return [name for name in self.store.names_in("revocations") if not name.startswith(".")]

    def forgotten_revocations(self, dataset: str) -> list[Revocation]:
        """Returns the dataset's revocations that the store has and the ledger lacks."""
        folder = f"revocations/{dataset}"
        matches = filter(None, map(_REVOCATION.fullmatch, self.store.names_in(folder)))
        names = {match[1]: match[0] for match in matches}
        known = self._look_up(names)
        return [
            self._read_revocation(f"{folder}/{name}")
            for gate_id, name in names.items()
            if gate_id not in known or known[gate_id].state != "revoked"
        ]

    def forgotten_runs(self, partition: PartitionKey) -> dict[str, str | None]:
        """Returns the partition's runs that only the store has, and when each was judged."""
        return {
            gate_id: report.get("created_at")
            for gate_id, report in self._forgotten_reports(partition).items()
            if not report or (report.get("part") or "") == partition.part
        }

    def require_known_parts(self, dataset: str, as_of: str, parts: Collection[str]) -> None:
        """Raises `Blocked` where the store has a run of that date for a part other than these."""
        for gate_id, report in self._forgotten_reports(PartitionKey(dataset, as_of)).items():
            if report and (report.get("part") or "") not in parts:
                raise Blocked(
                    f"{dataset} {as_of}: the ledger is older than the store, and lacks the part of "
                    f"run {gate_id}. Restore a newer ledger, or run that part again"
                )

    def _forgotten_reports(self, day: PartitionKey) -> dict[str, dict[str, Any]]:
        """Returns the report of each run of that date, of any part, that only the store has."""
        # The store is listed first, so a run that starts meanwhile is not taken for forgotten.
        names = self.store.names_in(f"runs/{day.dataset}/{day.as_of}")
        gate_ids = set(filter(_GATE_ID.fullmatch, names))
        forgotten = sorted(gate_ids - self._look_up(gate_ids).keys())
        return {gate_id: self._unverified_report(day, gate_id) for gate_id in forgotten}

    def require_up_to_date(self, run: Record) -> None:
        """Raises `Blocked` where the store shows that this run may no longer be the current one."""
        for revocation in self.forgotten_revocations(run.dataset):
            if revocation.covers(run):
                made = revocation.decision
                raise Blocked(
                    f"{run.partition}: run {run.gate_id} is revoked by {made.by}: {made.reason}"
                )
        if later := self.forgotten_after(run):
            raise Blocked(
                f"{run.partition}: the ledger is older than the store, which knows more about run "
                f"{some(later)}. Restore a newer ledger, or run this partition again"
            )

    def forgotten_after(self, run: Record) -> list[str]:
        """Returns the runs, from this one on, whose verdict or decision the ledger lacks."""
        later = set()
        if forgotten := self.forgotten_runs(run.partition):
            evidence = Evidence(self.store, run)
            earlier = evidence.json(INPUTS).get(AFTER_FORGOTTEN, [])
            judged_at = evidence.report().created_at
            for gate_id, created_at in forgotten.items():
                if gate_id not in earlier and (created_at is None or created_at >= judged_at):
                    later.add(gate_id)

        names = self.store.names_in(f"journal/{run.dataset}/{run.as_of}")
        events = [name.partition(".")[::2] for name in names]
        known = self._look_up({gate_id for gate_id, _ in events})
        for gate_id, event in events:
            other = known.get(gate_id)
            if other and other.part == run.partition.part and other.number >= run.number:
                undecided = other.state in ("quarantined", "superseded")
                if other.state == STARTED or (undecided and event != FINISHED):
                    later.add(gate_id)
        return sorted(later)

    def has_finished(self, partition: PartitionKey, gate_id: str) -> bool:
        return self.store.size(f"{key_of('journal', partition, gate_id)}.{FINISHED}") is not None

    def _look_up(self, gate_ids: Iterable[str]) -> dict[str, _Known]:
        known: dict[str, _Known] = {}
        columns = select(runs.c.gate_id, runs.c.number, runs.c.part, runs.c.state)
        remaining = iter(gate_ids)
        while batch := list(islice(remaining, _BATCH)):
            with self.ledger.reading() as connection:
                rows = connection.execute(columns.where(runs.c.gate_id.in_(batch))).all()
            known |= {gate_id: _Known(*facts) for gate_id, *facts in rows}
        return known

    def _read_revocation(self, key: str) -> Revocation:
        try:
            return Revocation.from_dict(json.loads(self.store.read(key) or b""))
        except (ValueError, KeyError, TypeError):
            raise RunError(f"{self.store.path(key)} is damaged; restore it") from None

    def _unverified_report(self, partition: PartitionKey, gate_id: str) -> dict[str, Any]:
        """The ledger has no hash of this report. It is empty where it cannot be read."""
        content = self.store.read(f"{key_of('runs', partition, gate_id)}/{REPORT}")
        try:
            return dict(json.loads(content or b""))
        except (ValueError, TypeError):
            return {}
