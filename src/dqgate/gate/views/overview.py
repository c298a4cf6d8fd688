"""What awaits a decision, and each dataset's days. No query reads more than a page shows."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import bindparam, func, select
from sqlalchemy.engine import Connection

from dqgate.errors import UsageError
from dqgate.gate.ledger.records import LATEST
from dqgate.gate.ledger.tables import datasets, incidents, partitions, runs
from dqgate.gate.settings.project import Dataset
from dqgate.gate.views.status import CLOSED, absence, last_missed

NO_RUN = "no run"  # and none was expected
_WORST_FIRST = ("quarantined", "revoked", "rejected", "approved", "warn", "pass", CLOSED)

_OWN = partitions.c.dataset == bindparam("dataset")
_KINDS = (partitions.c.as_of, runs.c.state, runs.c.status, runs.c.closed_day)
_DAYS = (
    select(*_KINDS, func.min(runs.c.gate_id), func.count())
    .select_from(LATEST)
    .where(_OWN, partitions.c.as_of.between(bindparam("first"), bindparam("last")))
    .group_by(*_KINDS)
)
# Apart, each end is one step in an index.
_ENDS = select(
    *(select(end(partitions.c.as_of)).where(_OWN).scalar_subquery() for end in (func.min, func.max))
)
# Naming the datasets lets the index skip the closed incidents.
_OPEN = incidents.c.dataset.in_(select(datasets.c.dataset)), incidents.c.closed_at.is_(None)


class Day(NamedTuple):
    """A date of a dataset. Of several parts, the worst stands for it."""

    as_of: str
    kind: str
    gate_id: str | None = None
    parts: int = 0


class Strip(NamedTuple):
    dataset: str
    days: list[Day]
    newest: str | None = None  # the date of its newest run
    trouble: str = ""  # why its calendar cannot tell which days are missing


def kind_of(state: str, status: str, closed_day: bool) -> str:
    if state != "released":
        return state
    return CLOSED if closed_day else status.lower()


def dataset_names(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(datasets.c.dataset)).all()


def count_waiting(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(incidents).where(*_OPEN)) or 0


def waiting(connection: Connection, skip: int, most: int) -> Sequence[Any]:
    """The quarantined runs, oldest date first."""
    order = incidents.c.as_of, incidents.c.opened_at, incidents.c.id
    page = select(incidents).where(*_OPEN).order_by(*order).offset(skip).limit(most).subquery()
    same = [partitions.c[name] == page.c[name] for name in ("dataset", "part", "as_of")]
    about = (runs.c[name] for name in ("gate_id", "dataset", "part", "as_of", "failed_checks"))
    query = select(*about, page.c.opened_at).where(*same, partitions.c.latest == runs.c.number)
    return connection.execute(query.order_by(page.c.as_of, page.c.opened_at, page.c.id)).all()


def strip(
    connection: Connection | None, dataset: str, settings: Dataset, length: int, now: datetime
) -> Strip:
    """It ends today where the dataset has a cadence, and otherwise with its newest date."""
    own, schedule = {"dataset": dataset}, settings.schedule
    oldest, newest = connection.execute(_ENDS, own).one() if connection else (None, None)
    today = now.astimezone(schedule.zone).date() if schedule else now.date()
    last = date.fromisoformat(newest) if newest else today
    last = max(last, today) if schedule else last
    dates = [last - timedelta(n) for n in reversed(range(min(length, last.toordinal())))]
    found: dict[str, Day] = {}
    if connection and newest:
        span = own | {"first": dates[0].isoformat(), "last": last.isoformat()}
        for as_of, state, status, closed, gate_id, parts in connection.execute(_DAYS, span).all():
            day = Day(as_of, kind_of(state, status, closed), gate_id, parts)
            found[as_of] = _worse(found[as_of], day) if as_of in found else day
    trouble = ""
    if schedule:
        try:
            since = settings.starts or (
                date.fromisoformat(oldest) if oldest else last_missed(schedule, today, now)
            )
            for one in dates:
                if since <= one <= today and (as_of := one.isoformat()) not in found:
                    found[as_of] = Day(as_of, absence(schedule, one, now) or NO_RUN)
        except UsageError as error:
            trouble = str(error)
    days = [found.get(as_of) or Day(as_of, NO_RUN) for as_of in map(date.isoformat, dates)]
    return Strip(dataset, days, newest, trouble)


def _worse(one: Day, other: Day) -> Day:
    worst = min(one, other, key=lambda day: _WORST_FIRST.index(day.kind))
    return worst._replace(parts=one.parts + other.parts)
