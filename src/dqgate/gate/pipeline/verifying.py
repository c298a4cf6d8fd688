"""`verify` for one partition, for all periods and parts of a date, or for several datasets."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from dqgate.errors import Blocked, DqgateError, UsageError
from dqgate.evaluation.parsing import parse_date
from dqgate.gate.evidence.contract import ContractLike
from dqgate.gate.layout import expected_partitions
from dqgate.gate.partition import PartitionKey
from dqgate.gate.pipeline.results import PASSED_OVER, RunResult, Runs
from dqgate.gate.pipeline.selection import Selection
from dqgate.gate.runs import stated_time
from dqgate.gate.service import GateService
from dqgate.gate.views.recorded import Run


@dataclass(frozen=True, kw_only=True)
class Verification:
    """The arguments of `verify`."""

    selection: Selection
    contract: ContractLike | None
    as_of: date | str | None
    part: str | None
    data: Any
    strict: bool  # stale data is blocked too


def covers_several_partitions(gate: GateService, asked: Verification) -> bool:
    """Returns whether the call names several datasets, or leaves a period or a part open."""
    if asked.selection.is_several:
        return True
    if asked.contract is not None:
        return False
    expected = expected_partitions(gate.context, asked.selection.only, asked.as_of, asked.part)
    return len(expected) > 1 or (asked.part is None and bool(expected[0].part))


def verify_one(gate: GateService, asked: Verification) -> Run:
    """Returns the released run of a contract or a partition. Raises `Blocked`."""
    run = gate.verify(
        asked.contract,
        dataset=asked.selection.only,
        as_of=asked.as_of,
        part=asked.part,
        data=asked.data,
    )
    return unless_stale(run, asked.strict)


def verify_each(gate: GateService, asked: Verification) -> Runs:
    """Returns the result of each partition that the call stands for."""
    selection = asked.selection
    selection.refuse_for_several({"a contract": asked.contract, "--data": asked.data})
    if asked.contract is not None:
        raise UsageError("give a contract, or else --dataset and --as-of")
    if asked.as_of is None:
        raise UsageError("say which date: --as-of DATE")
    day = parse_date(asked.as_of)
    results: list[RunResult] = []
    for dataset in selection.datasets(gate.context.project):
        try:
            results += _results_of(gate, asked, dataset)
        except Exception as error:
            results.append(RunResult.without_run(dataset, day, None, asked.part).after(error))
    return Runs(results)


def _results_of(gate: GateService, asked: Verification, dataset: str) -> Iterator[RunResult]:
    from dqgate.gate.pipeline.arrival import why_not_expected

    expected = expected_partitions(gate.context, dataset, asked.as_of, asked.part)
    if asked.data is not None and len(expected) > 1:
        raise UsageError("--data is of one partition, so give its time in --as-of, and its --part")
    if not expected[0].time:
        stated_time.warn_if_given(asked.as_of)
    if asked.selection.may_pass_over(dataset):
        day = expected[0].day
        reason = why_not_expected(gate.context.project.dataset(dataset), day)
        if reason and not _has_a_run_or_file(gate, expected):
            blank = RunResult.without_run(dataset, day, None, asked.part)
            yield replace(blank, state=PASSED_OVER, reason=f"{reason}, and it has no run")
            return
    gate.repair(dataset)
    for partition in expected:
        try:
            run = gate.verify_partition(partition, data=asked.data)
            yield RunResult.of_run(unless_stale(run, asked.strict))
        except DqgateError as error:
            blank = RunResult.without_run(dataset, partition.day, partition.time, partition.part)
            yield blank.after(error)


def _has_a_run_or_file(gate: GateService, expected: list[PartitionKey]) -> bool:
    """Returns whether the date has any run, or a file on this machine that has not been run."""
    from dqgate.gate.pipeline.arrival import has_files
    from dqgate.gate.runs.jobs import Batch
    from dqgate.sources.table import kind_of
    from dqgate.sources.tables.iceberg.catalog import PREFIX as ICEBERG_PREFIX

    context = gate.context
    first = expected[0]
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            if transaction.layouts.of_date(first.dataset, first.day):
                return True
    # A consumer may have neither the producer's variables nor its rights in a bucket or database.
    with suppress(DqgateError):
        paths = context.project.data_of(first.dataset)
        local = [path for path in paths if "://" not in path and not kind_of(path)]
        local = [path for path in local if not path.startswith(ICEBERG_PREFIX)]
        return any(has_files(local, Batch.of(partition)) for partition in expected)
    return False


def unless_stale(run: Run, strict: bool) -> Run:
    """Returns the run. With `strict`, it raises `Blocked` for a stale one."""
    if strict and run.stale:
        message = f"{run.report.subject}: run {run.gate_id} is stale: {run.stale_reason}"
        raise Blocked(message, run.report)
    return run
