"""Reads waivers back, with where each stands and the runs that it has released."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from typing import Any, Literal

from dqgate.columns import loose, overlaps
from dqgate.errors import DqgateError, UsageError
from dqgate.evaluation.parsing import parse_row_filter
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.check_definition import has_lapsed
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.evidence.waiver_files import WaiverFiles
from dqgate.gate.layout import Layout, Span
from dqgate.gate.ledger.records import AWAITING, Record
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.views.sensitive_columns import Marks, current_marks
from dqgate.reports.phrases import HIDDEN
from dqgate.suite.model import Suite

WaiverState = Literal["in force", "lapsed", "expired", "revoked"]

_SUITES_CACHED = 64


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
    records = _listed(context, dataset, now, ended_too)
    waivers = _views(context, records, now, shows_conditions=True)
    return [one for one in waivers if ended_too or not one.revoked_at]


def page_of_waivers(
    context: GateContext, dataset: str | None, now: datetime, ended_too: bool, skip: int, limit: int
) -> list[Waiver]:
    """Returns some waivers, newest first. Only those of one dataset show their conditions.

    Telling whether a condition is sensitive means loading its dataset's suites, which is slow.
    """
    newest_first = _listed(context, dataset, now, ended_too)[::-1]
    on_page = newest_first[skip : skip + limit]
    return _views(context, on_page, now, shows_conditions=dataset is not None)


def waiver_with_id(context: GateContext, waiver_id: str) -> Waiver:
    """Returns one waiver. Raises `UnknownWaiver`."""
    record = context.ledger.waiver(waiver_id)
    [waiver] = _views(context, [record], datetime.now(UTC), shows_conditions=True)
    return waiver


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


def _listed(
    context: GateContext, dataset: str | None, now: datetime, ended_too: bool
) -> list[WaiverRecord]:
    """Returns the ledger's waivers, by default without those that it knows to have ended."""
    if not context.ledger.exists():
        return []
    with context.ledger.reading() as transaction:
        records = transaction.waivers.of(dataset)
        if ended_too or not records:
            return records
        newest = transaction.listings.newest_dates(None if dataset is None else [dataset])
    return [one for one in records if not (one.revoked_at or _has_expired(one, newest, now))]


def _has_expired(record: WaiverRecord, newest_dates: dict[str, date], now: datetime) -> bool:
    # A waiver goes by as-of dates, so it is of use until the data has passed its end too.
    today = min(now.date(), newest_dates.get(record.dataset, date.max))
    return record.last_date < today.isoformat()


def _views(
    context: GateContext, records: list[WaiverRecord], now: datetime, shows_conditions: bool
) -> list[Waiver]:
    """Returns each waiver with its state and the runs that it has released."""
    if not records:
        return []
    datasets = {record.dataset for record in records}
    released: dict[str, dict[str, str]] = {record.waiver_id: {} for record in records}
    with context.ledger.reading() as transaction:
        newest_dates = transaction.listings.newest_dates(datasets)
        newest_runs = {run.dataset: run for run in transaction.runs.newest_of_each(datasets)}
        for waiver_id, gate_id, partition in transaction.waivers.releases(list(released)):
            released[waiver_id][gate_id] = str(partition)

    @cache
    def marks_of(dataset: str) -> Marks | None:
        if not shows_conditions:
            return None
        return current_marks(context, dataset) if dataset in newest_runs else Marks()

    views = []
    for record in WaiverFiles(context.store).with_revocations(records):
        state: WaiverState = "in force"
        if record.revoked_at:
            state = "revoked"
        elif _has_expired(record, newest_dates, now):
            state = "expired"
        elif _has_lapsed(context, record, newest_runs.get(record.dataset)):
            state = "lapsed"
        hides = record.condition is not None and is_secret(
            record.condition, marks_of(record.dataset)
        )
        document = record.to_document(hides_condition=hides)
        views.append(Waiver(**document, state=state, released=released[record.waiver_id]))
    return views


def _has_lapsed(context: GateContext, record: WaiverRecord, newest: Record | None) -> bool:
    """Returns whether the waived check has changed, as far as the newest run's suite shows."""
    # A run from before the waiver says nothing of how later runs define the check.
    if newest is None or newest.finished_at <= record.at:
        return False
    try:
        return has_lapsed(record, _loaded(Evidence(context.store, newest).text(SUITE)))
    except DqgateError:
        return False


@lru_cache(maxsize=_SUITES_CACHED)
def _loaded(recorded_suite: bytes) -> Suite:
    return Suite.load(json.loads(recorded_suite))
