"""Reads each file by its format."""

from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType

from dqgate.columns import loose
from dqgate.engines.base import QueryError
from dqgate.errors import RunError, Unreadable
from dqgate.sources.formats.delimited.layout import LONGEST_LINE
from dqgate.sources.formats.delimited.reading import DelimitedFiles
from dqgate.sources.formats.excel.workbook import read_workbook
from dqgate.sources.formats.file_notes import FileNotes, FileReader
from dqgate.sources.formats.file_types import format_of
from dqgate.sources.formats.json.reading import is_json, read_json
from dqgate.sources.formats.parquet import read_converted_workbook, read_parquet
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.formats.unpacking import unpacked
from dqgate.sources.model import Field, RawTable
from dqgate.sources.path_values import folder_values
from dqgate.storage.location import Location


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
    # Delimited and Parquet files are collected first, so that those alike are loaded together.
    delimited = DelimitedFiles(reader)
    parquet = {}
    notes = FileNotes(files, reader)
    for done, file in enumerate(files):
        on_file(done)
        reader.engine.deadline.left()
        try:
            plain = unpacked(files[file], reader)
            if not plain.stat().st_size:
                continue
            form = reader.options.format or format_of(file.name, plain)
            if file in converted:
                read_converted_workbook(file, plain, converted[file], reader)
            elif form == "parquet":
                parquet[file] = plain
            elif form == "xlsx":
                read_workbook(file, plain, notes.reader_for(file))
            else:
                _read_text(file, plain, form, delimited, notes.reader_for(file))
        except Unreadable as error:
            raise Unreadable(f"{file}: {error}", error.excerpt, error.quoted) from None
        except UnicodeEncodeError:
            raise Unreadable(f"{file}: its text holds half of a character") from None
        except UnicodeError as error:
            encoding = getattr(error, "encoding", "one encoding")
            raise Unreadable(f"{file}: it is not all {encoding}; set read.encoding") from None
        except QueryError as error:
            raise Unreadable(f"{file}: it does not parse", str(error)) from None
        except OSError as error:
            raise RunError(f"cannot read {file}: {error.strerror}") from None
    delimited.finish()
    notes.add_to_source()
    read_parquet(parquet, reader)
    read = {file for part in reader.source.parts for file in part.files}
    blank = [file for file in files if file not in read]
    if blank and len(files) > 1:
        raise Unreadable(f"{blank[0]}: the file is empty, without even a header")
    _add_folder_values(reader.source, list(files))
    return reader.source


def _read_text(
    file: Location, plain: Path, form: str | None, delimited: DelimitedFiles, reader: FileReader
) -> None:
    text = TextFile.open(plain, reader)
    if is_json(form, text):
        read_json(file, text, reader, by_line=form == "jsonl")
    elif text.unbroken > LONGEST_LINE:  # DuckDB would silently drop a far longer line.
        raise Unreadable(f"a line is longer than {LONGEST_LINE:,} bytes")
    else:
        delimited.add(file, text, reader)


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
