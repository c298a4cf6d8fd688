"""A temporary folder for copies of data."""

import shutil
import tempfile
import weakref
from pathlib import Path

from dqgate.errors import RunError


class ScratchFolder:
    """A private folder that is removed when the last reference to this object goes."""

    def __init__(self) -> None:
        try:
            self.path = Path(tempfile.mkdtemp(prefix="dqgate-"))
        except OSError as error:
            raise RunError(f"cannot make a temporary folder: {error.strerror}") from None
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
