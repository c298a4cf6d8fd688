"""A Delta table as a source."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from dqgate.errors import UsageError
from dqgate.sources.base import Changed, Relocate, Scanned, ScanRequest, Source, already_published
from dqgate.sources.files import shortened
from dqgate.sources.formats.reading import read_files
from dqgate.sources.locating.batch import is_delta_table, names_in, parse_name
from dqgate.sources.tables.delta_log import Version, copy_version, newest_version
from dqgate.storage.location import Location
from dqgate.storage.scratch import ScratchFolder
from dqgate.storage.store import Storage
from dqgate.wording import some


@dataclass(frozen=True, kw_only=True)
class DeltaSource(Source):
    """One version of a Delta table, whose rows have been copied to one Parquet file."""

    copied: Version
    scratch: ScratchFolder | None = field(default=None, compare=False)

    can_reopen = True

    @classmethod
    def find(cls, data: Any) -> Self | None:
        names = names_in(data)
        if len(names) != 1 or not is_delta_table(parse_name(names[0])):
            return None
        scratch, table = ScratchFolder(), parse_name(names[0])
        file, copy = table / "data.parquet", scratch.path / ".rows.parquet"
        copied = copy_version(table, copy)
        return cls(some(names), [file], {file: copy}, copied=copied, scratch=scratch)

    @classmethod
    def restore(cls, label: str, files: list[Location], details: Mapping[str, Any]) -> Self | None:
        stored = details.get("delta")
        if not stored:
            return None
        return cls(
            label, files, copied=Version(stored["table"], stored["number"], stored["sha256"])
        )

    def details(self) -> dict[str, Any]:
        return {"delta": asdict(self.copied)}

    def scan(self, request: ScanRequest) -> Scanned:
        reader = request.reader()
        reader.note(f"version {self.version} of the Delta table")
        return request.engine, read_files(dict(self.copies), reader, request.on_file)

    @property
    def version(self) -> str:
        return str(self.copied.number)

    @property
    def own_hash(self) -> str:
        return self.copied.sha256

    def reopen(self, scratch: Path, relocate: Relocate) -> Source:
        table, number = Location.of(self.copied.table), self.copied.number
        if relocate(table) != table and not is_delta_table(table):
            table = relocate(table)
        if is_delta_table(table) and newest_version(table) >= number:
            file, copy = table / "data.parquet", scratch / ".rows.parquet"
            copied = copy_version(table, copy, number)
            if copied.sha256 == self.copied.sha256:
                return DeltaSource(self.label, [file], {file: copy}, copied=copied)
        raise Changed(f"{table} no longer has the version {number} that was checked")

    def current_uri(self, relocate: Relocate) -> str | None:
        table = Location.of(self.copied.table)
        is_newest = is_delta_table(table) and newest_version(table) == self.copied.number
        return table.uri if is_newest else None

    @property
    def short_label(self) -> str:
        return shortened(self.label, self.files[0].parent)

    def on_disk(self) -> list[Path]:
        return [*super().on_disk(), *filter(os.path.isfile, Path(self.copied.table).rglob("*"))]

    def require_apart_from(self, target: Storage) -> None:
        if target.keys_of(str(self.files[0])):
            raise already_published(self.label)
        if Storage(self.copied.table).holds(target):
            raise UsageError(f"the publish target lies in the Delta table {self.label}")
