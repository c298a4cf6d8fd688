"""Deletes old snapshots: never evidence, current data, or a run that awaits review."""

import json
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import and_, or_, select, update

from dqgate.errors import Blocked, UsageError
from dqgate.gate.context import GateContext, log
from dqgate.gate.evidence.content import Content, File, file_hash
from dqgate.gate.evidence.files import INPUTS, Evidence, folder_of, key_of
from dqgate.gate.ledger.connection import timestamp
from dqgate.gate.ledger.records import STARTED, find_runs
from dqgate.gate.ledger.tables import partitions, runs, targets
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Detached
from dqgate.gate.publish.publisher import STAGING_PREFIX
from dqgate.storage.store import Store

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_LONGEST_RUN = timedelta(days=1)  # what is unfinished after this has been killed
_AREAS = ("snapshots", "quarantine")
_KEYS = select(runs.c.gate_id, runs.c.dataset, runs.c.as_of, runs.c.state)


def parse_age(age: str | timedelta) -> timedelta:
    if isinstance(age, timedelta):
        return age
    if not (found := re.fullmatch(r"(\d{1,5})([smhdw])", age)):
        raise UsageError(f"--older-than takes an age such as 90d, 12h or 4w, not {age!r}")
    return timedelta(**{_UNITS[found[2]]: int(found[1])})


def prune(site: GateContext, age: timedelta, dry_run: bool) -> list[str]:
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
    killed = (
        runs.c.state == STARTED,
        runs.c.started_at < timestamp(now - max(age, _LONGEST_RUN)),
        runs.c.snapshot_left.is_(None),
    )
    with site.ledger.reading() as connection:
        candidates = connection.execute(_KEYS.where(or_(and_(*unneeded), and_(*killed)))).all()
    in_use = _read_in_place(site) if candidates else set()
    in_use |= {
        row.gate_id
        for row in candidates
        # A ledger that is older than the store takes a run that has finished for a killed one.
        if row.state == STARTED and site.journal.has_finished(_partition(row), row.gate_id)
    }
    free = runs.c.gate_id.not_in(in_use)
    with site.ledger.writing() as connection:
        old = [run.gate_id for run in find_runs(connection, *unneeded, free)]
        if dry_run:
            return old
        # The ledger lets go first, so that it never points at data that is half deleted.
        let_go = update(runs).values(snapshot=None, snapshot_left=True)
        connection.execute(let_go.where(*unneeded, free))
        connection.execute(let_go.where(*killed, free))
        left = connection.execute(_KEYS.where(runs.c.snapshot_left)).all()
        known_targets = connection.execute(select(targets)).all()
    for row in left:
        _delete_data(site.store, _partition(row), row.gate_id, row.state == STARTED)
    with site.ledger.writing() as connection:
        for row in left:
            connection.execute(
                update(runs).where(runs.c.gate_id == row.gate_id).values(snapshot_left=False)
            )
    for key, dataset in known_targets:
        with suppress(Detached):
            if folder := site.bindings.locate(dataset, key).local:
                _clear_leftovers(filter(_is_staging, folder.glob(f"{STAGING_PREFIX}*")), now)
    if site.store.local:
        work = site.store.local / site.store.WORK
        _clear_leftovers(work.glob(f"{site.store.WORK_PREFIX}*"), now)
    return old


def _partition(row: Any) -> PartitionKey:
    return PartitionKey(row.dataset, row.as_of)


def _read_in_place(site: GateContext) -> set[str]:
    """Returns the runs whose kept data is the input of a current run that has no copy of it."""
    current = select(partitions.c.current).where(partitions.c.current.isnot(None))
    with site.ledger.reading() as connection:
        readers = find_runs(connection, runs.c.number.in_(current), runs.c.snapshot.is_(None))
    gate_ids: set[str] = set()
    for run in readers:
        with suppress(Blocked):  # without its evidence, the run is released to nobody
            for origin in Evidence(site.store, run).origins():
                for key in site.store.keys_of(origin):
                    gate_ids.update(key.split("/")[3:4])  # AREA/DATASET/DATE/ID
    return gate_ids


def _delete_data(store: Store, partition: PartitionKey, gate_id: str, was_killed: bool) -> None:
    """Deletes the files that the run's inputs.json lists, where they are unchanged."""
    listing = store.read(f"{key_of('runs', partition, gate_id)}/{INPUTS}")
    try:
        inputs = json.loads(listing or b"")["inputs"]
        contents = {role: Content.from_dict(content) for role, content in inputs.items()}
    except (ValueError, KeyError, TypeError):
        contents = {}
    for area in _AREAS:
        folder = key_of(area, partition, gate_id)
        if was_killed and not contents:  # it wrote no list, and nobody was told of its folder
            store.remove(folder)
        for role, content in contents.items():
            for file in content.files:
                key = f"{folder}/{folder_of(role)}/{content.kept_name(file)}"
                if _is_unchanged(store, key, file):
                    store.remove_file(key, up_to=folder)
        if store.names_in(folder):
            log.warning("%s stays: it holds files that dqgate did not write", store.path(folder))


def _is_unchanged(store: Store, key: str, file: File) -> bool:
    """On a disk the file is hashed. In a bucket, only its size is compared."""
    if store.size(key) != file.size:
        return False
    with store.trouble("read"):
        return not store.local or file_hash(store.local / key) == file.sha256


def _is_staging(path: Path) -> bool:
    """Whether a folder in a target has the name and the layout that publishing gives it."""
    if not re.fullmatch(r"[a-z0-9_]{8}", path.name.removeprefix(STAGING_PREFIX)):
        return False
    return {entry.name for entry in path.glob("*")} <= {"new", "old", "fetched"}


def _clear_leftovers(paths: Iterable[Path], now: datetime) -> None:
    for path in paths:
        with suppress(FileNotFoundError):  # a live run has just cleared its own
            is_folder = path.is_dir() and not path.is_symlink()
            if is_folder and path.stat().st_mtime < (now - _LONGEST_RUN).timestamp():
                shutil.rmtree(path)
