"""The kinds of node in an expression. Each is frozen, so equal expressions can share a scan.

A node means what its SQL means in DuckDB, NULL included. `str(node)` gives that SQL.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from dqgate.columns import ColumnType
from dqgate.sql import literal

Type = ColumnType | Literal["other"]
Comparison = Literal["=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM"]
Operator = Literal["+", "-", "*", "/", "//", "%", "||"]


@dataclass(frozen=True, eq=False)
class Expr:
    """The base of all nodes."""

    @property
    def type(self) -> Type:
        """The type of its value. Most nodes are conditions."""
        return "boolean"

    @property
    def children(self) -> tuple["Expr", ...]:
        return ()

    def _print(self) -> str:
        raise NotImplementedError

    @cached_property
    def _printed(self) -> str:
        return self._print()

    def __str__(self) -> str:
        return self._printed

    # Two nodes are equal if their SQL is. The SQL is kept, so a large tree is a cheap dict key.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and str(other) == str(self)

    def __hash__(self) -> int:
        return hash(self._printed)


@dataclass(frozen=True, eq=False)
class Name(Expr):
    """A column of a table: one view of a checked column, or a helper column."""

    sql: str  # its name, quoted where it has to be
    of_type: Type
    table: str = ""  # the table's alias, where a query reads several
    nullable: bool = True

    @property
    def type(self) -> Type:
        return self.of_type

    def _print(self) -> str:
        return f"{self.table}.{self.sql}" if self.table else self.sql


@dataclass(frozen=True, eq=False)
class Constant(Expr):
    """A value, known by its SQL literal. Python's equality would take 1, 1.0 and True for one."""

    sql: str
    of_type: Type
    value: object = None  # the same in Python, for an executor that runs no SQL

    @property
    def type(self) -> Type:
        return self.of_type

    def _print(self) -> str:
        return self.sql


TRUE = Constant(literal(True), "boolean", True)
FALSE = Constant(literal(False), "boolean", False)
NULL = Constant(literal(None), "other")


@dataclass(frozen=True, eq=False)
class Compare(Expr):
    left: Expr
    sign: Comparison
    right: Expr

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.left, self.right

    def _print(self) -> str:
        return f"({self.left} {self.sign} {self.right})"


@dataclass(frozen=True, eq=False)
class In(Expr):
    operand: Expr
    values: tuple[Expr, ...]

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.operand, *self.values

    def _print(self) -> str:
        return f"({self.operand} IN ({_listed(self.values)}))"


@dataclass(frozen=True, eq=False)
class IsNull(Expr):
    operand: Expr

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.operand,)

    def _print(self) -> str:
        return f"({self.operand} IS NULL)"


@dataclass(frozen=True, eq=False)
class Not(Expr):
    operand: Expr

    def __post_init__(self) -> None:
        _require_conditions(self.operand)

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.operand,)

    def _print(self) -> str:
        if isinstance(self.operand, IsNull):
            return f"({self.operand.operand} IS NOT NULL)"
        return f"(NOT {self.operand})"


@dataclass(frozen=True, eq=False)
class Logical(Expr):
    """Conditions joined by AND, or by OR."""

    word: Literal["AND", "OR"]
    parts: tuple[Expr, ...]

    def __post_init__(self) -> None:
        _require_conditions(*self.parts)

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.parts

    def _print(self) -> str:
        joined = f" {self.word} ".join(map(str, self.parts))
        return f"({joined})"


@dataclass(frozen=True, eq=False)
class Case(Expr):
    """`then` where the condition is true, and `otherwise` where it is false or NULL."""

    condition: Expr
    then: Expr
    otherwise: Expr = NULL

    def __post_init__(self) -> None:
        _require_conditions(self.condition)

    @property
    def type(self) -> Type:
        return self.otherwise.type if self.then == NULL else self.then.type

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.condition, self.then, self.otherwise

    def _print(self) -> str:
        branches = []
        last: Expr = self
        while isinstance(last, Case):
            branches.append(f"WHEN {last.condition} THEN {last.then}")
            last = last.otherwise
        if last != NULL:
            branches.append(f"ELSE {last}")
        return f"CASE {' '.join(branches)} END"


