"""A Delta table as a source."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from dqgate.errors import Changed, UsageError
from dqgate.sources.base import Relocate, already_published
from dqgate.sources.files import shortened
from dqgate.sources.locating.batch import is_delta_table, names_in, parse_name
from dqgate.sources.tables.versioned import ROWS, VersionedSource
from dqgate.storage.base import Storage
from dqgate.storage.disk import ScratchFolder
from dqgate.storage.location import Location
from dqgate.wording import some


@dataclass(frozen=True, kw_only=True)
class DeltaSource(VersionedSource):
    """One version of a Delta table."""

    table: Location  # absolute
    number: int

    @classmethod
    def find(cls, data: Any) -> Self | None:
        names = names_in(data)
        table = parse_name(names[0]) if len(names) == 1 else None
        if table is None or not is_delta_table(table):
            return None
        scratch = ScratchFolder()
        return replace(cls._open(some(names), table, scratch.path), scratch=scratch)

    @classmethod
    def _open(cls, label: str, table: Location, scratch: Path, number: int | None = None) -> Self:
        from dqgate.sources.tables.delta.version import TableVersion

        opened = TableVersion(table, scratch, number)
        files = [table / ROWS]
        return cls(label, files, table=table.normalised(), number=opened.number, opened=opened)

    @classmethod
    def restore(cls, label: str, files: list[Location], details: Mapping[str, Any]) -> Self | None:
        stored = details.get("delta")
        if not stored:
            return None
        table = Location.of(stored["table"])
        return cls(label, files, table=table, number=stored["number"], sha256=stored["sha256"])

    def details(self) -> dict[str, Any]:
        return {"delta": {"table": str(self.table), "number": self.number, "sha256": self.sha256}}

    @property
    def version(self) -> str:
        return str(self.number)

    @property
    def version_note(self) -> str:
        return f"version {self.number} of the Delta table"

    def reopen(self, scratch: Path, relocate: Relocate) -> Self:
        from dqgate.sources.tables.delta.log import newest_version

        table = self.table
        if relocate(table) != table and not is_delta_table(table):
            table = relocate(table)
        if is_delta_table(table) and newest_version(table) >= self.number:
            again = self._open(self.label, table, scratch, self.number)._hashed(None)
            if again.sha256 == self.sha256:
                return again
        raise Changed(f"{table} no longer has the version {self.number} that was checked")

    def current_uri(self, relocate: Relocate) -> str | None:
        """Returns the table's URI for as long as it is at this version."""
        from dqgate.sources.tables.delta.log import newest_version

        is_newest = is_delta_table(self.table) and newest_version(self.table) == self.number
        return self.table.uri if is_newest else None

    @property
    def short_label(self) -> str:
        return shortened(self.label, self.files[0].parent)

    @property
    def local_folder(self) -> Path | None:
        return self.table.local

    def require_apart_from(self, target: Storage) -> None:
        if target.keys_of(str(self.files[0])):
            raise already_published(self.label)
        if Storage(str(self.table)).holds(target):
            raise UsageError(f"the publish target lies in the Delta table {self.label}")
