"""Binds each check of a suite to the batch, and collects the measures that it asks for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dqgate import expr
from dqgate.checks.base import Context, Skip, from_suite
from dqgate.checks.measures import EVERY_ROW, Measure, Rows, of_nothing
from dqgate.checks.previous_tables import steps_back
from dqgate.columns import EVERY_COLUMN, NUMERIC, TEMPORAL, Column, Need, loose
from dqgate.engines.execution.groups import in_order
from dqgate.errors import RunError
from dqgate.evaluation.measurements import Measurements
from dqgate.evaluation.plugin_sql import measures_of
from dqgate.plan.scope import Group, Scope
from dqgate.plan.steps import Request
from dqgate.suite.model import CheckSpec, strongest
from dqgate.wording import closest, some

# For each need of a check, its name in a message and the types of column that meet it.
_TYPES_FOR = {
    Need.NUMBER: ("a number", NUMERIC),
    Need.TEMPORAL: ("a date", TEMPORAL),
    Need.BOOLEAN: ("true or false", ("boolean",)),
}


@dataclass(eq=False)
class BoundCheck:
    """A check of the suite, with its scope and measures on one table."""

    spec: CheckSpec
    context: Context
    scope: Scope = field(default_factory=Scope)
    measures: Mapping[str, Measure] = field(default_factory=dict)
    error: Exception | None = None  # why it could not be bound; a `Skip` if that is no fault

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def columns(self) -> list[Column]:
        """The columns that the check reads, apart from its `where` and `by`."""
        check = self.spec.params
        mentioned = (name for name, need in check.mentions().items() if need > Need.NAME)
        found = self.context.batch.columns
        return list(dict.fromkeys(found[n] for n in [*check.needs(), *mentioned] if n in found))

    @property
    def row_measure(self) -> Measure | None:
        """The measure whose counts are the check's own, if it has one."""
        name = self.spec.params.type_traits.row_measure
        return self.measures.get(name) if name else None

    def requests(self) -> Iterator[Request]:
        """Yields all that must be measured before the check is judged."""
        if self.error:
            return
        yield EVERY_ROW, self.scope
        yield from ((measure, self.scope) for measure in self.measures.values())
        yield EVERY_ROW, Scope(self.scope.where)  # The groups must add up to this.
        yield from self.presence_rules().values()

    def presence_rules(self) -> dict[str, Request]:
        """Returns, for each column under `if_present`, a rule that any row with a value breaks."""
        if self.error or not self.spec.if_present:
            return {}
        rules: dict[str, Request] = {}
        for name in self.spec.params.needs():
            column = self.context[name]
            has_value = [expr.is_not_null(expr.value(column)), expr.is_unreadable(column)]
            rules[name] = Rows(expr.not_(expr.any_of(has_value))), Scope()
        return rules

    def groups(self, results: Measurements) -> Iterator[tuple[Group, int]]:
        """Yields the groups that have rows in scope, in order, each with its number of rows."""
        sizes = results[EVERY_ROW, self.scope]
        for group in in_order(sizes):
            if rows := sizes[group].evaluated:
                yield group, rows

    def values_by_group(self, results: Measurements) -> Callable[[Group], dict[str, Any]]:
        """Returns a function that gives the value of each of the check's measures in a group."""
        found = {name: results[measure, self.scope] for name, measure in self.measures.items()}

        def values(group: Group) -> dict[str, Any]:
            return {
                name: found[name].get(group, of_nothing(measure))
                for name, measure in self.measures.items()
            }

        return values


def bind(
    spec: CheckSpec, context: Context, unavailable_refs: Mapping[str, Exception]
) -> BoundCheck:
    """Binds a check to the context's batch.

    `unavailable_refs` has an error for each ref that cannot be read, or a `Skip` if it has no data.
    """
    try:
        _require_columns(spec, context)
        _require_refs(spec, context, unavailable_refs)
        context = replace(context, by=tuple(context[name] for name in spec.by or ()))
        where = from_suite(spec.filter, context) if spec.filter else expr.TRUE
        measures = measures_of(spec.params, context)
        return BoundCheck(spec, context, Scope(where, context.by), measures)
    except RunError:
        raise
    except Exception as error:  # A plugin's bug, too, takes down only its own check.
        return BoundCheck(spec, context, error=error)


def _require_refs(spec: CheckSpec, context: Context, unavailable: Mapping[str, Exception]) -> None:
    """Raises `LookupError` or `Skip` unless each table that the check reads is there."""
    causes = [unavailable[name] for name in spec.refs() if name in unavailable]
    errors = [cause for cause in causes if not isinstance(cause, Skip)]
    if errors:  # That one table is absent must not hide that another is damaged.
        raise errors[0]
    if causes:
        raise causes[0]
    for table, read in spec.refs().items():
        if spec.if_present and steps_back(table) and not spec.params.sql_from_suite():
            needed = (name for name in spec.params.needs() if name in read)
            if absent := [name for name in needed if name not in context.refs[table].columns]:
                raise Skip(f"no column {some(absent)} in {table}")


def _require_columns(spec: CheckSpec, context: Context) -> None:
    """Raises `LookupError` or `Skip` unless each column is there, and of a type that fits."""
    batch, needs = context.batch, spec.needs()
    if named := [name for name in needs if loose(name) in batch.unfound]:
        raise LookupError(batch.unfound[loose(named[0])])
    if absent := [name for name in needs if name not in batch.columns]:
        if spec.if_present:
            raise Skip(f"no column {some(absent)}")
        free = [header for header, name in batch.headers.items() if name not in batch.declared]
        hint = closest(absent[0], free)
        message = batch.with_advice(f"no column {some(absent)}")
        raise LookupError(f"{message}. {hint}" if hint.endswith("?") else message)
    for name, need in needs.items():
        column = context[name]
        if need in _TYPES_FOR:
            use, types = _TYPES_FOR[need]
            if column.type not in types:
                raise LookupError(f"{name} is used as {use}, but is {column.type}")
    if not spec.if_present:
        for name, column in _columns_read(spec, context):
            if column.absent_from and not column.optional:
                raise LookupError(f"no column {name} in {some(column.absent_from, 2)}")


def _columns_read(spec: CheckSpec, context: Context) -> Iterator[tuple[str, Column]]:
    """Yields each column of the batch or of a ref whose values the check may read."""
    tables = [(context.batch, strongest(spec.needs(), spec.mentions()))]
    tables += [(context.refs[n], read) for n, read in spec.refs().items() if n in context.refs]
    for table, needs in tables:
        for name, need in needs.items():
            # A history check that compares every column is there to report a lost one.
            if name == EVERY_COLUMN and spec.params.sql_from_suite():
                yield from ((column.name, column) for column in table.layout)
            elif name in table.columns and (need > Need.NAME or name in spec.needs()):
                yield name, table.columns[name]
