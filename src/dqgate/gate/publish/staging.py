"""Copies a run's files to a folder from which they can be moved into a target."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.written import WrittenFiles
from dqgate.gate.ledger.records import Record
from dqgate.gate.publish.manifest import files_of
from dqgate.storage.base import Storage
from dqgate.storage.store import Store

_PREFIX = ".dqgate-"  # of a scratch folder within a target


@dataclass(frozen=True)
class StagedFiles:
    """A run's files, ready to be moved into a target."""

    run: Record
    target: Storage
    folder: Path


@contextmanager
def stage_files(
    store: Store, run: Record, target: Storage, written: WrittenFiles | None = None
) -> Iterator[StagedFiles]:
    """Yields copies of the run's files. What is left of them is deleted.

    Each is compared with its hash, unless it is among the `written` files and untouched.
    """
    with scratch_folder(store, target) as scratch:
        evidence = Evidence(store, run, written or WrittenFiles())
        data = evidence.data(scratch / "fetched")
        names = [file.name for file in files_of(store, run)]
        with target.map_errors("write to"):
            evidence.content().copy(data, scratch / "new", evidence.written, names)
        yield StagedFiles(run, target, scratch / "new")


@contextmanager
def scratch_folder(store: Store, target: Storage) -> Iterator[Path]:
    """Yields a folder one rename away from the target, if possible out of its readers' sight."""
    with store.workspace() as work:
        if not target.local:
            yield work
            return
        with target.map_errors("write to"):
            target.local.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=target.local))
        with suppress(OSError):  # The store is on another disk, so the folder stays in the target.
            scratch = scratch.rename(work / "staging")
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def scratch_folders_in(target: Path) -> Iterator[Path]:
    """Yields the folders of a target that have the name and the layout of a scratch folder."""
    for path in target.glob(f"{_PREFIX}*"):
        has_own_name = re.fullmatch(r"[a-z0-9_]{8}", path.name.removeprefix(_PREFIX))
        if has_own_name and {entry.name for entry in path.glob("*")} <= {"new", "old", "fetched"}:
            yield path
