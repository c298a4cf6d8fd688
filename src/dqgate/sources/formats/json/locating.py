"""Finds where in a JSON document its records are."""

from collections.abc import Iterable, Iterator
from typing import Any

from dqgate.columns import loose
from dqgate.errors import Unreadable
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.limits import MOST_NESTING, TOO_DEEP
from dqgate.sources.model import Reader
from dqgate.wording import closest, read_flag, read_setting, some

KeyPath = tuple[str, ...]  # the keys that lead from the top of a document to a node
_SHORT_DOCUMENT = 500  # characters; a shorter one without the suite's columns may be a message


def find_records(document: Any, reader: Reader, text: TextFile) -> KeyPath | None:
    """Returns the path to the records, or None where the document is itself the one record."""
    excerpt = " ".join(text.head(1000).split())
    if reader.options.records:
        return _given_path(document, reader.options.records, excerpt)
    if isinstance(document, list) or document == {}:
        return ()
    found = dict(_candidates(document))
    likely = [path for path, node in found.items() if reader.known(column_names(node))]
    if not likely and isinstance(document, dict):
        own = reader.known(key for key, v in document.items() if not isinstance(v, list | dict))
        # `{"symbol": "A", "historical": []}` is an envelope, so beside a list one name is too few.
        least = 2 if found else 1
        if own >= least:
            return None
    if not found and _is_keyed(document):
        raise Unreadable(
            "it is an object of objects, as pandas' to_json() writes by default; save it as a "
            "list of records, with to_json(orient='records', date_format='iso')"
        )
    paths = likely or list(found)
    if len(paths) > 1:
        choices = some([".".join(path) for path in paths], 5)
        quoted = f"{choices} (as with {read_flag('records', '.'.join(paths[0]))})"
        raise Unreadable(f"the records could be any of {quoted}; set read.records", quoted=quoted)
    may_be_a_message = not likely and reader.wanted and len(excerpt) < _SHORT_DOCUMENT
    if not paths or (may_be_a_message and found[paths[0]]):
        advice = f"If it is one record on one line, set {read_setting('format', 'jsonl')}"
        raise Unreadable(f"it holds no records. {advice}", excerpt)
    [path] = paths
    if likely and _may_be_one_record(document, found[path], reader):
        under = f"under {'.'.join(path)} ({read_flag('records', '.'.join(path))})"
        raise Unreadable(
            f"the suite's columns are both in the document and in the records {under}; set "
            f"read.records to those, or {read_setting('format', 'jsonl')} if the document is one "
            "record",
            quoted=under,
        )
    return path


def _given_path(document: Any, option: str, excerpt: str) -> KeyPath:
    """Returns the path of `read.records`. Raises `Unreadable` unless it leads to records."""
    path = tuple(option.split("."))
    node = document
    for key in path:
        if not isinstance(node, dict) or key not in node:
            hint = closest(key, node) if isinstance(node, dict) and node else ""
            raise Unreadable(f"read.records: there is no {key!r}. {hint}".strip(), excerpt, hint)
        node = node[key]
    if not (isinstance(node, list) or _is_columnar(node)):
        raise Unreadable("read.records leads to no records", excerpt)
    return path


def lists_of_rows(node: Any, path: KeyPath = ()) -> Iterator[KeyPath]:
    """Yields the path of everything below the node that could be read as rows."""
    has_rows = isinstance(node, list) and any(isinstance(item, dict | list) for item in node)
    if has_rows or (path and _is_columnar(node)):
        yield path
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from lists_of_rows(value, (*path, key))


def _is_columnar(node: Any) -> bool:
    """Returns whether the node has arrays of single values, and beside them only single values."""
    if not isinstance(node, dict) or any(isinstance(value, dict) for value in node.values()):
        return False
    arrays = [value for value in node.values() if isinstance(value, list)]
    if any(array and isinstance(array[0], dict) for array in arrays):
        return False
    return len(arrays) > 1 or any(arrays)


def _is_keyed(node: Any) -> bool:
    """Returns whether the node holds like objects, under the names of its columns or its rows."""
    if not isinstance(node, dict):
        return False
    inner = list(node.values())
    if not all(isinstance(one, dict) and one and one.keys() == inner[0].keys() for one in inner):
        return False
    return len(inner) > 1 or "0" in inner[0]


def column_names(node: Any) -> Iterable[str]:
    """Returns the names of an object's arrays, or the keys of a list's records."""
    if isinstance(node, dict):
        return [key for key, value in node.items() if isinstance(value, list)]
    return {key for record in node if isinstance(record, dict) for key in record}


def _candidates(node: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yields each list of records and each object of arrays, with its path."""
    if len(path) > MOST_NESTING:
        raise Unreadable(f"the JSON is {TOO_DEEP}")
    is_list_of_records = isinstance(node, list) and (not node or isinstance(node[0], dict))
    if is_list_of_records or _is_columnar(node):
        yield path, node
    elif isinstance(node, dict):
        for key, value in node.items():
            yield from _candidates(value, (*path, key))


def _may_be_one_record(document: Any, records: Any, reader: Reader) -> bool:
    """Returns whether the document has all the columns sought in its records, with other values."""
    if not isinstance(records, list):
        return False
    own = {loose(k): v for k, v in document.items() if not isinstance(v, list | dict)}
    if not {loose(name) for name in column_names(records)} & reader.wanted <= own.keys():
        return False
    cells = (cell for record in records if isinstance(record, dict) for cell in record.items())
    return any(loose(key) in reader.wanted and value != own[loose(key)] for key, value in cells)
