"""What only a local disk offers: scratch folders, flushing, and hashes without a download."""

import hashlib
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


def file_hash(path: Path) -> str:
    """Returns a file's SHA-256, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
