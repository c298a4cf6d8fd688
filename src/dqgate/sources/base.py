"""The interface that every kind of data offers to a check and to the gate."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self
from zoneinfo import ZoneInfo

from dqgate.columns import Need, reads_every_column
from dqgate.engines.base import Engine
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Changed, UsageError
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.inference.binding import names_sought
from dqgate.sources.inference.parsed import columns_read
from dqgate.sources.model import ColumnsRead, Part, RawTable, Reader
from dqgate.sources.pushdown import Pushdown
from dqgate.sources.table import Table, beside
from dqgate.storage.base import Storage
from dqgate.storage.location import Location
from dqgate.suite.reading import Reading, ReadOptions

# Maps the place where data was once read to the place where it may be since its store moved.
Relocate = Callable[[Location], Location]
Scanned = tuple[Engine, RawTable]  # the rows, and the engine that can query them


@dataclass(frozen=True)
class ScanRequest:
    """What a run wants from a source, and the connections with which the source can get it."""

    engine: DuckEngine  # the run's own engine, which reads files and frames
    read_table: Callable[[Table, Reader, Pushdown | None], Scanned]  # reads a database's table
    reading: Reading
    needs: Mapping[str, Need]
    zone: ZoneInfo
    on_file: Callable[[int], None]  # is told how many files have been read
    pushdown: Pushdown | None = None  # tells a source that copies rows which ones it may leave out
    # Whether few queries will want anything but the typed values of the columns in `needs`.
    wants_typed_values: bool = False

    def reader(self) -> FileReader:
        """Returns a new reader, which collects the parts and notes of one source."""
        columns = self.reading.columns
        wanted = names_sought(columns, self.needs)
        has_secrets = any(spec.sensitive for spec in columns.values())
        return FileReader(
            self.engine,
            self.reading.read,
            self.zone,
            wanted,
            reads_every_column=reads_every_column(self.needs),
            has_secrets=has_secrets,
            columns_read=self._columns_read if self.wants_typed_values else None,
        )

    def _columns_read(self, part: Part) -> ColumnsRead:
        return columns_read(part, self.reading.columns, self.needs)


@dataclass(frozen=True)
class Source(ABC):
    """Data that has been found but not yet read.

    A kind of source implements `scan`, and overrides whichever defaults do not fit it.
    `opening.py` lists the kinds.
    """

    label: str  # what reports and messages call the data
    # The paths of the data. Their names and `key=value` folders can give it columns.
    files: list[Location] = field(default_factory=list)
    # Where a file's bytes are read, if not at its path.
    copies: Mapping[Location, Path] = field(default_factory=dict)
    # A condition on rows, where the data is only one day of a table.
    row_filter: str | None = field(default=None, kw_only=True)

    # Whether dqgate may copy all the rows, to hash, keep, publish or export them.
    is_copyable: ClassVar[bool] = True
    # Whether queries run where they could wait for ever, and so get a time limit by default.
    needs_timeout: ClassVar[bool] = False
    # Whether the data outlives the run at the place where it was read, so that `reopen` can work.
    can_reopen: ClassVar[bool] = False

    @classmethod
    def find(cls, data: Any) -> Self | None:
        """Returns the source that a caller means by `data`, or None if it is of another kind."""
        return None

    @classmethod
    def restore(cls, label: str, files: list[Location], details: Mapping[str, Any]) -> Self | None:
        """Returns the source that a run recorded with these `details`, or None for another kind.

        It reads nothing. `with_copies` or `reopen` makes the result ready for a scan.
        """
        return None

    @abstractmethod
    def scan(self, request: ScanRequest) -> Scanned:
        """Puts the rows on an engine. Raises `Unreadable` where they do not parse."""

    @property
    def version(self) -> str | None:
        """Returns the `dataset_version`, where the data has one of its own."""
        return None

    def snapshot(
        self, folder: Path, options: ReadOptions, zone: ZoneInfo, pushdown: Pushdown | None = None
    ) -> "Source":
        """Returns the same data as local files, which the gate can hash, keep and publish.

        What has no such files yet is written to `folder`. What is not copyable stays as it is.
        With a `pushdown`, rows that the run's filter drops may be left out.
        """
        return self

    def reopen(self, scratch: Path, relocate: Relocate) -> "Source":
        """Returns a restored source, read again from where a run read it.

        Any download goes to `scratch`. Raises `Changed` where the data is no longer there.
        """
        raise Changed(f"{self.label} cannot be read again")

    def current_uri(self, relocate: Relocate) -> str | None:
        """Returns a URI that leads to just the data of a restored source, if there is one."""
        return None

    def details(self) -> dict[str, Any]:
        """Returns what `restore` needs beside the label and the files, as JSON values."""
        return {}

    @property
    def own_hash(self) -> str | None:
        """Returns the SHA-256 of a snapshot's data, where the hashes of its files will not do."""
        return None

    @property
    def bills_bytes(self) -> bool:
        """Whether reading it is billed by the byte, so that `--max-bytes` applies."""
        return False

    @property
    def own_filter(self) -> str | None:
        """Returns the condition on rows that came with the data, as SQL."""
        return self.row_filter

    @property
    def name_in_queries(self) -> str | None:
        """Returns the name by which generated SQL refers to the data, if the caller chose it."""
        return None

    @property
    def short_label(self) -> str:
        """Returns the label in a form that fits into a sentence."""
        return self.label

    def neighbour(self, data: Any) -> Any:
        """Returns what a ref or a baseline means beside this batch: `table:NAME` depends on it."""
        return beside(data, None)

    def file_names(self) -> list[str]:
        """Returns each file's path from the deepest folder that is above all of them."""
        # A URL's scheme counts as a folder.
        paths = [Path("/", str(file.normalised())) for file in self.files]
        root = os.path.commonpath([path.parent for path in paths])
        return [path.relative_to(root).as_posix() for path in paths]

    def at(self, file: Location) -> Path:
        """Returns the local path at which the bytes of one of `files` are read."""
        path = self.copies.get(file) or file.local
        assert path, "an object is downloaded before it is read"
        return path

    def with_copies(self, copies: Mapping[Location, Path]) -> Self:
        """Returns the same source, reading each file's bytes from its copy."""
        return replace(self, copies=copies)

    def on_disk(self) -> list[Path]:
        """Returns the local files behind the data, which no output may replace."""
        paths = [*(file.local for file in self.files), *self.copies.values()]
        return [path for path in paths if path and os.path.isfile(path)]

    def require_apart_from(self, target: Storage) -> None:
        """Raises `UsageError` where the data and a publish target lie in one another."""
        for file in self.files:
            if target.keys_of(str(file)):
                raise already_published(file)


def already_published(what: object) -> UsageError:
    """Returns the error for an input that lies in the publish target."""
    return UsageError(f"{what} lies in the publish target, where consumers already see it")
