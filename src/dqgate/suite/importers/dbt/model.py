"""One dbt test, as the functions that translate it see it."""

import re
from dataclasses import dataclass, field

from dqgate.suite.importers import fragments
from dqgate.suite.importers.draft import Untranslatable
from dqgate.suite.importers.nodes import Node

_RELATION = re.compile(r"(ref|source)\(\s*['\"]([^'\"]+)['\"]\s*(?:,\s*['\"]([^'\"]+)['\"]\s*)?\)")


@dataclass
class DbtTest:
    """A test's column and arguments. `test[key]` returns an argument and marks it as used."""

    body: Node
    arguments: dict[str, Node]
    written: str  # its column, which may be an expression
    counted: bool  # whether the number of failures matters, and not only that there are some
    never_null: bool  # whether the column has a plain not_null test too
    used: set[str] = field(default_factory=set)  # the arguments that have been read

    def __getitem__(self, key: str) -> Node:
        self.used.add(key)
        node = self.arguments.get(key, Node(None, key, self.body.place))
        values = node.value if isinstance(node.value, list) else [node.value]
        for value in values:
            fragments.refuse_templates(str(value))
        return node

    @property
    def is_column(self) -> bool:
        """Returns whether the test is of a column, and not of an expression."""
        if not self.written:
            raise self.body.fault("this test needs a column: put it under one, or say column_name")
        return fragments.column_name(self.written) is not None

    @property
    def column(self) -> str:
        """Returns the column's name. Raises `Untranslatable` for an expression."""
        return column_in(self.written if self.is_column else f"({self.written})")

    @property
    def operand(self) -> str:
        """Returns the column or the expression, as SQL."""
        if self.is_column:
            return fragments.identifier(self.column)
        return f"({fragments.embeddable(self.written)})"

    @property
    def with_values(self) -> str | None:
        """Returns a `where` for the rows that have a value, unless the column is never NULL.

        dbt passes a column of NULLs, whereas a check with nothing to evaluate fails.
        """
        return None if self.never_null else f"{self.operand} IS NOT NULL"

    @property
    def groups(self) -> list[str]:
        return list(map(column_in, self["group_by_columns"].texts))

    def relation(self, key: str) -> str:
        """Returns the `--ref` name of the table that an argument gives as ref() or source()."""
        self.used.add(key)
        text = self.arguments.get(key, Node(None, key, self.body.place)).text.strip("{} ")
        if not (found := _RELATION.fullmatch(text)):
            raise Untranslatable(f"{key} is {text!r}, and not a plain ref() or source()")
        kind, first, second = found.groups()
        if kind == "source":
            return fragments.ref_name(first, second)
        return fragments.ref_name(second or first)  # of two names, the first is a package


def column_in(written: str) -> str:
    """Returns the column that the text names. Raises `Untranslatable` for an expression."""
    if (name := fragments.column_name(written)) is None:
        raise Untranslatable(f"{written} is an expression, where the check takes a column")
    return name
