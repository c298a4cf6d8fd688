"""The checks for the metrics of the standard's library, such as `nullValues`."""

from dqgate.checks.params import as_moment
from dqgate.sql import literals, matches
from dqgate.suite.importers import fragments
from dqgate.suite.importers.draft import Entry, Untranslatable, check
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs import keys
from dqgate.suite.importers.odcs.operators import read_requirement
from dqgate.suite.importers.odcs.patterns import whole_value


def library_check(metric: str, rule: Node, column: str | None, logical: str) -> Entry:
    """Returns a row check where one means the same as the rule, and a `metric` otherwise.

    `column` is None for a rule of the whole table. `logical` is the column's `logicalType`.
    """
    unit = rule["unit"].text_or("rows")
    if unit not in ("rows", "percent"):
        raise Untranslatable(f"its unit is {unit!r}, and not rows or percent")
    if metric not in ("rowCount", *keys.OLD_METRIC_NAMES.values(), "missingValues"):
        raise Untranslatable("the standard's library has no such metric")
    requirement = read_requirement(rule)
    percent = unit == "percent"
    if metric == "rowCount":
        if percent:
            raise Untranslatable("a row count is no percentage")
        if requirement.others:
            return requirement.metric("count(*)")
        return check("row_count", **requirement.bounds)
    arguments = rule.entries() | rule["arguments"].entries()
    if metric == "duplicateValues":
        count, entry = _duplicates(column, arguments)
    elif column is None:
        raise Untranslatable("this metric belongs under a property")
    elif metric == "invalidValues":
        count, entry = _invalid(column, logical, arguments)
    else:
        count, entry = _missing(column, logical, arguments if metric == "missingValues" else {})
    tolerance = requirement.tolerance(percent)
    if entry and tolerance is not None:
        # A percentage is of all the rows, but a check's share is of those that it evaluates.
        shares_differ = percent and entry["where"] and tolerance != "0%"
        if not shares_differ:
            return entry | {"tolerance": tolerance}
    if count is None:
        raise Untranslatable("over several properties, it takes an upper limit only")
    return requirement.metric(f"100 * ({count}) / count(*)" if percent else count)


def _count_where(condition: str) -> str:
    return f"count(CASE WHEN {condition} THEN 1 END)"


def _possible_values(values: Node | None, logical: str) -> list[str]:
    """Returns the listed values that the column can hold.

    The others are missing or unreadable, whether they are listed or not.
    """
    texts = [value.text for value in values or () if value.text_or().strip()]
    if logical in ("integer", "number"):
        return [text for text in texts if fragments.number_in(text) is not None]
    if logical == "boolean":
        return [text for text in texts if text.lower() in ("true", "false")]
    return list(filter(as_moment, texts)) if logical in ("date", "timestamp") else texts


def _constants(values: list[str], logical: str) -> str:
    """Returns the values as a list in SQL."""
    numbers = logical != "string" and all(
        fragments.number_in(value) is not None for value in values
    )
    return ", ".join(values) if numbers or logical == "boolean" else literals(values)


def _duplicates(column: str | None, arguments: dict[str, Node]) -> tuple[str | None, Entry]:
    """Returns SQL that counts the duplicates, or None for several columns, and the row check."""
    if column is not None:
        name = fragments.identifier(column)
        entry = check("unique_key", fragments.all_present(column), key=column)
        return f"count({name}) - count(DISTINCT {name})", entry
    if "properties" not in arguments:
        raise Untranslatable("it names no properties")
    return None, check("unique_key", key=arguments["properties"].texts)


def _missing(column: str, logical: str, arguments: dict[str, Node]) -> tuple[str, Entry]:
    """Returns SQL that counts the missing values, and the row check."""
    name = fragments.identifier(column)
    if not (tokens := _possible_values(arguments.get("missingValues"), logical)):
        return f"count(*) - count({name})", check("not_null", column=column)
    given = f"{name} IS NOT NULL AND {name} NOT IN ({_constants(tokens, logical)})"
    return _count_where(f"NOT ({given})"), check("condition", sql=given)


def _invalid(column: str, logical: str, arguments: dict[str, Node]) -> tuple[str, Entry]:
    """Returns SQL that counts the invalid values, and the row check: empty if none fits alone."""
    name = fragments.identifier(column)
    with_values = fragments.all_present(column)
    tests = []
    entries = []
    if "validValues" in arguments:
        if values := _possible_values(arguments["validValues"], logical):
            entries.append(check("allowed_values", with_values, column=column, values=values))
        tests.append(f"{name} IN ({_constants(values, logical)})" if values else f"{name} IS NULL")
    if "pattern" in arguments:
        regex = whole_value(arguments["pattern"].text)
        entries.append(check("pattern", with_values, column=column, regex=regex))
        tests.append(matches(name, regex))
    if not tests:
        raise Untranslatable("it has neither validValues nor a pattern")
    only = entries[0] if len(entries) == len(tests) == 1 else {}
    return _count_where(f"NOT ({' AND '.join(tests)})"), only
