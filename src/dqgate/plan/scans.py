"""The kinds of scan that an executor runs. A scan says what to compute, and not how."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dqgate import expr
from dqgate.checks.measures import Rows
from dqgate.columns import Column
from dqgate.expr import TRUE, Expr
from dqgate.expr.inspect import columns_read
from dqgate.expr.nodes import AggregateCall
from dqgate.plan.scope import Scope


@dataclass(frozen=True)
class RowSource:
    """The rows that a scan reads, and the columns that are added to them."""

    where: Expr = TRUE
    # Further columns, as (name, expression). Each may read those before it.
    helpers: tuple[tuple[str, Expr], ...] = ()
    # A LEFT JOIN that adds columns, and no row.
    lookup: Expr | None = None

    @classmethod
    def of_rule(cls, rule: Rows, where: Expr) -> "RowSource":
        """Returns the rows in scope, with the helper columns that the rule reads."""
        helpers = tuple((name, expr.as_expr(sql)) for name, sql in rule.helpers)
        if isinstance(rule.lookup, Expr):
            return cls(where, helpers, rule.lookup)
        return cls(where, helpers, expr.RawSql(rule.lookup) if rule.lookup else None)

    def expressions(self) -> Iterator[Expr]:
        yield self.where
        yield from (helper for _, helper in self.helpers)
        if self.lookup is not None:
            yield self.lookup


@dataclass(frozen=True)
class Scan:
    """The base of all scans."""

    def expressions(self) -> Iterator[Expr]:
        """Yields every expression that the scan evaluates."""
        raise NotImplementedError

    @property
    def columns(self) -> frozenset[str] | None:
        """The SQL names of the columns that it reads, or None if that may be any of them."""
        return columns_read(self.expressions())


@dataclass(frozen=True)
class KeyScan(Scan):
    """Gives, for each group that has a repeated key, its rows minus its distinct keys."""

    scope: Scope  # It leaves out the rows whose key is unreadable.
    key: tuple[Column, ...]
    shown: tuple[Column, ...]  # the columns of the samples that may be fetched afterwards

    def expressions(self) -> Iterator[Expr]:
        yield self.scope.where
        yield from self.scope.keys
        yield from map(expr.value, self.key)


@dataclass(frozen=True)
class Count:
    """An output of a scan: the number of rows of which the condition is true."""

    condition: Expr


# An expression here is an aggregate. A key scan stands for the number that it gives.
Output = Count | Expr | KeyScan


@dataclass(frozen=True)
class AggregateScan(Scan):
    """Gives the value of each output for each group. The first output counts the group's rows."""

    source: RowSource
    by: tuple[Column, ...]
    outputs: tuple[Output, ...]
    # Values that are computed once for each row, and that several outputs read by name.
    computed: tuple[tuple[str, Expr], ...] = ()
    # Columns with few values. A count that reads only these can be taken once for each value.
    per_value: tuple[Expr, ...] = ()

    def expressions(self) -> Iterator[Expr]:
        yield from self.source.expressions()
        yield from Scope(by=self.by).keys
        yield from (value for _, value in self.computed)
        yield from self.per_value
        for output in self.outputs:
            if isinstance(output, KeyScan):
                yield from output.expressions()
            else:
                yield output.condition if isinstance(output, Count) else output

    @property
    def key(self) -> KeyScan | None:
        """The key that it counts too. The other outputs then add up over parts of the table."""
        return next((output for output in self.outputs if isinstance(output, KeyScan)), None)


@dataclass(frozen=True)
class ValueScan(Scan):
    """The base of the scans that summarise one value in each group."""

    scope: Scope
    value: Expr

    def expressions(self) -> Iterator[Expr]:
        yield self.scope.where
        yield from self.scope.keys
        yield self.value


@dataclass(frozen=True)
class DistinctScan(ValueScan):
    """Gives each group's distinct values in order, and their number.

    If there are more than `most` in all groups together, None stands for each group's values.
    """

    most: int


@dataclass(frozen=True)
class RangesScan(ValueScan):
    """Gives each group's distribution, as the measure `Ranges` describes it."""


@dataclass(frozen=True)
class TopValuesScan(ValueScan):
    """Gives each group's most common values, as the measure `TopValues` describes them."""

    patterns: tuple[str, ...] = ()


@dataclass(frozen=True)
class QueryScan(Scan):
    """Counts the rows that a SELECT returns. Its table `data` holds the rows of `where`."""

    select: str
    where: Expr

    def expressions(self) -> Iterator[Expr]:
        yield expr.RawSql(self.select)


@dataclass(frozen=True)
class RowScan(Scan):
    """Gives a few rows, such as the samples of a failed check."""

    values: tuple[Expr, ...]
    source: RowSource
    limit: int
    keep: Expr = TRUE  # It is tested last, so it can read the source's helper columns.
    order_by: tuple[Expr, ...] = ()
    step: int = 1  # Of the first `limit` rows, only every so many is given.

    def expressions(self) -> Iterator[Expr]:
        yield from self.source.expressions()
        yield from (*self.values, self.keep, *self.order_by)


def merging_function(aggregate: Expr) -> str | None:
    """Returns the function that combines an aggregate's values on parts of a table, if any."""
    if not isinstance(aggregate, AggregateCall) or aggregate.distinct:
        return None
    return {"count": "sum", "min": "min", "max": "max"}.get(aggregate.function)


def every_view(columns: Iterable[Column]) -> list[Expr]:
    """Returns what a sample row reads of these columns."""
    views = (expr.value, expr.written, expr.is_unreadable)
    return [view(column) for column in columns for view in views]


def rows_that_break(rule: Rows, where: Expr, only: Expr = TRUE) -> tuple[RowSource, Expr]:
    """Returns a source, and the condition on it that keeps the rows that break the rule.

    Samples, causes and exports all find their rows through this. `only` narrows them further.
    """
    broken = expr.not_(expr.as_expr(rule.holds))
    if rule.helpers:
        return RowSource.of_rule(rule, where), expr.all_of([broken, only])
    # The CASE keeps an engine from evaluating the rule on rows that are out of scope.
    return RowSource(expr.only_if(expr.all_of([where, only]), broken)), TRUE
