"""What `monitor` measures of each column, and the summary that it stores of a batch.

A summary is `{"rows": 842, "columns": {name: {"kind": ..., "missing": ..., ...}}}`. Stored
summaries are read by later releases, so a field may be added but never changes its meaning.
"""

import base64
import zlib
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, tzinfo
from typing import Any, Literal

from dqgate import expr
from dqgate.checks.column_names import is_named_as_personal
from dqgate.checks.column_statistics import number_aggregates, time_aggregates
from dqgate.checks.measures import Aggregate, Measure, Top, TopValues
from dqgate.columns import NUMERIC, TEMPORAL, Column

Kind = Literal["number", "text", "boolean", "time", "other"]
Summary = Mapping[str, Any]

# Each shape is a pattern to find in a value, and the words for it in a message.
SHAPES = {
    "capital": ("[A-Z]", "with a capital letter"),
    "small": ("[a-z]", "with a small letter"),
    "digit": ("[0-9]", "with a digit"),
    "space": (" ", "with a space"),
    "sign": ("[!-/:-@\\[-`{-~]", "with punctuation"),
    "other": ("[^ -~]", "with a character outside printable ASCII"),
    "padded": ("^ | $", "with a space at either end"),
    "first_capital": ("^[A-Z]", "starting with a capital letter"),
    "first_small": ("^[a-z]", "starting with a small letter"),
    "first_digit": ("^[0-9]", "starting with a digit"),
    "last_digit": ("[0-9]$", "ending with a digit"),
    "letter_digit": ("[a-z][0-9]|[0-9][a-z]", "with a small letter next to a digit"),
    "inner_capital": ("[a-z][A-Z]", "with a capital after a small letter"),
}
_PATTERNS = tuple(pattern for pattern, _ in SHAPES.values())
MOST_VALUES = 250  # of a text column, the most common ones
_DIGEST_BYTES = 4
_LABEL_CHARACTERS = 800  # for each column
_LONGEST_LABEL = 40
_DIGITS = 10  # A sum of floats differs in its last digits with the order of the rows.
_EPOCH = datetime(1970, 1, 1)


def kind_of(column: Column) -> Kind:
    """Returns how a column is summarised. Of an "other", only the missing values are counted."""
    if column.sensitive or column.void or column.nested_type:
        return "other"
    if column.type in NUMERIC:
        return "number"
    if column.type in TEMPORAL:
        return "time"
    if column.type == "text" or column.type == "boolean":
        return column.type
    return "other"


def column_measures(column: Column) -> dict[str, Measure]:
    """Returns the measures behind one column's summary."""
    value = expr.value(column)
    is_missing = expr.all_of([expr.is_null(value), expr.not_(expr.is_unreadable(column))])
    # These are no row rules, as those would make samples and exports call the rows bad.
    measures: dict[str, Measure] = {"missing": Aggregate(expr.count_if(is_missing))}
    measures["unreadable"] = Aggregate(expr.count_if(expr.is_unreadable(column)))
    match kind_of(column):
        case "number":
            measures |= {name: Aggregate(sql) for name, sql in number_aggregates(column).items()}
        case "time":
            measures |= {name: Aggregate(sql) for name, sql in time_aggregates(column).items()}
        case "boolean":
            measures["true"] = Aggregate(expr.count_if(value))
            measures["count"] = Aggregate(expr.count_if(expr.is_not_null(value)))
        case "text":
            measures["top"] = TopValues(value, _PATTERNS)
    return measures


def column_summary(column: Column, values: Mapping[str, Any], zone: tzinfo | None) -> Summary:
    """Returns a column's summary, from the values of its `column_measures`."""
    kind = kind_of(column)
    summary: dict[str, Any] = {"kind": kind, "missing": int(values["missing"] or 0)}
    if values["unreadable"]:
        summary["unreadable"] = int(values["unreadable"])
    match kind:
        case "number" if values["count"]:
            numbers = {name: _rounded(values[name]) for name in number_aggregates(column)}
            if values["min"] == values["max"]:  # Some engines leave a rounding error here.
                numbers["spread"] = 0
            return summary | numbers
        case "time" if values["min"] is not None:
            return summary | {name: _days_since_1970(values[name], zone) for name in ("min", "max")}
        case "boolean" if values["count"]:
            return summary | {name: int(values[name] or 0) for name in ("count", "true")}
        case "text" if values["top"].rows:
            return summary | _of_text(values["top"], column.name)
    return summary | {"kind": "other"}


def _days_since_1970(moment: date, zone: tzinfo | None) -> float:
    """Returns a date, or a time on the suite's clock, as a number of days."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    elif moment.tzinfo:
        moment = moment.astimezone(zone).replace(tzinfo=None)
    return round((moment - _EPOCH).total_seconds() / 86_400, 5)


def value_counts(text: Summary) -> dict[bytes, int]:
    """Returns the rows of each common value of a text's summary, under the value's digest."""
    return dict(zip(_digests_in(text), text["counts"], strict=True))


def value_labels(text: Summary) -> dict[bytes, str]:
    """Returns the values that a text's summary spells out, under their digests."""
    return dict(zip(_digests_in(text), text["labels"], strict=False))


def _digests_in(text: Summary) -> list[bytes]:
    packed = base64.b64decode(text["digests"])
    return [packed[at : at + _DIGEST_BYTES] for at in range(0, len(packed), _DIGEST_BYTES)]


def _of_text(top: Top, name: str) -> dict[str, Any]:
    assert top.shapes
    common = top.counts[:MOST_VALUES]
    digests = b"".join(_digest(value) for value, _ in common)
    # Values that recur are categories. Any others may be names or free text, and are not kept.
    is_categorical = top.distinct <= min(MOST_VALUES, top.rows / 3)
    fewest_rows = 1 if is_categorical else max(5, top.rows / 100)
    shown = [value for value, rows in common if rows >= fewest_rows]
    return {
        "count": top.rows,
        "distinct": top.distinct,
        "shortest": top.shapes.shortest,
        "longest": top.shapes.longest,
        "length": _rounded(top.shapes.total_length / top.rows),
        "shapes": {shape: n for shape, n in zip(SHAPES, top.shapes.matching, strict=True) if n},
        "digests": base64.b64encode(digests).decode(),
        "counts": [count for _, count in common],
        "labels": [] if is_named_as_personal(name) else _labels(shown),
    }


def _digest(value: str) -> bytes:
    return zlib.crc32(value.encode(errors="replace")).to_bytes(_DIGEST_BYTES)


def _labels(values: Iterable[str]) -> list[str]:
    """Returns the first values, as many as there is room for."""
    labels = []
    room = _LABEL_CHARACTERS
    for value in values:
        label = value[:_LONGEST_LABEL]
        room -= len(ascii(label)) + 2
        if room < 0:
            break
        labels.append(label)
    return labels


def _rounded(number: Any) -> float | None:
    if number is None or isinstance(number, int):
        return number
    return float(f"{float(number):.{_DIGITS}g}")
