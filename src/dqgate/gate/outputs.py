"""Keeps a report or an export from being written over the gate's own files."""

import os
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import select

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.tables import targets
from dqgate.storage.store import Storage, Store
from dqgate.suite.resolve import PROJECT_FILE


def require_outside(
    site: GateContext, paths: Iterable[Path], target: Storage | None = None
) -> None:
    """Refuses a path among a store's files, or in a partition's folder of a known target."""
    for path in paths:
        _require_outside_stores(path)
        if site.ledger.file and site.ledger.file.resolve() == path.resolve():
            raise UsageError(f"{path} is the ledger; writing there would destroy it")
        if (roots := _possible_targets(path)) and roots & _known_targets(site, target):
            raise UsageError(f"{path} lies among published data; write it elsewhere")


def require_unowned(
    paths: Iterable[Path], store: str | os.PathLike[str] | None, ledger: str | None
) -> None:
    """The same for commands that need no store. It opens one only for a path in a dated folder."""
    for path in paths:
        _require_outside_stores(path)
        if _possible_targets(path):
            require_outside(GateContext(store, ledger), [path])


def _require_outside_stores(path: Path) -> None:
    if path.name == PROJECT_FILE and path.exists():
        raise UsageError(f"{path} holds a project's settings; write it elsewhere")
    for folder in _folders_of(path):
        if folder.name in Store.FOLDERS and (folder.parent / Store.LEDGER_IDS).is_dir():
            raise UsageError(f"{path} lies among the store's own files; write it elsewhere")


def _possible_targets(path: Path) -> set[Path]:
    return {folder.parent for folder in _folders_of(path) if folder.name.startswith("as_of_date=")}


def _known_targets(site: GateContext, target: Storage | None) -> set[Path]:
    places = [target] if target else []
    if site.ledger.exists():
        with site.ledger.reading() as connection:
            rows = connection.execute(select(targets)).all()
        for key, dataset in rows:
            places += [site.store.target_at(key), site.bindings.last_seen(dataset, key)]
    return {place.local for place in places if place.local}


def _folders_of(path: Path) -> list[Path]:
    """Only the folder is resolved, since writing replaces a link and not the file behind it."""
    folder = path.parent.resolve()
    return [folder, *folder.parents]
