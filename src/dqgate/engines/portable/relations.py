"""What a query reads from. Only the columns that are asked for are ever translated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dqgate.engines.portable.values import Dialect
from dqgate.engines.type_mapping import SqlType, StoredType


class Relation(ABC):
    names: list[str]

    @abstractmethod
    def take(self, index: int) -> SqlType:
        """Asks for a column, which `sql` will then give as c0, c1, and so on by its index."""

    @abstractmethod
    def sql(self) -> str: ...


class DatabaseColumn(NamedTuple):
    """A column of a table in the database."""

    name: str
    sql: str  # the engine's own, on the table `t`
    type: SqlType
    native: str | None = None
    required: bool | None = None
    stored_as: StoredType | None = None  # where that does not follow from `type`
    denied: bool = False  # the role may not read it


class StoredTable(Relation):
    def __init__(self, source: str, columns: Sequence[DatabaseColumn]) -> None:
        self.names = [f"c{index}" for index in range(len(columns))]
        self._source, self._columns, self._taken = source, columns, set[int]()

    def take(self, index: int) -> SqlType:
        self._taken.add(index)
        return self._columns[index].type

    def sql(self) -> str:
        chosen = [f"{self._columns[i].sql} AS c{i}" for i in sorted(self._taken)]
        return f"SELECT {', '.join(chosen) or '1 AS one'} FROM {self._source} AS t"


class GivenRows(Relation):
    """A small table from another engine, written into the query."""

    def __init__(
        self,
        dialect: Dialect,
        columns: dict[str, SqlType],
        read: Callable[[tuple[str, ...]], list[Any]],
    ) -> None:
        self.names, self._types = list(columns), list(columns.values())
        self._own = list(columns)  # a query may give them other names
        self._dialect, self._read, self._taken = dialect, read, set[int]()

    def take(self, index: int) -> SqlType:
        self._taken.add(index)
        return self._types[index]

    def sql(self) -> str:
        taken = sorted(self._taken) or [0]
        found, types = (
            self._read(tuple(self._own[i] for i in taken)),
            [self._types[i] for i in taken],
        )
        rows = [
            f"({', '.join(map(self._dialect.literal, row, types))})"
            for row in found or [[None] * len(taken)]
        ]
        select = self._dialect.rows(rows, [f"c{index}" for index in taken])
        return select if found else f"{select} WHERE 1 = 0"
