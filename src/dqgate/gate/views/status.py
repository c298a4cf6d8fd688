"""`dqgate status`: where each partition stands, and which ones never arrived."""

from dataclasses import dataclass, field
from datetime import date, datetime

from dqgate.calendars import DAY
from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Decision, Record
from dqgate.gate.ledger.transaction import MOST_PARAMETERS, Transaction
from dqgate.gate.partition import PartitionKey, as_of_text
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.schedule import Schedule
from dqgate.wording import closest

# The states of a date without a run.
MISSING = "never arrived"
CLOSED = "closed"
DUE = "due"

_DATES_IN_ALL = 100  # by default, the datasets share so many dates
_FEWEST_DATES = 5  # of each dataset


@dataclass(frozen=True, kw_only=True)
class PartitionStatus:
    """A partition's newest run. Without one, `state` is "never arrived", "due" or "closed"."""

    dataset_id: str
    as_of_date: str
    part: str | None = None
    state: str
    quality_status: str | None = None
    gate_id: str | None = None
    current_gate_id: str | None = None  # an earlier run, where that is still what consumers get
    row_count: int | None = None
    failed_checks: list[str] = field(default_factory=list)
    decision: Decision | None = None
    due: str | None = None


def status(
    context: GateContext, dataset: str | None, last: int | None, now: datetime
) -> list[PartitionStatus]:
    """Returns the `last` dates of one dataset or of all, and whatever awaits a decision."""
    if last is not None and not 0 < last <= 1_000_000:
        raise UsageError("--last takes a number of dates, from 1 to 1,000,000")
    recorded: dict[str, list[PartitionStatus]] = {}
    names = set(context.project.datasets)
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            names.update(transaction.partitions.datasets())
            chosen = names if dataset is None else names & {dataset}
            last = last or max(_DATES_IN_ALL // max(len(chosen), 1), _FEWEST_DATES)
            recorded = {name: _recorded(transaction, name, last) for name in chosen}
    if dataset is not None and dataset not in names:
        hint = (
            closest(dataset, sorted(names)) if names else f"Nothing is recorded in {context.store}."
        )
        raise UsageError(f"no dataset {dataset!r}. {hint}")
    lines = []
    for name in [dataset] if dataset else names:
        arrived = recorded.get(name, [])
        lines += arrived + _absent(name, context.project.dataset(name), arrived, last, now)
    return sorted(lines, key=_partition_of)


def _partition_of(line: PartitionStatus) -> PartitionKey:
    return PartitionKey(line.dataset_id, line.as_of_date, line.part or "")


def _recorded(transaction: Transaction, dataset: str, last: int) -> list[PartitionStatus]:
    """Returns the newest dates, and any older partition that still awaits a decision."""
    partitions = transaction.partitions.recent_and_undecided(dataset, last)
    lines = []
    for start in range(0, len(partitions), MOST_PARAMETERS):
        batch = partitions[start : start + MOST_PARAMETERS]
        numbers = {number for pair in batch for number in pair if number}
        runs = {run.number: run for run in transaction.runs.with_numbers(numbers)}
        decisions = transaction.decisions.on(*(run.gate_id for run in runs.values()))
        newest_decision = {decision.gate_id: decision for decision in decisions}
        for latest, current in batch:
            run = runs[latest]
            current_run = runs[current] if current else None
            lines.append(_line(run, current_run, newest_decision.get(run.gate_id)))
    return lines


def _line(run: Record, current: Record | None, decision: Decision | None) -> PartitionStatus:
    return PartitionStatus(
        dataset_id=run.dataset,
        as_of_date=run.as_of,
        part=run.part or None,
        state=CLOSED if run.closed_day and run.may_flow else run.state,
        quality_status=run.status,
        gate_id=run.gate_id,
        current_gate_id=current.gate_id if current else None,
        row_count=run.row_count,
        failed_checks=run.failed_check_names,
        decision=decision,
    )


def _absent(
    dataset: str, settings: Dataset, arrived: list[PartitionStatus], last: int | None, now: datetime
) -> list[PartitionStatus]:
    """Returns a line for each date up to today that the dataset's cadence has, and no run."""
    schedule = settings.schedule
    if not schedule:
        return []
    today = now.astimezone(schedule.zone).date()
    dates = sorted({_partition_of(line).day for line in arrived})
    if last and len(dates) >= last:  # There may be earlier dates, which are not in view.
        day = max(dates[-last], settings.starts or date.min)
    elif settings.starts or dates:
        day = settings.starts or dates[0]
    else:
        day = last_missed(schedule, today, now)
    lines = []
    with_runs = set(dates)
    while day <= today:
        if day not in with_runs and (state := state_without_run(schedule, day, now)):
            due = None if state == CLOSED else schedule.deadline(day).isoformat()
            lines.append(
                PartitionStatus(
                    dataset_id=dataset, as_of_date=as_of_text(day), state=state, due=due
                )
            )
        day += DAY
    return lines


def state_without_run(schedule: Schedule, day: date, now: datetime) -> str | None:
    """Returns the state of a day that has no run, or None between the days of a weekly cadence."""
    if schedule.expects(day):
        return MISSING if schedule.deadline(day) < now else DUE
    return None if schedule.is_weekly else CLOSED


def last_missed(schedule: Schedule, day: date, now: datetime) -> date:
    """Returns the last day, up to this one, whose data is overdue if it has no run."""
    while state_without_run(schedule, day, now) != MISSING:
        day -= DAY
    return day
