"""Reads a recorded run back: the `Run` that callers get, and the data that it checked."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from dqgate.errors import Blocked, UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence import files
from dqgate.gate.evidence.content import Content
from dqgate.gate.evidence.contract import STALE, WAIVER_IDS
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.acceptance import Acceptance
from dqgate.gate.ledger.records import FLOWING, Decision, Record, State
from dqgate.gate.ledger.transaction import Transaction
from dqgate.reports.model import Report
from dqgate.reports.terminal import render
from dqgate.wording import counted

if TYPE_CHECKING:
    from dqgate.suite.model import Suite


@dataclass(frozen=True, kw_only=True)
class Run:
    """A run as it stood when it was looked up."""

    gate_id: str
    state: State
    report: Report
    contract: dict[str, Any]
    contract_uri: str
    decisions: list[Decision]
    commands: dict[str, str]  # what to type next
    has_upstream: bool = False  # whether it is built on runs of other datasets
    stale_reason: str | None = None  # what has changed upstream since it was built
    revoked_dependants: dict[str, str] = field(default_factory=dict)  # by gate id, the partition
    waiver_ids: list[str] = field(default_factory=list)  # of the waivers that released it
    # Where rows are held, the delivery names its remainder, and the remainder its delivery.
    rows_held: int = 0
    held_gate_id: str | None = None
    remainder_gate_id: str | None = None
    remarks: list[str] = field(default_factory=list)  # sentences on its exceptions and acceptances
    acceptances: list[Acceptance] = field(default_factory=list)  # of its alarms, oldest first

    @property
    def stale(self) -> bool:
        """Whether it may flow, but data that it is built on has been replaced."""
        return self.stale_reason is not None

    @property
    def may_flow(self) -> bool:
        return self.state in FLOWING

    @property
    def standing(self) -> str:
        """Its state, and whether it is waived or stale, as in "approved, waived"."""
        is_waived = self.may_flow and self.waiver_ids
        return self.state + (", waived" if is_waived else "") + (", stale" if self.stale else "")

    def __bool__(self) -> bool:
        return self.may_flow

    def __str__(self) -> str:
        return self.text()

    def text(self, width: int = 100, colour: bool = False) -> str:
        remarks = [*map(str, self.decisions), *self.remarks]
        if self.stale:
            remarks.append(
                f"Stale: {self.stale_reason}. Build it again. If the bytes stay the same, state "
                "the new runs under `upstream` in a --contract, or approve this run."
            )
        return render(
            self.report,
            state=f"{self.standing}  {self.gate_id}",
            remarks=remarks,
            commands={what: line for what, line in self.commands.items() if what != "details"},
            width=width,
            colour=colour,
        )

    def raise_if_blocked(self) -> None:
        if not self.may_flow:
            raise Blocked(str(self), self.report)

    def to_dict(self) -> dict[str, Any]:
        """Returns what `dqgate run --json` prints."""
        document = self.contract | {
            "gate_id": self.gate_id,
            "state": self.state,
            "contract_uri": self.contract_uri,
            "dqPassed": self.report.passed,
            "may_flow": self.may_flow,
        }
        if self.has_upstream:
            document[STALE] = self.stale
        if self.waiver_ids:
            document[WAIVER_IDS] = self.waiver_ids
        return document


def document_of(run: Run) -> dict[str, Any]:
    """Returns what `dqgate show --json` prints: the run with its report and its decisions."""
    decisions = [asdict(decision) for decision in run.decisions]
    document = run.to_dict() | {"report": run.report.to_dict(), "decisions": decisions}
    if run.remainder_gate_id:
        document["remainder_gate_id"] = run.remainder_gate_id
    if run.acceptances:
        document["acceptances"] = [acceptance.to_dict() for acceptance in run.acceptances]
    if run.remarks:
        document["remarks"] = run.remarks
    return document


def view_of(context: GateContext, record: Record, commands: dict[str, str]) -> Run:
    """Returns a recorded run with its evidence and decisions. Raises `Blocked` for damage."""
    kept = Evidence(context.store, record)
    with context.ledger.reading() as transaction:
        decisions = transaction.decisions.on(record.gate_id)
        is_revoked = record.state == "revoked"
        taken_along = transaction.dependencies.revoked_with(record) if is_revoked else []
        remarks = remarks_on(transaction, record)
        acceptances = transaction.acceptances.on(record.gate_id) if record.failed_checks else []
    return Run(
        gate_id=record.gate_id,
        state=record.state,
        report=kept.report(),
        contract=kept.json(files.CONTRACT),
        contract_uri=kept.store.uri_of(kept.key(files.CONTRACT)),
        decisions=decisions,
        commands=commands,
        has_upstream=record.has_upstream,
        stale_reason=record.stale_reason,
        revoked_dependants={run.gate_id: str(run.partition) for run in taken_along},
        waiver_ids=record.waiver_ids,
        rows_held=record.rows_held or 0,
        held_gate_id=record.held_gate_id,
        remainder_gate_id=record.remainder_gate_id,
        remarks=remarks,
        acceptances=acceptances,
    )


def remarks_on(transaction: Transaction, run: Record) -> list[str]:
    """Returns sentences on what is waived, held or accepted of a run, and on what was not."""
    remarks = []
    for waiver in transaction.waivers.with_ids(run.waiver_ids) if run.waived else ():
        rows = " in some rows" if waiver.condition else ""
        remarks.append(
            f"{waiver.check_name} is waived{rows} until {waiver.last_date} ({waiver.waiver_id})."
        )
    if run.remainder_gate_id:
        held = counted(run.rows_held or 0, "row")
        remainder = f"published without {held}, as run {run.remainder_gate_id}"
        if run.may_flow:
            remarks.append(f"It is released with all rows. At first it was {remainder}.")
        else:
            remarks.append(f"It was {remainder}.")
    recorded = run.remarks
    if run.held_gate_id:
        delivery = transaction.runs.get(run.held_gate_id)
        if run.may_flow:  # The delivery's remarks say why no waiver covers the held rows.
            recorded = delivery.remarks
        if delivery.state not in ("held", "revoked"):
            remarks.append(
                f"Its delivery, run {delivery.gate_id}, has since been {delivery.state}."
            )
    remarks += [f"{remark[0].upper()}{remark[1:]}." for remark in recorded]
    if run.failed_checks:
        remarks += map(str, transaction.acceptances.on(run.gate_id))
    return remarks


def is_data_of(context: GateContext, record: Record, data: Any) -> bool:
    """Returns whether this is the data that the run checked, or its published copy."""
    from dqgate.gate.evidence.path_values import folder_keys, path_values

    if not record.has_files:
        raise UsageError(f"run {record.gate_id} checked a table, which has no hash to compare")
    kept = Evidence(context.store, record)
    checked = kept.content()
    suite = kept.suite()
    given = _content_of(data, suite)
    if given.hash not in (record.content_hash, checked.hash_of_files):
        return False
    # Columns that come from paths are part of the data too, so those that both have must agree.
    keys = folder_keys(checked)
    expected = path_values(checked, keys, suite.columns, names_only=True)
    found = path_values(given, keys, suite.columns, names_only=True)
    return all(expected[place] == found[place] for place in expected.keys() & found.keys())


def _content_of(data: Any, suite: "Suite") -> Content:
    """Returns files or a frame as a run would record them, with their hashes."""
    from dqgate.sources.opening import find_source

    found = find_source(data)
    if not found.is_copyable:
        raise UsageError("--data takes files or a frame; a table has no hash to compare")
    with TemporaryDirectory(prefix="dqgate-") as scratch:
        return Content.of(found.snapshot(Path(scratch), suite.read, suite.zone))


def held_rows_of(context: GateContext, run: Record) -> tuple[str, list[int] | None]:
    """Returns the run whose data has this one's bad rows, and their numbers if they were held."""
    if not run.partner_id:
        return run.gate_id, None
    remainder = run if run.held_gate_id else context.ledger.run(run.partner_id)
    numbers = Evidence(context.store, remainder).json(files.HELD_ROWS)["rows"]
    return str(remainder.held_gate_id), numbers
