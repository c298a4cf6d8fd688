"""Defines a source on the engine as one typed relation."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from dqgate.columns import Need, Relation
from dqgate.engines.base import Engine
from dqgate.sources.inference.binding import bind
from dqgate.sources.inference.column_types import TypedColumn
from dqgate.sources.inference.merging import merge_columns
from dqgate.sources.inference.nesting import with_nested_fields
from dqgate.sources.inference.relation import define_relation
from dqgate.sources.inference.sensitivity import mark_sensitive
from dqgate.sources.inference.text_columns import TextColumns
from dqgate.sources.inference.type_inference import TypeInference
from dqgate.sources.model import RawTable
from dqgate.sql import INTERNAL
from dqgate.suite.reading import Reading


class RowFilter(NamedTuple):
    """The rows that will be checked. The others have no say in the type of a column."""

    columns: Collection[str]  # those that it reads, which are typed from all rows
    apply: Callable[[Relation], Relation]

    def reads(self, column: TypedColumn) -> bool:
        return any(name in self.columns for name in column.bound.names)


def define(
    engine: Engine,
    label: str,
    source: RawTable,
    reading: Reading,
    needs: Mapping[str, Need],
    where: RowFilter | None = None,
    zone_is_set: bool = False,
    reconciled: Collection[str] = (),
) -> Relation:
    """Defines a relation of all the rows. Raises `Unreadable` where they could be read two ways.

    `zone_is_set` says whether the suite states its time zone. `reconciled` names the columns whose
    values are compared with another table's, in which a long amount keeps its digits.
    """
    source = with_nested_fields(engine, source, reading, needs)
    bound_columns = bind(source, reading.columns, needs)
    for bound in bound_columns:
        bound.is_reconciled = any(name in reconciled for name in bound.names)
    mark_sensitive(bound_columns, reading.columns)
    all_merged = merge_columns(engine, source.parts, bound_columns)
    columns = [
        TypedColumn(bound, index, all_merged[index]) for index, bound in enumerate(bound_columns)
    ]
    texts = TextColumns(engine, source, reading.read, [column.stored for column in columns])
    inference = TypeInference(texts, zone_is_set)
    name = f"{INTERNAL}{label}"

    if where is None:
        inference.infer(columns)
    else:

        def filtered_rows() -> str:
            unfiltered = define_relation(
                engine, f"{name}_filter", source, reading, columns, texts.has_many_files
            )
            return f"{where.apply(unfiltered).name} AS kept"

        # The filter cannot run until its own columns have their types.
        inference.infer([column for column in columns if where.reads(column)])
        inference.infer([column for column in columns if not where.reads(column)], filtered_rows)

    numbered = any(column.differs_by_file for column in columns)
    return define_relation(engine, name, source, reading, columns, numbered)
