"""What dqgate knows about a piece of a suite's SQL."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Literal, Protocol

from dqgate.columns import Need, Relation

Shape = Literal["condition", "aggregate", "query"]
Tables = Mapping[str, Relation]  # by their names in SQL, in lower case


def doubles_in(relations: Iterable[Relation]) -> set[str]:
    """The names that stand for a column of doubles in each of these tables that has them."""
    columns = [pair for relation in relations for pair in relation.columns.items()]
    others = {name for name, column in columns if column.sql_type != "DOUBLE"}
    return {name for name, _ in columns} - others


class Render(Protocol):
    def __call__(
        self, as_of: date | None, void: Collection[str], tables: Tables | None = None
    ) -> str:
        """Returns the SQL to run.

        `void` names the columns that have no value and so no type. They become a bare NULL, which
        fits whatever it meets. `tables` are those that it reads, for the types of their columns.
        """


@dataclass(frozen=True)
class SuiteSql:
    render: Render
    needs: dict[str, Need]  # columns that the batch must have
    mentions: dict[str, Need] = field(default_factory=dict)  # in subqueries, so of any table
    tables: frozenset[str] = frozenset()  # other than `data`, in lower case
    uses_as_of: bool = False
    windowed: bool = False
    has_subquery: bool = False
    has_distinct: bool = False
    # Where it can rename columns: its needs of one table, given that table's name and columns.
    needs_in: Callable[[str, Sequence[str]], dict[str, Need]] | None = None
