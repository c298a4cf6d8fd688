"""The store's own record of what happened, which shows when the ledger is out of date.

A ledger that was restored from a backup has forgotten later runs and decisions. The store has:

    runs/DATASET/DATE/GATE_ID/              written after the ledger has numbered the run
    journal/DATASET/DATE/GATE_ID.EVENT      written after the ledger has recorded the event
    revocations/DATASET/DATE.GATE_ID.json   written before the ledger records the revocation

A forgotten revocation is applied again. A forgotten run or approval is not, because the right to
write to the store must not be enough to release data. It blocks the partition's earlier runs.
A run that is revoked with its upstream has no file: applying the upstream's takes it along again.
"""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import asdict
from itertools import product
from typing import Any

from dqgate.errors import Blocked, RunError
from dqgate.gate import policy
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.contract import HELD_GATE_ID
from dqgate.gate.evidence.files import CONTRACT, HELD_ROWS, INPUTS, REPORT, Evidence, key_of
from dqgate.gate.ledger.records import AWAITING, STARTED, Decision, Record, Revocation, RunStub
from dqgate.gate.ledger.transaction import MOST_PARAMETERS
from dqgate.gate.partition import PartitionKey
from dqgate.wording import some

FINISHED = "finished"
AFTER_FORGOTTEN = "after_forgotten_runs"  # the key in a run's inputs.json
_COMPLETE = "journal/.complete"  # no dataset id starts with a dot
_GATE_ID = re.compile("[0-9a-f]{8}")
_REVOCATION = re.compile(r"[\dTZ_-]+\.([0-9a-f]{8})\.json")


