"""Translates one property of an ODCS object: its type, its options and its rules."""

import re
from collections.abc import Iterator
from typing import Any

from dqgate.suite.importers import fragments
from dqgate.suite.importers.draft import Draft, Entry, Untranslatable, check, slug
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs import keys
from dqgate.suite.importers.odcs.names import stored_name
from dqgate.suite.importers.odcs.patterns import whole_value
from dqgate.suite.importers.odcs.quality import add_quality
from dqgate.suite.importers.odcs.relationships import add_relationship

_TYPES = {
    "string": "text",
    "integer": "integer",
    "number": "number",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
}
_NESTED_TYPES = {"object": "record", "array": "list"}
_SIDES = {
    "minimum": "min",
    "maximum": "max",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}
_EXCLUSIVE = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_LENGTHS = {"minLength": ">=", "maxLength": "<="}


def add_property(draft: Draft, prop: Node, table: Node, contract: Node) -> None:
    """Adds a property's column and its checks to the draft of its table."""
    column = stored_name(prop)
    draft.leave_out_others(prop, keys.PROPERTY, column)
    with draft.rule(f"logicalType of {column}", prop["logicalType"]):
        _declare_column(draft, prop)
    required = prop["required"].flag(prop["primaryKey"].flag())
    # A check that can evaluate no row fails, but an optional column may be empty.
    with_values = None if required else fragments.all_present(column)
    with draft.rule(f"required, unique or enum of {column}", prop):
        if required:
            draft.add(slug(column, "not_null"), check("not_null", column=column))
        if prop["unique"].flag():
            draft.add(
                slug(column, "unique"),
                check("unique_key", fragments.all_present(column), key=column),
            )
        if prop["enum"]:
            values = _enum_values(prop["enum"])
            entry = check("allowed_values", with_values, column=column, values=values)
            draft.add(slug(column, "enum"), entry)
    for key, option in prop["logicalTypeOptions"].entries().items():
        with draft.rule(f"{key} of {column}", option):
            if entry := _option_check(column, key, prop["logicalTypeOptions"]):
                draft.add(slug(column, key), entry, where=with_values)
    for link in prop["relationships"]:
        with draft.rule(f"relationship of {column}", link):
            add_relationship(draft, [column], link, contract)
    for rule in prop["quality"]:
        add_quality(draft, rule, table, prop)
    for path, inner in _nested(prop, column):
        draft.leave_out(f"rules of {path}", inner, _why_nested_is_left_out(path))


def _why_nested_is_left_out(path: str) -> str:
    if "[]" in path:
        return "a column's path does not lead into a list or a map; write a `condition` in SQL"
    return f"nested properties are not imported; write a check on the column {path}"


def _enum_values(enum: Node) -> list[str]:
    """Returns the values of an enum, whose items are values or mappings with a `value`."""
    items = [item["value"] if isinstance(item.value, dict) else item for item in enum]
    return [item.text for item in items if item]


def _nested(prop: Node, path: str) -> Iterator[tuple[str, Node]]:
    """Yields each property inside this one, at any depth, with its path."""
    inside = [(f"{path}.{inner['name'].text}", inner) for inner in prop["properties"]]
    inside += [(f"{path}[]", prop[key]) for key in ("items", "map") if prop[key]]
    for inner_path, inner in inside:
        yield inner_path, inner
        yield from _nested(inner, inner_path)


def _declare_column(draft: Draft, prop: Node) -> None:
    """Declares the property's type and names under the suite's `columns`."""
    column = stored_name(prop)
    logical = prop["logicalType"].text_or()
    spec: dict[str, Any] = {"type": _TYPES[logical]} if logical in _TYPES else {}
    # Before v3.1, `date` stood for timestamps too.
    if logical == "date" and re.search("(?i)time", prop["physicalType"].text_or()):
        spec["type"] = "timestamp"
    if column != prop["name"].text:
        spec["from"] = [column, prop["name"].text]
    if spec:
        draft.columns[column] = spec if "from" in spec else spec["type"]
    if nested := _NESTED_TYPES.get(logical):
        raise Untranslatable(
            f"nested types are not imported; you can declare {column} as `{nested}` under `columns`"
        )
    if logical and logical not in _TYPES:
        raise Untranslatable(f"dqgate has no column type for {logical}")


def _option_check(column: str, key: str, options: Node) -> Entry:
    """Returns the check for one of a property's `logicalTypeOptions`.

    It is empty for a flag of v3.0, which only says that the bound beside it is exclusive.
    """

    def is_flag(name: str) -> bool:
        return options[name].text_or().lower() in ("true", "false")

    option = options[key]
    name = fragments.identifier(column)
    if key in _SIDES:
        if key not in _EXCLUSIVE and is_flag(key):
            return {}
        if key in _EXCLUSIVE and is_flag(_EXCLUSIVE[key]) and options[_EXCLUSIVE[key]].flag():
            key = _EXCLUSIVE[key]
        number = fragments.number_in(option.text)
        bound = {_SIDES[key]: option.text if number is None else number}
        return check("range", column=column, **bound)
    if key in _LENGTHS:
        return check("condition", sql=f"length({name}) {_LENGTHS[key]} {option.number:f}")
    if key == "pattern":
        return check("pattern", column=column, regex=whole_value(option.text))
    if key == "multipleOf" and option.number > 0 and option.number == int(option.number):
        return check("condition", sql=f"{name} % {int(option.number)} = 0")
    if key == "format" and option.text in ("email", "uuid"):
        return check("pattern", column=column, format=option.text)
    raise Untranslatable("no check has this meaning")
