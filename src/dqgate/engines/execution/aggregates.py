"""Runs an `AggregateScan` as SQL."""

from collections.abc import Callable, Collection, Iterator, Mapping

from dqgate import expr
from dqgate.engines.base import Buckets
from dqgate.engines.execution.executor import MemoryBudget, Row, TooManyGroups
from dqgate.engines.execution.groups import GroupsOnDisk
from dqgate.engines.execution.printing import from_clause, listed
from dqgate.expr import TRUE, Expr, Name
from dqgate.expr.inspect import columns_read
from dqgate.plan.scans import AggregateScan, Count, KeyScan, Output, merging_function
from dqgate.plan.scope import Group, Scope
from dqgate.sql import INTERNAL

Fetch = Callable[[str], list[Row]]
MOST_GROUPS = 1_000_000
# These are what Python holds for a group while a check is judged, and for each of its values.
_BYTES_PER_GROUP = 600
_BYTES_PER_VALUE = 150
_SMALLEST_PAGE = 10_000  # groups
_WEIGHT = f"{INTERNAL}rows"
_EXTRA = f"{INTERNAL}extra"
_COUNTED = f"{INTERNAL}counted"


def run_plainly(
    scan: AggregateScan, table: str, fetch: Fetch, memory: MemoryBudget
) -> Mapping[Group, Row]:
    """Computes every output from every row."""
    aggregates = [_aggregate(output) for output in scan.outputs]
    return grouped(Scope(by=scan.by), aggregates, _rows(scan, table), fetch, memory)


def run_per_value(scan: AggregateScan, table: str, fetch: Fetch) -> Mapping[Group, Row]:
    """Groups the rows by the scan's few-valued columns, and adds the outputs up over the groups."""
    keys = [str(column) for column in scan.per_value]
    return _run_in_parts(scan, table, fetch, {key: key for key in keys}, extra_rows="")


def run_with_key(
    scan: AggregateScan, table: str, buckets: Buckets, fetch: Fetch
) -> Mapping[Group, Row]:
    """Groups the rows into the buckets of the scan's key, and adds the outputs up over those."""
    assert scan.key
    own_columns = {column.sql for column in scan.key.key}
    keys = {}
    for index, sql in enumerate(buckets.group_by):
        keys[sql if sql in own_columns else f"{INTERNAL}key{index}"] = sql
    extra_rows = _EXTRA
    if scan.key.scope.where != TRUE:
        # Rows whose key is unreadable get buckets of their own, in which repeats do not count.
        keys[_COUNTED] = str(scan.key.scope.where)
        extra_rows = f"CASE WHEN {_COUNTED} THEN {_EXTRA} END"
    return _run_in_parts(scan, table, fetch, keys, extra_rows, buckets.distinct)


def _run_in_parts(
    scan: AggregateScan,
    table: str,
    fetch: Fetch,
    keys: dict[str, str],
    extra_rows: str,
    distinct_keys: str = "",
) -> Mapping[Group, Row]:
    """Computes the outputs for each group of `keys`, which gives SQL by name, and combines them.

    A count that reads only columns among the keys is evaluated once for each group.
    """
    partials = [f"{sql} AS {name}" for name, sql in keys.items()]
    partials.append(f"count(*) AS {_WEIGHT}")
    totals = []
    for position, output in enumerate(scan.outputs):
        name = f"{INTERNAL}part{position}"
        if isinstance(output, KeyScan):
            partials.append(f"count(*) - {distinct_keys} AS {_EXTRA}")
            totals.append(f"sum({extra_rows})")
        elif isinstance(output, Count) and _reads_only(output.condition, keys):
            totals.append(f"sum({expr.only_if(output.condition, Name(_WEIGHT, 'integer'))})")
        else:
            partials.append(f"{_aggregate(output)} AS {name}")
            totals.append(_combined(output, name))
    grouping = listed(range(1, len(keys) + 1))
    groups = f"SELECT {listed(partials)} {_rows(scan, table)} GROUP BY {grouping}"
    [row] = fetch(f"SELECT {listed(totals)} FROM ({groups}) AS data")
    return {(): row}


def _reads_only(condition: Expr, names: Collection[str]) -> bool:
    read = columns_read([condition])
    return read is not None and all(name in names for name in read)


def _combined(output: Count | Expr, partial: str) -> str:
    """Returns the aggregate that gives an output from its values for the groups."""
    function = "sum" if isinstance(output, Count) else merging_function(output)
    if function == "sum":
        return f"coalesce(sum({partial}), 0)"
    # The only other aggregates that the planner admits here are proofs, which are conditions.
    return f"{function or 'bool_and'}({partial})"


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
    return f"count_if({output.condition})"
