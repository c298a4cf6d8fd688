"""What the ledger holds, as plain values."""

from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, Self

from dqgate.errors import UsageError
from dqgate.gate.partition import PartitionKey
from dqgate.wording import some

State = Literal["released", "quarantined", "approved", "rejected", "superseded", "revoked", "held"]
STARTED = "started"  # the state of a run that has no verdict yet, or was killed before it had one
FLOWING = ("released", "approved")  # the states in which consumers may read a run's data
AWAITING: tuple[State, ...] = ("quarantined", "held")  # in these, a run awaits a decision
REFUSED = ("rejected", "revoked")  # the states in which a decision blocks a run's data
UNJUDGED_GUARDS = ("readable", "all_checks_ran")  # they fail where data was not evaluated in full
UPSTREAM_GUARD = "upstream_released"
HELD_GUARD = "rows_held"  # a warning on the remainder of a delivery
TARGET_GUARD = "fits_target"  # it fails where a target table refuses the rows
# No suite lists these.
GATE_GUARDS = ("metadata_complete", "matches_contract", UPSTREAM_GUARD, TARGET_GUARD)
COMPARED_WITH = "compared_with"  # among a run's settings: the earlier partitions that it read
PARTITION_COLUMNS = "partition_columns"  # likewise: which rows of its target table are its own
ADOPTED = "adopted"  # likewise: the digest of the rows that `--adopt` lets it replace
TABLE_KEY_PREFIX = "table+"  # of the key of a target that is a table

MEASURED_PREFIX = "measures:"  # of the content hash of data that dqgate may not copy, as a table
_LONGEST_TEXT = 10_000

FailedCheck = dict[str, Any]  # name, type, severity, outcome and message


def is_table_key(key: str) -> bool:
    """Returns whether the ledger's key of a target is that of a table, and not of a folder."""
    return key.startswith(TABLE_KEY_PREFIX) and "://" in key


def timestamp(moment: datetime | None = None) -> str:
    """Returns a time, by default the present, as the ledger writes it. Text order is time order."""
    return (moment or datetime.now(UTC)).isoformat(timespec="microseconds").replace("+00:00", "Z")


def recordable(text: object, flag: str) -> str:
    """Returns a reason, a name or an id as the ledger can keep it. `flag` names it in an error."""
    if not isinstance(text, str) or not any(c.isprintable() and not c.isspace() for c in text):
        raise UsageError(f"{flag} cannot be blank: it goes on the record")
    # PostgreSQL takes no NUL, and UTF-8 no half of a surrogate pair.
    if len(text) > _LONGEST_TEXT or any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise UsageError(f"{flag} must be plain text of at most {_LONGEST_TEXT:,} characters")
    return text.strip()


# What the guard found of an upstream run:
#   used     its data was released, or a person has approved building on it
#   blocked  consumers could not get its partition
#   stated   the contract named it, and its data was not released
#   revoked  its data was revoked, or the ledger could not show that it was not
LinkStatus = Literal["used", "blocked", "stated", "revoked"]


