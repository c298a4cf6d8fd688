"""Finds gates that record different batches as one partition, where the last run decides."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import combinations
from types import SimpleNamespace
from typing import Any, Literal

import pendulum

from dqgate.integrations.airflow.lint.finding import Finding
from dqgate.integrations.airflow.lint.graph import Graph
from dqgate.integrations.airflow.lint.schedule import runs_of_one_day
from dqgate.integrations.airflow.lint.task import Task, shared
from dqgate.integrations.airflow.lint.trigger_rules import FAILED, RAN
from dqgate.integrations.airflow.lint.usage import argument, is_inherited, is_mapped_over
from dqgate.periods import Periods

_PARTITION = ("dataset", "as_of", "part", "contract")
_LEDGER = ("project", "store", "ledger")
# From `default_args`, these change what a gate checks or what it compares with.
_NARROWING = ("where", "partition_clause", "now", "baseline", "read", "column", "constant", "var")
_OF_THE_TASK = re.compile(r"\{[{%].*\b(task|ti|task_instance\w*|map_index)\b", re.DOTALL)
_OF_THE_DAG = re.compile(r"\{[{%].*\b(dag|dag_run|params|run_id)\b", re.DOTALL)
_OF_THE_TIME = re.compile(
    r"\b(ts\w*|logical_date|data_interval_\w+|run_after|run_id|partition_\w+|conf"
    r"|\w*now|start_date|xcom_pull|triggering_asset_events)\b"
)


def partition_findings(graph: Graph, file: str, others: list[Graph]) -> Iterator[Finding]:
    """Yields a finding for each gate that shares a partition, or takes a risky default."""

    def finding(
        rule: str, severity: Literal["error", "warning"], gate: Task, message: str, fix: str
    ) -> Finding:
        return Finding(
            rule=rule,
            severity=severity,
            dag_id=graph.id,
            file=file,
            gate=gate.id,
            task=gate.id,
            path=[gate.id],
            message=message,
            fix=fix,
        )

    runs = runs_of_one_day(graph.schedule)
    for gate in _recording_gates(graph):
        if rivals := [*rivals_of(gate, graph), *_rivals_elsewhere(gate, graph, others)]:
            message = (
                f"{gate.id} records the same dataset and part as {rivals[0]}, "
                "so a PASS of one releases a FAIL of the other"
            )
            fix = f"give {gate.id} a dataset or a part of its own"
            yield finding("shared-partition", "error", gate, message, fix)
        rival_runs = _runs_of_one_period(gate, runs) if runs else []
        if rival_runs and not _tells_runs_apart(gate, rival_runs):
            span = "in a period of its dataset" if _periods_of(gate) else "a day"
            message = (
                f"{graph.id} runs several times {span}, and each run of {gate.id} "
                "replaces the one before it"
            )
            fix = (
                "give the dataset the DAG's cadence in dqgate.yaml, such as `hourly`, or give the "
                "gate a part that varies with the time, such as part='{{ ts_nodash }}'"
            )
            yield finding("replaced-partition", "warning", gate, message, fix)
        if names := [name for name in _NARROWING if is_inherited(gate.operator, name)]:
            message = f"{gate.id} takes {', '.join(names)} from default_args"
            fix = f"write {names[0]}= on the gate, with None if the default is not meant for it"
            yield finding("inherited-argument", "warning", gate, message, fix)


def rivals_of(gate: Task, graph: Graph) -> list[str]:
    """Returns the gates of the same DAG whose verdicts would replace this one's, or the reverse."""
    rivals = [
        other.id
        for other in _recording_gates(graph)
        if other is not gate
        and _share_a_partition(gate, other)
        and _may_replace_each_other(gate, other, graph)
    ]
    if _is_mapped_onto_one_partition(gate):
        rivals.append("its other mapped instances")
    return rivals


def _recording_gates(graph: Graph) -> list[Task]:
    return [gate for gate in graph.gates if "QualityGateOperator" in gate.kinds]


def _rivals_elsewhere(gate: Task, graph: Graph, others: list[Graph]) -> Iterator[str]:
    """Yields the gates of other DAGs that record another batch as the same partition.

    A second DAG may well reload a dataset, so long as it names it and has the same rules.
    """
    if any(_OF_THE_DAG.search(text) for text in _written(gate, *_PARTITION)):
        return
    rules = ("suite", "column_mapping", "checks")
    for other_graph in (other for other in others if other is not graph):
        for other in _recording_gates(other_graph):
            by_default = any(is_inherited(one.operator, "dataset") for one in (gate, other))
            is_other_batch = _written(gate, *rules) != _written(other, *rules) or (
                by_default and not _check_the_same_data(gate, other)
            )
            if is_other_batch and _share_a_partition(gate, other):
                yield f"{other_graph.id}.{other.id}"


def _written(gate: Task, *names: str) -> list[str]:
    """Returns these arguments of the gate as text, with their templates unrendered."""
    return [str(argument(gate.operator, name)) for name in names]


