"""The arguments of Airflow's SQLColumnCheckOperator and SQLTableCheckOperator."""

import hashlib
import re
from collections.abc import Mapping
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from sqlglot import exp

from dqgate.checks.params import as_moment
from dqgate.suite.faults import listed
from dqgate.suite.importers import fragments as sql
from dqgate.suite.importers import limits
from dqgate.suite.importers.draft import Draft, Entry, Untranslatable, check, slug
from dqgate.suite.importers.limits import LOWER, UPPER, Limits
from dqgate.suite.importers.nodes import Node
from dqgate.suite.model import Suite

_ARGUMENTS = ("column_mapping", "checks", "partition_clause", "accept_none", "table")
# Those of any task, and those that say how to reach the database.
_NOT_RULES = re.compile(
    r"conn_id|database|hook_params|retry_on_failure|requires_result_fetch|task_\w+|dag|owner"
    r"|email\w*|retries|retry_\w+|max_\w+(_delay|_dag|_dagrun)|(start|end)_date|\w*depends_\w+"
    r"|wait_for_downstream|params|default_args|priority_weight|weight_rule|queue|pool\w*|sla"
    r"|execution_timeout|on_\w+_callback|(pre|post)_execute|trigger_rule|resources|run_as_user"
    r"|map_index_template|executor\w*|do_xcom_push|multiple_outputs|(in|out)lets|doc\w*"
    r"|logger_name|allow_nested_operators|render_template_as_native_obj|operator"
)
_OF_OTHER_CHECKS = (
    *("sql", "where", "pass_value", "tolerance", "min_threshold", "max_threshold"),
    *("metrics_thresholds", "date_filter_column", "days_back", "ratio_formula", "ignore_zero"),
)
_COUNTS = {
    "null_check": "count(*) - count({0})",
    "unique_check": "count({0}) - count(DISTINCT {0})",
    "distinct_check": "count(DISTINCT {0})",
}
_SIDES = {"geq_to": "min", "greater_than": "above", "leq_to": "max", "less_than": "below"}
_COMPARISONS = {
    exp.GTE: ("min",),
    exp.GT: ("above",),
    exp.LTE: ("max",),
    exp.LT: ("below",),
    exp.EQ: ("min", "max"),
}
_WRITTEN_BACK = ("result", "success")  # the operators add these to the caller's dict
_RUN_DATE = re.compile(r"(?i:\bDATE\s*)?'\{\{\s*ds\s*\}\}'")


def translate(arguments: Node) -> list[Draft]:
    if not (arguments["column_mapping"].entries() or arguments["checks"].entries()):
        raise arguments.fault(
            "give column_mapping, as for SQLColumnCheckOperator, or checks, as for "
            "SQLTableCheckOperator"
        )
    file = Path(arguments.place.file).stem if arguments.place else "airflow"
    draft = Draft(arguments["table"].text_or(file))
    if others := [key for key in arguments.entries() if key not in _ARGUMENTS]:
        _refuse_misspelt(arguments, others)
        _report_unused(arguments, others, draft)
    # In code, the caller hands the data in separately.
    if arguments.place and re.search(r"(?i)\b(select|where|join)\s", arguments["table"].text_or()):
        reason = "it is a query, and a suite names no table; give it to --query"
        draft.leave_out("table", arguments["table"], reason)
    _Operator(arguments, draft).translate()
    return [draft]


def suite_from(arguments: Mapping[str, Any], version: str | None) -> Suite:
    """In code nobody reads a list of what was left out, so any such rule is an error."""
    (draft,) = translate(Node(arguments, "the arguments"))
    if draft.left_out:
        raise listed([(f"cannot translate {rule}", None) for rule in draft.left_out])
    digest = hashlib.sha256(repr(draft.checks).encode()).hexdigest()
    draft.version = version or f"airflow-{digest[:8]}"
    return Suite.load(draft.content())