@dataclass(frozen=True, eq=False)
class Arithmetic(Expr):
    left: Expr
    operator: Operator
    right: Expr
    of_type: Type

    @property
    def type(self) -> Type:
        return self.of_type

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.left, self.right

    def _print(self) -> str:
        return f"({self.left} {self.operator} {self.right})"


@dataclass(frozen=True, eq=False)
class Cast(Expr):
    operand: Expr
    sql_type: str  # as DuckDB names it, such as DECIMAL(18,2)
    lenient: bool = False  # whether a value that does not fit gives NULL, and not an error

    @property
    def type(self) -> Type:
        return type_named(self.sql_type)

    @property
    def children(self) -> tuple[Expr, ...]:
        return (self.operand,)

    def _print(self) -> str:
        function = "TRY_CAST" if self.lenient else "CAST"
        return f"{function}({self.operand} AS {self.sql_type})"


@dataclass(frozen=True, eq=False)
class Call(Expr):
    """A function of one row, by its name in DuckDB."""

    function: str
    arguments: tuple[Expr, ...]
    of_type: Type

    @property
    def type(self) -> Type:
        return self.of_type

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.arguments

    def _print(self) -> str:
        return f"{self.function}({_listed(self.arguments)})"


@dataclass(frozen=True, eq=False)
class AggregateCall(Expr):
    """A function of many rows. `count` with no argument counts the rows."""

    function: str
    arguments: tuple[Expr, ...]
    of_type: Type
    distinct: bool = False

    @property
    def type(self) -> Type:
        return self.of_type

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.arguments

    def _print(self) -> str:
        arguments = _listed(self.arguments) or "*"
        return f"{self.function}({'DISTINCT ' if self.distinct else ''}{arguments})"


@dataclass(frozen=True, eq=False)
class Window(Expr):
    """A function of a row and its neighbours. It can stand only in a helper column."""

    function: Call | AggregateCall
    partition_by: tuple[Expr, ...] = ()
    order_by: tuple[Expr, ...] = ()
    descending: tuple[Expr, ...] = ()  # those of `order_by` that sort from high to low

    @property
    def type(self) -> Type:
        return self.function.type

    @property
    def children(self) -> tuple[Expr, ...]:
        return self.function, *self.partition_by, *self.order_by

    def _print(self) -> str:
        clauses = []
        if self.partition_by:
            clauses.append(f"PARTITION BY {_listed(self.partition_by)}")
        if self.order_by:
            keys = (f"{key} DESC" if key in self.descending else str(key) for key in self.order_by)
            clauses.append(f"ORDER BY {', '.join(keys)}")
        return f"{self.function} OVER ({' '.join(clauses)})"


@dataclass(frozen=True, eq=False)
class RawSql(Expr):
    """DuckDB SQL that the planner does not look into: a suite's, a plugin's, or a subquery.

    The text is printed as it is, so it must bring its own brackets.
    """

    sql: str
    of_type: Type = "other"
    # The columns of the batch that it reads. None means that it may read any of them.
    reads: frozenset[str] | None = None
    has_distinct: bool = False  # whether it may hold a DISTINCT aggregate

    @property
    def type(self) -> Type:
        return self.of_type

    def _print(self) -> str:
        return self.sql


def type_named(sql_type: str) -> Type:
    """Returns the type of an expression whose type DuckDB calls `sql_type`."""
    name = sql_type.partition("(")[0]
    if name.endswith(("INT", "INTEGER")):
        return "integer"
    if name.startswith("TIMESTAMP"):
        return "timestamp"
    return _OTHER_TYPE_NAMES.get(name, "other")


_OTHER_TYPE_NAMES: dict[str, Type] = {
    "BOOLEAN": "boolean",
    "DATE": "date",
    "DECIMAL": "number",
    "DOUBLE": "number",
    "FLOAT": "number",
    "VARCHAR": "text",
}


def _listed(expressions: tuple[Expr, ...]) -> str:
    return ", ".join(map(str, expressions))


def _require_conditions(*expressions: Expr) -> None:
    """Raises `TypeError` for a value that cannot be true or false. Raw SQL may be of any type."""
    for expression in expressions:
        if expression.type not in ("boolean", "other"):
            raise TypeError(f"{expression} is of type {expression.type}, and not a condition")