def _share_a_partition(gate: Task, other: Task) -> bool:
    # With neither, the dataset is named after the task.
    if all(argument(gate.operator, name) is None for name in ("dataset", "contract")):
        return False
    if any(_OF_THE_TASK.search(text) for text in _literals(gate)):
        return False
    if argument(gate.operator, "part") is None and _is_mapped(gate) != _is_mapped(other):
        return False
    return _identity(gate) == _identity(other)


def _identity(gate: Task) -> list[str]:
    """Returns what decides the gate's partition and ledger. A default is always "None"."""
    dataset, as_of, part, contract = _written(gate, *_PARTITION)
    as_of = "None" if re.fullmatch(r"\{\{\s*(ds|ts|logical_date)\s*\}\}", as_of) else as_of
    identity = [dataset, as_of, part or "None", contract, *_written(gate, *_LEDGER)]
    # Each task may have params of its own.
    used = " ".join(identity)
    params = dict(gate.operator.params.dump()) if "params" in used else {}
    return identity + [f"{name}={params[name]}" for name in sorted(params) if name in used]


def _literals(gate: Task) -> list[str]:
    values = (argument(gate.operator, name) for name in _PARTITION)
    return [value for value in values if isinstance(value, str) and "xcom_pull" not in value]


def _may_replace_each_other(gate: Task, other: Task, graph: Graph) -> bool:
    """Returns whether one gate's verdict could wrongly replace the other's.

    Gates on two branches never both run, and a gate after a repair is meant to replace the first.
    """
    for one, second in ((gate, other), (other, gate)):
        if graph.outcome(graph.branches_not_taken(one))[second.id] != RAN:
            return False
    if not _check_the_same_data(gate, other):
        return True
    if gate.rules == other.rules:
        return False
    return all(
        graph.precedes(second, one) or graph.outcome({one.id: FAILED})[second.id] == RAN
        for one, second in ((gate, other), (other, gate))
    )


def _check_the_same_data(gate: Task, other: Task) -> bool:
    scope = ("where", "partition_clause", "query")
    if _written(gate, *scope) != _written(other, *scope):
        return False
    if "DecoratedOperator" in gate.kinds | other.kinds:
        return bool(shared(gate.checked, other.checked))
    source = ("data", "table", "conn_id", "database")
    return _written(gate, *source) == _written(other, *source)


def _is_mapped(gate: Task) -> bool:
    operator = gate.operator
    in_mapped_group = operator.get_closest_mapped_task_group() is not None
    return hasattr(operator, "partial_kwargs") or in_mapped_group


def _is_mapped_onto_one_partition(gate: Task) -> bool:
    """Returns whether a fixed `part` replaces the index that keeps mapped instances apart."""
    if not _is_mapped(gate) or argument(gate.operator, "part") is None:
        return False
    for name in _PARTITION:
        value = argument(gate.operator, name)
        if is_mapped_over(gate.operator, name) or hasattr(value, "iter_references"):
            return False
        if isinstance(value, str) and _OF_THE_TASK.search(value):
            return False
    return True


def _periods_of(gate: Task) -> Periods | None:
    schedule = gate.settings.schedule
    return schedule.periods if schedule else None


def _runs_of_one_period(gate: Task, runs: list[datetime]) -> list[datetime]:
    """Returns the runs of one day that fall in the same partition of the gate's dataset."""
    periods = _periods_of(gate)
    if not periods:
        return runs
    by_period = defaultdict(list)
    for run in runs:
        by_period[periods.holding(run)].append(run)
    busiest = max(by_period.values(), key=len)
    return busiest if len(busiest) > 1 else []


def _tells_runs_apart(gate: Task, runs: list[datetime]) -> bool:
    """Returns whether the gate's dataset or part differs between these runs of one day."""
    operator = gate.operator
    if argument(operator, "contract") is not None and argument(operator, "part") is None:
        return True  # The contract may state the part, which only a run can show.
    values = [argument(operator, name) for name in ("dataset", "part")]
    # Another task's output is written as a call of `xcom_pull`.
    template = " ".join(str(value) for value in values)
    try:
        compiled = operator.dag.get_template_env().from_string(template)
        rendered = [str(compiled.render(_context_at(run, operator))) for run in runs]
    except Exception:  # It needs something that only a real run has, so go by the names in it.
        return bool(_OF_THE_TIME.search(template))
    return all(one != other for one, other in combinations(rendered, 2))


def _context_at(run: datetime, operator: Any) -> dict[str, Any]:
    moment = pendulum.instance(run)
    return {
        **dict.fromkeys(["logical_date", "data_interval_start", "data_interval_end"], moment),
        "dag_run": SimpleNamespace(logical_date=moment, run_after=moment),
        "params": operator.params,
        "ds": moment.strftime("%Y-%m-%d"),
        "ds_nodash": moment.strftime("%Y%m%d"),
        "ts": moment.isoformat(),
        "ts_nodash": moment.strftime("%Y%m%dT%H%M%S"),
    }
