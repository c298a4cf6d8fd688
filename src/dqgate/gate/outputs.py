"""Keeps a report or an export from being written over the gate's own files."""

import os
from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import select

from dqgate.errors import UsageError
from dqgate.gate.ledger.tables import targets
from dqgate.gate.site import Site
from dqgate.gate.store import Place


def require_outside(site: Site, paths: Iterable[Path], target: Place | None = None) -> None:
    """Refuses a path among the store's files, or in a partition's folder of any known target."""
    if not (paths := list(paths)):
        return
    places = [target] if target else []
    if site.ledger.exists():
        with site.ledger.reading() as connection:
            places += map(site.store.target_at, connection.scalars(select(targets.c.target)))
    for path in paths:
        if _top_folder(path, site.store) in site.store.FOLDERS:
            raise UsageError(f"{path} lies among the store's own files; write it elsewhere")
        if site.ledger.file and site.ledger.file.resolve() == path.resolve():
            raise UsageError(f"{path} is the ledger; writing there would destroy it")
        if any(_top_folder(path, place).startswith("as_of_date=") for place in places):
            raise UsageError(f"{path} lies among published data; write it elsewhere")


def _top_folder(path: Path, place: Place) -> str:
    """Returns the first step from the place to the path, or nothing if the path is not in it."""
    real = Path(os.path.realpath(path.parent), path.name)  # writing replaces a link, not its file
    if place.local and place.local in real.parents:
        return real.relative_to(place.local).parts[0]
    return ""
