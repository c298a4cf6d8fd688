"""SQL that takes a value out of JSON text, with each number's digits as they are written."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dqgate.engines.type_mapping import StoredType
from dqgate.sources.nested.shape import CONTAINERS, Shape
from dqgate.sql import literal, replaced

_STRING = r'"(?:[^"\\]|\\.)*"'
_PLAIN_KEY = re.compile(r"[\w .-]+", re.ASCII)
_MARK = r"\\u0001#"  # It starts a number that was put into quotes, in a pattern or its replacement.


class JsonValue(NamedTuple):
    """One place in the JSON documents of a column."""

    document: str  # SQL for a document, which is valid JSON or NULL
    root: Shape  # of the documents
    keys: tuple[str, ...]  # which lead to the place
    shape: Shape  # of the values there

    def at(self, key: str) -> "JsonValue":
        inner = self.shape.fields.get(key)
        if inner is None:
            inner = Shape.of_anything() if self.shape.is_open else Shape()
        return self._replace(keys=(*self.keys, key), shape=inner)

    @property
    def pointer(self) -> str:
        """The place as an SQL constant, in the syntax of RFC 6901."""
        return pointer(self.keys)

    @property
    def stored(self) -> StoredType:
        """The type of `sql`, which is the same as for such values at the top of a record."""
        if self.shape.kinds == {"boolean"}:
            return "boolean"
        return "text" if self.shape.kinds == {"string"} else "untyped"

    def sql(self, has_decimal_comma: bool = False, extracted: str | None = None) -> str:
        """Returns SQL for the value. `extracted` is DuckDB's own text of it, if that is at hand."""
        text = extracted or f"json_extract_string({self.document}, {self.pointer})"
        kinds = self.shape.kinds
        if self.stored == "boolean":
            return f"TRY_CAST({text} AS BOOLEAN)"  # A line of another shape is read again.
        json_type = f"json_type({self.document}, {self.pointer})"
        scalar = text
        if not kinds.isdisjoint({"long", "number"}):
            scalar = self._with_digits(text)
        if has_decimal_comma and not kinds.isdisjoint({"fraction", "number"}):
            with_comma = f"replace({scalar}, '.', ',')"
            scalar = f"CASE WHEN {json_type} = 'DOUBLE' THEN {with_comma} ELSE {scalar} END"
        if kinds.isdisjoint(CONTAINERS):
            return scalar
        if self.shape.has_rewritten_numbers:
            text = replaced(self._with_quoted_numbers(), f'"{_MARK}([^"]*)"', r"\1")
        if kinds <= CONTAINERS:
            return with_spaces(text)
        is_container = f"{json_type} IN ('ARRAY', 'OBJECT')"
        return f"CASE WHEN {is_container} THEN {with_spaces(text)} ELSE {scalar} END"

    def _with_digits(self, text: str) -> str:
        key = self.keys[-1]
        if not _PLAIN_KEY.fullmatch(key) or self.root.count_key(key) != 1:
            return replaced(self._with_quoted_numbers(), r"^\x01#", "")
        # Where a key stands in one place only, a search for it is ten times as fast.
        after_key = rf'[{{,]\s*"{key.replace(".", "[.]")}"\s*:\s*(-?\d[-+.\deE]*)'
        digits = f"regexp_extract({self.document}, {literal(after_key)}, 1)"
        return f"coalesce(nullif({digits}, ''), {text})"

    def _with_quoted_numbers(self) -> str:
        """Returns SQL for DuckDB's text of the value, after each number was put into quotes."""
        # With a number at the end, each match starts where the last ended, and none in a string.
        up_to_a_number = rf'((?:{_STRING}|-I|[^"\d-])*)(-?\d[-+.\deE]*)'
        document = replaced(f"'[' || {self.document} || ',0]'", up_to_a_number, rf'\1"{_MARK}\2"')
        return f"json_extract_string({document}, {pointer(['0', *self.keys])})"


def pointer(keys: Sequence[str]) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def if_it_starts_with(bracket: str, text: str) -> str:
    """Returns SQL for the text if it is a JSON list or object, as `bracket` says, or else NULL."""
    starts = f"regexp_matches({text}, {literal(f'^[[:space:]]*[{bracket}]')})"
    return f"CASE WHEN {starts} AND json_valid({text}) THEN {text} END"


def with_spaces(minified: str) -> str:
    """Returns SQL for JSON as dqgate writes it, with a space after each comma and colon."""
    # With a comma at the end, each match starts where the last ended, and none in a string.
    spaced = replaced(f"({minified}) || ','", f'((?:{_STRING}|[^",:])*[,:])', r"\1 ")
    return f"left({spaced}, -2)"


def as_json(nested: str) -> str:
    """Returns SQL for a list or a struct as JSON text."""
    return with_spaces(f"CAST(to_json({nested}) AS VARCHAR)")
