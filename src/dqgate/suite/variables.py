"""A suite's variables: their names and values."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import PlainValidator

Value = str | tuple[str, ...]


def as_value(given: Any) -> Value:
    """Returns a variable's value as text, or as a list of texts. Raises ValueError."""
    if isinstance(given, list | tuple):
        return tuple(map(_as_text, given))
    return _as_text(given)


def _as_text(given: Any) -> str:
    if given is None or isinstance(given, Mapping | list | tuple):
        raise ValueError("a variable holds one value, or a list of values")
    return str(given).lower() if isinstance(given, bool) else str(given)


GivenValue = Annotated[Value, PlainValidator(as_value)]
