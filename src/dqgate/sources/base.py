"""Whatever a caller gives as data, to a source."""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from dqgate.columns import Need
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError, Unreadable
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.formats.reading import read_files
from dqgate.sources.frames.reading import library_of, read_frame
from dqgate.sources.frames.saving import read_saved_frame, save_frame
from dqgate.sources.inference.binding import names_sought
from dqgate.sources.locate import locate
from dqgate.sources.model import RawTable
from dqgate.sources.table import Table, as_table, path_in
from dqgate.sources.tables.delta import Version, copy_version
from dqgate.storage import bucket
from dqgate.suite.reading import Reading, ReadOptions
from dqgate.wording import some

_SAVED_FRAME = Path("/data.parquet")  # a path with no folder that could give it a meaning


class _Scratch:
    """A private folder that lasts for as long as any `Source` reads from it."""

    def __init__(self) -> None:
        try:
            self.path = Path(tempfile.mkdtemp(prefix="dqgate-"))
        except OSError as error:
            raise RunError(f"cannot make a temporary folder: {error.strerror}") from None
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class Source:
    """Data that has been found but not yet read: files, a frame or a table."""

    label: str
    files: list[Path]
    frame: Any = None
    # Where to read a file's bytes, if not at its path. Its folders and name still count.
    copies: Mapping[Path, Path] = field(default_factory=dict)
    # For a frame that has been saved: its columns of mixed values, which Parquet holds as text.
    untyped: list[str] | None = None
    delta: Version | None = None  # where the one file is a copy of a Delta table's rows
    table: Table | None = None
    scratch: _Scratch | None = field(default=None, compare=False)  # it holds the copies
    # As in `Located`, for the report's notes.
    passed_over: list[Path] = field(default_factory=list, compare=False)
    repeated: list[Path] = field(default_factory=list, compare=False)

    @classmethod
    def find(cls, data: Any) -> Self:
        """Raises `RunError` where there is no such file."""
        if isinstance(data, cls):
            return data
        if table := as_table(data):
            return cls(repr(table), [], table=table)
        given = data if isinstance(data, list | tuple) and data else [data]
        if all(isinstance(item, str | os.PathLike) for item in given):
            return cls._at([os.fspath(item) for item in given])
        library = library_of(data)
        return cls(f"{library} frame" if library else f"{type(data).__name__} of records", [], data)

    @classmethod
    def _at(cls, names: list[str]) -> Self:
        found = locate(names)
        data = cls(some(names), found.files, passed_over=found.passed_over, repeated=found.repeated)
        if not found.tags and not found.delta_table:
            return data
        scratch = _Scratch()
        if found.delta_table:
            data = cls.of_delta(some(names), found.delta_table, scratch.path)
            return replace(data, scratch=scratch)
        copies = bucket.download(found.tags, scratch.path)
        if locate(names).tags != found.tags:  # or the batch could be half old and half new
            raise RunError(f"{some(names)} changed while it was being read; run again")
        return replace(data, copies=copies, scratch=scratch)

    @classmethod
    def of_delta(cls, label: str, table: Path, scratch: Path, number: int | None = None) -> Self:
        version = copy_version(table, copy := scratch / ".rows.parquet", number)
        file = table / _SAVED_FRAME.name
        return cls(label, [file], copies={file: copy}, delta=version)

    @property
    def version(self) -> str | None:
        """The `dataset_version`, where the data has one of its own."""
        return str(self.delta.number) if self.delta else None

    @property
    def short_label(self) -> str:
        """A long path is cut to its last folder and its name."""
        is_long = len(self.files) == 1 and len(self.label) > 40
        if not is_long:
            return self.label
        return str(Path("...", *(self.files[0].parent if self.delta else self.files[0]).parts[-2:]))

    def at(self, file: Path) -> Path:
        return self.copies.get(file, file)

    def on_disk(self) -> list[Path]:
        """The local files behind it, which no output may replace."""
        files = [*self.files, *self.copies.values()]
        if self.table and isinstance(self.table.source, str):
            files.append(Path(path_in(self.table.source)))
        if self.delta:
            files += Path(self.delta.table).rglob("*")
        return [file for file in files if os.path.isfile(file)]

    def read(
        self,
        engine: DuckEngine,
        reading: Reading,
        needs: Mapping[str, Need],
        zone: ZoneInfo,
        on_file: Callable[[int], None] = lambda done: None,
    ) -> RawTable:
        """Raises `Unreadable` where it does not parse."""
        wanted = names_sought(reading.columns, needs)
        has_secrets = any(spec.sensitive for spec in reading.columns.values())
        reader = FileReader(engine, reading.read, zone, wanted, has_secrets=has_secrets)
        if not self.files:
            return read_frame(self.frame, reader)
        if self.untyped is not None:
            return read_saved_frame(self.at(self.files[0]), self.untyped, reader)
        if self.delta:
            reader.note(f"version {self.version} of the Delta table")
        if self.passed_over:
            reader.note(f"not read, as hidden or temporary: {reader.listed(self.passed_over)}")
        if self.repeated:
            reader.note(f"named more than once, and read once: {reader.listed(self.repeated)}")
        return read_files({file: self.at(file) for file in self.files}, reader, on_file)

    def saved(self, folder: Path, options: ReadOptions, zone: ZoneInfo) -> "Source":
        """Files as they are, and a frame as a file in `folder` that gives the same verdict."""
        if self.files or self.table:
            return self
        try:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                untyped = save_frame(self.frame, path := folder / _SAVED_FRAME.name, options, zone)
            except Unreadable as error:
                if not isinstance(self.frame, list | tuple):
                    raise RunError(f"cannot keep the frame: {error}") from None
                (path := folder / "data.json").write_text(json.dumps(self.frame, default=str))
                return Source(self.label, [path])  # as unreadable as the list, and kept
        except OSError as error:
            raise RunError(f"cannot write to {folder}: {error.strerror}") from None
        copies = {_SAVED_FRAME: path}
        return replace(self, files=[_SAVED_FRAME], frame=None, copies=copies, untyped=untyped)
