"""JSON and JSON Lines: a list of objects or an object of equally long arrays, wherever it is."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from dqgate.columns import loose
from dqgate.errors import Unreadable
from dqgate.sources.formats.delimited.line_counts import reconcile_json_lines
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.formats.python_values import Number, cell_text
from dqgate.sources.formats.records import count_rows, load_records
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.limits import MOST_NESTING, TOO_DEEP
from dqgate.sources.model import Field, Part, Reader
from dqgate.sql import literal
from dqgate.storage.location import Location
from dqgate.wording import closest, some

Route = tuple[str, ...]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(built := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Unreadable("an object has the same key twice", key)
    return built


_DECODER = json.JSONDecoder(parse_float=Number, parse_int=Number, object_pairs_hook=_object)


def read_json(file: Location, text: TextFile, reader: FileReader, by_line: bool = False) -> None:
    """`by_line` is true where the file's name or `read.format` says that it is JSON Lines."""
    try:
        with text.stream() as stream:
            documents = _documents(stream)
            start = list(islice(documents, 2))
            if len(start) > 1 or (
                by_line and start and _is_one_line_record(start[0], text, reader)
            ):
                part = _load_lines(chain(start, documents), text, reader)
            else:
                part = _load_document(start[0] if start else [], text, reader)
    except RecursionError:
        raise Unreadable(f"the JSON is {TOO_DEEP}") from None
    part.decimal = "."
    part.files.append(file)
    reader.source.parts.append(part)


def _is_one_line_record(document: Any, text: TextFile, reader: Reader) -> bool:
    """Whether the only document of a JSON Lines file is a row, and not misnamed JSON."""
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
    part = load_records(_without_errors(records, reader), reader)
    reconcile_json_lines(text, count_rows(part, reader))
    return part


def _load_document(document: Any, text: TextFile, reader: FileReader) -> Part:
    route = _route(document, reader, text)
    part = load_records(*_records(document, route, reader))
    part.fields += _outer_scalars(document, route, part.fields, reader)
    _note_choice(document, route, reader)
    return part


def _note_choice(document: Any, route: Route | None, reader: FileReader) -> None:
    """Says which part of the document gave the rows, and which other lists of rows it has."""
    others = [
        ".".join(other)
        for other in _lists_of_rows(document)
        if route is None or other[: len(route)] != route
    ]
    if route is None:
        choice = "read the document as one record"
    elif route:
        choice = f"read the records under {reader.listed(['.'.join(route)])}"
    else:
        if isinstance(document, dict) and document:
            reader.note("read the document's arrays as columns")
        return
    if others:
        reader.note(f"{choice}, and not those under {reader.listed(others)}")
    elif not reader.options.records:
        reader.note(choice)


def _lists_of_rows(node: Any, route: Route = ()) -> Iterator[Route]:
    has_rows = isinstance(node, list) and any(isinstance(item, dict | list) for item in node)
    if has_rows or (route and _is_columnar(node)):
        yield route
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from _lists_of_rows(value, (*route, key))


def _documents(stream: Any) -> Iterator[Any]:
    """One document a line, or else one in the whole file."""
    started = False
    for number, line in enumerate(stream, 1):
        if not line.strip():
            continue
        try:
            document = _DECODER.decode(line)
        except json.JSONDecodeError as error:
            if started:
                raise _invalid(error, number) from None
            try:
                document = _DECODER.decode(line + stream.read())
            except json.JSONDecodeError as whole:
                raise _invalid(whole, number) from None
        started = True
        if document is None:
            raise Unreadable(f"line {number} holds null, and no records")
        yield document


def _invalid(error: json.JSONDecodeError, first_line: int) -> Unreadable:
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        line = first_line + error.doc.rstrip().count("\n")
        return Unreadable(f"the JSON is cut short on line {line}; fetch the file again")
    place = f"line {first_line + error.lineno - 1}, column {error.colno}"
    near = " ".join(error.doc[max(error.pos - 20, 0) : error.pos + 80].split())
    return Unreadable(f"not valid JSON at {place}: {error.msg.lower()}", near)


def _reports_an_error(node: Any) -> bool:
    return isinstance(node, dict) and any(
        "error" in k.lower() and v not in ("0", "") and v for k, v in node.items()
    )


def _without_errors(records: Iterable[Any], reader: Reader) -> Iterator[Any]:
    """A paged download can end in an API's error, saved as if it were one more record."""
    for position, record in enumerate(records, 1):
        short = isinstance(record, dict) and len(record) < 4
        if short and _reports_an_error(record) and reader.wanted and not reader.known(record):
            raise Unreadable(f"record {position:,} is an error, not data", json.dumps(record))
        yield record


