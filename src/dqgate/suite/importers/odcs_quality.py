"""The `quality` rules of an ODCS contract: a number, and operators that it must satisfy."""

import re
from dataclasses import dataclass, field
from decimal import Decimal

from sqlglot import exp

from dqgate.checks.params import as_moment
from dqgate.sql import literal, literals, matches
from dqgate.suite.importers import fragments as sql
from dqgate.suite.importers import limits, odcs_keys
from dqgate.suite.importers.draft import Draft, Entry, Untranslatable, check, slug
from dqgate.suite.importers.nodes import Node

_SIDES = {
    "mustBe": ("min", "max"),
    "mustBeGreaterThan": ("above",),
    "mustBeGreaterOrEqualTo": ("min",),
    "mustBeLessThan": ("below",),
    "mustBeLessOrEqualTo": ("max",),
}
_OLD_NAMES = {
    "nullCheck": "nullValues",
    "duplicateCount": "duplicateValues",
    "validValues": "invalidValues",
}
_DIMENSIONS = {
    "accuracy": ("accuracy", "ac"),
    "completeness": ("completeness", "cp", "coverage", "cv"),
    "validity": ("conformity", "cf"),
    "consistency": ("consistency", "cs"),
    "timeliness": ("timeliness", "tm"),
    "uniqueness": ("uniqueness", "uq"),
}
_ARGUMENTS = {
    "missingValues": ("missingValues",),
    "invalidValues": ("validValues", "pattern"),
    "duplicateValues": ("properties",),
}
_MILD = ("warning", "warn", "info")


def stored_name(element: Node) -> str:
    return element["physicalName"].text_or(element["name"].text)


def whole_value(regex: str) -> str:
    """A contract's pattern may match anywhere in the value, as in JSON Schema."""
    if re.fullmatch(r"\^[^|]*[^|\\]\$", regex):
        return regex
    return rf"[\s\S]*(?:{regex})[\s\S]*"


@dataclass
class _Demand:
    """What the operators ask of a number."""

    bounds: dict[str, Decimal] = field(default_factory=dict)
    others: list[str] = field(default_factory=list)  # the rest, as SQL with ? for the number

    def of(self, number: str) -> str:
        within = [limits.within(number, self.bounds)] if self.bounds else []
        return " AND ".join([*within, *(other.replace("?", number) for other in self.others)])

    def metric(self, measure: str) -> Entry:
        if self.others:
            return limits.true_of_table(self.of(f"({measure})"))
        return check("metric", sql=measure, **self.bounds)

    def tolerance(self, percent: bool) -> int | str | None:
        """What a row check may tolerate, where that says the same."""
        if self.others or not limits.admit_zero(self.bounds):
            return None
        if not percent:
            return limits.allowance(self.bounds)
        inclusive = "max" in self.bounds and "below" not in self.bounds
        return f"{min(self.bounds['max'], Decimal(100)):f}%" if inclusive else None


def add_quality(draft: Draft, rule: Node, table: Node, owner: Node | None) -> None:
    """`owner` is the property, unless the rule is of the whole table."""
    column = stored_name(owner) if owner else None
    logical = owner["logicalType"].text_or() if owner else ""
    kind = rule["type"].text_or("sql" if rule["query"] else "library")
    metric = (rule["metric"] or rule["rule"]).text_or()
    name = (rule["id"] or rule["name"]).text_or()
    description = rule["description"].text_or().strip()
    label = name or metric or f"{kind} rule"
    label = f"{label} of {column}" if column else label
    with draft.rule(label, rule):
        if kind == "sql":
            entry = _query(rule, table, column)
        elif kind == "library" and metric:
            entry = _library(_OLD_NAMES.get(metric, metric), rule, column, logical)
        elif kind == "custom":
            raise Untranslatable(f"it is written for {rule['engine'].text_or('another engine')}")
        else:
            raise Untranslatable(f"it is prose: {description!r}")
        dimension = rule["dimension"].text_or()
        draft.add(
            name or slug(column or "", metric or kind),
            entry,
            severity="WARNING" if rule["severity"].text_or().lower() in _MILD else "CRITICAL",
            dimension=next((d for d, words in _DIMENSIONS.items() if dimension in words), None),
            description=description or None,
        )
        _leave_out_unread(draft, rule, kind, _OLD_NAMES.get(metric, metric), column, label)


