"""Reads waivers back, with where each stands and the runs that it has released."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from functools import cache, cached_property
from typing import Any, Literal

from dqgate.columns import loose, overlaps
from dqgate.errors import DqgateError, UsageError
from dqgate.evaluation.parsing import parse_row_filter
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.check_definition import has_lapsed
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.evidence.waiver_files import WaiverFiles
from dqgate.gate.layout import Layout, Span
from dqgate.gate.ledger.records import AWAITING
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.partition import day_of
from dqgate.gate.views.sensitive_columns import Marks, current_marks
from dqgate.reports.phrases import HIDDEN
from dqgate.suite.model import Suite

WaiverState = Literal["in force", "lapsed", "expired", "revoked"]


@dataclass(frozen=True, kw_only=True)
class Waiver:
    """A standing approval of one check's failures, as it stood when it was looked up."""

    waiver_id: str
    dataset_id: str
    check: str
    where: str | None  # masked where it may hold a sensitive value
    start: str  # the first as-of date that it covers
    until: str  # and the last
    by: str
    at: str
    reason: str
    state: WaiverState
    released: dict[str, str]  # the partition of each run that it has approved, by gate id
    revoked_by: str | None = None
    revoked_at: str | None = None
    revoked_reason: str | None = None

    @property
    def scope(self) -> str:
        """What it covers, in a few words."""
        rows = {None: "", HIDDEN: " in some rows"}.get(self.where, f" where {self.where}")
        return f"{self.check}{rows}, {self.start} to {self.until}"

    def __str__(self) -> str:
        return f"Waiver {self.waiver_id}: {self.scope}, by {self.by}: {self.reason}"

    def to_dict(self) -> dict[str, Any]:
        """Returns what `dqgate waive --json` prints."""
        return asdict(self)


def waivers_of(
    context: GateContext, dataset: str | None, now: datetime, ended_too: bool = False
) -> list[Waiver]:
    """Returns the waivers of a dataset or of all, oldest first. A lapsed one has not ended."""
    return list(each_waiver(context, dataset, now, ended_too))


def each_waiver(
    context: GateContext,
    dataset: str | None,
    now: datetime,
    ended_too: bool = False,
    newest_first: bool = False,
) -> Iterator[Waiver]:
    """Yields what `waivers_of` returns. It reads a dataset's state only when that is needed."""
    if not context.ledger.exists():
        return
    with context.ledger.reading() as transaction:
        records = transaction.waivers.of(dataset)
    if not ended_too:
        records = [one for one in records if not one.revoked_at]
    records = WaiverFiles(context.store).with_revocations(records)
    standing_of = cache(lambda name: _Standing(context, name, now))
    for record in reversed(records) if newest_first else records:
        standing = standing_of(record.dataset)
        if ended_too or not standing.has_ended(record):
            yield standing.view(record)


def waiver_with_id(context: GateContext, waiver_id: str) -> Waiver:
    """Returns one waiver. Raises `UnknownWaiver`."""
    [record] = WaiverFiles(context.store).with_revocations([context.ledger.waiver(waiver_id)])
    return _Standing(context, record.dataset, datetime.now(UTC)).view(record)


def runs_that_came_before(context: GateContext, waiver: Waiver) -> list[str]:
    """Returns the runs in a new waiver's range that failed its check, and await a decision."""
    span = Span.of(Layout(), waiver.start, waiver.until)
    with context.ledger.reading() as transaction:
        runs = transaction.runs.between(waiver.dataset_id, span.first, span.last, *AWAITING)
    return [run.gate_id for run in runs if waiver.check in run.failed_check_names]


def is_secret(condition: str, marks: Marks | None) -> bool:
    """Returns whether a condition may hold a sensitive value. None stands for unknown marks."""
    if marks is None:
        return True
    if not marks:
        return False
    try:
        read = set(map(loose, parse_row_filter(condition).needs))
    except UsageError:
        return True
    # A column that no suite names may be a marked one under another name.
    return any(overlaps(name, marks.names) for name in read) or bool(read - marks.named)


class _Standing:
    """What decides the state of a dataset's waivers."""

    def __init__(self, context: GateContext, dataset: str, now: datetime) -> None:
        self._context = context
        self._dataset = dataset
        with context.ledger.reading() as transaction:
            _, newest = transaction.listings.date_range(dataset)
            self._run = transaction.runs.newest(dataset) if newest else None
        # A waiver goes by as-of dates, so it is of use until the data has passed its end too.
        self._today: date = min(now.date(), day_of(newest)) if newest else now.date()

    def has_ended(self, record: WaiverRecord) -> bool:
        return bool(record.revoked_at) or record.last_date < self._today.isoformat()

    def view(self, record: WaiverRecord) -> Waiver:
        with self._context.ledger.reading() as transaction:
            released = transaction.waivers.runs_released_by(record.waiver_id)
        hides = bool(record.condition) and is_secret(str(record.condition), self._marks)
        return Waiver(
            **record.to_document(hides_condition=hides),
            state=self._state(record),
            released={run.gate_id: str(run.partition) for run in released},
        )

    def _state(self, record: WaiverRecord) -> WaiverState:
        if self.has_ended(record):
            return "revoked" if record.revoked_at else "expired"
        # A run from before the waiver says nothing of how later runs define the check.
        is_later = self._run is not None and self._run.finished_at > record.at
        return (
            "lapsed" if is_later and self._suite and has_lapsed(record, self._suite) else "in force"
        )

    @cached_property
    def _marks(self) -> Marks | None:
        return current_marks(self._context, self._dataset) if self._run else Marks()

    @cached_property
    def _suite(self) -> Suite | None:
        """The suite of the dataset's newest run, if it can be loaded."""
        if self._run:
            with suppress(DqgateError):
                return Suite.load(Evidence(self._context.store, self._run).json(SUITE))
        return None
