"""Takes measures: it has the planner divide them into scans, and an executor run those."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from dqgate import expr
from dqgate.checks.measures import Aggregate, Counts, Repeats, Rows
from dqgate.columns import Relation
from dqgate.engines.base import Engine, QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.execution.executor import Executor, MemoryBudget, Row, TooManyGroups
from dqgate.engines.execution.groups import converted
from dqgate.engines.executors import executor_for
from dqgate.evaluation.measurements import ByGroup, Measurements, ScanSize
from dqgate.evaluation.progress import Progress, quiet
from dqgate.expr import TRUE, RawSql
from dqgate.plan.planner import ALL_RULES, Facts, columns_worth_a_look, key_scan, plan_scans
from dqgate.plan.scans import AggregateScan, KeyScan
from dqgate.plan.scope import Group, Scope
from dqgate.plan.steps import Answer, Request, Step

if TYPE_CHECKING:
    from dqgate.evaluation.single_pass import SinglePass

log = logging.getLogger(__name__)


class Measurer:
    """Takes measures on one table, each at most once, and keeps their values in `results`.

    `memory` is the number of bytes that the groups of all scans may take. The rest go to disk.
    """

    rules = ALL_RULES

    def __init__(self, engine: Engine, table: Relation, memory: int | None = None) -> None:
        self.engine = engine
        self.table = table
        self._memory = MemoryBudget(memory)
        self.executor = executor_for(engine, table, self._memory)
        self.results = Measurements()
        self._facts = Facts(table.layout, engine.capabilities)
        self._is_first_call = True
        self.single_pass = self._single_pass_if_possible()

    def __getitem__(self, request: Request) -> ByGroup:
        return self.results[request]

    def measure(self, requests: Iterable[Request], progress: Progress = quiet) -> None:
        """Takes the measures. One that fails keeps its error, and does not stop the others."""
        progress("checking", 0, 1)
        wanted = self._not_yet_taken(requests)
        if self.single_pass:
            run = partial(self._run, executor=self.single_pass.executor, results=self.results)
            self.single_pass.measure(wanted, self.rules, run)
            wanted = self._not_yet_taken(wanted)
        self._find_few_valued_columns(wanted)
        if self._is_first_call:
            self._is_first_call = False
            self._try_assuming_finite(wanted)
        steps = plan_scans(self._not_yet_taken(wanted), self._facts, self.rules)
        for done, step in enumerate(steps, 1):
            progress("checking", done, len(steps) + 1)
            self._run_or_halve(step)

    def key_scan(self, request: Request) -> tuple[KeyScan, Executor]:
        """Returns the scan behind a request for a key, and the executor that has its samples."""
        if self.single_pass and request in self.single_pass:
            return key_scan(request, self.single_pass.facts), self.single_pass.executor
        return key_scan(request, self._facts), self.executor

    def reuse_counts_of_file(self, file: str, in_batch: Request, in_file: Request) -> None:
        """Answers `in_file` without a scan, if the single pass has counted `in_batch` by file."""
        if self.single_pass and (counts := self.single_pass.counts_in_file(in_batch, file)):
            self.results.found[in_file] = {(): counts}

    def _single_pass_if_possible(self) -> "SinglePass | None":
        vectors = self.table.definition.vectors if self.table.definition else None
        if not (vectors and isinstance(self.engine, DuckEngine)):
            return None
        if not self.engine.memory_for_blocks():
            return None
        # These import pyarrow and NumPy, which a small batch does without.
        from dqgate.engines.single_pass.executor import SinglePassExecutor
        from dqgate.evaluation.single_pass import SinglePass

        executor = SinglePassExecutor(self.engine, self.table, self._memory, vectors)
        return SinglePass(executor, self._facts)

    def _not_yet_taken(self, requests: Iterable[Request]) -> list[Request]:
        wanted: dict[Request, None] = {}
        for request in requests:
            if isinstance(request[0], Repeats):
                wanted[_rows_with_a_readable_key(request)] = None
            wanted[request] = None
        return [request for request in wanted if request not in self.results]

    def _find_few_valued_columns(self, requests: list[Request]) -> None:
        columns = columns_worth_a_look(requests, self.engine.capabilities)
        few_valued = self._facts.few_valued | self.executor.few_valued(columns)
        self._facts = replace(self._facts, few_valued=few_valued)

    def _try_assuming_finite(self, requests: list[Request]) -> None:
        """Runs the first scan without tests for NaN and infinity, and with proofs that it may.

        If the proofs hold, its results are kept and all later scans go without those tests too.
        Otherwise nothing is kept.
        """
        proofs = self.table.definition.proofs if self.table.definition else ()
        # After the single pass, the proofs would decode its columns a second time.
        if not proofs or not requests or (self.single_pass and self.single_pass.has_measured):
            return
        asked: list[Request] = [
            (Aggregate(RawSql(proof.sql, reads=frozenset([proof.column.written]))), Scope())
            for proof in proofs
        ]
        finite = tuple(proof.column for proof in proofs)
        facts = replace(self._facts, finite=finite, proofs=frozenset(asked))
        trial = Measurements()
        try:
            executor = self.executor.assuming_finite()
            for step in plan_scans([*requests, *asked], facts, self.rules):
                if not facts.proofs.isdisjoint(step.answers):
                    self._run(step, executor, trial)
        except QueryError:
            # The error is not logged, as it may quote data. The plain scan will report it.
            log.debug("the scan that assumes finite values failed, so the plain one is run")
            return
        if all(trial[proof][()] for proof in asked):
            self.executor = executor
            self._facts = facts
            self.results.found.update(trial.found)
            self.results.scan_sizes.update(trial.scan_sizes)

    def _run_or_halve(self, step: Step) -> None:
        """Runs a step. One broken expression fails a whole scan, so a failed one is halved."""
        requests = list(step.answers)
        try:
            self._run(step, self.executor, self.results)
        except QueryError as error:
            # Every measure of a scan has the same groups, so halving would not make them fewer.
            if len(requests) == 1 or isinstance(error, TooManyGroups):
                self.results.found.update(dict.fromkeys(requests, error))
                return
            middle = len(requests) // 2
            for half in (requests[:middle], requests[middle:]):
                for smaller in plan_scans(half, self._facts, self.rules):
                    self._run_or_halve(smaller)

    def _run(self, step: Step, executor: Executor, results: Measurements) -> None:
        """Runs a step's scan, and stores the value of each of its measures in `results`."""
        scan = step.scan
        if isinstance(scan, KeyScan):
            [request] = step.answers
            self._count_repeats(request, scan, executor)
            return
        rows = executor.run(scan)
        for request, answer in step.answers.items():
            results.found[request] = converted(rows, partial(_read, answer))
        if isinstance(scan, AggregateScan):
            seen = sum(int(row[0] or 0) for row in rows.values())
            size = ScanSize(seen, only_in_scope=scan.source.where != TRUE)
            results.scan_sizes.update(dict.fromkeys(step.answers, size))

    def _count_repeats(self, request: Request, scan: KeyScan, executor: Executor) -> None:
        """Stores a key's `Counts`. The rows that were evaluated come from an earlier scan."""
        readable = _rows_with_a_readable_key(request)
        evaluated = self.results[readable]
        extra_rows: Mapping[Group, Row] = executor.run(scan)
        if any(group not in evaluated for group in extra_rows):
            cause = "a repeated key lies in none of the groups that were counted"
            raise QueryError(cause, may_quote_data=False)

        def counts(group: Group, in_group: Counts) -> Counts:
            [extra] = extra_rows.get(group, (0,))
            return Counts(extra, in_group.evaluated)

        self.results.found[request] = converted(evaluated, counts)
        self.results.scan_sizes[request] = self.results.scan_sizes[readable]


def _rows_with_a_readable_key(request: Request) -> Request:
    repeats, scope = request
    assert isinstance(repeats, Repeats)
    return Rows(expr.only_if(expr.all_readable(repeats.key), TRUE)), scope


def _read(answer: Answer, group: Group, row: Row) -> Any:
    return answer.read(row)
