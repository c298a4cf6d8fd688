"""Writes Python values as text, and keeps track of the types that a column of them had."""

import json
import math
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

from dqgate.engines.type_mapping import StoredType
from dqgate.errors import Unreadable
from dqgate.sources.limits import TOO_DEEP, is_too_deep
from dqgate.sources.model import Field, Reader
from dqgate.sources.nested.shape import Number

_KINDS = {str: "text", bool: "boolean", date: "date"}
# A column is stored in the first type that covers all its kinds of value. An "integer" is exact
# as a double, and a "long" is not.
_NATIVE: list[tuple[set[str], StoredType, str]] = [
    ({"integer", "long"}, "integer", "BIGINT"),
    ({"integer", "float"}, "float", "DOUBLE"),
    ({"integer", "long", "decimal"}, "decimal", "DECIMAL(38, {})"),
    ({"boolean"}, "boolean", "BOOLEAN"),
    ({"date"}, "date", "DATE"),
    ({"timestamp"}, "timestamp", "TIMESTAMP"),
    ({"instant"}, "instant", "TIMESTAMPTZ"),
]


def cell_text(value: Any, reader: Reader) -> str | None:
    """Returns the value as a text file would hold it, or None where it is missing."""
    if value is None or type(value) is str:
        return value
    if type(value) is Number and reader.options.decimal != "," and not reader.options.thousands:
        return value
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas
        return None
    if hasattr(value, "tolist") and hasattr(value, "dtype"):  # NumPy
        return _numpy_text(value, reader)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal) and value.is_nan():
        return None
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, Number | int | float | Decimal):
        # Text in the same column may follow `read`, and one format must fit both.
        digits = str(Decimal(value) if type(value) is int else value)  # `str` refuses a long int
        return digits.replace(".", ",") if reader.options.has_decimal_comma else digits
    if isinstance(value, datetime):
        return (value.astimezone(reader.zone) if value.tzinfo else value).isoformat(sep=" ")
    if isinstance(value, Mapping | list | tuple):
        return _nested_text(value, reader)
    return value.isoformat() if isinstance(value, date) else str(value)


def _numpy_text(value: Any, reader: Reader) -> str | None:
    if value.ndim:
        return _nested_text(list(value), reader)
    if value.dtype.kind == "M":
        coarse = value.astype("datetime64[us]")
        if coarse < value:  # Python's datetime cannot hold its nanoseconds.
            return str(value).replace("T", " ")
        value = coarse
    elif value.dtype.kind == "f" and value.itemsize > 8:
        return cell_text(Decimal(str(value)), reader)
    elif value.dtype.kind == "f" and not float(value).is_integer():
        return cell_text(float(str(value)), reader)  # A float32 of 0.1 is 0.1, not 0.10000000149.
    return cell_text(value.tolist(), reader)


def _nested_text(value: Any, reader: Reader) -> str:
    """Returns a list or a mapping as JSON."""
    if is_too_deep(value):
        raise Unreadable(f"a value is {TOO_DEEP}")
    try:
        return _as_json(value, reader)
    except ValueError:
        raise Unreadable("a value holds a number of thousands of digits") from None


def _as_json(value: Any, reader: Reader) -> str:
    """Writes a value as `json.dumps` does, but keeps the digits of each kind of number."""
    if type(value) is str:
        return encode_basestring(value)
    if type(value) is Number:
        return value
    if isinstance(value, Mapping):
        keys = (key if isinstance(key, str) else cell_text(key, reader) or "null" for key in value)
        pairs = zip(map(encode_basestring, keys), value.values(), strict=True)
        return "{" + ", ".join(f"{key}: {_as_json(one, reader)}" for key, one in pairs) + "}"
    if _is_nested(value):
        return "[" + ", ".join(_as_json(item, reader) for item in value) + "]"
    if getattr(getattr(value, "dtype", None), "kind", "-") in "biuf":  # a number of NumPy
        value = float(str(value)) if value.dtype.kind == "f" else value.item()
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, int | float):
        return "null" if value != value else json.dumps(value)  # Only NaN is unequal to itself.
    text = cell_text(value, reader)
    return "null" if text is None else encode_basestring(text)


def _is_nested(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple) or bool(getattr(value, "ndim", 0))


class ValueTypes:
    """The kinds of Python value in a column. Where they fit one type, the column keeps it."""

    def __init__(self) -> None:
        self.seen: set[str] = set()
        self.scale = 0  # the most decimal places of any Decimal

    def text(self, value: Any, reader: Reader) -> str | None:
        """Returns `cell_text` of the value, and records its kind."""
        text = cell_text(value, reader)
        if text is not None:
            self.seen.add(self._kind(value))
        return text

    def _kind(self, value: Any) -> str:
        if isinstance(value, datetime) and getattr(value, "nanosecond", None):
            return "untyped"  # A cast to TIMESTAMP would cut this pandas value, so it stays text.
        if isinstance(value, datetime):
            return "instant" if value.tzinfo else "timestamp"
        if type(value) is int:
            if abs(value) < 2**53:
                return "integer"
            return "long" if abs(value) < 2**63 else "untyped"
        if type(value) is Decimal and value.is_finite() and value.adjusted() < 20:
            self.scale = max(self.scale, -int(value.as_tuple().exponent))
            return "decimal" if self.scale <= 18 else "untyped"
        if type(value) not in _KINDS and type(value) is not Number and _is_nested(value):
            return "nested"
        return _KINDS.get(type(value), "float" if isinstance(value, float) else "untyped")

    def field(self, name: str, sql: str) -> Field:
        """Returns the column's field, in its type. `sql` gives the column's text."""
        if self.seen <= {"text"}:
            return Field(name, sql, "text" if self.seen else "untyped")
        for kinds, stored, native in _NATIVE:
            if self.seen <= kinds:
                sql_type = native.format(self.scale)
                typed = f"CAST(replace({sql}, ',', '.') AS {sql_type})"
                return Field(name, typed, stored, sql_type=sql_type)
        return Field(name, sql, "untyped", is_json="nested" in self.seen)
