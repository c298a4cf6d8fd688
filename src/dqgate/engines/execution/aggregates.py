"""Runs an `AggregateScan` as SQL."""

from collections.abc import Callable, Iterator, Mapping

from dqgate.engines.execution.executor import MemoryBudget, Row, TooManyGroups
from dqgate.engines.execution.groups import GroupsOnDisk
from dqgate.engines.execution.printing import from_clause, listed
from dqgate.expr import TRUE
from dqgate.expr.inspect import columns_read
from dqgate.expr.nodes import IsNull
from dqgate.plan.scans import AggregateScan, Count, Output
from dqgate.plan.scope import Group, Scope
from dqgate.sql import INTERNAL

Fetch = Callable[[str], list[Row]]
MOST_GROUPS = 1_000_000
# These are what Python holds for a group while a check is judged, and for each of its values.
_BYTES_PER_GROUP = 600
_BYTES_PER_VALUE = 150
_SMALLEST_PAGE = 10_000  # groups
_WEIGHT = f"{INTERNAL}rows"


def run_plainly(
    scan: AggregateScan, table: str, fetch: Fetch, memory: MemoryBudget
) -> Mapping[Group, Row]:
    """Computes every output from every row."""
    aggregates = [_aggregate(output) for output in scan.outputs]
    return grouped(Scope(by=scan.by), aggregates, _rows(scan, table), fetch, memory)


def run_per_value(scan: AggregateScan, table: str, fetch: Fetch) -> Mapping[Group, Row]:
    """Groups the rows by the scan's few-valued columns, and adds the outputs up over the groups.

    A count that reads only those columns is evaluated once per group, and weighted by its rows.
    """
    key_names = columns_read(scan.per_value) or frozenset()
    partials = [f"count(*) AS {_WEIGHT}"]
    totals = []
    for position, output in enumerate(scan.outputs):
        name = f"{INTERNAL}part{position}"
        if not isinstance(output, Count):  # The planner admits only proofs, which are conditions.
            partials.append(f"{output} AS {name}")
            totals.append(f"bool_and({name})")
        elif (read := columns_read([output.condition])) is not None and read <= key_names:
            totals.append(f"sum(CASE WHEN {output.condition} THEN {_WEIGHT} END)")
        else:
            partials.append(f"{_aggregate(output)} AS {name}")
            totals.append(f"sum({name})")
    keys = listed(scan.per_value)
    groups = f"SELECT {keys}, {listed(partials)} {_rows(scan, table)} GROUP BY {keys}"
    [row] = fetch(f"SELECT {listed(totals)} FROM ({groups}) AS data")
    return {(): row}


def grouped(
    scope: Scope, aggregates: list[str], rows: str, fetch: Fetch, memory: MemoryBudget
) -> Mapping[Group, Row]:
    """Returns the aggregates of each group. Groups beyond the memory budget are kept on disk."""
    select = f"SELECT {listed([*scope.keys, *aggregates])}"
    if not scope.by:
        return {(): fetch(f"{select} {rows}")[0]}

    width = len(scope.by)
    rows += f" GROUP BY {listed(scope.grouping)}"
    group_size = _BYTES_PER_GROUP + _BYTES_PER_VALUE * (width + len(aggregates))
    page_size = MOST_GROUPS
    if memory.remaining is not None:
        page_size = min(max(memory.remaining // group_size, _SMALLEST_PAGE), MOST_GROUPS)
    first_page = fetch(f"{select} {rows} LIMIT {page_size + 1}")
    if len(first_page) <= page_size:
        if memory.remaining is not None:
            memory.remaining -= len(first_page) * group_size
        return {row[:width]: row[width:] for row in first_page}
    del first_page

    [(count,)] = fetch(f"SELECT count(*) FROM (SELECT 1 AS one {rows}) AS counted")
    if count > MOST_GROUPS:
        raise TooManyGroups(f"`by` makes more than {MOST_GROUPS:,} groups")
    ordered = f"{select} {rows} ORDER BY {listed(scope.grouping)}"
    pages = _in_pages(ordered, count, page_size, fetch)
    return GroupsOnDisk((row[:width], row[width:]) for row in pages)


def _in_pages(select: str, count: int, page_size: int, fetch: Fetch) -> Iterator[Row]:
    for start in range(0, count, page_size):
        yield from fetch(f"{select} LIMIT {page_size} OFFSET {start}")


def _rows(scan: AggregateScan, table: str) -> str:
    """Returns FROM and WHERE for the scan's rows, with its computed columns."""
    rows = from_clause(table, scan.source)
    if not scan.computed:
        return rows
    computed = (f"{value} AS {name}" for name, value in scan.computed)
    return f"FROM (SELECT *, {listed(computed)} {rows}) AS data"


def _aggregate(output: Output) -> str:
    if not isinstance(output, Count):
        return str(output)
    if output.condition == TRUE:
        return "count(*)"
    if isinstance(output.condition, IsNull):
        return f"count(*) - count({output.condition.operand})"
    return f"count_if({output.condition})"
