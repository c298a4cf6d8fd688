"""Reads each file by its format."""

import gzip
import re
import zlib
from collections.abc import Callable
from pathlib import Path

from dqgate.columns import loose
from dqgate.engines.base import QueryError
from dqgate.errors import RunError, Unreadable
from dqgate.sources.formats.delimited.layout import LONGEST_LINE
from dqgate.sources.formats.delimited.reading import DelimitedFiles
from dqgate.sources.formats.excel.workbook import OLD_EXCEL, read_workbook
from dqgate.sources.formats.file_notes import FileNotes, FileReader
from dqgate.sources.formats.json.reading import read_json
from dqgate.sources.formats.parquet import read_parquet
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.model import Field, RawTable, Reader
from dqgate.sources.path_values import folder_values
from dqgate.storage.location import Location

ANY_UNPACKED, _MOST_RATIO = 256_000_000, 300  # tables pack to a tenth, or a hundredth
_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", OLD_EXCEL: "xlsx"}
_SUFFIXES = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".jsonlines": "jsonl",
}
_SPARK_JSON = re.compile(r"part-\d{5}(-.*)?\.json")  # Spark writes JSON Lines under this name


def read_files(
    files: dict[Location, Path], reader: FileReader, on_file: Callable[[int], None]
) -> RawTable:
    """`files` gives each path the place of its bytes."""
    delimited, parquet, notes = DelimitedFiles(reader), {}, FileNotes(files, reader)
    for done, file in enumerate(files):
        on_file(done)
        reader.engine.watch.left()
        try:
            plain = _unpacked(files[file], reader)
            if not plain.stat().st_size:
                continue
            form = reader.options.format or _format_of(file, plain)
            if form == "parquet":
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
    if len(files) > 1 and (blank := [file for file in files if file not in read]):
        raise Unreadable(f"{blank[0]}: the file is empty, without even a header")
    _add_folder_values(reader.source, list(files))
    return reader.source


def _read_text(
    file: Location, plain: Path, form: str | None, delimited: DelimitedFiles, reader: FileReader
) -> None:
    text = TextFile.open(plain, reader)
    if form in ("json", "jsonl") or (form is None and text.looks_like_json()):
        read_json(file, text, reader, by_line=form == "jsonl")
    elif text.unbroken > LONGEST_LINE:  # DuckDB drops a far longer one in silence
        raise Unreadable(f"a line is longer than {LONGEST_LINE:,} bytes")
    else:
        delimited.add(file, text, reader)


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(8)


def _unpacked(file: Path, reader: Reader) -> Path:
    if not _head(file).startswith(b"\x1f\x8b"):
        return file
    plain, most = reader.engine.new_file(), max(ANY_UNPACKED, _MOST_RATIO * file.stat().st_size)
    try:
        with gzip.open(file) as packed, plain.open("wb") as unpacked:
            while block := packed.read(1 << 20):
                if unpacked.tell() + len(block) > most:
                    raise Unreadable(f"it expands to over {most:,} bytes; unpack it yourself first")
                unpacked.write(block)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Unreadable("the gzip stream is cut short or damaged; fetch it again") from None
    return plain


def _format_of(file: Location, plain: Path) -> str | None:
    head = _head(plain)
    if not head.decode("latin-1").isprintable() and head[:4] in _MAGIC:
        return _MAGIC[head[:4]]
    name = file.name.lower().removesuffix(".gz")
    return "jsonl" if _SPARK_JSON.fullmatch(name) else _SUFFIXES.get(Path(name).suffix)


def _add_folder_values(source: RawTable, files: list[Location]) -> None:
    """Hive partitions become columns, but never replace a file's own."""
    values = {file: folder_values(file) for file in files}
    dates = {v for found in values.values() for key, v in found.items() if loose(key) == "asofdate"}
    source.folder_dates = tuple(sorted(map(str, dates)))
    for part in source.parts:
        own = {loose(field.name) for field in part.fields}
        for key in dict.fromkeys(key for file in part.files for key in values[file]):
            if loose(key) not in own:
                varies = len({found.get(key) for found in values.values()}) > 1
                sql = part.per_file([values[file].get(key) for file in part.files])
                part.fields.append(Field(key, sql, "untyped", is_envelope=not varies))
