"""Collects what is noted while each file is read, and says which files each note is about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from dqgate.sources.model import Reader
from dqgate.storage.location import Location
from dqgate.wording import some

_MOST_NAMES = 20


@dataclass
class FileReader(Reader):
    """A reader for files, whose notes can name parts of them."""

    def listed(self, names: Sequence[object], shown: int = 10) -> str:
        """Returns sheets, keys or paths for a note. They can be data, so they may be masked."""
        return some(["***"] * len(names) if self.has_secrets else names, shown)


class FileNotes:
    """Keeps the notes on each file apart until all files are read."""

    def __init__(self, files: Iterable[Location], reader: FileReader) -> None:
        self._reader = reader
        self._notes: dict[Location, list[str]] = {file: [] for file in files}

    def reader_for(self, file: Location) -> FileReader:
        """Returns a reader that adds parts to the same source, but keeps this file's notes."""
        return replace(self._reader, source=replace(self._reader.source, notes=self._notes[file]))

    def add_to_source(self) -> None:
        """Adds each note once, with the names of its files where the batch has several."""
        files_by_note: dict[str, list[Location]] = {}
        for file, notes in self._notes.items():
            for note in notes:
                files_by_note.setdefault(note, []).append(file)
        for note, files in files_by_note.items():
            self._reader.note(note + self._about(files))

    def _about(self, files: list[Location]) -> str:
        if len(self._notes) == 1:
            return ""
        if len(files) == len(self._notes) > _MOST_NAMES:
            return f" (in each of the {len(files):,} files)"
        return f" (in {some(files, _MOST_NAMES)})"
