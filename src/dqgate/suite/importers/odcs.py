"""A contract in the Open Data Contract Standard, version 3: its schema and service levels."""

import re
from collections.abc import Iterator
from typing import Any

from dqgate.suite.importers import fragments as sql
from dqgate.suite.importers import odcs_keys
from dqgate.suite.importers.draft import Draft, Entry, Untranslatable, check, slug
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs_quality import add_quality, stored_name, whole_value

_TYPES = {
    "string": "text",
    **{same: same for same in ("integer", "number", "boolean", "date", "timestamp")},
}
_SIDES = {
    "minimum": "min",
    "maximum": "max",
    "exclusiveMinimum": "above",
    "exclusiveMaximum": "below",
}
_EXCLUSIVE = {"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}
_LENGTHS = {"minLength": ">=", "maxLength": "<="}
_CONTRACT_RULES = ("schema", "slaProperties", "slaDefaultElement", "quality")
_UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}


def translate(contract: Node) -> list[Draft]:
    if not contract["apiVersion"].text_or().startswith("v3."):
        raise contract["apiVersion"].fault(
            "give an ODCS contract with an apiVersion such as v3.1.0"
        )
    if not (tables := list(contract["schema"])):
        raise contract["schema"].fault("the contract has no schema, and so no rules")
    drafts = [_table(table, contract) for table in tables]
    for level in contract["slaProperties"]:
        _service_level(level, contract, drafts)
    for rule in contract["quality"]:
        for draft in drafts:
            draft.leave_out("quality", rule, "it belongs to no object; move it under `schema`")
    for draft in drafts:
        draft.leave_out_misspelt(contract, _CONTRACT_RULES, "the contract")
    return drafts


def _table(table: Node, contract: Node) -> Draft:
    draft = Draft(table["name"].text, contract["version"].text_or("1"))
    draft.leave_out_others(table, odcs_keys.OBJECT, draft.name)
    if properties := list(table["properties"]):
        required = list(map(stored_name, properties))
        with draft.rule("properties", table["properties"]):
            draft.add("has_columns", check("schema_required_columns", required=required))
    if key := [stored_name(one) for one in properties if one["primaryKey"].flag()]:
        with draft.rule("primaryKey", table):
            draft.add("primary_key", check("unique_key", key=key))
    for one in properties:
        _property(draft, one, table, contract)
    if any(one["physicalType"] for one in properties):
        draft.notes.append("Values are held to their logicalType; physicalType is not checked.")
    if classified := [stored_name(one) for one in properties if _is_classified(one)]:
        draft.warn(
            f"The contract classifies {', '.join(classified)}. Reports show the values of a "
            "column unless it has `sensitive: true` under `columns`."
        )
    for link in table["relationships"]:
        with draft.rule("relationship", link):
            ours = [_resolved(path, contract)[1] for path in link["from"].texts]
            _relationship(draft, ours, link, contract)
    for rule in table["quality"]:
        add_quality(draft, rule, table, None)
    return draft


def _is_classified(one: Node) -> bool:
    return str(one["classification"].value).lower() not in ("none", "public", "")


def _property(draft: Draft, one: Node, table: Node, contract: Node) -> None:
    column = stored_name(one)
    draft.leave_out_others(one, odcs_keys.PROPERTY, column)
    with draft.rule(f"logicalType of {column}", one["logicalType"]):
        _declare(draft, one)
    required = one["required"].flag(one["primaryKey"].flag())
    # A check that can evaluate no row fails, but an optional column may be empty.
    with_values = None if required else sql.present(column)
    with draft.rule(f"required, unique or enum of {column}", one):
        if required:
            draft.add(slug(column, "not_null"), check("not_null", column=column))
        if one["unique"].flag():
            draft.add(slug(column, "unique"), check("unique_key", sql.present(column), key=column))
        if one["enum"]:
            items = (
                item["value"] if isinstance(item.value, dict) else item for item in one["enum"]
            )
            values = [item.text for item in items if item]
            entry = check("allowed_values", with_values, column=column, values=values)
            draft.add(slug(column, "enum"), entry)
    for key, option in one["logicalTypeOptions"].entries().items():
        with draft.rule(f"{key} of {column}", option):
            if entry := _option(column, key, one["logicalTypeOptions"]):
                draft.add(slug(column, key), entry, where=with_values)
    for link in one["relationships"]:
        with draft.rule(f"relationship of {column}", link):
            _relationship(draft, [column], link, contract)
    for rule in one["quality"]:
        add_quality(draft, rule, table, one)
    for path, inner in _nested(one, column):
        draft.leave_out(f"rules of {path}", inner, "checks read columns, and not inside them")


