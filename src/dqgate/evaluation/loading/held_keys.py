"""Finds the tables with the last published values of held keys that a job's checks read."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from dqgate.checks.base import Check
from dqgate.checks.held_keys import ORIGIN, last_published_table, outdated_table
from dqgate.checks.previous_tables import PREVIOUS
from dqgate.columns import Need
from dqgate.evaluation.job import Job
from dqgate.evaluation.parsing import parse_row_filter
from dqgate.sources.base import Source
from dqgate.sql import literal, quote
from dqgate.suite.model import strongest
from dqgate.suite_sql import SuiteSql


class HeldKeys(NamedTuple):
    """One table, and how to read it."""

    data: Source
    needs: Mapping[str, Need]
    filters: list[SuiteSql]


def held_key_tables(job: Job) -> dict[str, HeldKeys]:
    """Returns the tables by their names as refs."""
    tables: dict[str, HeldKeys] = {}
    for check in job.checks:
        if not check.params.type_traits.compares_with_last_published:
            continue
        for name, data, filters in _read_by(check.params, job):
            # Two checks may spell the same columns in different ways.
            known = tables[name].needs if name in tables else {ORIGIN: Need.ANY}
            tables[name] = HeldKeys(data, strongest(check.params.needs(), known), filters)
    return tables


def _read_by(check: Check, job: Job) -> Iterator[tuple[str, Source, list[SuiteSql]]]:
    for previous in check.refs():
        earlier = job.earlier_refs.get(previous)
        if not (earlier and earlier.read_as and earlier.partitions):
            continue
        [partition] = earlier.partitions
        # The partition wrote its table for the day after it, to which it was `previous`.
        data = partition.last_published.get(last_published_table(PREVIOUS, check))
        if data is None:
            continue
        yield last_published_table(previous, check), data, []
        if previous == PREVIOUS and partition.outdated_origins:
            origins = ", ".join(map(literal, partition.outdated_origins))
            yield outdated_table(check), data, [parse_row_filter(f"{quote(ORIGIN)} IN ({origins})")]
