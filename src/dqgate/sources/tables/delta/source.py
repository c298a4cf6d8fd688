"""A Delta table as a source."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from dqgate.errors import UsageError
from dqgate.sources.base import Changed, Relocate, Scanned, ScanRequest, Source, already_published
from dqgate.sources.files import shortened
from dqgate.sources.formats.reading import read_files
from dqgate.sources.locating.batch import is_delta_table, names_in, parse_name
from dqgate.sources.pushdown import Pushdown
from dqgate.sources.tables.delta.log import newest_version
from dqgate.sources.tables.delta.version import TableVersion
from dqgate.storage.base import Storage
from dqgate.storage.disk import ScratchFolder
from dqgate.storage.location import Location
from dqgate.suite.reading import ReadOptions
from dqgate.wording import some

_ROWS = "data.parquet"  # what the copy of a table's rows is called, as if it lay in the table


@dataclass(frozen=True, kw_only=True)
class DeltaSource(Source):
    """One version of a Delta table. Its rows are copied to one Parquet file, which is read."""

    table: Location  # absolute
    number: int
    sha256: str | None = None  # only a snapshot has it, since it takes reading every file
    # A restored source has no open version, and reads the copy that the store kept.
    opened: TableVersion | None = field(default=None, compare=False)
    scratch: ScratchFolder | None = field(default=None, compare=False)

    can_reopen = True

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
        opened = TableVersion(table, scratch, number)
        files = [table / _ROWS]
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

    def scan(self, request: ScanRequest) -> Scanned:
        reader = request.reader()
        reader.note(f"version {self.number} of the Delta table")
        paths = {self.files[0]: self._rows(request.pushdown)}
        return request.engine, read_files(paths, reader, request.on_file)

    def at(self, file: Location) -> Path:
        return self._rows(None)

    def _rows(self, pushdown: Pushdown | None) -> Path:
        """Returns the copy of the rows: that of the snapshot, or else one that suits the filter."""
        if self.copies:
            return self.copies[self.files[0]]
        assert self.opened, "a restored source is given its copy, or is reopened"
        return self.opened.copy(pushdown)

    @property
    def version(self) -> str:
        return str(self.number)

    @property
    def own_hash(self) -> str | None:
        return self.sha256

    def snapshot(
        self, folder: Path, options: ReadOptions, zone: ZoneInfo, pushdown: Pushdown | None = None
    ) -> Self:
        """Copies the partitions that the filter needs. The hash is always of the whole version."""
        return self._hashed(pushdown)

    def _hashed(self, pushdown: Pushdown | None) -> Self:
        if self.copies or not self.opened:
            return self
        copies = {self.files[0]: self.opened.copy(pushdown)}
        return replace(self, copies=copies, sha256=self.opened.sha256())

    def reopen(self, scratch: Path, relocate: Relocate) -> Self:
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
        is_newest = is_delta_table(self.table) and newest_version(self.table) == self.number
        return self.table.uri if is_newest else None

    @property
    def short_label(self) -> str:
        return shortened(self.label, self.files[0].parent)

    def on_disk(self) -> list[Path]:
        in_table = self.table.local.rglob("*") if self.table.local else ()
        return [*super().on_disk(), *filter(os.path.isfile, in_table)]

    def require_apart_from(self, target: Storage) -> None:
        if target.keys_of(str(self.files[0])):
            raise already_published(self.label)
        if Storage(str(self.table)).holds(target):
            raise UsageError(f"the publish target lies in the Delta table {self.label}")
