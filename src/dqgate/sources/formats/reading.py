"""Reads each file by its format. A format's reader is imported when the first such file is met."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from dqgate.columns import loose
from dqgate.engines.base import QueryError
from dqgate.errors import RunError, Unreadable
from dqgate.sources.formats.file_notes import FileNotes, FileReader
from dqgate.sources.formats.file_types import format_of, unused_options
from dqgate.sources.formats.packed.unpacking import Content, unpacked
from dqgate.sources.formats.parquet import read_converted_workbook, read_parquet
from dqgate.sources.formats.text_file import ANOTHER_ENCODING, TextFile
from dqgate.sources.model import Field, RawTable
from dqgate.sources.path_values import folder_values
from dqgate.storage.location import Location
from dqgate.wording import read_setting

if TYPE_CHECKING:
    from dqgate.sources.formats.delimited.reading import DelimitedFiles

_SPARK_PART = re.compile(r"part-\d{5}")


def read_files(
    files: dict[Location, Path],
    reader: FileReader,
    on_file: Callable[[int], None],
    converted: Mapping[Location, str | None] = MappingProxyType({}),
) -> RawTable:
    """Returns the files as one table of parts.

    `files` maps each file to the local path of its bytes. `on_file` is told how many are done.
    `converted` are the workbooks whose bytes are Parquet, each with its decimal mark.
    """
    notes = FileNotes(files, reader)
    loader = _Loader(reader)
    archives = {}
    for done, file in enumerate(files):
        on_file(done)
        reader.engine.deadline.left()
        own_reader = notes.reader_for(file)
        with _naming(file):
            if file in converted:
                loader.files.append(file)
                loader.formats.add("xlsx")
                read_converted_workbook(file, files[file], converted[file], reader)
                continue
            contents = unpacked(files[file], file.name, own_reader)
        if len(contents) > 1:
            archives[file] = _members(file, contents, reader)
            loader.add_members(archives[file], own_reader)
        else:
            with _naming(file):
                loader.add(file, contents[0], own_reader)
    if loader.delimited:
        loader.delimited.finish()
    notes.add_to_source()
    read_parquet(loader.parquet, reader)
    read = {file for part in reader.source.parts for file in part.files}
    blank = [file for file in loader.files if file not in read]
    if reader.options.header_rows == 0:  # Spark writes an empty file for a task without rows.
        blank = [file for file in blank if not _SPARK_PART.match(file.name)]
    if blank and len(loader.files) > 1:
        raise Unreadable(f"{blank[0]}: the file is empty, without even a header")
    for file, members in archives.items():
        with _naming(file):
            _require_one_table(members, reader)
    _add_folder_values(reader.source, loader.files)
    for key in unused_options(reader.options, loader.formats):
        reader.note(f"read.{key} is not used, as no file is of a format that takes it")
    return reader.source


class _Loader:
    """Reads files. Delimited and Parquet ones are collected, so that those alike load together."""

    def __init__(self, reader: FileReader) -> None:
        self._reader = reader
        self.delimited: DelimitedFiles | None = None
        self.parquet: dict[Location, Path] = {}
        self.files: list[Location] = []
        self.formats: set[str] = set()

    def add(self, file: Location, content: Content, reader: FileReader) -> None:
        self.files.append(file)
        plain = content.path
        if not plain.stat().st_size:
            return
        form = reader.options.format or format_of(content.name, plain)
        if form == "parquet":
            self.parquet[file] = plain
        elif form in ("arrow", "orc"):
            from dqgate.sources.formats.arrow_files import as_parquet

            self.parquet[file] = as_parquet(plain, form, reader)
        elif form == "avro":
            from dqgate.sources.formats.avro import read_avro

            read_avro(file, plain, reader)
        elif form == "xlsx":
            from dqgate.sources.formats.excel.workbook import read_workbook

            read_workbook(file, plain, reader)
        else:
            from dqgate.sources.formats.delimited.reading import DelimitedFiles

            self.delimited = self.delimited or DelimitedFiles(self._reader)
            form = _read_text(file, plain, form, self.delimited, reader)
        self.formats.add(form)
        if content.member:
            self.formats.add("zip")

    def add_members(self, members: Mapping[Location, Content], reader: FileReader) -> None:
        for file, content in members.items():
            try:
                with _naming(file):
                    self.add(file, content, reader)
            except Unreadable as error:
                advice = f"To leave that file out, set {_member_setting(members, reader)}"
                raise Unreadable(f"{error}. {advice}", error.excerpt, error.quoted) from None


@contextmanager
def _naming(file: Location) -> Iterator[None]:
    """Puts the file's name before each error of reading it."""
    try:
        yield
    except Unreadable as error:
        raise Unreadable(f"{file}: {error}", error.excerpt, error.quoted) from None
    except UnicodeEncodeError:
        raise Unreadable(f"{file}: its text holds half of a character") from None
    except UnicodeError as error:
        encoding = getattr(error, "encoding", "one encoding")
        raise Unreadable(f"{file}: it is not all {encoding}; set {ANOTHER_ENCODING}") from None
    except QueryError as error:
        raise Unreadable(f"{file}: it does not parse", str(error)) from None
    except OSError as error:
        raise RunError(f"cannot read {file}: {error.strerror}") from None


