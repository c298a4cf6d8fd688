"""Binds each check to the batch, and collects the measures that it asks for."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dqgate.checks.base import Context, Skip
from dqgate.checks.builtin.custom import SqlCheck
from dqgate.checks.measures import EVERY_ROW, Measure, Rows, of_nothing
from dqgate.columns import EVERY_COLUMN, NUMERIC, TEMPORAL, Column, Need, loose
from dqgate.errors import RunError
from dqgate.evaluation.groups import Group, in_order
from dqgate.evaluation.measuring import Measurer, Request
from dqgate.evaluation.plugin_sql import measures_of
from dqgate.evaluation.scanning import Scope
from dqgate.sql import any_of
from dqgate.suite.model import CheckSpec, strongest
from dqgate.wording import closest, some

_FITTING = {
    Need.NUMBER: ("a number", NUMERIC),
    Need.TEMPORAL: ("a date", TEMPORAL),
    Need.BOOLEAN: ("true or false", ("boolean",)),
}


@dataclass
class Plan:
    spec: CheckSpec
    context: Context
    scope: Scope = field(default_factory=Scope)
    measures: Mapping[str, Measure] = field(default_factory=dict)
    obstacle: Exception | None = None  # a Skip, or why it cannot be evaluated

    @property
    def columns(self) -> list[Column]:
        """Those that the check reads, apart from its `where` and `by`."""
        found, params = self.context.batch.columns, self.spec.params
        read = [*params.needs(), *(n for n, need in params.mentions().items() if need > Need.NAME)]
        return list(dict.fromkeys(found[name] for name in read if name in found))

    def presence(self) -> dict[str, Request]:
        """For `if_present`: per column, a rule that the rows with a value break."""
        names = self.spec.params.needs() if self.spec.if_present and not self.obstacle else ()
        columns = {name: self.context[name] for name in names}
        return {
            name: (Rows(f"NOT ({any_of([f'{c.sql} IS NOT NULL', c.unreadable])})"), Scope())
            for name, c in columns.items()
        }

    def requests(self) -> Iterator[Request]:
        if not self.obstacle:
            yield from ((measure, self.scope) for measure in (EVERY_ROW, *self.measures.values()))
            yield EVERY_ROW, Scope(self.scope.where)  # what the groups must add up to
            yield from self.presence().values()

    def groups(self, measurer: Measurer) -> dict[Group, int]:
        """Returns the groups that have rows in scope, in order, each with how many."""
        return dict(self.each_group(measurer))

    def each_group(self, measurer: Measurer) -> Iterator[tuple[Group, int]]:
        """Yields the same as `groups`, without holding them all."""
        sizes = measurer[EVERY_ROW, self.scope]
        for group in in_order(sizes):
            if rows := sizes[group].evaluated:
                yield group, rows

    def values(self, measurer: Measurer, group: Group) -> dict[str, Any]:
        return {
            name: measurer[measure, self.scope].get(group, of_nothing(measure))
            for name, measure in self.measures.items()
        }


def plan(spec: CheckSpec, context: Context, faults: Mapping[str, str]) -> Plan:
    try:
        _require_columns(spec, context)
        for name in spec.refs():
            if name in faults:
                raise LookupError(faults[name])
        context = replace(context, by=tuple(context[name] for name in spec.by or ()))
        scope = Scope(context.render(spec.filter) if spec.filter else "TRUE", context.by)
        return Plan(spec, context, scope, measures_of(spec.params, context))
    except RunError:
        raise
    except Exception as obstacle:  # a plugin's bug too takes down its own check alone
        return Plan(spec, context, obstacle=obstacle)


def _require_columns(spec: CheckSpec, context: Context) -> None:
    batch = context.batch
    if named := [name for name in spec.needs() if loose(name) in batch.unfound]:
        raise LookupError(batch.unfound[loose(named[0])])
    if absent := [name for name in spec.needs() if name not in batch.columns]:
        if spec.if_present:
            raise Skip(f"no column {some(absent)}")
        free = [header for header, name in batch.headers.items() if name not in batch.declared]
        hint = closest(absent[0], free)
        raise LookupError(f"no column {some(absent)}" + (f". {hint}" if hint.endswith("?") else ""))
    for name, need in spec.needs().items():
        column = context[name]
        if need in _FITTING and column.type not in _FITTING[need][1]:
            raise LookupError(f"{name} is used as {_FITTING[need][0]}, but is {column.type}")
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
            if name == EVERY_COLUMN and isinstance(spec.params, SqlCheck):
                yield from ((column.name, column) for column in table.layout)
            elif name in table.columns and (need > Need.NAME or name in spec.needs()):
                yield name, table.columns[name]