def _report_unused(arguments: Node, keys: list[str], draft: Draft) -> None:
    if harmless := [key for key in keys if _NOT_RULES.fullmatch(key)]:
        draft.notes.append(
            f"These arguments are not rules, and are not used: {', '.join(harmless)}"
        )
    for key in keys:
        # In code a list of what was left out is an error, so there only a known rule counts.
        is_rule = key in _OF_OTHER_CHECKS or (arguments.place and key not in harmless)
        if is_rule and arguments[key]:
            reason = "SQLColumnCheckOperator and SQLTableCheckOperator have no such argument"
            draft.leave_out(key, arguments[key], reason)
    for key in ("column_mapping", "checks", "partition_clause", "accept_none"):
        if key in arguments["default_args"] and not arguments[key]:
            reason = "it is under default_args; move it up, beside the rules"
            draft.leave_out(key, arguments["default_args"][key], reason)


def _refuse_misspelt(arguments: Node, keys: list[str]) -> None:
    """Any operator's arguments may be there, such as `task_id`, but not a near miss of ours."""
    for key in keys:
        if near := get_close_matches(key, _ARGUMENTS, n=1, cutoff=0.8):
            raise arguments[key].fault(f"unknown argument {key!r}. Did you mean {near[0]!r}?")


class _Operator:
    def __init__(self, arguments: Node, draft: Draft) -> None:
        self.arguments, self.draft = arguments, draft
        self.partition = _clause(arguments)
        accept_none = arguments["accept_none"]
        self.accept_none = accept_none.flag() if accept_none else None
        self.filled: dict[str | None, None] = {}  # the scopes that must have rows, in order

    def translate(self) -> None:
        for column, rules in self.arguments["column_mapping"].entries().items():
            rules.refuse_others((*_COUNTS, "min", "max"), "column check")
            if not rules.entries():
                raise rules.fault(f"{column} has no check; give it one, or take it out")
            for kind, rule in rules.entries().items():
                with self.draft.rule(f"{kind} of {column}", rule):
                    self.column_check(column, kind, rule)
        for name, rule in self.arguments["checks"].entries().items():
            with self.draft.rule(name, rule):
                self.table_check(name, rule)
        for scope in filter(None, self.filled):
            self.draft.add("partition_has_rows", check("row_count", scope, min=1))
        if self.accept_none and self.draft.checks and None not in self.filled:
            self.draft.checks.append({"name": "not_empty", "enabled": False})

    def column_check(self, written: str, kind: str, rule: Node) -> None:
        bounds = _bounds(rule, counted=kind in _COUNTS)
        where = sql.both(self.partition, _clause(rule))
        column = sql.column_name(sql.refuse_templates(written)) or written
        name = slug(column, kind)
        # Airflow reads the NULL of no values as 0, unless accept_none is false.
        none_passes = self.accept_none is not False and limits.admit_zero(bounds)
        if kind in _COUNTS:
            self.draft.add(name, _count_check(column, kind, bounds, where))
        elif self.accept_none and none_passes:
            with_values = sql.both(where, sql.present(column))
            self.draft.add(name, _extreme_check(column, kind, bounds), where=with_values)
        else:
            self.draft.add(name, _extreme_check(column, kind, bounds), where=where)
        if not none_passes and kind in ("null_check", "min", "max"):
            self.filled[where] = None
        if not self.accept_none:
            self.filled[sql.both(self.partition)] = None

    def table_check(self, name: str, rule: Node) -> None:
        rule.refuse_others(("check_statement", "partition_clause", *_WRITTEN_BACK))
        statement = sql.fragment(_RUN_DATE.sub("$as_of", rule["check_statement"].text))
        where = sql.both(self.partition, _clause(rule))
        filled = []
        for part in _unmixed(statement):
            tree = sql.parsed(part)
            if sql.aggregates(tree):
                entry, skips_no_rows = _aggregate_check(part, tree.unnest())
                filled += [where] * skips_no_rows
            elif sql.reads_rows(tree) or not tree.find(exp.Query):
                # To Airflow, a row on which the statement is NULL breaks it.
                entry = check("condition", sql=f"COALESCE({part}, FALSE)")
                filled += [sql.both(self.partition)] * (not self.accept_none)
            else:
                entry = check("query", sql=f"SELECT 1 AS broken WHERE NOT COALESCE({part}, FALSE)")
            self.draft.add(name, entry, where=where)
        self.filled |= dict.fromkeys(filled)


