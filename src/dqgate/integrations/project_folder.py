"""Enters the folder that an integration's `project` argument names."""

import os
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from dqgate.errors import UsageError

PathLike = str | os.PathLike[str]


@contextmanager
def inside(project: PathLike | None) -> Iterator[None]:
    """Makes the project's folder the working directory, if one is given. Raises `UsageError`."""
    if project is not None and not Path(project).is_dir():
        raise UsageError(f"project must be a folder, and {project} is none")
    with chdir(project or "."):
        yield
