"""What dqgate knows about a piece of a suite's SQL."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, NamedTuple, Protocol

from dqgate.columns import Need, Relation

Shape = Literal["condition", "aggregate", "query"]
Tables = Mapping[str, Relation]  # by their names in SQL, in lower case


class PartitionValues(NamedTuple):
    """What `$as_of`, `$as_of_time` and `$part` stand for. Each is None where a call lacks it."""

    as_of: date | None = None
    as_of_time: datetime | None = None  # in the suite's time zone
    part: str | None = None

    def absent_from(self, sql: "SuiteSql") -> str | None:
        """Returns the name of a value that the SQL uses and that is not here, or None."""
        used = (name for name in self._fields if name in sql.parameters)
        return next((name for name in used if not getattr(self, name)), None)


class PlainComparison(NamedTuple):
    """A column that is compared with a column, a number or a text. Each part is as written."""

    left: str
    sign: str
    right: str


class Render(Protocol):
    def __call__(
        self, values: PartitionValues, void: Collection[str], tables: Tables | None = None
    ) -> str:
        """Returns the SQL to run.

        `void` names the columns that have no value and so no type. They become a bare NULL, which
        fits whatever it meets. `tables` are those that it reads, for the types of their columns.
        It raises `LookupError` if the SQL does not fit them.
        """


@dataclass(frozen=True)
class SuiteSql:
    """A parsed condition, aggregate or query."""

    render: Render
    needs: dict[str, Need]  # columns that the batch must have
    # The columns that its subqueries name, each of which may be of any table.
    mentions: dict[str, Need] = field(default_factory=dict)
    tables: frozenset[str] = frozenset()  # other than `data`, in lower case
    parameters: frozenset[str] = frozenset()  # the fields of `PartitionValues` that it uses
    windowed: bool = False  # whether it has a window function outside any subquery
    has_subquery: bool = False
    has_distinct: bool = False
    # Every word in it, in lower case. That includes each column that it reads by name.
    words: frozenset[str] = frozenset()
    may_read_unnamed: bool = True  # whether it may also read columns that it does not name
    # Returns its needs of one table, given that table's name and columns. It is set only where
    # the SQL can rename columns.
    needs_in: Callable[[str, Sequence[str]], dict[str, Need]] | None = None
    # Where it is a condition of nothing but plain comparisons, joined by AND: those.
    comparisons: tuple[PlainComparison, ...] = ()

    @property
    def uses_as_of(self) -> bool:
        return "as_of" in self.parameters
