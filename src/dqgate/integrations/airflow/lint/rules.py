"""The ways in which a gate can fail to stop bad data."""

from collections.abc import Iterator

from dqgate.integrations.airflow.lint.finding import Finding
from dqgate.integrations.airflow.lint.graph import Graph
from dqgate.integrations.airflow.lint.held_rows import held_row_findings
from dqgate.integrations.airflow.lint.partitions import partition_findings
from dqgate.integrations.airflow.lint.task import Task, shared
from dqgate.integrations.airflow.lint.trigger_rules import FAILED, RAN
from dqgate.integrations.airflow.lint.usage import Datum, assets

_WARNINGS = ("repeated-gate", "green-leaf")


def findings_in(graph: Graph, file: str, others: list[Graph]) -> list[Finding]:
    """Returns a DAG's findings. For each task and gate, only the first is kept."""
    found: dict[tuple[str, str], Finding] = {}
    for gate in graph.gates:
        for finding in _GateReview(graph, gate, file).findings(others):
            found.setdefault((finding.gate, finding.task), finding)
    findings = [
        *found.values(),
        *held_row_findings(graph, file, others),
        *partition_findings(graph, file, others),
    ]
    return sorted(findings, key=lambda finding: finding.severity)


class _GateReview:
    """Compares what runs when one gate passes with what runs when it fails."""

    def __init__(self, graph: Graph, gate: Task, file: str) -> None:
        self.graph = graph
        self.gate = gate
        self.file = file
        self.tasks = tasks = list(graph.tasks.values())
        self.below = [task for task in tasks if graph.precedes(gate, task)]
        # The other gates that check the same data.
        self.peers = [g for g in graph.gates if g is not gate and shared(g.checked, gate.checked)]
        # The tasks that write the checked data, that write or return it, and that read it.
        self.writers = [t for t in tasks if not t.is_gate and shared(t.usage.writes, gate.checked)]
        pulled = {datum.name for datum in gate.checked if datum.kind == "xcom"} - {gate.id}
        self.producers = [task for task in tasks if task in self.writers or task.id in pulled]
        self.readers = [t for t in tasks if t.may_consume and t.reading(gate.checked)]
        self.deciders = [task.id for task in self.below if self._decides(task)]
        not_taken = graph.branches_not_taken(gate)
        self.after_pass = graph.outcome(not_taken)
        # A sensor, a second look at the same data, and a gate after a repair hold the data back.
        holding = {
            task.id: FAILED
            for task in self.below
            if task in self.peers
            or "ReleaseSensor" in task.kinds
            or (task.is_gate and self.after_pass[task.id] != RAN)
        }
        self.after_failure = graph.outcome(not_taken | holding | {gate.id: FAILED}, self.deciders)
        working = [
            task for task in self.below if task.may_consume and self.after_pass[task.id] == RAN
        ]
        self.unstopped = [task for task in working if self.after_failure[task.id] == RAN]
        self.stops_something = len(self.unstopped) < len(working)

    def findings(self, others: list[Graph]) -> Iterator[Finding]:
        yield from self._readers_elsewhere()
        yield from self._rewrites()
        yield from self._trigger_rules()
        yield from self._branches_around()
        yield from self._early_events(others)
        yield from self._siblings()
        yield from self._repeats()
        yield from self._green_leaves()

    def _readers_elsewhere(self) -> Iterator[Finding]:
        """Finds tasks that read the data and do not wait for the gate."""
        gate = self.gate
        precedes = self.graph.precedes
        usual = self.graph.outcome({})
        for task in self.readers:
            if task in self.below or usual[task.id] != RAN or self._prepares(task):
                continue
            is_guarded = any(precedes(peer, task) for peer in self.peers)
            if is_guarded and (self.stops_something or precedes(task, gate) or self._is_repeat()):
                continue
            datum, how = task.reading(gate.checked) or (Datum("name", ""), "name")
            fix = f"make it wait for the gate: {gate.id} >> {task.id}"
            if precedes(task, gate):
                message = f"{task.id} reads {datum} before {gate.id} has checked it"
                fix = f"move the gate ahead of it: {gate.id} >> {task.id}"
                yield self._finding("gate-after-consumer", task, message, fix)
            elif how == "template":
                message = f"{task.id} pulls {datum} in a template, and does not wait for {gate.id}"
                yield self._finding("template-bypass", task, message, fix)
            elif how == "xcom" and self.stops_something:
                message = f"{task.id} takes {datum} from XCom, and does not wait for {gate.id}"
                yield self._finding("xcom-bypass", task, message, fix)
            else:
                message = f"{gate.id} is on a side branch: {task.id} reads {datum} without it"
                yield self._finding("side-branch", task, message, fix)

    def _siblings(self) -> Iterator[Finding]:
        """Finds tasks beside a gate that stops nothing, where nothing shows who reads the data."""
        gate = self.gate
        graph = self.graph
        if self.stops_something or self.readers:
            return
        for parent in (graph.tasks[id_] for id_ in sorted(gate.parents)):
            for task in (graph.tasks[id_] for id_ in sorted(parent.children)):
                is_beside = not (task in self.below or graph.precedes(task, gate))
                has_other_data = gate.checked and (task.usage.reads or task.usage.writes)
                if (
                    parent.may_consume
                    and is_beside
                    and self._may_be_a_consumer(task)
                    and not has_other_data
                    and not any(graph.precedes(task, other) for other in graph.gates)
                ):
                    message = f"{gate.id} is on a side branch: {task.id} runs whatever it finds"
                    fix = f"make it wait for the gate: {gate.id} >> {task.id}"
                    yield self._finding("side-branch", task, message, fix)

    def _trigger_rules(self) -> Iterator[Finding]:
        """Finds consumers below the gate whose trigger rule lets them run after its failure."""
        guessing = not (self.stops_something or self.readers)
        for task in self.unstopped:
            is_read = task in self.readers and not self._tears_down_its_own(task)
            if is_read or (guessing and self._may_be_a_consumer(task)):
                culprit = self._first_to_run_anyway(task)
                rule = (
                    "is a teardown"
                    if culprit.operator.is_teardown
                    else f"has {culprit.trigger_rule}"
                )
                message = (
                    f"{task.id} runs although {self.gate.id} failed, since {culprit.id} {rule}"
                )
                fix = f"give {culprit.id} the trigger rule all_success"
                if culprit is not task:
                    fix = f"add {self.gate.id} >> {task.id}, or {fix}"
                path = (
                    self.graph.path(self.gate.id, culprit.id)
                    + self.graph.path(culprit.id, task.id)[1:]
                )
                yield self._finding("trigger-rule", task, message, fix, path)

    def _branches_around(self) -> Iterator[Finding]:
        """Finds consumers that still run where a branch skips the gate."""
        gate = self.gate
        graph = self.graph
        for branch, skipped in graph.ways_around(gate):
            # A branch that skips the load as well leaves no new data to check.
            states = graph.outcome({peer.id: FAILED for peer in self.peers} | skipped)
            if self.producers and all(states[producer.id] != RAN for producer in self.producers):
                continue
            for task in self.readers:
                if task in self.below and states[task.id] == RAN == self.after_pass[task.id]:
                    message = f"{task.id} runs unchecked when {branch.id} skips {gate.id}"
                    fix = f"move the gate ahead of the branch: {gate.id} >> {branch.id}"
                    yield self._finding("trigger-rule", task, message, fix)

    def _early_events(self, others: list[Graph]) -> Iterator[Finding]:
        """Finds outlets that start a DAG without a gate before this gate has passed.

        Airflow announces a task's outlets when that task succeeds, whatever follows it.
        """
        gate = self.gate
        withheld = [t for t in self.tasks if self.after_failure[t.id] != RAN]
        held = {asset for task in withheld for asset in assets(task.operator.outlets)}
        for task in (producer for producer in self.producers if producer not in withheld):
            early = assets(task.operator.outlets)
            for other in (other for other in others if other.is_started_by(early, held)):
                if not other.gates and not any(
                    "ReleaseSensor" in t.kinds for t in other.tasks.values()
                ):
                    message = f"the outlet of {task.id} starts {other.id}, whatever {gate.id} finds"
                    fix = f"move the outlet from {task.id} to {gate.id}"
                    yield self._finding("side-branch", task, message, fix, [task.id, other.id])

    def _rewrites(self) -> Iterator[Finding]:
        """Finds tasks that change the data after the gate has checked it."""
        gate = self.gate
        precedes = self.graph.precedes
        for task in self.tasks:
            if task.is_gate or precedes(task, gate) or self.after_pass[task.id] != RAN:
                continue
            later = [peer for peer in self.peers if precedes(task, peer)]
            exposed = [
                reader
                for reader in self.readers
                if precedes(task, reader) and not any(precedes(peer, reader) for peer in later)
            ]
            # Emptying a staging table is no fault, unless a consumer is still to come.
            changes = task.usage.writes | (task.usage.removes if exposed else set())
            changed = shared(changes, gate.checked)
            if changed and (exposed or not later):
                when = "after" if task in self.below else "beside"
                message = f"{task.id} rewrites {changed[0]} {when} {gate.id}, unchecked"
                fix = f"move it ahead of the gate, {task.id} >> {gate.id}, or gate its result too"
                yield self._finding("rewritten", task, message, fix)

    def _repeats(self) -> Iterator[Finding]:
        """Finds later gates that check the same, unchanged data by the same rules."""
        gate = self.gate
        precedes = self.graph.precedes
        for peer in self.peers:
            if peer not in self.below or (peer.checked, peer.rules) != (gate.checked, gate.rules):
                continue
            # An XCom cannot change. A table can, in any task that is not known just to read it.
            is_fixed = all(datum.kind == "xcom" for datum in gate.checked)
            if is_fixed or not any(
                precedes(task, peer)
                and not precedes(task, gate)
                and not (task.is_gate or task.is_empty)
                and (task not in self.readers or task.usage.writes or task.usage.removes)
                for task in self.tasks
            ):
                message = f"{peer.id} repeats {gate.id}, on data that has not changed"
                yield self._finding("repeated-gate", peer, message, f"remove {peer.id}")

    def _green_leaves(self) -> Iterator[Finding]:
        """Finds last tasks that make the DAG run a success although the gate failed."""
        leaves = self.graph.deciding_leaves()
        is_decided = any(self.after_failure[id_] == RAN for id_ in self.deciders)
        if is_decided or any(self.after_failure[leaf.id] == FAILED for leaf in leaves):
            return
        for leaf in (leaf for leaf in leaves if leaf in self.below):
            message = f"the run ends as a success although {self.gate.id} failed: {leaf.id} is last"
            fix = f"make {leaf.id} a teardown, or add a last task that only follows {self.gate.id}"
            yield self._finding("green-leaf", leaf, message, fix)

    def _decides(self, task: Task) -> bool:
        """Returns whether a task is a person's approval, or a branch on the gate's own result."""
        chooses = task.is_branch or task.is_short_circuit
        asks = any((datum.kind, datum.name) == ("xcom", self.gate.id) for datum in task.usage.reads)
        return task.is_approval or (chooses and asks)

    def _prepares(self, task: Task) -> bool:
        """Returns whether a task before the gate makes or awaits the data, or steers the gate."""
        gate = self.gate
        precedes = self.graph.precedes
        return precedes(task, gate) and (
            task.only_steers
            or any(w is task or (precedes(task, w) and precedes(w, gate)) for w in self.writers)
            or any((datum.kind, datum.name) == ("xcom", task.id) for datum in gate.usage.reads)
            or (task.reading(gate.paths) is not None and not self._has_a_producer_above(task))
        )

    def _has_a_producer_above(self, task: Task) -> bool:
        """Returns whether an earlier task names the data. The first to name a file writes it."""
        return any(self.graph.precedes(other, task) for other in (*self.readers, *self.writers))

    def _is_repeat(self) -> bool:
        return any(peer.rules == self.gate.rules for peer in self.peers)

    def _may_be_a_consumer(self, task: Task) -> bool:
        return (
            task.may_consume and self.after_pass[task.id] == RAN and not task.operator.is_teardown
        )

    def _tears_down_its_own(self, task: Task) -> bool:
        producers = (self.graph.tasks.get(datum.name) for datum in self.gate.checked)
        return bool(task.operator.is_teardown) and any(m and m.operator.is_setup for m in producers)

    def _first_to_run_anyway(self, task: Task) -> Task:
        """Returns the first task on the way to this one that runs after the gate's failure."""
        way = self.graph.ancestors[task.id] | {task.id}
        return next(t for t in self.below if t.id in way and self.after_failure[t.id] == RAN)

    def _path_around_gate(self, task: Task) -> list[str]:
        """Returns how the data reaches a task that is not below the gate."""
        graph = self.graph
        gate = self.gate
        above_both = graph.ancestors[gate.id] & graph.ancestors[task.id]
        common = [id_ for id_ in graph.tasks if id_ in above_both]
        if common:
            path = graph.path(common[-1], task.id)
        else:
            pulled = [datum.shown_name for datum in shared(gate.checked, task.usage.reads)]
            path = [*pulled[:1], task.id]
        if graph.precedes(task, gate):
            path += graph.path(task.id, gate.id)[1:]
        return path

    def _finding(
        self, rule: str, task: Task, message: str, fix: str, path: list[str] | None = None
    ) -> Finding:
        graph = self.graph
        gate = self.gate
        return Finding(
            rule=rule,
            severity="warning" if rule in _WARNINGS else "error",
            dag_id=graph.id,
            file=self.file,
            gate=gate.id,
            task=task.id,
            path=path or graph.path(gate.id, task.id) or self._path_around_gate(task),
            message=message,
            fix=fix,
        )
