"""A DAG as the rules see it: its gates, their data, and what runs when one of them fails."""

import ast
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dqgate.engines.registry import without_secrets
from dqgate.errors import UsageError
from dqgate.integrations.airflow.lint.code import only_removes
from dqgate.integrations.airflow.lint.statements import table_name
from dqgate.integrations.airflow.lint.usage import (
    RETURNED,
    Datum,
    How,
    Usage,
    argument,
    assets,
    connection_of,
    source_of,
    usage_in,
    usage_of,
)
from dqgate.integrations.airflow.running import CONTRACT_KEY, query_text
from dqgate.sources.table import kind_of

RAN, FAILED, SKIPPED = "ran", "failed", "skipped"  # FAILED includes upstream_failed
_EAGER = ("always", "one_success", "one_failed", "one_done")  # they do not wait for every parent
_SQL_CHECKS = {
    f"SQL{kind}CheckOperator" for kind in ("", "Column", "Table", "Value", "Interval", "Threshold")
}
_RULES = (
    *("suite", "column_mapping", "checks", "partition_clause", "where", "query", "sql", "sql1"),
    *("pass_value", "min_threshold", "max_threshold", "metrics_thresholds", "python_callable"),
    *("ref", "baseline", "as_of", "part", "bash_command"),
)


class Task:
    def __init__(self, operator: Any) -> None:
        self.operator, self.id = operator, str(operator.task_id)
        self.parents: set[str] = set(map(str, operator.upstream_task_ids))
        self.children: set[str] = set(map(str, operator.downstream_task_ids))
        self.trigger_rule = str(getattr(operator.trigger_rule, "value", operator.trigger_rule))
        kind = operator.operator_class if hasattr(operator, "partial_kwargs") else type(operator)
        self.kinds = {base.__name__ for base in kind.__mro__}
        self.is_gate = bool(self.kinds & _SQL_CHECKS) or any(
            getattr(marked, "is_quality_gate", False) for marked in (operator, kind)
        )
        self.is_approval = bool(self.kinds & {"ApprovalOperator", "HITLBranchOperator"})
        self.is_branch = bool(self.kinds & {"BranchMixIn", "BranchSQLOperator"})
        self.is_short_circuit = "ShortCircuitOperator" in self.kinds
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
        self.usage = usage_of(operator)
        self.paths: set[Datum] = set()
        self.checked = self._checked() if self.is_gate else set()

    def _checked(self) -> set[Datum]:
        operator, found = self.operator, Usage()
        if "QualityGateOperator" in self.kinds:
            found = usage_in(argument(operator, "data"), operator)
            paths = filter(_is_path, found.texts)
            self.paths = {Datum("name", without_secrets(path)) for path in paths}
            written = query_text(argument(operator, "query"), operator.dag)
            for query in usage_in(written, operator).texts:
                found.add_sql(query, connection_of(operator))
            if "DecoratedOperator" in self.kinds:
                found.reads |= self.usage.reads if _returns_an_argument(operator) else {}
                found.reads[Datum("xcom", self.id, RETURNED)] = "xcom"
        elif not argument(operator, "table"):
            found = self.usage
        tables = {
            Datum("name", table_name(name), connection_of(operator))
            for name in usage_in(argument(operator, "table"), operator).texts
        }
        return {*found.reads, *self.paths, *tables, *assets(operator.inlets)}

    @cached_property
    def rules(self) -> list[str]:
        """Equal for gates that check alike. Without a suite, the dataset names one."""
        names = _RULES if argument(self.operator, "suite") else (*_RULES, "dataset")
        return [*sorted(self.kinds), *(repr(argument(self.operator, name)) for name in names)]

    def reading(self, data: Iterable[Datum]) -> tuple[Datum, How] | None:
        reads = (item for item in self.usage.reads.items() if item[0].within != CONTRACT_KEY)
        return next(((datum, how) for datum, how in reads if shared([datum], data)), None)


def shared(some: Iterable[Datum], others: Iterable[Datum]) -> list[Datum]:
    return sorted((one for one in some if any(map(one.is_same, others))), key=str)


def _is_path(text: str) -> bool:
    """Not a database's URL, which may hold a password and so must reach no finding."""
    return ("/" in text or "." in text) and "xcom_pull" not in text and not kind_of(text)


def _returns_an_argument(operator: Any) -> bool:
    nodes = [node for own in source_of(operator).body[:1] for node in ast.walk(own)]
    names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    return any(isinstance(n, ast.Return) and getattr(n.value, "id", None) in names for n in nodes)


