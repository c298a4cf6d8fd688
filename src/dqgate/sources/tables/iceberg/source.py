"""An Iceberg table as a source."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from dqgate.errors import Changed, NoSuchData, UsageError
from dqgate.sources.base import Relocate, already_published
from dqgate.sources.locating.batch import names_in
from dqgate.sources.tables.iceberg.catalog import PREFIX, IcebergName
from dqgate.sources.tables.iceberg.errors import NoSuchTable
from dqgate.sources.tables.versioned import ROWS, VersionedSource
from dqgate.storage.base import Storage
from dqgate.storage.disk import ScratchFolder
from dqgate.storage.location import Location


@dataclass(frozen=True, kw_only=True)
class IcebergSource(VersionedSource):
    """One snapshot of an Iceberg table, with the columns that the table had when it was found."""

    name: IcebergName
    snapshot_id: int | None  # None for a table that was never written to
    schema_id: int  # A column can be added or renamed without a new snapshot.
    folder: Location | None = field(default=None, compare=False)  # unknown until it is opened

    @classmethod
    def find(cls, data: Any) -> Self | None:
        names = names_in(data)
        if not any(name.startswith(PREFIX) for name in names):
            return None
        if len(names) > 1:
            raise UsageError("a batch is one Iceberg table, with no other data beside it")
        name = IcebergName.parse(names[0])
        try:
            table = name.load_table()
        except NoSuchTable as error:  # As with a file, it may yet arrive.
            raise NoSuchData(str(error)) from None
        snapshot_id, schema_id = _current_state(table)
        scratch = ScratchFolder()
        files = [Location(Path("/", str(name), ROWS))]
        found = cls(str(name), files, name=name, snapshot_id=snapshot_id, schema_id=schema_id)
        return replace(found._opened_in(table, scratch.path), scratch=scratch)

    def _opened_in(self, table: Any, scratch: Path) -> Self:
        # This imports pyiceberg, which is known to be there once a table has been loaded.
        from dqgate.sources.tables.iceberg.snapshot import TableSnapshot

        opened = TableSnapshot(self.name, table, self.snapshot_id, self.schema_id, scratch)
        return replace(self, opened=opened, sha256=opened.sha256(), folder=_folder_of(table))

    @classmethod
    def restore(cls, label: str, files: list[Location], details: Mapping[str, Any]) -> Self | None:
        stored = details.get("iceberg")
        if not stored:
            return None
        return cls(
            label,
            files,
            name=IcebergName.parse(stored["table"]),
            snapshot_id=None if stored["snapshot"] is None else int(stored["snapshot"]),
            schema_id=stored["schema"],
            sha256=stored["sha256"],
        )

    def details(self) -> dict[str, Any]:
        # The snapshot's id is text, as many readers of JSON would round 64 bits.
        state = {"snapshot": self.version, "schema": self.schema_id, "sha256": self.sha256}
        return {"iceberg": {"table": str(self.name), **state}}

    @property
    def version(self) -> str | None:
        return None if self.snapshot_id is None else str(self.snapshot_id)

    @property
    def version_note(self) -> str:
        if self.snapshot_id is None:
            return "the Iceberg table has no snapshot yet"
        return f"snapshot {self.snapshot_id} of the Iceberg table"

    def reopen(self, scratch: Path, relocate: Relocate) -> Self:
        with suppress(NoSuchTable):
            table = self.name.load_table()
            has_snapshot = self.snapshot_id is None or table.snapshot_by_id(self.snapshot_id)
            if has_snapshot and self.schema_id in table.schemas():
                again = self._opened_in(table, scratch)
                if again.sha256 == self.sha256:
                    return again
        raise Changed(f"{self.name} no longer has the snapshot {self.snapshot_id} that was checked")

    def current_uri(self, relocate: Relocate) -> str | None:
        """Returns the table's name for as long as it has this snapshot and these columns."""
        with suppress(NoSuchTable):
            if _current_state(self.name.load_table()) == (self.snapshot_id, self.schema_id):
                return str(self.name)
        return None

    @property
    def local_folder(self) -> Path | None:
        return self.folder.local if self.folder else None

    def require_apart_from(self, target: Storage) -> None:
        if not self.folder:
            return
        if target.keys_of(str(self.folder)):
            raise already_published(self.label)
        if Location.of(str(target)).is_relative_to(self.folder.resolved()):
            raise UsageError(f"the publish target lies in the folder of {self.label}")


def _current_state(table: Any) -> tuple[int | None, int]:
    """Returns the ids of the table's current snapshot and schema."""
    return table.metadata.current_snapshot_id, table.metadata.current_schema_id


def _folder_of(table: Any) -> Location | None:
    """Returns the table's folder, unless it is at a kind of URL that no target can have."""
    text = table.location().replace("s3a://", "s3://", 1)
    folder = Location.of(text.removeprefix("file://").removeprefix("file:"))
    return folder if folder.in_bucket or folder.path.is_absolute() else None