def _is_columnar(node: Any) -> bool:
    """Arrays of single values, with nothing beside them but single values."""
    if not isinstance(node, dict) or any(isinstance(value, dict) for value in node.values()):
        return False
    arrays = [value for value in node.values() if isinstance(value, list)]
    if any(array and isinstance(array[0], dict) for array in arrays):
        return False
    return len(arrays) > 1 or any(arrays)


def _is_keyed(node: Any) -> bool:
    """Objects with the same keys, under the names of the columns or of the rows."""
    inner: list[Any] = list(node.values()) if isinstance(node, dict) else [None]
    if not all(isinstance(one, dict) and one and one.keys() == inner[0].keys() for one in inner):
        return False
    return len(inner) > 1 or "0" in inner[0]


def _names(node: Any) -> Iterable[str]:
    if isinstance(node, dict):
        return [key for key, value in node.items() if isinstance(value, list)]
    return {key for record in node if isinstance(record, dict) for key in record}


def _candidates(node: Any, route: Route = ()) -> Iterator[tuple[Route, Any]]:
    if len(route) > MOST_NESTING:
        raise Unreadable(f"the JSON is {TOO_DEEP}")
    if _is_columnar(node) or (
        isinstance(node, list) and all(isinstance(i, dict) for i in node[:1])
    ):
        yield route, node
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from _candidates(value, (*route, key))


def _route(document: Any, reader: Reader, text: TextFile) -> Route | None:
    """The path to the records; None where the document is itself the one record."""
    body = " ".join(text.head(1000).split())
    if reader.options.records:
        route, node = tuple(reader.options.records.split(".")), document
        for key in route:
            if not isinstance(node, dict) or key not in node:
                hint = closest(key, node) if isinstance(node, dict) and node else ""
                raise Unreadable(f"read.records: there is no {key!r}. {hint}".strip(), body, hint)
            node = node[key]
        if not (isinstance(node, list) or _is_columnar(node)):
            raise Unreadable("read.records leads to no records", body)
        return route
    if isinstance(document, list) or document == {}:
        return ()
    found = dict(_candidates(document))
    likely = [route for route, node in found.items() if reader.known(_names(node))]
    if not likely and isinstance(document, dict):
        own = reader.known(key for key, v in document.items() if not isinstance(v, list | dict))
        if own > bool(found):  # `{"symbol": "A", "historical": []}` is an envelope, not a record
            return None
    if not found and _is_keyed(document):
        raise Unreadable(
            "it is an object of objects, as pandas' to_json() writes by default; save it as a "
            "list of records, with to_json(orient='records', date_format='iso')"
        )
    if len(routes := likely or list(found)) > 1:
        choices = some([".".join(route) for route in routes], 5)
        raise Unreadable(f"the records could be any of {choices}; set read.records", quoted=choices)
    if not routes or (not likely and reader.wanted and found[routes[0]] and len(body) < 500):
        advice = "If it is one record on one line, set read.format to jsonl"
        raise Unreadable(f"it holds no records. {advice}", body)
    if likely and _may_be_one_record(document, found[routes[0]], reader):
        under = f"under {'.'.join(routes[0])}"
        raise Unreadable(
            f"the suite's columns are both in the document and in the records {under}; set "
            "read.records to those, or read.format to jsonl if the document is one record",
            quoted=under,
        )
    return routes[0]


def _may_be_one_record(document: Any, records: Any, reader: Reader) -> bool:
    """Whether the document itself has all that the suite finds in its records, but other values."""
    if not isinstance(records, list):
        return False
    own = {loose(k): v for k, v in document.items() if not isinstance(v, list | dict)}
    if not {loose(name) for name in _names(records)} & reader.wanted <= own.keys():
        return False
    cells = (cell for record in records if isinstance(record, dict) for cell in record.items())
    return any(loose(key) in reader.wanted and value != own[loose(key)] for key, value in cells)


def _records(document: Any, route: Route | None, reader: Reader) -> tuple[Any, Reader, list[str]]:
    if route is None:
        return [document], reader, []
    node = document
    for key in route:
        node = node[key]
    if not node and _reports_an_error(document):
        raise Unreadable("it holds an error, and no records", json.dumps(document))
    if isinstance(node, list) or not node:
        return _without_errors(node, reader), reader, []
    names = list(_names(node))
    if len({len(node[name]) for name in names}) > 1:
        lengths = some([f"{name} {len(node[name]):,}" for name in names], 8)
        raise Unreadable(f"the arrays differ in length: {lengths}", quoted=lengths)
    rows = zip(*(node[name] for name in names), strict=True)
    return (dict(zip(names, row, strict=True)) for row in rows), reader, names


def _outer_scalars(
    document: Any, route: Route | None, own: list[Field], reader: Reader
) -> list[Field]:
    scalars: dict[str, Any] = {}
    node = document
    for key in () if route is None else (*route, None):
        if isinstance(node, dict):
            scalars |= {k: v for k, v in node.items() if not isinstance(v, list | dict)}
            node = node.get(key)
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
