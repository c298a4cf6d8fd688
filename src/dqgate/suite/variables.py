"""A suite's variables: how they are declared, and how a call's values are read.

A value is kept as text, as all of a suite's YAML is. A parameter reads that text as if the suite
had it in that place. The variable's type matters only in SQL, which needs a typed constant.
"""

import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PlainValidator, TypeAdapter, ValidationError

from dqgate.checks.model import Model
from dqgate.checks.params import as_moment, as_number
from dqgate.errors import SuiteError, UsageError
from dqgate.suite.document import is_bare, parse_yaml, place_of
from dqgate.suite_sql import PartitionValues
from dqgate.wording import closest

Value = str | tuple[str, ...]
ValueType = Literal["text", "number", "boolean", "date", "timestamp"]

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# These tell a default's type. With a leading zero, as in 0000123, digits are text.
_SPELLINGS: dict[ValueType, str] = {
    "number": r"[-+]?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][-+]?\d+| ?%)?",
    "boolean": r"true|True|TRUE|false|False|FALSE",
    "date": r"\d{4}-\d\d-\d\d",
    "timestamp": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*",
}
_EXAMPLES = {
    "number": "5, 0.25 or 1%",
    "boolean": "true or false",
    "date": "2026-02-12",
    "timestamp": "2026-02-12T09:00Z",
}


def as_value(given: Any) -> Value:
    """Returns a variable's value as text, or as a list of texts. Raises ValueError."""
    if isinstance(given, set | frozenset):
        return tuple(sorted(map(_as_text, given)))
    if isinstance(given, list | tuple):
        return tuple(map(_as_text, given))
    return _as_text(given)


def _as_text(given: Any) -> str:
    if given is None or (isinstance(given, Iterable) and not isinstance(given, str)):
        raise ValueError("a variable holds one value, or a list of values")
    return str(given).lower() if isinstance(given, bool) else str(given)


_Scalar = str | float | bool
GivenValue = Annotated[
    Any, PlainValidator(as_value, json_schema_input_type=_Scalar | list[_Scalar])
]


class Variable(Model):
    """An entry under `vars`, written in full. A default alone is enough where it shows the type."""

    type: ValueType = Field(description="What the value is in SQL.")
    default: GivenValue = Field(description="One value, or a list of values.")

    def in_sql(self, name: str) -> object:
        """Returns its value as a Python value of its type, or as a tuple. Raises ValueError."""
        is_list = isinstance(self.default, tuple)
        values = [_typed(text, self.type) for text in (self.default if is_list else [self.default])]
        if any(value is None for value in values):
            # The value is not quoted, since it may be sensitive.
            raise ValueError(
                f"${name} is a {self.type}, such as {_EXAMPLES[self.type]}. If it may be any "
                f"text, declare it as `{name}: {{type: text, default: ...}}`"
            )
        return tuple(values) if is_list else values[0]


def _typed(text: str, value_type: ValueType) -> object:
    """Returns the text as a value of the type, or None if it is not one."""
    if value_type == "text":
        return text
    if value_type == "number":
        number = as_number(text.removesuffix("%"))
        is_share = number is not None and text.endswith("%")
        return Decimal(number or 0).scaleb(-2) if is_share else number
    if value_type == "boolean":
        try:
            return TypeAdapter(bool).validate_python(text)
        except ValidationError:
            return None
    moment = as_moment(text)
    has_time = isinstance(moment, datetime)
    if value_type == "date":
        return None if has_time else moment
    if isinstance(moment, date) and not has_time:
        return datetime(moment.year, moment.month, moment.day)
    return moment


def declared_in(documents: Iterable[Mapping[str, Any]]) -> dict[str, Variable]:
    """Returns the variables of a suite's documents, of which later ones win. Raises `SuiteError`.

    A later default keeps the type that an earlier document gave the variable.
    """
    variables: dict[str, Variable] = {}
    for document in documents:
        entries = document.get("vars", {})
        if entries is None:
            variables.clear()
            continue
        if not isinstance(entries, Mapping):
            message = "vars must be a mapping, such as {min_rows: 100}"
            raise SuiteError(message, place_of(document, ["vars"]))
        for name, entry in entries.items():
            if entry is None and name in variables:
                del variables[name]
                continue
            try:
                _require_usable_name(name)
                variables[name] = _declared(entries, name, variables.get(name))
            except ValueError as error:
                place = place_of(entries, [name])
                raise SuiteError(f"variable {name!r}: {error}", place) from None
    return variables


def _require_usable_name(name: object) -> None:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError("a name has letters, digits and _, and does not start with a digit")
    if name.lower() in PartitionValues._fields:
        raise ValueError(f"${name.lower()} is built in; choose another name")


def _declared(entries: Mapping[str, Any], name: str, inherited: Variable | None) -> Variable:
    """Returns the variable of one entry, which is a default, or a mapping that has one."""
    holder, key = entries, name
    value_type = inherited.type if inherited else None
    if isinstance(entries[name], Mapping):
        holder, key = entries[name], "default"
        for unknown in holder.keys() - Variable.model_fields.keys():
            raise ValueError(
                f"unknown key {unknown!r}. {closest(str(unknown), Variable.model_fields)}"
            )
        value_type = holder.get("type", value_type)
        if value_type not in (None, *get_args(ValueType)):
            hint = closest(str(value_type), get_args(ValueType))
            raise ValueError(f"type cannot be {value_type!r}. {hint}")
    if holder.get(key) is None:
        raise ValueError("it needs a default")
    default = as_value(holder[key])
    return Variable(type=value_type or _type_of(holder, key), default=default)


def _type_of(holder: Any, key: str | int) -> ValueType:
    """Returns the type that a default's spelling shows. A list has the one that its items share."""
    default = holder[key]
    if isinstance(default, list | tuple | set | frozenset):
        items = default if isinstance(default, list) else list(default)
        types = {_type_of(items, index) for index in range(len(items))}
        return types.pop() if len(types) == 1 else "text"
    if isinstance(default, str) and not is_bare(holder, key):
        return "text"
    text = _as_text(default)
    matching = (kind for kind, regex in _SPELLINGS.items() if re.fullmatch(regex, text, re.ASCII))
    return next(matching, "text")


def given_values(variables: Mapping[str, Variable], given: Mapping[str, Any]) -> dict[str, Value]:
    """Returns a call's values for declared variables. Raises `UsageError` for any other."""
    values = {}
    for name, value in given.items():
        if name in PartitionValues._fields:
            flag = "--part" if name == "part" else "--as-of"
            raise UsageError(f"${name} is built in, and no variable: it comes from {flag}")
        if name not in variables:
            hint = closest(str(name), variables) if variables else "It has no `vars`."
            raise UsageError(
                f"the suite declares no variable {name!r}, which --var or the dataset's `vars` "
                f"sets. {hint}"
            )
        try:
            is_list_as_text = isinstance(value, str) and isinstance(variables[name].default, tuple)
            values[name] = as_value(_items_of(value) if is_list_as_text else value)
        except ValueError as error:
            raise UsageError(f"variable {name!r}: {error}") from None
    return values


def _items_of(text: str) -> Any:
    """Returns the items of `a,b` or `[a, b]`, which are read as a list in YAML is."""
    bracketed = text if text.lstrip().startswith("[") else f"[{text}]"
    try:
        return parse_yaml(bracketed.encode(errors="replace"), "--var")
    except SuiteError:
        raise ValueError('write a list as a,b or as ["a, b", c]') from None