def _clause(owner: Node) -> str:
    clause = owner["partition_clause"]
    if ";" in clause.text_or():
        raise clause.fault("partition_clause cannot hold a semicolon")
    return _RUN_DATE.sub("$as_of", clause.text_or())


def _bounds(rule: Node, counted: bool) -> Limits:
    """The bounds, widened by the tolerance. It refuses what the operator refuses."""
    rule.refuse_others((*_SIDES, "equal_to", "tolerance", "partition_clause", *_WRITTEN_BACK))
    given = {side: rule[key] for key, side in _SIDES.items() if key in rule}
    if "equal_to" in rule:
        if given:
            raise rule.fault(f"{rule.key}: equal_to cannot be combined with another bound")
        given = dict.fromkeys(("min", "max"), rule["equal_to"])
    if not given:
        raise rule.fault(f"{rule.key} needs one of equal_to, {', '.join(_SIDES)}")
    for pair in (LOWER, UPPER):
        if pair <= given.keys():
            keys = " and ".join(sorted(given[side].key for side in pair))
            raise rule.fault(f"{rule.key}: give only one of {keys}")
    for node in given.values():
        sql.refuse_templates(node.text)
    texts = any(sql.number_in(node.text) is None for node in given.values())
    as_text = texts and not (counted or rule["tolerance"])
    bounds: dict[str, Any] = {s: n.text if as_text else n.number for s, n in given.items()}
    if len(bounds) == 2:
        low, high = bounds.values()
        if low > high or (low == high and bounds.keys() != {"min", "max"}):
            raise rule.fault(f"{rule.key}: no value lies between {low} and {high}")
    if not rule["tolerance"]:
        return bounds
    share = rule["tolerance"].number
    return {
        side: (bound + abs(bound) * share * (1 if side in UPPER else -1)).normalize()
        for side, bound in bounds.items()
    }


def _count_check(column: str, kind: str, bounds: Limits, where: str | None) -> Entry:
    """A row check where one fits, since that shows the offending rows."""
    allowed = limits.allowance(bounds)
    if allowed is None or kind == "distinct_check":
        return check("metric", where, sql=_COUNTS[kind].format(sql.identifier(column)), **bounds)
    if kind == "null_check":
        return check("not_null", where, column=column) | {"tolerance": allowed}
    where = sql.both(where, sql.present(column))
    return check("unique_key", where, key=column) | {"tolerance": allowed}


def _extreme_check(column: str, kind: str, bounds: Limits) -> Entry:
    extreme = f"{kind}({sql.identifier(column)})"
    if not all(isinstance(bound, Decimal) or as_moment(bound) for bound in bounds.values()):
        return limits.true_of_table(limits.within(extreme, bounds))
    if bounds.keys() <= (LOWER if kind == "min" else UPPER):
        return check("range", column=column, **bounds)
    return check("metric", sql=extreme, **bounds)


def _unmixed(statement: str) -> list[str]:
    """The statement, split at AND where it speaks both of the table and of each row."""

    def mixed(tree: Any) -> bool:
        return bool(sql.aggregates(tree)) and sql.reads_rows(tree)

    tree = sql.parsed(statement).unnest()
    if not mixed(tree):
        return [statement]
    parts = list(tree.flatten()) if isinstance(tree, exp.And) else [tree]
    if any(map(mixed, parts)):
        raise Untranslatable("it compares an aggregate with a row; write it as a `query` check")
    return list(map(sql.printed, parts))


def _aggregate_check(statement: str, tree: Any) -> tuple[Entry, bool]:
    """The check, and whether it is skipped on no rows, where the statement would be NULL."""
    sides = _COMPARISONS.get(type(tree), ())
    bound = sql.number_in(sql.printed(tree.expression)) if sides else None
    if bound is None or not isinstance(
        tree.this, exp.Count | exp.Sum | exp.Avg | exp.Min | exp.Max
    ):
        return limits.true_of_table(statement), False
    bounds = dict.fromkeys(sides, bound)
    if (measure := sql.printed(tree.this)) == "COUNT(*)":
        return check("row_count", **bounds), False
    return check("metric", sql=measure, **bounds), not isinstance(tree.this, exp.Count)
