"""Unpacks a compressed file or a zip archive, within a limit on its size."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from dqgate.errors import Unreadable
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.formats.packed import archives, codecs

ANY_UNPACKED = 256_000_000  # Any file may expand to this many bytes.
_MOST_RATIO = 300  # Real tables pack to a tenth, or to a hundredth.


class Content(NamedTuple):
    """A plain file, and how it was packed."""

    path: Path
    name: str  # which may tell its format
    member: str | None = None  # its path in a zip archive
    codecs: tuple[str, ...] = ()  # the compressions around it or its archive


def unpacked(file: Path, name: str, reader: FileReader) -> list[Content]:
    """Returns the chosen files of an archive, and of any other file its one content."""
    unpacker = _Unpacker(reader, max(ANY_UNPACKED, _MOST_RATIO * file.stat().st_size))
    outer = unpacker.decompressed(Content(file, name))
    if not archives.is_archive(outer.path, outer.name):
        return [outer]
    contents = []
    with archives.opened(outer.path) as archive:
        for member in archives.chosen_members(archive, reader):
            path = unpacker.written(archives.member_blocks(archive, member))
            own_name = member.filename.rpartition("/")[2]
            content = unpacker.decompressed(Content(path, own_name, member.filename, outer.codecs))
            if archives.is_archive(content.path, content.name):
                raise Unreadable("it holds another zip archive; unpack it yourself first")
            contents.append(content)
    return contents


class _Unpacker:
    """Writes all that one file expands to, up to a number of bytes."""

    def __init__(self, reader: FileReader, most: int) -> None:
        self._engine = reader.engine
        self._most = most
        self._size = 0

    def decompressed(self, content: Content) -> Content:
        codec = codecs.codec_of(content.path)
        if codec is None:
            return content
        path = self.written(codecs.decompressed(content.path, codec))
        name = codecs.plain_name(content.name)
        return Content(path, name, content.member, (*content.codecs, codec))

    def written(self, blocks: Iterable[bytes]) -> Path:
        path = self._engine.new_file()
        with path.open("wb") as target:
            for block in blocks:
                self._size += len(block)
                if self._size > self._most:
                    raise Unreadable(
                        f"it expands to over {self._most:,} bytes; unpack it yourself first"
                    )
                self._engine.deadline.left()
                target.write(block)
        return path
