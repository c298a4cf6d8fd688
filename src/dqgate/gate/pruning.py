"""Deletes old snapshots: never evidence, current data, or a run that awaits review."""

import re
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import select, update

from dqgate.errors import UsageError
from dqgate.gate.evidence import key_of
from dqgate.gate.ledger.connection import timestamp
from dqgate.gate.ledger.records import STARTED, find_runs
from dqgate.gate.ledger.tables import partitions, runs, targets
from dqgate.gate.partition import Partition
from dqgate.gate.publishing import STAGING_PREFIX
from dqgate.gate.site import Site

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LONGEST_RUN = timedelta(days=1)  # what is unfinished after this has been killed
_AREAS = ("snapshots", "quarantine")


def parse_age(age: str | timedelta) -> timedelta:
    if isinstance(age, timedelta):
        return age
    if not (found := re.fullmatch(r"(\d{1,5})([smhdw])", age)):
        raise UsageError(f"--older-than takes an age such as 90d, 12h or 4w, not {age!r}")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def prune(site: Site, age: timedelta, dry_run: bool) -> list[str]:
    """The gate ids of the runs whose data it deleted."""
    if not site.ledger.exists():
        return []
    now = datetime.now(UTC)
    current = select(partitions.c.current).where(partitions.c.current.isnot(None))
    unneeded = (
        runs.c.snapshot.isnot(None),
        runs.c.state != "quarantined",
        runs.c.number.not_in(current),
        runs.c.finished_at < timestamp(now - age),
    )
    with site.ledger.writing() as connection:
        old = [run.gate_id for run in find_runs(connection, *unneeded)]
        if dry_run:
            return old
        # The ledger lets go first, so that it never points at data that is half deleted.
        connection.execute(update(runs).where(*unneeded).values(snapshot=None, snapshot_left=True))
        killed = (
            runs.c.state == STARTED,
            runs.c.started_at < timestamp(now - max(age, _LONGEST_RUN)),
        )
        connection.execute(
            update(runs).where(*killed, runs.c.snapshot_left.is_(None)).values(snapshot_left=True)
        )
        where = select(runs.c.gate_id, runs.c.dataset, runs.c.as_of)
        left = connection.execute(where.where(runs.c.snapshot_left)).all()
        keys = list(connection.scalars(select(targets.c.target)))
    for gate_id, dataset, as_of in left:
        for area in _AREAS:
            site.store.remove(key_of(area, Partition(dataset, as_of), gate_id))
    with site.ledger.writing() as connection:
        for gate_id, *_ in left:
            connection.execute(
                update(runs).where(runs.c.gate_id == gate_id).values(snapshot_left=False)
            )
    for folder in (site.store.target_at(key).local for key in keys):
        if folder:
            _clear_leftovers(folder, f"{STAGING_PREFIX}*", now)
    if site.store.local:
        _clear_leftovers(site.store.local / site.store.WORK, f"{site.store.WORK_PREFIX}*", now)
    return old


def _clear_leftovers(folder: Path, pattern: str, now: datetime) -> None:
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):  # a live run has just cleared its own
            if path.stat().st_mtime < (now - _LONGEST_RUN).timestamp():
                shutil.rmtree(path)
