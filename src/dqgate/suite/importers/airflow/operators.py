"""Adds the rules of both operators to a draft, with Airflow's verdicts on empty data."""

import re

from sqlglot import exp

from dqgate.suite.importers import fragments, limits
from dqgate.suite.importers.airflow import column_checks, table_checks
from dqgate.suite.importers.draft import Draft, check, slug
from dqgate.suite.importers.nodes import Node

_WRITTEN_BACK = ("result", "success")  # the operators add these keys to the caller's dict
_RUN_DATE = re.compile(r"(?i:\bDATE\s*)?'\{\{\s*ds\s*\}\}'")


class OperatorRules:
    """The translation of `column_mapping` and `checks`.

    dqgate skips a check that has no rows to judge, where Airflow often fails it. For each such
    `where`, the suite gets a `row_count` check as well.
    """

    def __init__(self, arguments: Node, draft: Draft) -> None:
        self._arguments = arguments
        self._draft = draft
        self._partition = _partition_clause(arguments)
        accept_none = arguments["accept_none"]
        self._accept_none = accept_none.flag() if accept_none else None
        self._must_have_rows: list[str | None] = []  # conditions; None is the whole table

    def translate(self) -> None:
        for column, rules in self._arguments["column_mapping"].entries().items():
            rules.refuse_others((*column_checks.COUNTS, "min", "max"), "column check")
            if not rules.entries():
                raise rules.fault(f"{column} has no check; give it one, or take it out")
            for kind, rule in rules.entries().items():
                with self._draft.rule(f"{kind} of {column}", rule):
                    self._add_column_check(column, kind, rule)
        for name, rule in self._arguments["checks"].entries().items():
            with self._draft.rule(name, rule):
                self._add_table_check(name, rule)
        for where in dict.fromkeys(self._must_have_rows):
            if where:
                self._draft.add("partition_has_rows", check("row_count", where, min=1))
        if self._accept_none and self._draft.checks and None not in self._must_have_rows:
            self._draft.checks.append({"name": "not_empty", "enabled": False})

    def _add_column_check(self, written: str, kind: str, rule: Node) -> None:
        rule.refuse_others((*column_checks.BOUND_KEYS, "partition_clause", *_WRITTEN_BACK))
        is_count = kind in column_checks.COUNTS
        bounds = column_checks.read_bounds(rule, is_count)
        where = fragments.conjunction(self._partition, _partition_clause(rule))
        column = fragments.column_name(fragments.refuse_templates(written)) or written
        name = slug(column, kind)
        # Airflow reads the NULL of no values as 0, unless accept_none is false.
        none_passes = self._accept_none is not False and limits.admit_zero(bounds)
        if is_count:
            self._draft.add(name, column_checks.count_check(column, kind, bounds, where))
        else:
            scope = where
            if self._accept_none and none_passes:
                scope = fragments.conjunction(where, fragments.all_present(column))
            self._draft.add(name, column_checks.extreme_check(column, kind, bounds), where=scope)
        if not none_passes and kind in ("null_check", "min", "max"):
            self._must_have_rows.append(where)
        if not self._accept_none:
            self._must_have_rows.append(fragments.conjunction(self._partition))

    def _add_table_check(self, name: str, rule: Node) -> None:
        rule.refuse_others(("check_statement", "partition_clause", *_WRITTEN_BACK))
        statement = fragments.embeddable(_RUN_DATE.sub("$as_of", rule["check_statement"].text))
        where = fragments.conjunction(self._partition, _partition_clause(rule))
        must_have_rows = []  # these count only once the whole rule is translated
        for part in table_checks.split_by_level(statement):
            tree = fragments.parsed(part)
            if fragments.aggregates(tree):
                entry, skips_no_rows = table_checks.aggregate_check(part, tree.unnest())
                if skips_no_rows:
                    must_have_rows.append(where)
            elif fragments.reads_rows(tree) or not tree.find(exp.Query):
                # To Airflow, a row on which the statement is NULL breaks it.
                entry = check("condition", sql=f"COALESCE({part}, FALSE)")
                if not self._accept_none:
                    must_have_rows.append(fragments.conjunction(self._partition))
            else:
                entry = check("query", sql=f"SELECT 1 AS broken WHERE NOT COALESCE({part}, FALSE)")
            self._draft.add(name, entry, where=where)
        self._must_have_rows += must_have_rows


def _partition_clause(owner: Node) -> str:
    """Returns the clause of an operator or a rule, with `$as_of` for `'{{ ds }}'`."""
    clause = owner["partition_clause"]
    if ";" in clause.text_or():
        raise clause.fault("partition_clause cannot hold a semicolon")
    return _RUN_DATE.sub("$as_of", clause.text_or())