@dataclass(frozen=True)
class Link:
    """An upstream run that a run is built on. Its partition may have had no run."""

    partition: PartitionKey
    gate_id: str | None
    content_hash: str | None
    status: LinkStatus = "used"
    accepted: tuple[str, ...] = ()  # the causes of staleness that a person has approved

    @classmethod
    def to(cls, run: "Record", status: LinkStatus = "used") -> Self:
        return cls(run.partition, run.gate_id, run.content_hash, status)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"accepted": list(self.accepted)}

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        values = dict(content)
        values["partition"] = PartitionKey(**content["partition"])
        values["accepted"] = tuple(content["accepted"])
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class Record:
    """A finished run."""

    number: int  # runs are numbered in the order in which they start
    gate_id: str
    dataset: str
    part: str
    as_of: str
    state: State
    finished_at: str
    run_id: str  # the pipeline's own id
    status: str  # the verdict: PASS, WARN or FAIL
    row_count: int | None
    closed_day: bool  # the calendar expects no data on this date, and none came
    failed_checks: list[FailedCheck]
    suite_version: str
    suite_hash: str
    template_hash: str  # of the suite with each variable at its default
    content_hash: str
    fingerprint: str  # equal for identical reruns
    report_uri: str
    evidence: dict[str, str]  # the SHA-256 of each evidence file, by its name
    settings: dict[str, Any]  # the dataset's approvers, owner and channels at the time
    new_baseline: bool  # it was approved as a baseline for later dates
    target: str | None  # the key of its publish target
    snapshot: str | None  # the store's folder with a copy of its data, while that is kept
    upstream: list[dict[str, Any]] = field(default_factory=list)  # `links`, as they are stored
    stale_causes: list[str] = field(default_factory=list)  # changes upstream that it lacks
    revoked_with: str | None = None  # the upstream run whose revocation took it along
    waived: list[dict[str, str]] = field(default_factory=list)  # each `waiver_id` and its `check`
    remarks: list[str] = field(default_factory=list)  # why a waiver or `hold_rows` did not apply
    # Where bad rows are held, two runs are recorded: the delivery and, just before it, the rest.
    rows_held: int | None = None
    held_gate_id: str | None = None  # set on the remainder
    remainder_gate_id: str | None = None  # set on the delivery

    @property
    def partition(self) -> PartitionKey:
        return PartitionKey(self.dataset, self.as_of, self.part)

    @property
    def may_flow(self) -> bool:
        return self.state in FLOWING

    @property
    def partner_id(self) -> str | None:
        """The gate id of a delivery's remainder, or of a remainder's delivery."""
        return self.remainder_gate_id or self.held_gate_id

    @property
    def is_revocable(self) -> bool:
        """Whether its data may flow, whole or as a remainder."""
        return self.may_flow or (bool(self.remainder_gate_id) and self.state != "revoked")

    @property
    def waiver_ids(self) -> list[str]:
        return [entry["waiver_id"] for entry in self.waived]

    @property
    def links(self) -> list[Link]:
        return [Link.from_dict(link) for link in self.upstream]

    @property
    def has_upstream(self) -> bool:
        return bool(self.upstream) or UPSTREAM_GUARD in self.failed_check_names

    @property
    def stale(self) -> bool:
        """Whether it may flow, but data that it is built on has been replaced."""
        return self.may_flow and bool(self.stale_causes)

    @property
    def stale_reason(self) -> str | None:
        return some(self.stale_causes) if self.stale else None

    @property
    def unjudged(self) -> bool:
        """Whether it could not be read or evaluated, so that nobody knows what it holds."""
        return any(check["type"] in UNJUDGED_GUARDS for check in self.failed_checks)

    @property
    def has_files(self) -> bool:
        """Whether its data was hashed as files, so that it can be compared and read again."""
        return not self.content_hash.startswith(MEASURED_PREFIX)

    @property
    def has_kept_rows(self) -> bool:
        """Whether it checked a table in its database, and the store has some of the bad rows."""
        return not self.has_files and bool(self.snapshot)

    @property
    def has_rows_to_show(self) -> bool:
        return bool(self.row_count) and (self.has_files or self.has_kept_rows)

    @property
    def failed_check_names(self) -> list[str]:
        return [check["name"] for check in self.failed_checks]


class RunStub(NamedTuple):
    """What is known of any run, finished or not."""

    gate_id: str
    number: int
    partition: PartitionKey
    state: str
    revoked_with: str | None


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
    waiver_id: str | None = None  # the waiver that made it, whose author and reason it has

    @property
    def summary(self) -> str:
        """What was decided, by whom and when."""
        on = f" (on the identical run {self.inherited_from})" if self.inherited_from else ""
        when = f"{self.at[:10]} {self.at[11:16]} UTC"
        who = f"the waiver {self.waiver_id} of {self.by}" if self.waiver_id else self.by
        return f"{self.state.capitalize()} by {who}, {when}{on}"

    def __str__(self) -> str:
        return f"{self.summary}: {self.reason}"


@dataclass(frozen=True)
class Revocation:
    """A decision to revoke, with enough about the run to recognise its data without the ledger."""

    decision: Decision
    partition: PartitionKey
    status: str
    content_hash: str
    suite_hash: str
    fingerprint: str
    template_hash: str
    has_upstream: bool
    remainder_gate_id: str | None

    @classmethod
    def of(cls, run: Record, decision: Decision) -> Self:
        of_run = {one.name: getattr(run, one.name) for one in fields(cls) if one.name != "decision"}
        return cls(decision, **of_run)

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        # The files of earlier store formats lack these.
        defaults = {"has_upstream": False, "remainder_gate_id": None}
        content = {"template_hash": content["suite_hash"], **defaults, **content}
        values = {one.name: content[one.name] for one in fields(cls)}
        # Whatever the file says, it can only revoke: writing to the store must release nothing.
        values["decision"] = Decision(**content["decision"] | {"state": "revoked"})
        values["partition"] = PartitionKey(**content["partition"])
        return cls(**values)


@dataclass(frozen=True)
class PartitionState:
    """Where a partition stands after all its runs and decisions."""

    latest: Record
    current: Record | None  # the run whose data consumers get
    target: str | None  # the key of its publish target
    published: bool  # the target holds, or may hold, data that dqgate has put there
    target_lags: bool  # the target may not hold the data of `current` yet


@dataclass(frozen=True)
class QueuedMessage:
    """A notice or a catalog update that waits in the outbox."""

    number: int
    channel: str
    body: dict[str, Any]
    was_interrupted: bool  # a process was killed while it was sending this


class Backlog(NamedTuple):
    """What waits in the outbox for one channel."""

    messages: int
    last_error: str | None


class UnknownRun(UsageError):
    """The ledger is in order, and lacks the run."""


def unknown_run(gate_id: str) -> UnknownRun:
    shown = gate_id if gate_id.isalnum() else "of that id"
    return UnknownRun(f"this store has no run {shown}; `dqgate status` lists its runs")
