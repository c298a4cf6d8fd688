"""The files of a batch without its held rows, as a source."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from dqgate.sources.base import Scanned, ScanRequest, Source
from dqgate.sources.formats.reading import read_files
from dqgate.storage.location import Location

_KEY = "remainder"  # among the details that a run records


@dataclass(frozen=True)
class RemainderSource(Source):
    """Its `files` are the delivery's paths, so that folders and `from_path` give the same values.

    Their bytes are always those of copies.
    """

    names: Mapping[Location, str] = field(default_factory=dict)  # under which they are published
    # The workbooks, which are Parquet now, each with the decimal mark of its number cells.
    workbooks: Mapping[Location, str | None] = field(default_factory=dict)

    @classmethod
    def restore(cls, label: str, files: list[Location], details: Mapping[str, Any]) -> Self | None:
        if _KEY not in details:
            return None
        stored = details[_KEY]["workbooks"]
        return cls(label, files, workbooks={files[index]: mark for index, mark in stored})

    def details(self) -> dict[str, Any]:
        numbered = enumerate(self.files)
        marks = [
            [index, self.workbooks[file]] for index, file in numbered if file in self.workbooks
        ]
        return {_KEY: {"workbooks": marks}}

    def file_names(self) -> list[str]:
        # A restored remainder is only read, as another run's ref, and has no names to publish.
        return [self.names[file] for file in self.files] if self.names else super().file_names()

    def scan(self, request: ScanRequest) -> Scanned:
        paths = {file: self.at(file) for file in self.files}
        return request.engine, read_files(paths, request.reader(), request.on_file, self.workbooks)
