"""Adds the earlier partitions that a suite reads to the refs of its job."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from dqgate.checks.previous_tables import PREVIOUS, steps_back
from dqgate.evaluation.earlier_data import (
    BatchReading,
    EarlierData,
    EarlierPartition,
    EarlierPartitions,
    FindEarlier,
    OwnPartitions,
    span_of,
)
from dqgate.evaluation.job import Job
from dqgate.evaluation.overrides import with_overrides, with_read
from dqgate.evaluation.parsing import parse_row_filter
from dqgate.reports.phrases import HIDDEN
from dqgate.sources.base import Source
from dqgate.suite.model import Suite
from dqgate.suite.reading import Reading
from dqgate.wording import counted


def previous_tables_of(suite: Suite, refs: Mapping[str, Any]) -> dict[str, int]:
    """Returns the tables such as `previous` that dqgate must supply, each with its steps back.

    A ref of that name wins, and so does one that the suite's `refs` announces.
    """
    taken = {name.lower() for name in (*refs, *suite.refs)}
    read = {name for check in suite.checks if check.enabled for name in check.refs()}
    steps = {name: steps_back(name) for name in sorted(read - taken)}
    return {name: count for name, count in steps.items() if count}


def earlier_refs(
    suite: Suite,
    refs: Mapping[str, Any],
    baseline: Source | None,
    as_the_batch: BatchReading,
    find: FindEarlier,
) -> dict[str, EarlierData]:
    """Returns the previous tables, and the refs that stand for the dataset's own partitions."""
    tables = previous_tables_of(suite, refs)
    own = {name: ref for name, ref in refs.items() if isinstance(ref, OwnPartitions)}
    counts = [ref.count for ref in own.values()]
    stand_in = _stand_in(refs, baseline)
    if stand_in is None:
        counts += tables.values()
    recorded = find(max(counts)) if counts else EarlierPartitions()

    found = {name: _own_partitions(ref, recorded) for name, ref in own.items()}
    for name, steps in tables.items():
        table = _previous_table(steps, stand_in or recorded, suite, as_the_batch)
        found[name] = replace(table, is_stand_in=stand_in is not None)
    return found


def _stand_in(refs: Mapping[str, Any], baseline: Source | None) -> EarlierPartitions | None:
    """Returns what the call gives in place of the dataset's history, if it gives anything."""
    if PREVIOUS in refs:
        return EarlierPartitions(why_no_more="the ref named previous is only one")
    if baseline:
        return EarlierPartitions([EarlierPartition(data=baseline)], "--baseline is only one")
    return None


def _own_partitions(ref: OwnPartitions, earlier: EarlierPartitions) -> EarlierData:
    partitions = [without_unchecked_rows(one) for one in earlier.found[: ref.count]]
    label = f"{ref.name} {span_of(partitions)}" if partitions else ref.name
    why_none = _with_reason("no earlier partition", earlier)
    return EarlierData.of(label, partitions, why_none=why_none, count=ref.count)


def without_unchecked_rows(partition: EarlierPartition) -> EarlierPartition:
    """Returns a partition for a ref, which has no filter and so cannot read one that had."""
    if partition.data is None or "where" not in partition.options:
        return partition
    fault = (
        f"{partition.when} was checked with --where, so some of its rows are unchecked. "
        "Only the table `previous` can read such data"
    )
    return replace(partition, data=None, fault=fault)


def _previous_table(
    steps: int, earlier: EarlierPartitions, suite: Suite, as_the_batch: BatchReading
) -> EarlierData:
    if len(earlier.found) < steps:
        lack = "no previous partition"
        if earlier.found:
            lack = f"only {counted(len(earlier.found), 'earlier partition')}"
        why_none = _with_reason(lack, earlier)
        return EarlierData.of("none", [], why_none=why_none, count=steps, read_as=as_the_batch)
    partition = earlier.found[steps - 1]
    read_as = _reading_of(partition, suite, as_the_batch)
    is_baseline = partition.data and partition.day is None
    label = partition.data.label if partition.data and is_baseline else partition.when
    return EarlierData.of(label, [partition], count=steps, read_as=read_as)


def _with_reason(lack: str, earlier: EarlierPartitions) -> str:
    return f"{lack}; {earlier.why_no_more}" if earlier.why_no_more else lack


def with_batch_reading(job: Job, names: Iterable[str]) -> Job:
    """Returns the job with these tables of a recorded run read as its batch is."""
    batch = BatchReading(job.reading, job.where)
    refs = dict(job.refs)
    for name in names:
        table = job.earlier_refs[name]
        readings = (_reading_of(one, job.suite, batch) for one in table.partitions)
        refs[name] = replace(table, read_as=next(readings, batch))
    return replace(job, refs=refs)


def _reading_of(partition: EarlierPartition, suite: Suite, batch: BatchReading) -> BatchReading:
    """Returns how to read an earlier partition: as the batch, but with its own run's options.

    A call may state its date in `--where` or `--constant`. With the batch's, the earlier
    partition would be read as the batch's own day.
    """
    then = partition.options
    columns = dict(batch.reading.columns)
    for name, spec in columns.items():
        declared = suite.columns.get(name)
        usual = (declared and declared.sources) or (name,)
        if spec.sources and spec.sources != usual and spec.value is None:
            # The call's `--column` may follow a renaming that came after the earlier partition.
            sources = (*spec.sources, *usual)
            columns[name] = spec.model_copy(update={"sources": sources}).replacing(spec)
    # A `--baseline` has no run of its own, and is read with the call's `--read`.
    read = batch.reading.read if partition.day is None else suite.read
    reading = Reading.model_construct(read=read, columns=columns)
    reading = with_read(reading, then.get("read"))
    reading = with_overrides(reading, then.get("column", {}), then.get("constant", {}))
    where = then.get("where", HIDDEN)  # A report hides a filter on a sensitive column.
    return BatchReading(reading, batch.where if where == HIDDEN else parse_row_filter(where))