class Journal:
    """Writes the store's record, and finds in it what is "forgotten": what the ledger lacks."""

    def __init__(self, context: GateContext) -> None:
        self.ledger = context.ledger
        self.store = context.store

    def note(self, run: Record, event: str) -> None:
        """Records that a run has finished, or was approved or rejected."""
        self.store.mark(f"{key_of('journal', run.partition, run.gate_id)}.{event}")

    def note_revocation(self, run: Record, decision: Decision) -> None:
        key = f"revocations/{run.dataset}/{run.as_of}.{run.gate_id}.json"
        self.store.write(key, json.dumps(asdict(Revocation.of(run, decision))).encode())

    def add_earlier_decisions(self) -> None:
        """Copies the decisions from before the store had a journal into it, once."""
        if self.store.size(_COMPLETE) is not None:
            return
        with self.ledger.reading() as transaction:
            decided = transaction.runs.decided()
            decisions = [transaction.decisions.on(run.gate_id)[-1] for run in decided]
        for run, decision in zip(decided, decisions, strict=True):
            if run.revoked_with:
                continue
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
        names = {}  # of the files, by gate id
        for name in self.store.names_in(folder):
            if match := _REVOCATION.fullmatch(name):
                names[match[1]] = name
        known = self.look_up(names)
        # A person's own revocation of a run binds more than one that came from upstream.
        applied = {
            run.gate_id for run in known.values() if run.state == "revoked" and not run.revoked_with
        }
        return [
            self._read_revocation(f"{folder}/{name}")
            for gate_id, name in names.items()
            if gate_id not in applied
        ]

    def forgotten_runs(self, partition: PartitionKey) -> dict[str, str | None]:
        """Returns the partition's runs that only the store has, and when each was judged."""
        return {
            gate_id: report.get("created_at")
            for gate_id, report in self._forgotten_reports(partition).items()
            if not report or (report.get("part") or "") == partition.part
        }

    def forgotten_rejections(self, partition: PartitionKey) -> dict[str, str | None]:
        """Returns the runs whose rejection the ledger lacks, with any known content hash."""
        names = self.store.names_in(partition.store_folder("journal"))
        gate_ids = [name.removesuffix(".rejected") for name in names if name.endswith(".rejected")]
        with self.ledger.reading() as transaction:
            recorded = {
                gate_id
                for gate_id in gate_ids
                for decision in transaction.decisions.on(gate_id)
                if decision.state == "rejected"
            }
        lost = {}
        for gate_id in sorted(set(gate_ids) - recorded):
            contract = self._unverified(partition, gate_id, CONTRACT)
            if not contract or (contract.get("part") or "") == partition.part:
                lost[gate_id] = contract.get("content_hash")
        return lost

    def rows_held_from(self, partition: PartitionKey, delivery: str) -> list[int] | None:
        """Returns the numbers of a run's held rows, if the store has a remainder of it."""
        for gate_id in filter(
            _GATE_ID.fullmatch, self.store.names_in(partition.store_folder("runs"))
        ):
            if self._unverified(partition, gate_id, CONTRACT).get(HELD_GATE_ID) == delivery:
                return self._unverified(partition, gate_id, HELD_ROWS).get("rows")
        return None

    def require_known_parts(self, partitions: Sequence[PartitionKey]) -> None:
        """Raises `Blocked` where the store has a run of their date for a part other than these."""
        day = partitions[0].without_part()
        parts = {partition.part for partition in partitions}
        for gate_id, report in self._forgotten_reports(day).items():
            if report and (report.get("part") or "") not in parts:
                raise Blocked(
                    f"{day}: the ledger is older than the store, and lacks the part of "
                    f"run {gate_id}. Restore a newer ledger, or run that part again"
                )

    def _forgotten_reports(self, day: PartitionKey) -> dict[str, dict[str, Any]]:
        """Returns the report of each run of that date, of any part, that only the store has."""
        # The store is listed first, so a run that starts meanwhile is not taken for forgotten.
        names = self.store.names_in(day.store_folder("runs"))
        gate_ids = set(filter(_GATE_ID.fullmatch, names))
        forgotten = sorted(gate_ids - self.look_up(gate_ids).keys())
        return {gate_id: self._unverified(day, gate_id, REPORT) for gate_id in forgotten}

    def require_up_to_date(self, run: Record) -> None:
        """Raises `Blocked` where the store shows that this run may no longer be the current one."""
        for revocation in self.forgotten_revocations(run.dataset):
            if policy.is_revoked_by(revocation, run):
                made = revocation.decision
                raise Blocked(
                    f"{run.partition}: run {run.gate_id} is revoked by {made.by}: {made.reason}"
                )
        if run.upstream:
            self._require_upstream_not_revoked(run)
        if later := self.forgotten_after(run):
            raise Blocked(
                f"{run.partition}: the ledger is older than the store, which knows more about run "
                f"{some(later)}. Restore a newer ledger, or run this partition again"
            )

    def forgotten_above(self, dataset: str) -> list[Revocation]:
        """Returns the forgotten revocations of all datasets that this one is built on."""
        others = set(self.datasets_with_revocations()) - {dataset}
        if not others:
            return []
        with self.ledger.reading() as transaction:
            above = others & transaction.dependencies.datasets_above(dataset)
        return [one for name in sorted(above) for one in self.forgotten_revocations(name)]

    def _require_upstream_not_revoked(self, run: Record) -> None:
        """Raises `Blocked` where a forgotten revocation applies to a run up the chain."""
        revocations = self.forgotten_above(run.dataset)
        waiting = [run] if revocations else []
        seen: set[str] = set()
        while waiting:
            used = [link for link in waiting.pop().links if link.status != "revoked"]
            gate_ids = {link.gate_id for link in used if link.gate_id} - seen
            seen |= gate_ids
            with self.ledger.reading() as transaction:
                above = transaction.runs.with_ids(gate_ids)
            for upstream, revocation in product(above, revocations):
                if policy.is_revoked_by(revocation, upstream):
                    made = revocation.decision
                    raise Blocked(
                        f"{run.partition}: run {run.gate_id} is built on {upstream.partition}, "
                        f"whose run {upstream.gate_id} is revoked by {made.by}: {made.reason}"
                    )
            waiting += above

    def forgotten_after(self, run: Record) -> list[str]:
        """Returns the runs, from this one on, whose verdict or decision the ledger lacks."""
        return sorted(self._later_forgotten_runs(run) | self._forgotten_events(run))

    def _later_forgotten_runs(self, run: Record) -> set[str]:
        """Returns the runs that the ledger lacks, unless they are known to be earlier."""
        forgotten = self.forgotten_runs(run.partition)
        if not forgotten:
            return set()
        evidence = Evidence(self.store, run)
        earlier = evidence.json(INPUTS).get(AFTER_FORGOTTEN, [])
        judged_at = evidence.report().created_at
        return {
            gate_id
            for gate_id, created_at in forgotten.items()
            if gate_id not in earlier and (created_at is None or created_at >= judged_at)
        }

    def _forgotten_events(self, run: Record) -> set[str]:
        """Returns the runs that the ledger has, but without the end or decision in the journal."""
        events = []
        for name in self.store.names_in(run.partition.store_folder("journal")):
            gate_id, _, event = name.partition(".")
            events.append((gate_id, event))
        known = self.look_up({gate_id for gate_id, _ in events})
        gate_ids = set()
        for gate_id, event in events:
            other = known.get(gate_id)
            if other and other.partition.part == run.part and other.number >= run.number:
                is_undecided = other.state in (*AWAITING, "superseded")
                if other.state == STARTED or (is_undecided and event != FINISHED):
                    gate_ids.add(gate_id)
        return gate_ids

    def has_finished(self, partition: PartitionKey, gate_id: str) -> bool:
        return self.store.size(f"{key_of('journal', partition, gate_id)}.{FINISHED}") is not None

    def look_up(self, gate_ids: Collection[str]) -> dict[str, RunStub]:
        """Returns those of the runs that the ledger has."""
        known = {}
        wanted = list(gate_ids)
        for start in range(0, len(wanted), MOST_PARAMETERS):
            with self.ledger.reading() as transaction:
                for run in transaction.runs.stubs(wanted[start : start + MOST_PARAMETERS]):
                    known[run.gate_id] = run
        return known

    def _read_revocation(self, key: str) -> Revocation:
        try:
            return Revocation.from_dict(json.loads(self.store.read(key) or b""))
        except (ValueError, KeyError, TypeError):
            raise RunError(f"{self.store.path(key)} is damaged; restore it") from None

    def _unverified(self, partition: PartitionKey, gate_id: str, name: str) -> dict[str, Any]:
        """Returns a run's JSON file without testing its hash, or nothing if it cannot be read."""
        content = self.store.read(f"{key_of('runs', partition, gate_id)}/{name}")
        try:
            return dict(json.loads(content or b""))
        except (ValueError, TypeError):
            return {}
