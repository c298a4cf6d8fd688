"""Python values into the engine as text, so that no sample of them decides a type."""

import json
import math
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dqgate.engines.type_mapping import StoredType
from dqgate.errors import Unreadable
from dqgate.sources.limits import TOO_DEEP, is_too_deep
from dqgate.sources.model import Field, Reader

LONGEST_RECORD = 16_000_000  # bytes; DuckDB reads no longer one
_KINDS = {str: "text", bool: "boolean", date: "date"}
_NATIVE: list[tuple[set[str], StoredType, str]] = [
    ({"integer", "long"}, "integer", "BIGINT"),
    ({"integer", "float"}, "float", "DOUBLE"),
    ({"integer", "long", "decimal"}, "decimal", "DECIMAL(38, {})"),
    ({"boolean"}, "boolean", "BOOLEAN"),
    ({"date"}, "date", "DATE"),
    ({"timestamp"}, "timestamp", "TIMESTAMP"),
    ({"instant"}, "instant", "TIMESTAMPTZ"),
]


class Number(str):
    """A number in JSON, as it is written there."""


def cell_text(value: Any, reader: Reader) -> str | None:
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
    if (
        value.is_nan()
        if isinstance(value, Decimal)
        else isinstance(value, float) and math.isnan(value)
    ):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, Number | int | float | Decimal):
        # Text in the same column may follow `read`, and one format must fit both.
        with_comma = reader.options.decimal == "," or reader.options.thousands == "."
        digits = str(Decimal(value) if type(value) is int else value)  # `str` refuses a long int
        return digits.replace(".", ",") if with_comma else digits
    if isinstance(value, datetime):
        return (value.astimezone(reader.zone) if value.tzinfo else value).isoformat(sep=" ")
    if isinstance(value, Mapping | list | tuple):
        return _nested_text(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def _numpy_text(value: Any, reader: Reader) -> str | None:
    if value.dtype.kind == "M":
        coarse = value.astype("datetime64[us]")
        if value.ndim == 0 and coarse < value:  # it has digits that Python's datetime cannot hold
            return str(value).replace("T", " ")
        value = coarse
    elif value.dtype.kind == "f" and value.ndim == 0 and value.itemsize > 8:
        return cell_text(Decimal(str(value)), reader)
    elif value.dtype.kind == "f" and value.ndim == 0 and not float(value).is_integer():
        return cell_text(float(str(value)), reader)  # a float32 of 0.1 is 0.1, not 0.10000000149
    return cell_text(value.tolist(), reader)


def _nested_text(value: Any) -> str:
    if is_too_deep(value):
        raise Unreadable(f"a value is {TOO_DEEP}")
    try:
        return json.dumps(value, default=str, ensure_ascii=False)
    except TypeError:  # keys that JSON cannot have, such as dates
        return str(value)
    except ValueError:
        raise Unreadable("a value holds a number of thousands of digits") from None


class ValueTypes:
    """What a column of Python values holds. Where they are of one kind, the column keeps it."""

    def __init__(self) -> None:
        self.seen: set[str] = set()
        self.scale = 0

    def text(self, value: Any, reader: Reader) -> str | None:
        if (text := cell_text(value, reader)) is not None:
            self.seen.add(self._kind(value))
        return text

    def _kind(self, value: Any) -> str:
        if isinstance(value, datetime) and getattr(value, "nanosecond", None):  # pandas
            return "untyped"  # so that it stays text, as a cast to TIMESTAMP would cut it
        if isinstance(value, datetime):
            return "instant" if value.tzinfo else "timestamp"
        if type(value) is int:
            return "integer" if abs(value) < 2**53 else "long" if abs(value) < 2**63 else "untyped"
        if type(value) is Decimal and value.is_finite() and value.adjusted() < 20:
            self.scale = max(self.scale, -int(value.as_tuple().exponent))
            return "decimal" if self.scale <= 18 else "untyped"
        return _KINDS.get(type(value), "float" if isinstance(value, float) else "untyped")

    def field(self, name: str, sql: str) -> Field:
        """For the column's text, which `sql` gives."""
        if self.seen <= {"text"}:
            return Field(name, sql, "text" if self.seen else "untyped")
        for kinds, stored, native in _NATIVE:
            if self.seen <= kinds:
                sql_type = native.format(self.scale)
                typed = f"CAST(replace({sql}, ',', '.') AS {sql_type})"
                return Field(name, typed, stored, sql_type=sql_type)
        return Field(name, sql, "untyped")
