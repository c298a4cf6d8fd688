"""The gate's store, which holds the evidence of runs and the data that they keep."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dqgate.storage.base import Storage


class Store(Storage):
    """The gate's own storage: evidence in `runs/`, and data in `snapshots/` and `quarantine/`."""

    WORK = "work"
    WORK_PREFIX = "dqgate-"
    LEDGER_IDS = "ledger-id"
    FOLDERS = (
        "runs",
        "snapshots",
        "quarantine",
        WORK,
        LEDGER_IDS,
        "journal",
        "revocations",
        "waivers",
        "dependants",
        "published",
        "targets",
        "ledger.sqlite.leases",  # the lock files of the default ledger
    )

    @classmethod
    def owns(cls, folder: Path) -> bool:
        """Returns whether a local folder is one of the top-level folders of any store."""
        return folder.name in cls.FOLDERS and (folder.parent / cls.LEDGER_IDS).is_dir()

    def create(self) -> None:
        """Makes a local store's folder, if it is not there yet."""
        if self.local and not self.local.exists():
            with self.map_errors("create the store"):
                self.local.mkdir(parents=True, exist_ok=True)
                (self.local / ".gitignore").write_text("*\n")  # it holds data

    def key_for(self, target: Storage) -> str:
        """Returns the ledger's name for a target.

        A target beside the store gets a relative name, so that it can move with the project.
        """
        if self.local and target.local and target.local.is_relative_to(self.local.parent):
            return target.local.relative_to(self.local.parent).as_posix()
        return target.uri

    def target_at(self, key: str) -> Storage:
        """Returns the target that `key_for` gave this name."""
        if self.local and "://" not in key:
            return Storage(self.local.parent / key)
        return Storage(key)

    def mark(self, key: str) -> None:
        """Creates an empty file, whose name is all that it says."""
        with self.map_errors("write to"):
            if self.local:
                (self.local / key).parent.mkdir(parents=True, exist_ok=True)
            self.fs.touch(self.path(key))

    def write(self, key: str, content: bytes) -> None:
        """Creates or replaces a small file, which is never seen half written."""
        with self.map_errors("write to"):
            if not self.local:
                self.fs.pipe_file(self.path(key), content)
                return
            with self.workspace() as work:
                (work / "draft").write_bytes(content)
                self.take_file(work / "draft", key)

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """Yields a scratch folder from which `take` is a rename. `prune` clears any left over."""
        with self.map_errors("write to"):
            parent = self.local / self.WORK if self.local else None
            if parent:
                parent.mkdir(exist_ok=True)
            folder = tempfile.mkdtemp(prefix=self.WORK_PREFIX, dir=parent)
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
