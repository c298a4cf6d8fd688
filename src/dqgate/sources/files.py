"""Files as a source: on a disk, or downloaded from a bucket."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from dqgate.errors import NoSuchData, RunError, UsageError
from dqgate.sources.base import Relocate, Scanned, ScanRequest, Source
from dqgate.sources.formats.reading import read_files
from dqgate.sources.locating.batch import locate, names_in
from dqgate.storage import objects
from dqgate.storage.disk import ScratchFolder
from dqgate.storage.location import Location, common_folder
from dqgate.wording import some

_LONGEST_LABEL = 40


@dataclass(frozen=True)
class FileSource(Source):
    """One or more files, in any of the formats that dqgate reads."""

    # The downloaded copies last for as long as a source refers to their folder.
    scratch: ScratchFolder | None = field(default=None, compare=False)
    # Hidden or temporary files and folders, which are not read.
    passed_over: list[Location] = field(default_factory=list, compare=False)
    # Further paths to a file that is in the batch already.
    repeated: list[Location] = field(default_factory=list, compare=False)

    can_reopen = True

    @classmethod
    def of_paths(cls, label: str, paths: list[Path]) -> Self:
        """Returns local files that dqgate itself knows of as a source, without a search."""
        return cls(label, [Location(path) for path in paths])

    @classmethod
    def find(cls, data: Any) -> Self | None:
        """Returns the files that `data` names, or None if it is no path or list of paths."""
        names = names_in(data)
        if not names:
            return None
        found = locate(names)
        copies = {}
        scratch = None
        if found.tags:  # These are the ETags of the files that are in a bucket.
            scratch = ScratchFolder()
            copies = objects.download(found.tags, scratch.path)
            if locate(names).tags != found.tags:  # The batch could be half old and half new.
                raise RunError(f"{some(names)} changed while it was being read; run again")
        return cls(some(names), found.files, copies, scratch, found.passed_over, found.repeated)

    @classmethod
    def restore(cls, label: str, files: list[Location], details: Mapping[str, Any]) -> Self:
        return cls(label, files)

    def scan(self, request: ScanRequest) -> Scanned:
        reader = request.reader()
        if self.passed_over:
            reader.note(f"not read, as hidden or temporary: {reader.listed(self.passed_over)}")
        if self.repeated:
            reader.note(f"named more than once, and read once: {reader.listed(self.repeated)}")
        paths = {file: self.at(file) for file in self.files}
        return request.engine, read_files(paths, reader, request.on_file)

    def reopen(self, scratch: Path, relocate: Relocate) -> Self:
        downloaded = objects.download([file for file in self.files if file.in_bucket], scratch)
        local = {file: relocate(file).path for file in self.files if file.local}
        return self.with_copies(downloaded | local)

    def current_uri(self, relocate: Relocate) -> str | None:
        """Returns the URI of the one file, or of a folder that holds these files and no others."""
        places = [relocate(file) for file in self.files]
        if len(places) == 1:
            return places[0].uri
        # The files may have moved, so their folder is found by how far it is above the first.
        depth = self.files[0].parents.index(common_folder(self.files))
        folder = places[0].parents[depth]
        try:
            there = locate([str(folder)]).files
        except (NoSuchData, UsageError):
            return None
        return folder.uri if set(there) == set(places) else None

    @property
    def short_label(self) -> str:
        return shortened(self.label, self.files[0]) if len(self.files) == 1 else self.label


def shortened(label: str, path: Location) -> str:
    """Returns the label or, if that is long, the last folder and the name of the path."""
    if len(label) <= _LONGEST_LABEL:
        return label
    return str(Path("...", *path.parts[-2:]))