def _leave_out_unread(
    draft: Draft, rule: Node, kind: str, metric: str, column: str | None, label: str
) -> None:
    """Lists the keys and arguments of a translated rule that its check does not heed."""
    arguments = _ARGUMENTS.get(metric, ()) if kind == "library" else ()
    if metric == "duplicateValues" and column is not None:  # Only that one column is counted.
        arguments = ()
    operators = [key for key in rule.entries() if key.startswith("must")]
    own = ("query",) if kind == "sql" else ("metric", "rule")
    draft.leave_out_others(rule, (*odcs_keys.QUALITY_RULE, *operators, *own, *arguments), label)
    draft.leave_out_others(rule["arguments"], arguments, label)
    if rule["schedule"]:
        draft.warn("A rule's schedule is not used: every check runs on every batch.")


def _demand(rule: Node) -> _Demand:
    demand = _Demand()
    for key, node in rule.entries().items():
        bounds: dict[str, Decimal] = {}
        if key in ("mustBe", "mustNotBe") and node.text.lower() in ("true", "false"):
            demand.others.append(f"? = {literal(node.flag() == (key == 'mustBe'))}")
        elif key in _SIDES:
            bounds = dict.fromkeys(_SIDES[key], node.number)
        elif key == "mustNotBe":
            demand.others.append(f"? <> {node.number:f}")
        elif key == "mustBeBetween":  # the standard leaves both ends out
            bounds = dict(zip(("above", "below"), _ends(node), strict=True))
        elif key == "mustNotBeBetween":
            demand.others.append("(? <= {:f} OR ? >= {:f})".format(*_ends(node)))
        elif key.startswith("must"):
            raise Untranslatable(f"the standard has no operator {key}")
        for side, bound in bounds.items():
            stricter = max if side in limits.LOWER else min
            demand.bounds[side] = stricter(bound, demand.bounds.get(side, bound))
    if demand.bounds or demand.others:
        return demand
    if rule["rule"].text_or() in _OLD_NAMES:  # in v3.0 they need no operator
        return _Demand({"max": Decimal(0)})
    raise Untranslatable("it has no operator, such as mustBe")


def _ends(node: Node) -> list[Decimal]:
    if len(ends := [end.number for end in node]) != 2:
        raise node.fault(f"{node.key} takes two numbers, such as [0, 100]")
    return ends


def _library(metric: str, rule: Node, column: str | None, logical: str) -> Entry:
    if (unit := rule["unit"].text_or("rows")) not in ("rows", "percent"):
        raise Untranslatable(f"its unit is {unit!r}, and not rows or percent")
    if metric not in ("rowCount", *_OLD_NAMES.values(), "missingValues"):
        raise Untranslatable("the standard's library has no such metric")
    demand, percent = _demand(rule), unit == "percent"
    if metric == "rowCount":
        if percent:
            raise Untranslatable("a row count is no percentage")
        return demand.metric("count(*)") if demand.others else check("row_count", **demand.bounds)
    arguments = rule.entries() | rule["arguments"].entries()
    if metric == "duplicateValues":
        count, entry = _duplicates(column, arguments)
    elif column is None:
        raise Untranslatable("this metric belongs under a property")
    elif metric == "invalidValues":
        count, entry = _invalid(column, logical, arguments)
    else:
        count, entry = _missing(column, logical, arguments if metric == "missingValues" else {})
    tolerance = demand.tolerance(percent)
    # A percentage is of all the rows, and a check's share of those that it evaluates.
    if entry and tolerance is not None and (tolerance == "0%" or not (percent and entry["where"])):
        return entry | {"tolerance": tolerance}
    if count is None:
        raise Untranslatable("over several properties, it takes an upper limit only")
    return demand.metric(f"100 * ({count}) / count(*)" if percent else count)


