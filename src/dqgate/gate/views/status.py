"""`dqgate status`: where each partition stands, and which ones never arrived."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime
from typing import Any, NamedTuple

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.queries.partitions import RunNumbers
from dqgate.gate.ledger.records import Decision, Record
from dqgate.gate.ledger.transaction import MOST_PARAMETERS, Transaction
from dqgate.gate.partition import PartitionKey, as_of_text, fields_of, time_of
from dqgate.gate.views.absences import CLOSED, Absence, absences, first_expected
from dqgate.gate.views.waivers import Waiver, waivers_of
from dqgate.wording import closest

_DATES_IN_ALL = 100  # by default, the datasets share so many dates
_FEWEST_DATES = 5  # of each dataset
_MOST_DATES_WITH_PERIODS = 7  # by default
_ONLY_IF_SET = (
    "as_of_time",
    "current_quality_status",
    "current_state",
    "target_lags",
    "stale_reason",
    "waiver_ids",
    "rows_held",
    "held_gate_id",
    "held_state",
    "waivers",
)


@dataclass(frozen=True, kw_only=True)
class PartitionStatus:
    """A partition's newest run. Without one, `state` is "never arrived", "due" or "closed"."""

    dataset_id: str
    as_of_date: str
    as_of_time: str | None = None  # the start, in UTC, of a period that is shorter than a day
    part: str | None = None
    state: str
    quality_status: str | None = None
    gate_id: str | None = None
    current_gate_id: str | None = None  # an earlier run, where that is still what consumers get
    current_quality_status: str | None = None  # of that run, unless it is the newest
    current_state: str | None = None  # likewise
    target_lags: bool = False  # the publish target may hold other data than consumers should get
    row_count: int | None = None
    failed_checks: list[str] = field(default_factory=list)
    decision: Decision | None = None
    due: str | None = None
    stale: bool = False  # the run that consumers get is built on data that has been replaced
    stale_reason: str | None = None
    waiver_ids: list[str] = field(default_factory=list)  # of the waivers that released the run
    rows_held: int = 0  # which the run that consumers get lacks
    held_gate_id: str | None = None  # the delivery that has them
    held_state: str | None = None  # and its state: "held" while the rows await a decision
    waivers: list[Waiver] = field(default_factory=list)  # the dataset's, on its last line only


class _Recorded(NamedTuple):
    """What the ledger has of one dataset, as far as it is in view."""

    lines: list[PartitionStatus]
    runs: list[Record]  # the latest run of each line
    oldest: str | None  # the first `as_of` that has a run, in view or not
    first_date: date | None  # in view; None if that leaves no date out


_NOTHING_RECORDED = _Recorded([], [], None, None)


def status(
    context: GateContext, dataset: str | None, last: int | None, now: datetime
) -> list[PartitionStatus]:
    """Returns the `last` dates of one dataset or of all, and any older unsettled partition."""
    if last is not None and not 0 < last <= 1_000_000:
        raise UsageError("--last takes a number of dates, from 1 to 1,000,000")
    recorded: dict[str, _Recorded] = {}
    names = set(context.project.datasets)
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            names.update(transaction.partitions.datasets())
            chosen = names if dataset is None else names & {dataset}
            lagging = transaction.partitions.lagging()
            recorded = {
                name: _recorded(transaction, name, last, len(chosen), lagging) for name in chosen
            }
    if dataset is not None and dataset not in names:
        hint = (
            closest(dataset, sorted(names)) if names else f"Nothing is recorded in {context.store}."
        )
        raise UsageError(f"no dataset {dataset!r}. {hint}")
    waivers = waivers_of(context, dataset, now)
    lines = []
    for name in [dataset] if dataset else sorted(names):
        settings = context.project.dataset(name)
        known = recorded.get(name, _NOTHING_RECORDED)
        since = first_expected(settings, known.oldest, now)
        if known.first_date:
            since = max(since, as_of_text(known.first_date))
        absent = [_absent_line(name, one) for one in absences(settings, known.runs, since, now)]
        own = sorted(known.lines + absent, key=lambda line: (time_order(line), line.part or ""))
        if own:
            own[-1] = replace(own[-1], waivers=[one for one in waivers if one.dataset_id == name])
        lines += own
    return lines


