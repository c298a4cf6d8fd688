"""Rows of the ledger, and the questions that are asked of it."""

from dataclasses import dataclass, fields
from datetime import date
from typing import Any, Literal, Self

from sqlalchemy import Table, and_, select
from sqlalchemy.engine import Connection

from dqgate.errors import UsageError
from dqgate.gate.ledger.tables import decisions, partitions, runs
from dqgate.gate.partition import PartitionKey

State = Literal["released", "quarantined", "approved", "rejected", "superseded", "revoked"]
STARTED = "started"  # a run that has no verdict yet, or was killed before it had one
FLOWING = ("released", "approved")
# Each partition beside its newest run, and beside the run that consumers get.
LATEST = partitions.join(runs, partitions.c.latest == runs.c.number)
CURRENT = partitions.join(runs, partitions.c.current == runs.c.number)


@dataclass(frozen=True, kw_only=True)
class Record:
    """A finished run."""

    number: int
    gate_id: str
    dataset: str
    part: str
    as_of: str
    state: State
    finished_at: str
    run_id: str
    status: str
    row_count: int | None
    closed_day: bool
    failed_checks: list[dict[str, Any]]  # name, type, severity, outcome, message
    suite_version: str
    suite_hash: str
    content_hash: str
    fingerprint: str
    report_uri: str
    evidence: dict[str, str]
    settings: dict[str, Any]
    new_baseline: bool
    target: str | None
    snapshot: str | None

    @property
    def partition(self) -> PartitionKey:
        return PartitionKey(self.dataset, self.as_of, self.part)

    @property
    def may_flow(self) -> bool:
        return self.state in FLOWING

    @property
    def unjudged(self) -> bool:
        """Whether it could not be read or evaluated, so that nobody knows what it holds."""
        return any(check["type"] in ("readable", "all_checks_ran") for check in self.failed_checks)


@dataclass(frozen=True)
class Decision:
    """Who approved, rejected or revoked a run, when and why."""

    gate_id: str
    state: State
    by: str
    at: str
    reason: str
    run_id: str
    dq_report_uri: str
    new_baseline: bool = False
    inherited_from: str | None = None  # the identical run on which it was made

    def __str__(self) -> str:
        on = f" (on the identical run {self.inherited_from})" if self.inherited_from else ""
        when = f"{self.at[:10]} {self.at[11:16]} UTC"
        return f"{self.state.capitalize()} by {self.by}, {when}{on}: {self.reason}"


@dataclass(frozen=True)
class Revocation:
    """A decision to revoke, with enough about the run to recognise its data without the ledger."""

    decision: Decision
    partition: PartitionKey
    status: str
    content_hash: str
    suite_hash: str
    fingerprint: str

    @classmethod
    def of(cls, run: Record, decision: Decision) -> Self:
        hashes = run.content_hash, run.suite_hash, run.fingerprint
        return cls(decision, run.partition, run.status, *hashes)

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        values = {field.name: content[field.name] for field in fields(cls)}
        values["decision"] = Decision(**content["decision"] | {"state": "revoked"})
        values["partition"] = PartitionKey(**content["partition"])
        return cls(**values)

    def covers(self, run: Record) -> bool:
        """Whether it is of this run, or of the same data as this run has released."""
        if run.gate_id == self.decision.gate_id:
            return run.state != "revoked"
        return run.partition == self.partition and run.may_flow and is_twin(self, run)


def is_twin(revoked: Record | Revocation, other: Record) -> bool:
    """Data that was revoked although it passed stays so, whatever its warnings or flags are now."""
    same = (revoked.content_hash, revoked.suite_hash) == (other.content_hash, other.suite_hash)
    return revoked.fingerprint == other.fingerprint or (same and revoked.status != "FAIL")


def within(table: Table, partition: PartitionKey) -> Any:
    key = table.c
    return and_(
        key.dataset == partition.dataset, key.part == partition.part, key.as_of == partition.as_of
    )


def find_runs(connection: Connection, *conditions: Any) -> list[Record]:
    """The finished runs that meet the conditions, newest first."""
    query = select(*(runs.c[field.name] for field in fields(Record)))
    query = query.where(runs.c.state != STARTED, *conditions).order_by(runs.c.number.desc())
    return [Record(**row) for row in connection.execute(query).mappings()]


def baselines(dataset: str, part: str, before: str = date.max.isoformat()) -> Any:
    """A query for the numbers of the runs that later ones may be held against, newest first."""
    return (
        select(runs.c.number)
        .select_from(CURRENT)
        .where(partitions.c.dataset == dataset, partitions.c.part == part)
        .where(partitions.c.as_of < before, ~runs.c.closed_day)
        .where((runs.c.state == "released") | runs.c.new_baseline)
        .order_by(partitions.c.as_of.desc())
    )


def run_with_other_suite(
    connection: Connection, dataset: str, version: str, suite_hash: str
) -> str | None:
    """The gate id of a run whose suite had this version, and another content."""
    same = select(runs.c.gate_id).where(runs.c.dataset == dataset, runs.c.suite_version == version)
    # Two ranges, since an index serves those and not `<>`.
    others = runs.c.suite_hash < suite_hash, runs.c.suite_hash > suite_hash
    return next(filter(None, (connection.scalar(same.where(one).limit(1)) for one in others)), None)


class UnknownRun(UsageError):
    """The ledger is in order, and lacks the run."""


def unknown_run(gate_id: str) -> UnknownRun:
    shown = gate_id if gate_id.isalnum() else "of that id"
    return UnknownRun(f"this store has no run {shown}; `dqgate status` lists its runs")


def run_named(connection: Connection, gate_id: str) -> Record:
    found = find_runs(connection, runs.c.gate_id == gate_id) if gate_id.isalnum() else []
    if not found:
        raise unknown_run(gate_id)
    return found[0]


@dataclass(frozen=True)
class Standing:
    """Where a partition stands."""

    latest: Record
    current: Record | None
    target: str | None
    published: bool
    stale: bool


def standing(connection: Connection, partition: PartitionKey) -> Standing | None:
    row = connection.execute(select(partitions).where(within(partitions, partition))).first()
    if row is None:
        return None
    both = find_runs(connection, runs.c.number.in_({row.latest, row.current or row.latest}))
    by_number = {record.number: record for record in both}
    return Standing(
        by_number[row.latest], by_number.get(row.current), row.target, row.published, row.stale
    )


def decisions_on(connection: Connection, *gate_ids: str) -> list[Decision]:
    """Oldest first."""
    query = select(*(decisions.c[field.name] for field in fields(Decision)))
    query = query.where(decisions.c.gate_id.in_(gate_ids)).order_by(decisions.c.number)
    return [Decision(**row) for row in connection.execute(query).mappings()]
