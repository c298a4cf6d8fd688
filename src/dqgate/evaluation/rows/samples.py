"""Fetches a few of the rows that a failed check objects to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

from dqgate import expr
from dqgate.capabilities import Capabilities
from dqgate.checks.measures import Counterpart, Query, Repeats, Rows
from dqgate.columns import Column
from dqgate.engines.execution.executor import Row
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.exposure import has_secrets
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.rows.failed_row_cache import FailedRowCache
from dqgate.expr import Expr
from dqgate.plan.scans import QueryScan, RowScan, every_view, rows_that_break
from dqgate.plan.scope import Group
from dqgate.reports.model import plain
from dqgate.reports.phrases import HIDDEN
from dqgate.wording import clipped

SAMPLES = 5
_MOST_COLUMNS = 12
_LONGEST_VALUE = 200
Sample = dict[str, Any]


class Sampler:
    """Fetches samples for the checks of one run.

    `also_read` is what the search for a cause will ask of the cached bad rows.
    """

    def __init__(
        self, measurer: Measurer, checks: Sequence[BoundCheck], also_read: Sequence[Expr]
    ) -> None:
        self.measurer = measurer
        self._checks = checks
        self._also_read = also_read

    @cached_property
    def cache(self) -> FailedRowCache:
        read = [*every_view(self._identifying_columns), *self._also_read]
        return FailedRowCache(self.measurer, self._checks, read)

    def samples(self, check: BoundCheck, failing: Sequence[Group]) -> list[Sample]:
        """Returns a few bad rows of the failing groups, taking the check's measures in turn."""
        by_measure = []
        for name, measure in check.measures.items():
            if not isinstance(measure, Rows | Repeats | Query):
                continue
            counts = self.measurer[measure, check.scope]
            groups = [g for g in failing if g in counts and counts[g].violations][:SAMPLES]
            if not groups:
                continue
            if isinstance(measure, Query):
                by_measure.append(self._returned_rows(check, measure))
            elif isinstance(measure, Repeats):
                by_measure.append(self._repeated_rows(check, measure, groups[0]))
            else:
                by_measure.append(self._breaking_rows(check, name, measure, groups))
        in_turn = (row for row in chain(*zip_longest(*by_measure)) if row is not None)
        return list(in_turn)[:SAMPLES]

    @cached_property
    def _identifying_columns(self) -> list[Column]:
        """The columns by which a person finds a row: its key, or else two of the first."""
        for check in self._checks:
            if check.spec.params.type_traits.identifies_rows and not check.error:
                return _real(check.columns)
        columns = _real(self.measurer.table.layout)
        texts = [column for column in columns if column.type == "text"]
        return list(dict.fromkeys(columns[:1] + texts[:2]))[:2]

    def _breaking_rows(
        self, check: BoundCheck, name: str, rule: Rows, groups: list[Group]
    ) -> list[Sample]:
        read = check.columns
        if check.spec.params.type_traits.reports_unreadable_values:
            read = [column for column in self.measurer.table.layout if column.name == name]
        columns = _real([*self._identifying_columns, *check.scope.by, *read])
        counts = self.measurer[rule, check.scope]
        # A scan ends as soon as it has found as many rows as it is asked for.
        limit = min(SAMPLES, sum(counts[group].violations for group in groups))
        in_groups = expr.any_of(map(check.scope.is_in, groups))
        source, keep = rows_that_break(rule, check.scope.where, only=in_groups)
        # A window leaves the rows in no certain order.
        order = tuple(map(expr.value, columns)) if rule.helpers else ()
        own = _cells(columns, self.measurer.engine.capabilities)
        scan = RowScan(own + _counterpart_cells(rule.counterparts), source, limit, keep, order)
        rows = self.cache.executor_for((rule, check.scope)).fetch_rows(scan)
        return [
            _with_counterparts(
                _sample(columns, row[: len(own)]), rule.counterparts, row[len(own) :]
            )
            for row in rows
        ]

    def _repeated_rows(self, check: BoundCheck, repeats: Repeats, group: Group) -> list[Sample]:
        scan, executor = self.measurer.key_scan((repeats, check.scope))
        columns = _real([*check.columns, *scan.shown])
        cells = _cells(columns, self.measurer.engine.capabilities)
        rows = executor.fetch_repeated_rows(scan, group, cells, SAMPLES)
        return [_sample(columns, row) for row in rows]

    def _returned_rows(self, check: BoundCheck, query: Query) -> list[Sample]:
        scan = QueryScan(query.sql, check.scope.where)
        found = self.measurer.executor.fetch_query_rows(scan, SAMPLES, query.order_by)
        columns = [(name, False) for name in found.columns]  # with whether each is sensitive
        context = check.context
        if has_secrets(context):
            from dqgate.suite_sql.exposure import of_query

            tables = (context.batch, *context.refs.values())
            names = [column.name for table in tables for column in table.layout]
            exposure = of_query(query.sql, context.batch, context.refs)
            columns = exposure.columns(found.columns, names)
        return [
            {
                name: _shown(value, is_sensitive)
                for (name, is_sensitive), value in zip(columns[:_MOST_COLUMNS], row, strict=False)
            }
            for row in found.rows
        ]


