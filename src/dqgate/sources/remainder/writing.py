"""Writes each file of a batch without its held rows, by the file's format."""

import shutil
import zipfile
from collections.abc import Mapping
from itertools import islice
from pathlib import Path, PurePosixPath

from dqgate.sources.base import Source
from dqgate.sources.formats.delimited.layout import find_layout
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.formats.file_types import format_of
from dqgate.sources.formats.json.decoding import read_documents
from dqgate.sources.formats.json.reading import is_json, is_json_lines
from dqgate.sources.formats.packed.codecs import compress, plain_name
from dqgate.sources.formats.packed.unpacking import Content, unpacked
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.frames.source import SavedFrameSource
from dqgate.sources.remainder.json_document import write_document
from dqgate.sources.remainder.lines import write_delimited, write_json_lines
from dqgate.sources.remainder.model import FileRows, NotSeparable
from dqgate.sources.remainder.parquet import write_parquet
from dqgate.sources.remainder.source import RemainderSource
from dqgate.sources.remainder.typed_files import write_arrow, write_avro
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
        content, *others = unpacked(data.at(file), file.name, reader)
        if others:
            raise NotSeparable("a zip archive holds several of the batch's files")
        form = reader.options.format or format_of(content.name, content.path)
        if form == "xlsx":
            workbooks[file] = write_workbook(content.path, reader, own_rows, target)
            names[file] = str(PurePosixPath(plain_name(names[file])).with_suffix(".parquet"))
            copies[file] = target
        elif not own_rows.left_out:
            copies[file] = data.at(file)
        elif _write(content.path, form, reader, own_rows, target):
            copies[file] = _packed_like(content, data.at(file), target)
    if len(set(names.values())) < len(names):
        raise NotSeparable("a workbook would be published under the name of another file")
    return RemainderSource(data.label, list(copies), copies, names, workbooks)


def _write(plain: Path, form: str | None, reader: FileReader, rows: FileRows, target: Path) -> bool:
    """Writes an unpacked file's other rows. Returns false if not even a header is left of it."""
    if form == "parquet":
        write_parquet(plain, reader, rows, target)
        return True
    if form in ("arrow", "orc"):
        write_arrow(plain, form, rows, target)
        return True
    if form == "avro":
        write_avro(plain, rows, target)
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


def _packed_like(content: Content, delivery: Path, plain: Path) -> Path:
    """Returns the written file, packed as its content was in the delivery."""
    if not content.codecs and not content.member:
        return plain
    packed = plain.with_suffix(".packed")
    if not content.member:
        compress(plain, content.codecs[0], packed)
    elif content.codecs:
        raise NotSeparable("a file is both compressed and in a zip archive")
    else:
        _write_archive(delivery, content.member, plain, packed)
    plain.unlink()
    return packed


def _write_archive(delivery: Path, member: str, plain: Path, target: Path) -> None:
    """Writes an archive of the one file. The delivery's others were not checked, and stay out."""
    with zipfile.ZipFile(delivery) as source:
        entry = zipfile.ZipInfo(member, source.getinfo(member).date_time)
    entry.compress_type = zipfile.ZIP_DEFLATED
    entry.file_size = plain.stat().st_size
    with (
        plain.open("rb") as rows,
        zipfile.ZipFile(target, "w") as archive,
        archive.open(entry, "w") as stream,
    ):
        shutil.copyfileobj(rows, stream)
