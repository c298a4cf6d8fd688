"""Keeps a report or an export from being written over the gate's own files."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from dqgate.errors import UsageError
from dqgate.evaluation.path_templates import may_name
from dqgate.gate.context import GateContext
from dqgate.gate.partition import DATE_FOLDER_PREFIX
from dqgate.gate.publish.binding import Bindings
from dqgate.gate.settings.project import Project
from dqgate.storage.store import Store
from dqgate.suite.resolve import PROJECT_FILE


def require_outside(
    context: GateContext, paths: Iterable[Path], target: Path | None = None
) -> None:
    """Refuses a path among a store's files, or in a partition's folder of a known target."""
    for path in paths:
        _require_outside_stores(path)
        if context.ledger.file and context.ledger.file.resolve() == path.resolve():
            raise UsageError(f"{path} is the ledger; writing there would destroy it")
        if path.suffix.lower() == ".json":  # No other kind of report is read as data.
            _require_no_input_of(context.project, path)
        possible = _possible_targets(path)
        if possible and possible & _known_targets(context, target):
            raise UsageError(f"{path} lies among published data; write it elsewhere")


def require_unowned(
    paths: Iterable[Path], store: str | os.PathLike[str] | None, ledger: str | None
) -> None:
    """Refuses the same paths, and opens the store only for a path in a partition's folder."""
    for path in paths:
        _require_outside_stores(path)
        if _possible_targets(path):
            require_outside(GateContext.open(store, ledger), [path])


def require_no_data(context: GateContext, path: Path, is_own: Callable[[Path], bool]) -> None:
    """Refuses the same paths for a file in a format of data, and one that has other content."""
    require_outside(context, [path])
    _require_no_input_of(context.project, path)
    if _known_targets(context, None).intersection(_folders_above(path)):
        raise UsageError(f"{path} lies among published data; write it elsewhere")
    if path.is_file() and not is_own(path):
        raise UsageError(f"{path} exists and holds something else; write to another file")


def _require_no_input_of(project: Project, path: Path) -> None:
    """Refuses a file that a dataset would read on some date."""
    for dataset in project.datasets:
        settings = project.dataset(dataset)
        patterns = []
        for setting in (*(settings.data or ()), *settings.ref.values()):
            with suppress(UsageError):  # It needs a variable which is not set.
                patterns.append(project.location(setting))
        if any(may_name(pattern, os.path.abspath(path)) for pattern in patterns):
            raise UsageError(f"{path} lies among the data of {dataset}; write it elsewhere")


def _require_outside_stores(path: Path) -> None:
    if path.name == PROJECT_FILE and path.exists():
        raise UsageError(f"{path} holds a project's settings; write it elsewhere")
    for folder in _folders_above(path):
        if Store.owns(folder):
            raise UsageError(f"{path} lies among the store's own files; write it elsewhere")


def _possible_targets(path: Path) -> set[Path]:
    """Returns the folders above the path that are laid out like a publish target."""
    folders = _folders_above(path)
    return {folder.parent for folder in folders if folder.name.startswith(DATE_FOLDER_PREFIX)}


def _known_targets(context: GateContext, target: Path | None) -> set[Path]:
    """Returns the local folders to which this store publishes, or has published."""
    folders = [target]
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            owners = transaction.targets.folder_owners()
        for key, dataset in owners.items():
            folders.append(context.store.target_at(key).local)
            folders.append(Bindings(context).last_seen(dataset, key).local)
    return {folder for folder in folders if folder}


def _folders_above(path: Path) -> list[Path]:
    # Only the folder is resolved, since writing replaces a link and not the file behind it.
    folder = path.parent.resolve()
    return [folder, *folder.parents]
