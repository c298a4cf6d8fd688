"""Loads JSON and JSON Lines. The rows are a list of objects, or an object of equal arrays."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from dqgate.columns import loose
from dqgate.errors import Unreadable
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.formats.json.decoding import read_documents
from dqgate.sources.formats.json.large_lines import load_large_lines, short_records
from dqgate.sources.formats.json.locating import KeyPath, column_names, find_records, lists_of_rows
from dqgate.sources.formats.python_values import cell_text
from dqgate.sources.formats.records import load_records
from dqgate.sources.formats.row_accounting import count_rows, lost_rows
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.limits import TOO_DEEP
from dqgate.sources.model import Field, Part, Reader
from dqgate.sql import literal
from dqgate.storage.location import Location
from dqgate.wording import counted, some


def read_json(file: Location, text: TextFile, reader: FileReader, by_line: bool = False) -> None:
    """Adds the file to the reader's source, as one part.

    `by_line` is true where the file's name or `read.format` says that it is JSON Lines.
    """
    try:
        with text.stream() as stream:
            documents = read_documents(stream)
            start = list(islice(documents, 2))
            if is_json_lines(start, text, reader, by_line):
                part = _load_lines(chain(start, documents), text, reader)
            else:
                part = _load_document(start[0] if start else [], text, reader)
    except RecursionError:
        raise Unreadable(f"the JSON is {TOO_DEEP}") from None
    part.decimal = "."
    part.files.append(file)
    reader.source.parts.append(part)


def is_json(form: str | None, text: TextFile) -> bool:
    """Returns whether text is JSON or JSON Lines, given what its name or `read.format` says."""
    return form in ("json", "jsonl") or (form is None and text.looks_like_json())


def is_json_lines(start: list[Any], text: TextFile, reader: Reader, by_line: bool) -> bool:
    """Returns whether each line of a file is a row. `start` are its first two documents."""
    if len(start) > 1:
        return True
    return by_line and bool(start) and _is_one_line_record(start[0], text, reader)


def _is_one_line_record(document: Any, text: TextFile, reader: Reader) -> bool:
    """Returns whether the only document of a JSON Lines file is a row, and not misnamed JSON."""
    if not isinstance(document, dict):
        return False
    if len(document) == 1 and _reports_an_error(document):
        return False
    if reader.options.records and reader.options.records.split(".")[0] in document:
        return False
    with text.stream() as stream:
        return len(list(islice(filter(str.strip, stream), 2))) == 1


def _load_lines(records: Iterable[Any], text: TextFile, reader: Reader) -> Part:
    if reader.options.records:
        reader.note("read.records is not used, as each line of JSON Lines is a row")
    part = load_large_lines(text, reader)
    if part is None or any(_is_an_error(one, reader) for one in short_records(part, reader)):
        part = load_records(_without_errors(records, reader), reader)
    _reconcile_lines(text, count_rows(part, reader))
    return part


def _load_document(document: Any, text: TextFile, reader: FileReader) -> Part:
    path = find_records(document, reader, text)
    records, names = _records(document, path, reader)
    part = load_records(records, reader, names)
    part.fields += _envelope_fields(document, path, part.fields, reader)
    _note_choice(document, path, reader)
    return part


def _note_choice(document: Any, path: KeyPath | None, reader: FileReader) -> None:
    """Notes which part of the document gave the rows, and which other lists of rows it has."""
    others = [
        ".".join(other)
        for other in lists_of_rows(document)
        if path is None or other[: len(path)] != path
    ]
    if path is None:
        choice = "read the document as one record"
    elif path:
        choice = f"read the records under {reader.listed(['.'.join(path)])}"
    else:
        if isinstance(document, dict) and document:
            reader.note("read the document's arrays as columns")
        return
    if others:
        reader.note(f"{choice}, and not those under {reader.listed(others)}")
    elif not reader.options.records:
        reader.note(choice)


def _reports_an_error(node: Any) -> bool:
    """Returns whether the node is an object with a value under a key such as "error"."""
    return isinstance(node, dict) and any(
        "error" in k.lower() and v not in ("0", "") and v for k, v in node.items()
    )


def _is_an_error(record: Any, reader: Reader) -> bool:
    is_short = isinstance(record, dict) and len(record) < 4
    return (
        is_short and _reports_an_error(record) and bool(reader.wanted) and not reader.known(record)
    )


def _without_errors(records: Iterable[Any], reader: Reader) -> Iterator[Any]:
    """Yields the records, but refuses an API's error that a paged download saved as one more."""
    for position, record in enumerate(records, 1):
        if _is_an_error(record, reader):
            raise Unreadable(f"record {position:,} is an error, not data", json.dumps(record))
        yield record


def _records(document: Any, path: KeyPath | None, reader: Reader) -> tuple[Any, list[str]]:
    """Returns the records at the path, and the names of their columns where they are arrays."""
    if path is None:
        return [document], []
    node = document
    for key in path:
        node = node[key]
    if not node and _reports_an_error(document):
        raise Unreadable("it holds an error, and no records", json.dumps(document))
    if isinstance(node, list) or not node:
        return _without_errors(node, reader), []
    names = list(column_names(node))
    if len({len(node[name]) for name in names}) > 1:
        lengths = some([f"{name} {len(node[name]):,}" for name in names], 8)
        raise Unreadable(f"the arrays differ in length: {lengths}", quoted=lengths)
    rows = zip(*(node[name] for name in names), strict=True)
    return (dict(zip(names, row, strict=True)) for row in rows), names


def _envelope_fields(
    document: Any, path: KeyPath | None, own: list[Field], reader: Reader
) -> list[Field]:
    """Returns a field for each single value in the objects around the records."""
    if path is None:
        return []
    nodes = [document]
    for key in path:
        nodes.append(nodes[-1][key])
    scalars: dict[str, Any] = {}
    for node in nodes:
        if isinstance(node, dict):
            scalars |= {k: v for k, v in node.items() if not isinstance(v, list | dict)}
    taken = {loose(field.name) for field in own}
    return [
        Field(
            key,
            f"CAST({literal(cell_text(value, reader))} AS VARCHAR)",
            "text" if type(value) is str else "untyped",
            is_envelope=True,
        )
        for key, value in scalars.items()
        if loose(key) not in taken
    ]


def _reconcile_lines(text: TextFile, rows: int) -> None:
    """Raises `Unreadable` unless there is one row for each line that is not blank."""
    if text.lines == rows:
        return
    with text.stream() as stream:
        lines = sum(1 for line in stream if line.strip())
    if lines != rows:
        raise lost_rows(counted(lines, "line"), f"{counted(rows, 'row')} could be read")