def _real(columns: Iterable[Column]) -> list[Column]:
    """Returns each column once, without the optional ones that the data lacks."""
    return [column for column in dict.fromkeys(columns) if not column.stand_in]


def _cells(columns: list[Column], capabilities: Capabilities) -> tuple[Expr, ...]:
    """Returns two values for each column: the typed one, and the written one if unreadable."""
    cells = []
    for column in columns[:_MOST_COLUMNS]:
        as_written = expr.cast(expr.written(column), "VARCHAR")
        if capabilities.has_indexes and column.suspect and column.sql_type == "DOUBLE":
            # Only an infinite one is unreadable, and a warehouse may fail to print other floats.
            as_written = expr.if_else(expr.compare(expr.written(column), ">", 0), "inf", "-inf")
        cells += [expr.value(column), expr.only_if(expr.is_unreadable(column), as_written)]
    return tuple(cells) or (expr.constant(1),)


def _sample(columns: list[Column], cells: Row) -> Sample:
    sample = {}
    for column, typed, as_written in zip(columns, cells[0::2], cells[1::2], strict=False):
        sample[column.name] = _shown(typed if typed is not None else as_written, column.sensitive)
    return sample


def _counterpart_cells(counterparts: Sequence[Counterpart]) -> tuple[Expr, ...]:
    """Returns three values for each counterpart: whether it differs, the row's own, and its own."""
    return tuple(
        cell for one in counterparts for cell in (one.differs, expr.value(one.column), one.value)
    )


def _with_counterparts(sample: Sample, counterparts: Sequence[Counterpart], cells: Row) -> Sample:
    """Returns the sample with each counterpart that differs after the row's own value."""
    found = zip(counterparts, cells[0::3], cells[1::3], cells[2::3], strict=True)
    differing = [(one, ours, theirs) for one, differs, ours, theirs in found if differs]
    own_values = dict(sample)
    following: dict[str, Sample] = defaultdict(dict)
    for one, ours, theirs in differing[:_MOST_COLUMNS]:
        # The column at fault is shown, even if the sample had no room left for it.
        own_values.setdefault(one.column.name, _shown(ours, one.sensitive))
        following[one.column.name][one.name] = _shown(theirs, one.sensitive)
    merged: Sample = {}
    for name, value in own_values.items():
        merged |= {name: value, **following[name]}
    return merged


def _shown(value: Any, is_sensitive: bool) -> Any:
    if is_sensitive and value is not None:
        return HIDDEN
    value = plain(value)
    return clipped(str(value), _LONGEST_VALUE) if isinstance(value, str | list | dict) else value
