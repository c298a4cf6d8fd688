"""Whatever a caller gives as data, to a source."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zoneinfo import ZoneInfo

from dqgate.columns import Need
from dqgate.engines.duck import DuckEngine
from dqgate.sources.binding import names_sought
from dqgate.sources.files import read_files
from dqgate.sources.frames import library_of, read_frame
from dqgate.sources.locate import locate
from dqgate.sources.model import Reader, Source
from dqgate.suite.reading import Reading
from dqgate.wording import some


@dataclass(frozen=True)
class Data:
    """Data that has been found but not yet read: files, or else a frame."""

    label: str
    files: list[Path]
    frame: Any = None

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
        return (
            read_files(self.files, reader, on_file)
            if self.files
            else read_frame(self.frame, reader)
        )