def _rows(condition: str) -> str:
    return f"count(CASE WHEN {condition} THEN 1 END)"


def _listed(values: Node | None, logical: str) -> list[str]:
    """Those that the column can hold. The others are missing or unreadable, listed or not."""
    texts = [value.text for value in values or () if value.text_or().strip()]
    if logical in ("integer", "number"):
        return [text for text in texts if sql.number_in(text) is not None]
    if logical == "boolean":
        return [text for text in texts if text.lower() in ("true", "false")]
    return list(filter(as_moment, texts)) if logical in ("date", "timestamp") else texts


def _constants(values: list[str], logical: str) -> str:
    numbers = logical != "string" and all(sql.number_in(value) is not None for value in values)
    return ", ".join(values) if numbers or logical == "boolean" else literals(values)


def _duplicates(column: str | None, arguments: dict[str, Node]) -> tuple[str | None, Entry]:
    if column is not None:
        name = sql.identifier(column)
        entry = check("unique_key", sql.present(column), key=column)
        return f"count({name}) - count(DISTINCT {name})", entry
    if "properties" not in arguments:
        raise Untranslatable("it names no properties")
    return None, check("unique_key", key=arguments["properties"].texts)


def _missing(column: str, logical: str, arguments: dict[str, Node]) -> tuple[str, Entry]:
    name = sql.identifier(column)
    if not (tokens := _listed(arguments.get("missingValues"), logical)):
        return f"count(*) - count({name})", check("not_null", column=column)
    given = f"{name} IS NOT NULL AND {name} NOT IN ({_constants(tokens, logical)})"
    return _rows(f"NOT ({given})"), check("condition", sql=given)


def _invalid(column: str, logical: str, arguments: dict[str, Node]) -> tuple[str, Entry]:
    name, with_values = sql.identifier(column), sql.present(column)
    tests, entries = [], []
    if "validValues" in arguments:
        if values := _listed(arguments["validValues"], logical):
            entries.append(check("allowed_values", with_values, column=column, values=values))
        tests.append(f"{name} IN ({_constants(values, logical)})" if values else f"{name} IS NULL")
    if "pattern" in arguments:
        regex = whole_value(arguments["pattern"].text)
        entries.append(check("pattern", with_values, column=column, regex=regex))
        tests.append(matches(name, regex))
    if not tests:
        raise Untranslatable("it has neither validValues nor a pattern")
    only = entries[0] if len(entries) == len(tests) == 1 else {}
    return _rows(f"NOT ({' AND '.join(tests)})"), only


def _query(rule: Node, table: Node, column: str | None) -> Entry:
    def filled(found: re.Match[str]) -> str:
        if found[1] in ("object", "table", "model"):
            return "data"
        if column is None:
            raise Untranslatable(f"{found[0]} stands for nothing outside a property")
        return sql.identifier(column)

    demand = _demand(rule)
    text = sql.refuse_templates(rule["query"].text)
    tree = sql.parsed(re.sub(r"\$?\{(object|table|model|property|column|field)\}", filled, text))
    if not isinstance(tree, exp.Query) or len(tree.selects) != 1 or tree.is_star:
        raise Untranslatable("the query must be a SELECT of one value")
    own = {table["name"].text.lower(), stored_name(table).lower()}
    own -= {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for source in list(tree.find_all(exp.Table)):
        if source.name.lower() in own and not source.db:
            source.replace(exp.table_("data", alias=source.alias_or_name))
    measure = tree.selects[0].unalias()
    alone = sql.printed(tree) == f"SELECT {sql.printed(tree.selects[0])} FROM data"
    if alone and sql.aggregates(measure) and not sql.reads_rows(measure):
        return demand.metric(sql.printed(measure))
    return check(
        "query",
        sql=f"SELECT * FROM (SELECT ({sql.printed(tree)}) AS measured) AS result\n"
        f"WHERE NOT COALESCE({demand.of('measured')}, FALSE)",
    )
