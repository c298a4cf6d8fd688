"""Decodes JSON or JSON Lines. Numbers keep their digits, and a repeated key is refused."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from dqgate.errors import Unreadable
from dqgate.sources.nested.shape import Number


def _object_with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    built = dict(pairs)
    if len(built) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Unreadable("an object has the same key twice", key)
    return built


DECODER = json.JSONDecoder(
    parse_float=Number, parse_int=Number, object_pairs_hook=_object_with_unique_keys
)


def read_documents(stream: TextIO) -> Iterator[Any]:
    """Yields the document on each line, or else the one document of the whole file."""
    started = False
    for number, line in enumerate(stream, 1):
        if not line.strip():
            continue
        try:
            document = DECODER.decode(line)
        except json.JSONDecodeError as error:
            if started:
                raise _syntax_error(error, number) from None
            try:
                document = DECODER.decode(line + stream.read())
            except json.JSONDecodeError as whole:
                raise _syntax_error(whole, number) from None
        started = True
        if document is None:
            raise Unreadable(f"line {number} holds null, and no records")
        yield document


def _syntax_error(error: json.JSONDecodeError, first_line: int) -> Unreadable:
    """Returns the error to show. `first_line` is the line on which the document starts."""
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        line = first_line + error.doc.rstrip().count("\n")
        return Unreadable(f"the JSON is cut short on line {line}; fetch the file again")
    place = f"line {first_line + error.lineno - 1}, column {error.colno}"
    near = " ".join(error.doc[max(error.pos - 20, 0) : error.pos + 80].split())
    return Unreadable(f"not valid JSON at {place}: {error.msg.lower()}", near)
