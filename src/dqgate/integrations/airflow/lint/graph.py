"""A DAG as the lint sees it: its gates, the order of its tasks, and what runs if one fails."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from dqgate.errors import UsageError
from dqgate.integrations.airflow.lint.task import Task
from dqgate.integrations.airflow.lint.trigger_rules import (
    EAGER_RULES,
    RAN,
    SKIPPED,
    triggered_state,
)
from dqgate.integrations.airflow.lint.usage import Datum, argument, assets


class Graph:
    """`tasks` are in an order in which they can run. `ancestors` are all that precede each."""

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
        self.ancestors: dict[str, set[str]] = {}
        for task in self.tasks.values():
            self.ancestors[task.id] = task.parents.union(
                *(self.ancestors[id_] for id_ in task.parents)
            )
            for path in {path for gate in self.gates for path in gate.paths}:
                task.usage.add_path(path)
        for gate in self.gates:
            if not gate.checked:  # It is then taken to check what its parents announce.
                for parent in gate.parents:
                    gate.checked |= assets(self.tasks[parent].operator.outlets)

    def is_started_by(self, sent: set[Datum], withheld: set[Datum]) -> bool:
        """Returns whether events of `sent` start a run that waits for none of `withheld`."""

        def evaluate(condition: Any) -> tuple[bool, bool]:
            """Returns whether a sent asset helps to meet a condition, and whether that is met."""
            parts = getattr(condition, "objects", condition)
            if not isinstance(parts, list | tuple | set):
                named = assets([condition])
                is_sent = bool(named & sent)
                return is_sent, is_sent or named.isdisjoint(withheld)
            results = [evaluate(part) for part in parts]
            combine = any if type(condition).__name__ == "AssetAny" else all
            helps = any(is_sent and is_met for is_sent, is_met in results)
            return helps, combine(is_met for _, is_met in results)

        helps, is_met = evaluate(getattr(self.schedule, "asset_condition", self.schedule))
        return helps and is_met

    def precedes(self, first: Task, second: Task) -> bool:
        return first.id in self.ancestors[second.id]

    def path(self, start: str, end: str) -> list[str]:
        """Returns the shortest path between two tasks, or an empty list where there is none."""
        paths = deque([[start]])
        seen = {start}
        while paths:
            path = paths.popleft()
            if path[-1] == end:
                return path
            fresh = sorted(self.tasks[path[-1]].children - seen)
            seen.update(fresh)
            paths.extend([*path, child] for child in fresh)
        return []

    def outcome(self, forced: Mapping[str, str], deciders: Iterable[str] = ()) -> dict[str, str]:
        """Returns each task's state, if those that start succeed unless `forced` says otherwise.

        A decider that runs says no, which skips those of its children that waited for it.
        """
        states: dict[str, str] = {}
        started: set[str] = set()
        for task in self.tasks.values():
            refusals = {id_ for id_ in task.parents.intersection(deciders) if states[id_] == RAN}
            parents = {id_: SKIPPED if id_ in refusals else states[id_] for id_ in task.parents}
            rule = task.trigger_rule
            if rule == "one_done":  # For this rule, upstream_failed does not count as done.
                parents = {id_: s if id_ in started else SKIPPED for id_, s in parents.items()}
            elif rule == "all_done_setup_success":
                parents = {i: s for i, s in parents.items() if self.tasks[i].operator.is_setup}
                rule = "one_success"
            state = triggered_state(rule, list(parents.values()))
            waits = task.trigger_rule not in EAGER_RULES and not task.operator.is_teardown
            if forced.get(task.id) == SKIPPED or (refusals and waits):
                state = SKIPPED
            if state == RAN:
                started.add(task.id)
            states[task.id] = forced.get(task.id, RAN) if state == RAN else state
        return states

    def branches_not_taken(self, gate: Task) -> dict[str, str]:
        """Returns what the branch operators above a gate skip on the way to it."""
        way = self.ancestors[gate.id] | {gate.id}
        return {
            child: SKIPPED
            for id_ in self.ancestors[gate.id]
            if self.tasks[id_].is_branch
            for child in self.tasks[id_].children - way
            if not self.ancestors[child] & self.tasks[id_].children & way
        }

    def ways_around(self, gate: Task) -> Iterator[tuple[Task, dict[str, str]]]:
        """Yields each task that can skip a gate but not all that follows it, and what it skips."""
        way = self.ancestors[gate.id] | {gate.id}
        for task in (self.tasks[id_] for id_ in sorted(self.ancestors[gate.id])):
            skips_all = argument(task.operator, "ignore_downstream_trigger_rules") is not False
            if task.is_branch or (task.is_short_circuit and not skips_all):
                yield task, dict.fromkeys(task.children & way, SKIPPED)

    def deciding_leaves(self) -> list[Task]:
        """Returns the tasks whose states decide the DAG run's. Airflow leaves out teardowns."""
        counted = {
            task.id
            for task in self.tasks.values()
            if not task.operator.is_teardown or task.operator.on_failure_fail_dagrun
        }
        return [t for t in self.tasks.values() if t.id in counted and not t.children & counted]
