"""Writes each file of a batch without its held rows, by the file's format."""

import gzip
import shutil
from collections.abc import Mapping
from itertools import islice
from pathlib import Path, PurePosixPath

from dqgate.sources.base import Source
from dqgate.sources.formats.delimited.layout import find_layout
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.formats.file_types import format_of
from dqgate.sources.formats.json.decoding import read_documents
from dqgate.sources.formats.json.reading import is_json, is_json_lines
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.formats.unpacking import unpacked
from dqgate.sources.frames.source import SavedFrameSource
from dqgate.sources.remainder.json_document import write_document
from dqgate.sources.remainder.lines import write_delimited, write_json_lines
from dqgate.sources.remainder.model import FileRows, NotSeparable
from dqgate.sources.remainder.parquet import write_parquet
from dqgate.sources.remainder.source import RemainderSource
from dqgate.sources.remainder.workbook import write_workbook
from dqgate.storage.location import Location

_NO_ROWS = FileRows(0, frozenset())


def write_remainder(
    data: Source, rows: Mapping[Location, FileRows], reader: FileReader, folder: Path
) -> Source:
    """Returns the data without the rows that are left out. Raises `NotSeparable` or `OSError`.

    New files go to `folder`. A file that loses no row is not written, unless it is a workbook.
    """
    folder.mkdir(parents=True)
    if isinstance(data, SavedFrameSource):
        [file] = data.files
        write_parquet(data.at(file), reader, rows[file], folder / file.name)
        return data.with_copies({file: folder / file.name})

    names = dict(zip(data.files, data.file_names(), strict=True))
    copies = {}
    workbooks = {}
    for index, file in enumerate(data.files):
        own_rows = rows.get(file, _NO_ROWS)
        target = folder / str(index)
        plain = unpacked(data.at(file), reader)
        form = reader.options.format or format_of(file.name, plain)
        if form == "xlsx":
            workbooks[file] = write_workbook(plain, reader, own_rows, target)
            names[file] = str(
                PurePosixPath(names[file].removesuffix(".gz")).with_suffix(".parquet")
            )
            copies[file] = target
        elif not own_rows.left_out:
            copies[file] = data.at(file)
        elif _write(plain, form, reader, own_rows, target):
            copies[file] = target if plain == data.at(file) else _gzipped(target)
    if len(set(names.values())) < len(names):
        raise NotSeparable("a workbook would be published under the name of another file")
    return RemainderSource(data.label, list(copies), copies, names, workbooks)


def _write(plain: Path, form: str | None, reader: FileReader, rows: FileRows, target: Path) -> bool:
    """Writes an unpacked file's other rows. Returns false if not even a header is left of it."""
    if form == "parquet":
        write_parquet(plain, reader, rows, target)
        return True
    text = TextFile.open(plain, reader)
    if not is_json(form, text):
        layout = find_layout(text, reader)
        assert layout  # The file has rows.
        write_delimited(text, layout, rows, target)
        return True
    with text.stream() as stream:
        start = list(islice(read_documents(stream), 2))
    if is_json_lines(start, text, reader, by_line=form == "jsonl"):
        write_json_lines(text, rows, target)
    else:
        write_document(start[0], text, reader, rows, target)
    # JSON names its columns only in its records, so a file without any would lack them all.
    return len(rows.left_out) < rows.total


def _gzipped(plain: Path) -> Path:
    """Packs a file without a name or a time, so that the same rows give the same bytes."""
    packed = plain.with_suffix(".gz")
    with (
        plain.open("rb") as source,
        packed.open("wb") as file,
        gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=file, mtime=0) as stream,
    ):
        shutil.copyfileobj(source, stream)
    plain.unlink()
    return packed
