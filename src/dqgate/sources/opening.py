"""Whatever a caller gives as data, to a source."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from dqgate.columns import Need
from dqgate.engines.duck import DuckEngine
from dqgate.errors import RunError, Unreadable
from dqgate.sources.binding import names_sought
from dqgate.sources.files import read_files
from dqgate.sources.frames import library_of, read_frame
from dqgate.sources.locate import locate
from dqgate.sources.model import Reader, Source
from dqgate.sources.saved_frames import read_saved_frame, save_frame
from dqgate.suite.reading import Reading, ReadOptions
from dqgate.wording import some

_SAVED_FRAME = Path("/data.parquet")  # a path with no folder that could give it a meaning


@dataclass(frozen=True)
class Data:
    """Data that has been found but not yet read: files, or else a frame."""

    label: str
    files: list[Path]
    frame: Any = None
    # Where to read a file's bytes, if not at its path. Its folders and name still count.
    copies: Mapping[Path, Path] = field(default_factory=dict)
    # For a frame that has been saved: its columns of mixed values, which Parquet holds as text.
    untyped: list[str] | None = None

    @classmethod
    def find(cls, data: Any) -> Self:
        """Raises `RunError` where there is no such file."""
        if isinstance(data, cls):
            return data
        given = data if isinstance(data, list | tuple) and data else [data]
        if all(isinstance(item, str | os.PathLike) for item in given):
            names = [os.fspath(item) for item in given]
            return cls(some(names), locate(names))
        library = library_of(data)
        return cls(f"{library} frame" if library else f"{type(data).__name__} of records", [], data)

    @property
    def short_label(self) -> str:
        """A long path is cut to its last folder and its name."""
        is_long = len(self.files) == 1 and len(self.label) > 40
        return str(Path("...", *self.files[0].parts[-2:])) if is_long else self.label

    def at(self, file: Path) -> Path:
        return self.copies.get(file, file)

    def read(
        self,
        engine: DuckEngine,
        reading: Reading,
        needs: Mapping[str, Need],
        zone: ZoneInfo,
        on_file: Callable[[int], None] = lambda done: None,
    ) -> Source:
        """Raises `Unreadable` where it does not parse."""
        reader = Reader(engine, reading.read, zone, names_sought(reading.columns, needs))
        if not self.files:
            return read_frame(self.frame, reader)
        if self.untyped is not None:
            return read_saved_frame(self.at(self.files[0]), self.untyped, reader)
        return read_files({file: self.at(file) for file in self.files}, reader, on_file)

    def saved(self, folder: Path, options: ReadOptions, zone: ZoneInfo) -> "Data":
        """Files as they are, and a frame as a file in `folder` that gives the same verdict."""
        if self.files:
            return self
        try:
            folder.mkdir(parents=True, exist_ok=True)
            try:
                untyped = save_frame(self.frame, path := folder / _SAVED_FRAME.name, options, zone)
            except Unreadable as error:
                if not isinstance(self.frame, list | tuple):
                    raise RunError(f"cannot keep the frame: {error}") from None
                (path := folder / "data.json").write_text(json.dumps(self.frame, default=str))
                return Data(self.label, [path])  # as unreadable as the list, and kept
        except OSError as error:
            raise RunError(f"cannot write to {folder}: {error.strerror}") from None
        copies = {_SAVED_FRAME: path}
        return replace(self, files=[_SAVED_FRAME], frame=None, copies=copies, untyped=untyped)