def _nested(one: Node, path: str) -> Iterator[tuple[str, Node]]:
    inside = [(f"{path}.{inner['name'].text}", inner) for inner in one["properties"]]
    inside += [(f"{path}[]", one[key]) for key in ("items", "map") if one[key]]
    for inner_path, inner in inside:
        yield inner_path, inner
        yield from _nested(inner, inner_path)


def _declare(draft: Draft, one: Node) -> None:
    column, logical = stored_name(one), one["logicalType"].text_or()
    spec: dict[str, Any] = {"type": _TYPES[logical]} if logical in _TYPES else {}
    # Before v3.1, `date` stood for timestamps too.
    if logical == "date" and re.search("(?i)time", one["physicalType"].text_or()):
        spec["type"] = "timestamp"
    if column != one["name"].text:
        spec["from"] = [column, one["name"].text]
    if spec:
        draft.columns[column] = spec if "from" in spec else spec["type"]
    if logical and logical not in _TYPES:
        raise Untranslatable(f"dqgate has no column type for {logical}")


def _option(column: str, key: str, options: Node) -> Entry:
    """Empty for a flag of v3.0, which only says that the bound beside it is exclusive."""

    def is_flag(name: str) -> bool:
        return options[name].text_or().lower() in ("true", "false")

    option, name = options[key], sql.identifier(column)
    if key in _SIDES:
        if key not in _EXCLUSIVE and is_flag(key):
            return {}
        if key in _EXCLUSIVE and is_flag(_EXCLUSIVE[key]) and options[_EXCLUSIVE[key]].flag():
            key = _EXCLUSIVE[key]
        number = sql.number_in(option.text)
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


def _resolved(path: str, contract: Node) -> tuple[str, str]:
    """The object and the stored column of `table.column` or `schema/ID/properties/ID`."""
    by_id = re.fullmatch(r"/?schema/([^/#]+)/properties/([^/]+)", path)
    if not (found := by_id or re.fullmatch(r"([^./#]+)\.([^./#]+)", path)):
        raise Untranslatable(f"{path!r} is not a column of this contract, such as orders.id")
    keys = ("id",) if by_id else ("name", "physicalName")
    for table in contract["schema"]:
        for one in table["properties"] if found[1] in [table[key].value for key in keys] else ():
            if found[2] in [one[key].value for key in keys]:
                return table["name"].text, stored_name(one)
    if by_id:
        raise Untranslatable(f"the contract has no {path}")
    return found[1], found[2]


def _relationship(draft: Draft, ours: list[str], link: Node, contract: Node) -> None:
    draft.leave_out_others(link, odcs_keys.RELATIONSHIP, "a relationship")
    if link["type"].text_or("foreignKey") != "foreignKey":
        raise Untranslatable("only a foreignKey is translated")
    targets = [_resolved(path, contract) for path in link["to"].texts]
    if len(tables := {table for table, _ in targets}) != 1:
        raise Untranslatable("`to` must name columns of one object")
    to, theirs = sql.ref_name(tables.pop()), [column for _, column in targets]
    entry = check("reference", sql.present(*ours), column=ours, to=to, to_column=theirs)
    draft.add(slug(*ours, "in", to), entry)


def _service_level(level: Node, contract: Node, drafts: list[Draft]) -> None:
    name = level["property"].text
    try:
        if name.lower() not in ("latency", "ly", "freshness"):
            raise Untranslatable("it is a promise about the service, and not about a batch")
        elements = (level["element"] or contract["slaDefaultElement"]).text_or().split(",")
        columns = [_element(element.strip(), contract, drafts) for element in elements]
        unit = level["unit"].text_or()
        if unit[:1] not in _UNITS or unit not in (unit[0], _UNITS[unit[0]], _UNITS[unit[0]] + "s"):
            raise Untranslatable(f"its unit must be one of {', '.join(_UNITS.values())}")
        max_age = level["value"].text + unit[0]
        for draft, column in columns:
            draft.leave_out_others(level, odcs_keys.SERVICE_LEVEL, f"service level {name}")
            draft.add(slug(column, name), check("freshness", column=column, max_age=max_age))
    except Untranslatable as reason:
        for draft in drafts:
            draft.leave_out(f"service level {name}", level, str(reason))


def _element(path: str, contract: Node, drafts: list[Draft]) -> tuple[Draft, str]:
    """In a contract of one object, a column's name is enough."""
    is_bare = len(drafts) == 1 and re.fullmatch(r"[^./#]+", path)
    table, column = _resolved(f"{drafts[0].name}.{path}" if is_bare else path, contract)
    if not (draft := next((draft for draft in drafts if draft.name == table), None)):
        raise Untranslatable(f"the schema has no object {table!r}")
    return draft, column