class Graph:
    def __init__(self, dag: Any) -> None:
        self.id = str(dag.dag_id)
        self.schedule = dag.schedule
        tasks = {task.id: task for task in map(Task, dag.tasks)}
        try:
            sorter = TopologicalSorter({id_: sorted(task.parents) for id_, task in tasks.items()})
            self.tasks = {id_: tasks[id_] for id_ in sorter.static_order()}
        except CycleError as error:
            raise UsageError(f"{self.id} has a cycle: {' > '.join(error.args[1])}") from None
        self.gates = [task for task in self.tasks.values() if task.is_gate]
        self.above: dict[str, set[str]] = {}
        for task in self.tasks.values():
            self.above[task.id] = task.parents.union(*(self.above[id_] for id_ in task.parents))
            for path in {path for gate in self.gates for path in gate.paths}:
                task.usage.add_path(path)
        for gate in self.gates:
            for parent in gate.parents if not gate.checked else ():
                gate.checked |= assets(self.tasks[parent].operator.outlets)

    def is_started_by(self, sent: set[Datum], withheld: set[Datum]) -> bool:
        """Whether events of `sent` start a run that waits for none of `withheld`."""

        def outcome(condition: Any) -> tuple[bool, bool]:
            parts = getattr(condition, "objects", condition)
            if not isinstance(parts, list | tuple | set):
                named = assets([condition])
                return bool(named & sent), bool(named & sent) or not named & withheld
            each = [outcome(part) for part in parts]
            join = any if type(condition).__name__ == "AssetAny" else all
            return any(all(one) for one in each), join(is_met for _, is_met in each)

        return all(outcome(getattr(self.schedule, "asset_condition", self.schedule)))

    def precedes(self, first: Task, second: Task) -> bool:
        return first.id in self.above[second.id]

    def path(self, start: str, end: str) -> list[str]:
        """The shortest, or an empty list where there is none."""
        paths, seen = deque([[start]]), {start}
        while paths:
            if (path := paths.popleft())[-1] == end:
                return path
            fresh = sorted(self.tasks[path[-1]].children - seen)
            seen.update(fresh)
            paths.extend([*path, child] for child in fresh)
        return []

    def outcome(self, forced: Mapping[str, str], deciders: Iterable[str] = ()) -> dict[str, str]:
        """Each task's state, if those that start succeed unless `forced` says otherwise.

        A decider that runs says no, which skips those of its children that waited for it.
        """
        states: dict[str, str] = {}
        started: set[str] = set()
        for task in self.tasks.values():
            refusals = {id_ for id_ in task.parents.intersection(deciders) if states[id_] == RAN}
            parents = {id_: SKIPPED if id_ in refusals else states[id_] for id_ in task.parents}
            rule = task.trigger_rule
            if rule == "one_done":  # to which upstream_failed is not done
                parents = {id_: s if id_ in started else SKIPPED for id_, s in parents.items()}
            elif rule == "all_done_setup_success":
                parents = {i: s for i, s in parents.items() if self.tasks[i].operator.is_setup}
                rule = "one_success"
            state = _triggered(rule, list(parents.values()))
            waits = task.trigger_rule not in _EAGER and not task.operator.is_teardown
            if forced.get(task.id) == SKIPPED or (refusals and waits):
                state = SKIPPED
            if state == RAN:
                started.add(task.id)
            states[task.id] = forced.get(task.id, RAN) if state == RAN else state
        return states

    def branches_not_taken(self, gate: Task) -> dict[str, str]:
        """What the branch operators above a gate skip on the way to it."""
        way = self.above[gate.id] | {gate.id}
        return {
            child: SKIPPED
            for id_ in self.above[gate.id]
            if self.tasks[id_].is_branch
            for child in self.tasks[id_].children - way
            if not self.above[child] & self.tasks[id_].children & way
        }

    def ways_around(self, gate: Task) -> Iterator[tuple[Task, dict[str, str]]]:
        """Each task that can skip a gate but not all that follows it, and what it skips."""
        way = self.above[gate.id] | {gate.id}
        for task in (self.tasks[id_] for id_ in sorted(self.above[gate.id])):
            skips_all = argument(task.operator, "ignore_downstream_trigger_rules") is not False
            if task.is_branch or (task.is_short_circuit and not skips_all):
                yield task, dict.fromkeys(task.children & way, SKIPPED)

    def deciding_leaves(self) -> list[Task]:
        """The tasks whose states make the run's. Airflow passes over teardowns."""
        counted = {
            task.id
            for task in self.tasks.values()
            if not task.operator.is_teardown or task.operator.on_failure_fail_dagrun
        }
        return [t for t in self.tasks.values() if t.id in counted and not t.children & counted]


def _triggered(rule: str, parents: list[str]) -> str:
    ran, failed, skipped = (state in parents for state in (RAN, FAILED, SKIPPED))
    stopped = FAILED if failed else SKIPPED
    if not parents or rule in ("all_done", "always"):
        return RAN
    runs, otherwise = {
        "none_failed": (not failed, FAILED),
        "none_failed_min_one_success": (ran and not failed, stopped),
        "none_skipped": (not skipped, SKIPPED),
        "one_success": (ran, stopped),
        "one_failed": (failed, SKIPPED),
        "one_done": (ran or failed, SKIPPED),
        "all_failed": (not (ran or skipped), SKIPPED),
        "all_skipped": (not (ran or failed), SKIPPED),
        "all_done_min_one_success": (ran and not skipped, SKIPPED if skipped else FAILED),
    }.get(rule, (not (failed or skipped), stopped))
    return RAN if runs else otherwise
