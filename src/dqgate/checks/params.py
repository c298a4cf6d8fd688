"""Kinds of parameter that several check types share, and how each is spelled."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from dqgate.checks.moments import with_nanosecond
from dqgate.wording import clipped

_SHARE = re.compile(r"(\d+(?:\.\d+)?|\.\d+) ?%")
_BEYOND_MICROSECONDS = re.compile(r"[.,]\d{6}(\d+)")


def _text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | Decimal | date) else value


def listed(value: object) -> object:
    """Lets one value be written without a list around it."""
    return value if isinstance(value, list | tuple) else [value]


def _not_empty(values: tuple[str, ...]) -> tuple[str, ...]:
    if not values:
        raise ValueError("name at least one")
    return values


def as_number(value: object) -> Decimal | None:
    """Returns a value as a number, or None if it is none that a double can hold."""
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < 308 else None


def as_moment(value: object) -> date | None:
    """Returns a date or timestamp that is written as in ISO 8601, or else None."""
    text = str(value)
    try:
        if len(text) <= 10:
            return date.fromisoformat(text)
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    finer = _BEYOND_MICROSECONDS.search(text)
    digits = finer[1].rstrip("0") if finer else ""
    if len(digits) > 3:  # No engine holds less than a nanosecond.
        return None
    return with_nanosecond(moment, int(digits.ljust(3, "0")))


def _bound(value: object) -> Decimal | date:
    if (number := as_number(value)) is not None:
        return number
    if moment := as_moment(value):
        return moment
    raise ValueError(f"{value!r} is neither a number nor a date such as 2026-02-12")


def _share(value: object) -> str:
    if not (found := _SHARE.fullmatch(str(value))):
        raise ValueError(f"write a share with %, such as 10%, not {value}")
    return f"{found[1]}%"


def _part(value: object) -> str:
    """Returns a share that is at most 100%."""
    share = _share(value)
    if fraction(share) > 1:
        raise ValueError(f"{share} is more than everything")
    return share


def _points(value: object) -> str:
    points = re.sub(r" ?(%|points?)$", "", str(value))
    if not _SHARE.fullmatch(f"{points}%"):
        raise ValueError(f"write percentage points, such as 5, not {value}")
    return _part(f"{points}%")


def _rate(value: object) -> object:
    if isinstance(value, str) and "%" in value:
        return float(fraction(value.replace(" ", "")))
    return value


def allowance(value: object) -> int | str:
    """Returns a count or a share. Raises `ValueError`."""
    if str(value).isdecimal():
        return int(str(value))
    if str(value).endswith("%"):
        return _part(value)
    raise ValueError(f"write a whole count, such as 3, or a share, such as 0.1%, not {value}")


_Distances = str | tuple[str, ...]  # One distance stays text, so that its suite keeps its hash.


def _distance(value: object) -> str:
    if str(value).endswith("%"):
        return _share(value)
    if (number := as_number(value)) is None or number < 0:
        raise ValueError(f"write an amount, such as 0.01, or a share, such as 5%, not {value}")
    return str(number)


def _distances(value: object) -> _Distances:
    if not isinstance(value, list | tuple):
        return _distance(value)
    distances = tuple(map(_distance, value))
    shares = sum(distance.endswith("%") for distance in distances)
    if not distances or shares > 1 or len(distances) - shares > 1:
        raise ValueError("list one amount and one share, such as [0.01, 0.1%]")
    return distances if len(distances) > 1 else distances[0]


def _within(value: object) -> _Distances | dict[str, _Distances]:
    if not isinstance(value, Mapping):
        return _distances(value)
    by_column = {}
    for column, distances in value.items():
        try:
            by_column[str(column)] = _distances(distances)
        except ValueError as error:
            raise ValueError(f"{column}: {error}") from None
    return by_column


Text = Annotated[str, BeforeValidator(_text, json_schema_input_type=str | float | bool)]
Name = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(listed, json_schema_input_type=Text | list[Text])
]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(listed, json_schema_input_type=str | list[str]),
    AfterValidator(_not_empty),
]
Bound = Annotated[
    Any, PlainValidator(_bound, json_schema_input_type=float | str), PlainSerializer(str)
]
Share = Annotated[str, BeforeValidator(_share)]
Part = Annotated[str, BeforeValidator(_part)]  # a share of at most 100%
Rate = Annotated[float, Field(gt=0, le=0.5), BeforeValidator(_rate)]  # as `1%` or 0.01
Points = Annotated[str, BeforeValidator(_points, json_schema_input_type=float | str)]
Allowance = Annotated[int | str, BeforeValidator(allowance)]  # a count or a share
Distance = Annotated[str, BeforeValidator(_distance, json_schema_input_type=float | str)]
_OneOrBoth = Distance | list[Distance]
Within = Annotated[  # one distance, an amount and a share, or a mapping of columns to either
    Any, PlainValidator(_within, json_schema_input_type=_OneOrBoth | dict[str, _OneOrBoth])
]


@lru_cache(maxsize=512)
def compiled_pattern(regex: str) -> Any:
    """Returns a pattern compiled by RE2, for bytes. Python's `re` could backtrack for hours."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(regex.encode(), options)
    except re2.error as error:
        cause = clipped(error.args[0].decode(errors="replace"), 100)
        if cause.startswith(("invalid perl", "invalid escape", "invalid named", "bad repetition")):
            cause += ". A pattern cannot use lookaround, a backreference or ++"
        raise ValueError(f"the pattern does not parse: {cause}") from None


def fraction(share: str) -> Fraction:
    """Returns a share such as `10%` as a fraction."""
    return Fraction(share.removesuffix("%")) / 100


def exceeds(violations: int, evaluated: int, limit: int | str) -> bool:
    """Returns whether the violations are more than a count, or a share of what was evaluated."""
    if isinstance(limit, int):
        return violations > limit
    return violations > fraction(limit) * evaluated
