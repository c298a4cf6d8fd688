"""The rows that a check judges, and the groups into which its `by` divides them."""

from dataclasses import dataclass
from typing import Any

from dqgate import expr
from dqgate.columns import Column
from dqgate.expr import TRUE, Expr

Group = tuple[Any, ...]  # the value of each of `Scope.keys`; without `by`, it is empty
_NESTED_TYPES = ("struct(", "map(", "union(", "variant")


@dataclass(frozen=True)
class Scope:
    """A check's `where` and `by`. The default is the whole batch, as one group."""

    where: Expr = TRUE
    by: tuple[Column, ...] = ()

    @property
    def keys(self) -> list[Expr]:
        """The values that identify a group.

        Some are text, because Python's own values would merge groups: a datetime has no
        nanoseconds and equals its twin in the hour that repeats, and a list is no dict key.
        """
        keys = []
        for column in self.by:
            value = expr.value(column)
            needs_text = column.type == "timestamp" or _is_nested(column)
            keys.append(expr.cast(value, "VARCHAR") if needs_text else value)
        return keys

    @property
    def grouping(self) -> list[Expr]:
        """Values that form the same groups as `keys`, without making text of each timestamp."""
        pairs = zip(self.by, self.keys, strict=True)
        return [expr.value(column) if column.type == "timestamp" else key for column, key in pairs]

    def is_in(self, group: Group) -> Expr:
        """Returns a condition that is true of the rows of this group, in scope or not."""
        pairs = zip(self.keys, group, strict=True)
        return expr.all_of(expr.same(key, value) for key, value in pairs)


def _is_nested(column: Column) -> bool:
    stored_type = column.native or ""
    return stored_type.startswith(_NESTED_TYPES) or stored_type.endswith("]")
