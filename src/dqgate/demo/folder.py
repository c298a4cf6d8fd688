"""Takes a folder for the sample project, and gives it back as it was if the build fails."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dqgate.errors import UsageError

_MARKER = ".unfinished"


@contextmanager
def new_or_empty(folder: Path) -> Iterator[None]:
    """Makes the folder unless it is there and empty. Raises `UsageError` for anything else."""
    is_new = not os.path.lexists(folder)
    if is_new and not folder.parent.is_dir():
        raise UsageError(f"there is no folder {folder.parent} to make {folder.name} in")
    if is_new:
        folder.mkdir()
    elif not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Name a new or empty one: dqgate demo DIR")
    elif any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Name a new or empty folder: dqgate demo DIR")
    # Of two commands that both found the folder empty, only one can make the marker.
    (folder / _MARKER).touch(exist_ok=False)
    try:
        yield
    except BaseException:
        _empty(folder)
        if is_new:
            folder.rmdir()
        raise
    (folder / _MARKER).unlink()


def _empty(folder: Path) -> None:
    for path in list(folder.iterdir()):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
