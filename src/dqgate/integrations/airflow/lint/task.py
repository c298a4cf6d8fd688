"""One task as the lint sees it: what kind it is, and which data it uses or checks."""

import ast
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from dqgate.gate.settings.dataset import Dataset
from dqgate.integrations.airflow.lint.code import only_removes
from dqgate.integrations.airflow.lint.settings import settings_of
from dqgate.integrations.airflow.lint.statements import table_name
from dqgate.integrations.airflow.lint.usage import (
    RETURNED,
    Datum,
    How,
    Usage,
    argument,
    assets,
    connection_of,
    is_inherited,
    source_of,
    usage_in,
    usage_of,
)
from dqgate.integrations.airflow.running import CONTRACT_KEY, query_text
from dqgate.sources.table import kind_of

_SQL_CHECKS = {
    f"SQL{kind}CheckOperator" for kind in ("", "Column", "Table", "Value", "Interval", "Threshold")
}
_SOURCE = ("data", "table", "query")
# The arguments that say what a gate checks.
_RULES = (
    *("suite", "column_mapping", "checks", "partition_clause", "where", "query", "sql", "sql1"),
    *("pass_value", "min_threshold", "max_threshold", "metrics_thresholds", "python_callable"),
    *("ref", "baseline", "as_of", "part", "bash_command"),
)


class Task:
    """A gate has `checked`, the data that it judges. `paths` are the files among that."""

    def __init__(self, operator: Any) -> None:
        self.operator = operator
        self.id = str(operator.task_id)
        self.parents: set[str] = set(map(str, operator.upstream_task_ids))
        self.children: set[str] = set(map(str, operator.downstream_task_ids))
        self.trigger_rule = str(getattr(operator.trigger_rule, "value", operator.trigger_rule))
        kind = operator.operator_class if hasattr(operator, "partial_kwargs") else type(operator)
        self.kinds = {base.__name__ for base in kind.__mro__}  # the names of its classes
        self.is_gate = bool(self.kinds & _SQL_CHECKS) or any(
            getattr(marked, "is_quality_gate", False) for marked in (operator, kind)
        )
        self.is_approval = bool(self.kinds & {"ApprovalOperator", "HITLBranchOperator"})
        self.is_branch = bool(self.kinds & {"BranchMixIn", "BranchSQLOperator"})
        self.is_short_circuit = "ShortCircuitOperator" in self.kinds
        # Such a task may look at data, but only to choose what runs next, or when.
        self.only_steers = (
            self.is_branch or self.is_short_circuit or "BaseSensorOperator" in self.kinds
        )
        self.is_empty = "EmptyOperator" in self.kinds
        self.may_consume = not (
            self.is_gate
            or self.is_approval
            or self.is_empty
            or "ReleaseSensor" in self.kinds
            or only_removes(source_of(operator))
            or getattr(operator, "dqgate_not_consumer", False)
        )
        # Such a gate's output is the data itself, where that of any other is a contract.
        self.returns_data = {"QualityGateOperator", "DecoratedOperator"} <= self.kinds and (
            _returns_something(operator)
        )
        self.usage = usage_of(operator)
        self.paths: set[Datum] = set()
        self.checked = self._checked() if self.is_gate else set()

    def _checked(self) -> set[Datum]:
        """Returns the data that this gate checks, and sets `paths`."""
        operator = self.operator
        found = Usage()
        table = argument(operator, "table")
        if "QualityGateOperator" in self.kinds:
            data, table, query = self._source()
            found = usage_in(data, operator)
            self.paths = {Datum("name", text) for text in found.texts if _is_path(text)}
            written = query_text(query, operator.dag)
            for text in usage_in(written, operator).texts:
                found.add_sql(text, connection_of(operator))
            if "DecoratedOperator" in self.kinds:
                if _returns_an_argument(operator):
                    found.reads |= self.usage.reads
                found.reads[Datum("xcom", self.id, RETURNED)] = "xcom"
        elif not table:
            found = self.usage
        tables = {
            Datum("name", table_name(name), connection_of(operator))
            for name in usage_in(table, operator).texts
        }
        return {*found.reads, *self.paths, *tables, *assets(operator.inlets)}

    def _source(self) -> tuple[Any, Any, Any]:
        """Returns the `data`, `table` and `query` of one of dqgate's gates, or its dataset's."""
        data, table, query = (argument(self.operator, name) for name in _SOURCE)
        has_own_table = any(
            argument(self.operator, name) and not is_inherited(self.operator, name)
            for name in ("table", "query")
        )
        if data is not None or self.returns_data or has_own_table:
            return data, table, query
        settings = self.settings
        if settings.table or settings.query:
            return None, settings.table, settings.query
        return (settings.data, None, None) if settings.data else (None, table, query)

    @cached_property
    def settings(self) -> Dataset:
        """What `dqgate.yaml` says of the dataset of one of dqgate's gates."""
        return settings_of(self.operator)

    @cached_property
    def rules(self) -> list[str]:
        """What is equal for gates that check alike. Without a suite, the dataset names one."""
        names = _RULES if argument(self.operator, "suite") else (*_RULES, "dataset")
        return [*sorted(self.kinds), *(repr(argument(self.operator, name)) for name in names)]

    def reading(self, data: Iterable[Datum]) -> tuple[Datum, How] | None:
        """Returns the first of this data that the task reads, and how. A contract is no data."""
        for datum, how in self.usage.reads.items():
            if datum.within != CONTRACT_KEY and shared([datum], data):
                return datum, how
        return None


def shared(some: Iterable[Datum], others: Iterable[Datum]) -> list[Datum]:
    """Returns those of `some` that may be the same data as one of the `others`."""
    return sorted((one for one in some if any(map(one.is_same, others))), key=str)


def _is_path(text: str) -> bool:
    """Returns whether a text is a path. A database's URL is not, as it may hold a password."""
    return ("/" in text or "." in text) and "xcom_pull" not in text and not kind_of(text)


def _returns_something(operator: Any) -> bool:
    """Returns whether the task's own function has a `return` with a value, or is a lambda."""
    nodes = [node for own in source_of(operator).body[:1] for node in ast.walk(own)]
    return any(isinstance(n, ast.Lambda) or (isinstance(n, ast.Return) and n.value) for n in nodes)


def _returns_an_argument(operator: Any) -> bool:
    """Returns whether the task's own function hands one of its arguments on unchanged."""
    nodes = [node for own in source_of(operator).body[:1] for node in ast.walk(own)]
    names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    return any(isinstance(n, ast.Return) and getattr(n.value, "id", None) in names for n in nodes)