def _members(
    archive: Location, contents: list[Content], reader: FileReader
) -> dict[Location, Content]:
    """Returns the files of an archive, each under a path as if the archive were a folder."""
    if reader.has_secrets:  # A name may be sensitive, and only the paths of the call are masked.
        return {archive / f"file {number}": one for number, one in enumerate(contents, 1)}
    members = {archive / str(one.member).lstrip("/"): one for one in contents}
    if len(members) < len(contents):
        raise Unreadable(f"{archive}: two files of the zip archive have the same path")
    return members


def _require_one_table(members: Mapping[Location, Content], reader: FileReader) -> None:
    """Refuses an archive whose files differ in their columns, as data and its description do."""
    parts = (part for part in reader.source.parts if not members.keys().isdisjoint(part.files))
    headers = {frozenset(loose(field.name) for field in part.fields) for part in parts}
    if len(headers) > 1 and not reader.options.member:
        raise Unreadable(
            "the files of the zip archive have different columns. "
            f"Set {_member_setting(members, reader)}, or to a glob such as '*.csv' for several"
        )


def _member_setting(members: Mapping[Location, Content], reader: FileReader) -> str:
    largest = max(members.values(), key=lambda content: content.path.stat().st_size)
    return read_setting("member", "NAME" if reader.has_secrets else largest.member)


def _read_text(
    file: Location, plain: Path, form: str | None, delimited: "DelimitedFiles", reader: FileReader
) -> str:
    """Reads JSON, or adds delimited text to its like. Returns which of the two the file is."""
    from dqgate.sources.formats.delimited.parsing import LONGEST_LINE
    from dqgate.sources.formats.json.reading import is_json, read_json

    text = TextFile.open(plain, reader)
    if is_json(form, text):
        read_json(file, text, reader, by_line=form == "jsonl")
        return "json"
    if text.unbroken > LONGEST_LINE:  # DuckDB would silently drop a far longer line.
        raise Unreadable(f"a line is longer than {LONGEST_LINE:,} bytes")
    delimited.add(file, text, reader)
    return "csv"


def _add_folder_values(source: RawTable, files: list[Location]) -> None:
    """Adds a field for each `key=value` folder in the paths, unless a file has that column."""
    values = {file: folder_values(file) for file in files}
    pairs = {(loose(key), str(value)) for found in values.values() for key, value in found.items()}
    source.folder_dates = tuple(sorted(value for key, value in pairs if key == "asofdate"))
    source.folder_times = tuple(sorted(value for key, value in pairs if key == "asoftime"))
    for part in source.parts:
        own = {loose(field.name) for field in part.fields}
        for key in dict.fromkeys(key for file in part.files for key in values[file]):
            if loose(key) not in own:
                # A value that all files share is a column only where the suite asks for it.
                varies = len({found.get(key) for found in values.values()}) > 1
                sql = part.per_file([values[file].get(key) for file in part.files])
                part.fields.append(Field(key, sql, "untyped", is_envelope=not varies))
