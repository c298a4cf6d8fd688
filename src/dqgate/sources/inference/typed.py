"""Defines a source on the engine as one typed relation."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import NamedTuple

from dqgate.columns import Need, Relation
from dqgate.engines.base import Engine
from dqgate.sources.inference.binding import bind
from dqgate.sources.inference.column_types import TypedColumn, Typist
from dqgate.sources.inference.merging import merged
from dqgate.sources.inference.relation import define_relation
from dqgate.sources.inference.sensitivity import mark_sensitive
from dqgate.sources.inference.text_types import Survey
from dqgate.sources.model import RawTable
from dqgate.sql import INTERNAL
from dqgate.suite.reading import Reading


class RowFilter(NamedTuple):
    """The rows that will be checked. The others have no say in the type of a column."""

    columns: Collection[str]  # those that it reads, which are typed from all rows
    apply: Callable[[Relation], Relation]


def define(
    engine: Engine,
    label: str,
    source: RawTable,
    reading: Reading,
    needs: Mapping[str, Need],
    where: RowFilter | None = None,
    zone_is_set: bool = False,
) -> Relation:
    """Defines a relation of all the rows. Raises `Unreadable` where they could be read two ways.

    `zone_is_set` says whether the suite states its time zone.
    """
    bound_columns = bind(source, reading.columns, needs)
    mark_sensitive(bound_columns, reading.columns)
    columns = [
        TypedColumn(bound, index, merged(engine, source.parts, bound))
        for index, bound in enumerate(bound_columns)
    ]
    survey = Survey(engine, source, reading.read, [column.stored for column in columns])
    typist = Typist(survey, zone_is_set)
    name = f"{INTERNAL}{label}"

    @cache
    def kept_rows() -> str | None:
        if where is None:
            return None
        numbered = survey.has_many_files
        unfiltered = define_relation(engine, f"{name}_filter", source, reading, columns, numbered)
        return f"{where.apply(unfiltered).name} AS kept"

    filtering = [c for c in columns if where and not set(where.columns).isdisjoint(c.bound.names)]
    for column in filtering:
        typist.settle(column, lambda: None)
    for column in columns:
        if not column.is_settled:
            typist.settle(column, kept_rows)
    numbered = any(column.differs_by_file for column in columns)
    return define_relation(engine, name, source, reading, columns, numbered)
