"""Where each partition stands, and which never arrived."""

from dataclasses import dataclass, field
from datetime import date, datetime
from itertools import islice

from sqlalchemy import select
from sqlalchemy.engine import Connection

from dqgate.calendars import DAY
from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Decision, decisions_on, find_runs
from dqgate.gate.ledger.tables import datasets, incidents, partitions, runs
from dqgate.gate.settings.project import Dataset
from dqgate.gate.settings.schedule import Schedule
from dqgate.wording import closest

MISSING, CLOSED, DUE = "never arrived", "closed", "due"
_DATES_SHOWN, _FEWEST_DATES = 100, 5  # shared among the datasets; for each
_BATCH = 500  # databases limit the parameters of a query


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
    site: GateContext, dataset: str | None, last: int | None, now: datetime
) -> list[PartitionStatus]:
    if last is not None and not 0 < last <= 1_000_000:
        raise UsageError("--last takes a number of dates, from 1 to 1,000,000")
    recorded: dict[str, list[PartitionStatus]] = {}
    names = set(site.project.datasets)
    if site.ledger.exists():
        with site.ledger.reading() as connection:
            names |= set(connection.scalars(select(datasets.c.dataset)))
            chosen = names if dataset is None else names & {dataset}
            last = last or max(_DATES_SHOWN // max(len(chosen), 1), _FEWEST_DATES)
            recorded = {name: _recorded(connection, name, last) for name in chosen}
    if dataset is not None and dataset not in names:
        hint = closest(dataset, sorted(names)) if names else f"Nothing is recorded in {site.store}."
        raise UsageError(f"no dataset {dataset!r}. {hint}")
    lines = []
    for name in [dataset] if dataset else names:
        arrived = recorded.get(name, [])
        lines += arrived + _absent(name, site.project.dataset(name), arrived, last, now)
    return sorted(lines, key=lambda line: (line.dataset_id, line.as_of_date, line.part or ""))


def _recorded(connection: Connection, dataset: str, last: int) -> list[PartitionStatus]:
    """The newest dates, and any older partition that still awaits a decision."""
    own = partitions.c.dataset == dataset
    dates = select(partitions.c.as_of).where(own).distinct().order_by(partitions.c.as_of.desc())
    first = min(connection.scalars(dates.limit(last)), default="")
    undecided = select(incidents.c.as_of).where(
        incidents.c.dataset == dataset, incidents.c.closed_at.is_(None), incidents.c.as_of < first
    )
    pairs = select(partitions.c.latest, partitions.c.current).where(own)
    shown = (partitions.c.as_of >= first, partitions.c.as_of.in_(undecided))
    rows = (row for which in shown for row in connection.execute(pairs.where(which)).all())
    lines = []
    while batch := list(islice(rows, _BATCH)):
        numbers = {number for row in batch for number in row if number}
        found = {run.number: run for run in find_runs(connection, runs.c.number.in_(numbers))}
        made = {
            d.gate_id: d for d in decisions_on(connection, *(r.gate_id for r in found.values()))
        }
        for latest, current in batch:
            run = found[latest]
            lines.append(
                PartitionStatus(
                    dataset_id=dataset,
                    as_of_date=run.as_of,
                    part=run.part or None,
                    state=CLOSED if run.closed_day and run.may_flow else run.state,
                    quality_status=run.status,
                    gate_id=run.gate_id,
                    current_gate_id=found[current].gate_id if current else None,
                    row_count=run.row_count,
                    failed_checks=[check["name"] for check in run.failed_checks],
                    decision=made.get(run.gate_id),
                )
            )
    return lines


def _absent(
    dataset: str, settings: Dataset, arrived: list[PartitionStatus], last: int | None, now: datetime
) -> list[PartitionStatus]:
    if not (schedule := settings.schedule):
        return []
    today = now.astimezone(schedule.zone).date()
    dates = sorted({date.fromisoformat(line.as_of_date) for line in arrived})
    if last and len(dates) >= last:  # there may be earlier ones, which are not in view
        day = max(dates[-last], settings.starts or date.min)
    elif settings.starts or dates:
        day = settings.starts or dates[0]
    else:
        day = last_missed(schedule, today, now)
    lines, there = [], set(dates)
    while day <= today:
        if day not in there and (state := absence(schedule, day, now)):
            due = None if state == CLOSED else schedule.deadline(day).isoformat()
            lines.append(
                PartitionStatus(dataset_id=dataset, as_of_date=str(day), state=state, due=due)
            )
        day += DAY
    return lines


def absence(schedule: Schedule, day: date, now: datetime) -> str | None:
    """What a day without a run is. Between the days of a weekly cadence, nothing."""
    if schedule.expects(day):
        return MISSING if schedule.deadline(day) < now else DUE
    return None if schedule.is_weekly else CLOSED


def last_missed(schedule: Schedule, day: date, now: datetime) -> date:
    """Where nothing has ever come: the last day on which it should have."""
    while absence(schedule, day, now) != MISSING:
        day -= DAY
    return day