def time_order(line: PartitionStatus) -> tuple[str, str]:
    """Returns a key that sorts lines by their date and period."""
    return line.as_of_date, line.as_of_time or ""


def status_document(line: PartitionStatus) -> dict[str, Any]:
    """Returns a line as `status --json` prints it. Some of its fields appear only if set."""
    document = asdict(line)
    for name in _ONLY_IF_SET:
        if not document[name]:
            del document[name]
    return document


def _recorded(
    transaction: Transaction,
    dataset: str,
    last: int | None,
    sharing: int,
    lagging: Collection[PartitionKey],
) -> _Recorded:
    """Returns the newest dates, and any older partition that is undecided, stale or `lagging`.

    Without `last`, the number of dates depends on how many datasets are `sharing` the screen.
    """
    oldest, newest = transaction.listings.date_range(dataset)
    if not newest:
        return _NOTHING_RECORDED
    if last is None:
        last = max(_DATES_IN_ALL // sharing, _FEWEST_DATES)
        if time_of(newest):
            last = min(last, _MOST_DATES_WITH_PERIODS)
    dates = transaction.partitions.newest_dates(dataset, last)
    older = [one for one in lagging if one.dataset == dataset and one.day < dates[0]]
    recent = transaction.partitions.recent_and_unsettled(dataset, dates[0])
    partitions = list({*recent, *_run_numbers(transaction, older)})
    found = _Recorded([], [], oldest, dates[0] if len(dates) == last else None)
    for start in range(0, len(partitions), MOST_PARAMETERS):
        batch = partitions[start : start + MOST_PARAMETERS]
        numbers = {number for pair in batch for number in pair if number}
        runs = {run.number: run for run in transaction.runs.with_numbers(numbers)}
        decisions = transaction.decisions.on(*(run.gate_id for run in runs.values()))
        newest_decision = {decision.gate_id: decision for decision in decisions}
        held_ids = [run.held_gate_id for run in runs.values() if run.held_gate_id]
        deliveries = (
            {run.gate_id: run for run in transaction.runs.stubs(held_ids)} if held_ids else {}
        )
        for latest, current in batch:
            run = runs[latest]
            current_run = runs[current] if current else None
            found.runs.append(run)
            line = _line(run, current_run, newest_decision.get(run.gate_id))
            if run.partition in lagging:
                line = replace(line, target_lags=True)
            if current_run and current_run.held_gate_id:
                line = replace(
                    line,
                    rows_held=current_run.rows_held or 0,
                    held_gate_id=current_run.held_gate_id,
                    held_state=deliveries[current_run.held_gate_id].state,
                )
            found.lines.append(line)
    return found


def _run_numbers(transaction: Transaction, partitions: list[PartitionKey]) -> list[RunNumbers]:
    states = filter(None, map(transaction.partitions.state, partitions))
    return [
        RunNumbers(state.latest.number, state.current.number if state.current else None)
        for state in states
    ]


def _state_of(run: Record) -> str:
    return CLOSED if run.closed_day and run.may_flow else run.state


def _line(run: Record, current: Record | None, decision: Decision | None) -> PartitionStatus:
    when = fields_of(run.as_of)
    other = current if current and current.gate_id != run.gate_id else None
    return PartitionStatus(
        dataset_id=run.dataset,
        as_of_date=when["as_of_date"],
        as_of_time=when.get("as_of_time"),
        part=run.part or None,
        state=_state_of(run),
        quality_status=run.status,
        gate_id=run.gate_id,
        current_gate_id=current.gate_id if current else None,
        current_quality_status=other.status if other else None,
        current_state=_state_of(other) if other else None,
        row_count=run.row_count,
        failed_checks=run.failed_check_names,
        decision=decision,
        stale=bool(current and current.stale),
        stale_reason=current.stale_reason if current else None,
        waiver_ids=run.waiver_ids,
    )


def _absent_line(dataset: str, absence: Absence) -> PartitionStatus:
    when = fields_of(absence.as_of)
    return PartitionStatus(
        dataset_id=dataset,
        as_of_date=when["as_of_date"],
        as_of_time=when.get("as_of_time"),
        part=absence.part or None,
        state=absence.state,
        due=absence.due.isoformat() if absence.due else None,
    )
