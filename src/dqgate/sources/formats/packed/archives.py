"""Chooses the files of a zip archive, and reads them."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from dqgate.errors import Unreadable
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.formats.packed.codecs import BLOCK
from dqgate.storage.disk import first_bytes
from dqgate.storage.names import DELTA_LOG, is_data, may_hold_data
from dqgate.wording import closest

MOST_MEMBERS = 10_000
_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")  # of an archive with files, and of an empty one
_PARTS_OF_A_DOCUMENT = ("[content_types].xml", "xl/work", "meta-inf/manifest.xml")
_ENCRYPTED = 1  # a bit of a member's flags
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError)


def is_archive(path: Path, name: str) -> bool:
    """Returns whether the file is a zip of other files. A workbook is a zip too, but is not one."""
    if first_bytes(path, 4) not in _MAGIC:
        return False
    try:
        with opened(path) as archive:
            parts = {part.replace("\\", "/").lower() for part in archive.namelist()}
    except Unreadable:
        return not name.lower().endswith(".xlsx")
    return not any(part.startswith(_PARTS_OF_A_DOCUMENT) for part in parts)


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    with _damage_as_unreadable():
        archive = zipfile.ZipFile(path)
    with archive:
        yield archive


@contextmanager
def _damage_as_unreadable() -> Iterator[None]:
    try:
        yield
    except NotImplementedError:
        message = "the zip archive is damaged, or packed in a rare way; unpack it yourself first"
        raise Unreadable(message) from None
    except _DAMAGE:
        message = "the zip archive or workbook is cut short or damaged; fetch it again"
        raise Unreadable(message) from None


def chosen_members(archive: zipfile.ZipFile, reader: FileReader) -> list[zipfile.ZipInfo]:
    """Returns the files of `read.member`, or else those that reading a folder would take."""
    files = [member for member in archive.infolist() if not member.filename.endswith("/")]
    if len(files) > MOST_MEMBERS:
        raise Unreadable(f"it has more than {MOST_MEMBERS:,} files; unpack it yourself first")
    if len({member.filename for member in files}) < len(files):
        raise Unreadable("two files of the zip archive have the same name")
    if any(DELTA_LOG in _parts(member) for member in files):
        raise Unreadable("it holds a Delta table; unpack it yourself first")
    chosen = [member for member in files if _is_data(member)]
    if wanted := reader.options.member:
        exact = [member for member in files if member.filename == wanted]
        chosen = exact or [member for member in chosen if _matches(member, wanted)]
        if not chosen:
            hint = closest(wanted, [member.filename for member in files])
            raise Unreadable(f"read.member: there is no file {wanted!r}. {hint}", quoted=hint)
    if not chosen:
        raise Unreadable("the zip archive holds no data file")
    _note_choice(files, chosen, reader)
    return chosen


def _parts(member: zipfile.ZipInfo) -> list[str]:
    parts = member.filename.replace("\\", "/").split("/")
    return [part for part in parts if part not in ("", ".")] or [""]


def _is_data(member: zipfile.ZipInfo) -> bool:
    *folders, name = _parts(member)
    return all(is_data(folder, is_folder=True) for folder in folders) and is_data(name, False)


def _matches(member: zipfile.ZipInfo, pattern: str) -> bool:
    return fnmatchcase(member.filename, pattern) or fnmatchcase(_parts(member)[-1], pattern)


def _note_choice(
    files: list[zipfile.ZipInfo], chosen: list[zipfile.ZipInfo], reader: FileReader
) -> None:
    taken = set(chosen)
    others = [one.filename for one in files if one not in taken and may_hold_data(_parts(one)[-1])]
    note = f"read {reader.listed([member.filename for member in chosen])} from the zip archive"
    if others:
        reader.note(f"{note}, and not {reader.listed(others)}")
    elif len(chosen) > 1:
        reader.note(note)


def member_blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yields a file's content. Raises `Unreadable` where its checksum or its size is wrong."""
    if member.flag_bits & _ENCRYPTED:
        raise Unreadable("the zip archive has a password; unpack it yourself first")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # `zipfile` would unpack bzip2 and LZMA in memory, without any bound.
        raise Unreadable("the zip archive is not packed with Deflate; unpack it yourself first")
    with _damage_as_unreadable(), archive.open(member) as stream:
        while block := stream.read(BLOCK):
            yield block
