"""A test in dbt's YAML, and dbt's own four, each as one check."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from dqgate.sql import literals
from dqgate.suite.importers import fragments as sql
from dqgate.suite.importers.draft import Entry, Untranslatable, check
from dqgate.suite.importers.nodes import Node

_RELATION = re.compile(r"(ref|source)\(\s*['\"]([^'\"]+)['\"]\s*(?:,\s*['\"]([^'\"]+)['\"]\s*)?\)")
_PERIODS = {"minute": "m", "hour": "h", "day": "d", "week": "w"}


@dataclass
class DbtTest:
    body: Node
    arguments: dict[str, Node]
    written: str  # its column, which may be an expression
    counted: bool  # whether the number of failures matters, and not only that there are some
    never_null: bool  # whether the column has a plain not_null test too
    used: set[str] = field(default_factory=set)

    def __getitem__(self, key: str) -> Node:
        self.used.add(key)
        node = self.arguments.get(key, Node(None, key, self.body.place))
        for text in node.value if isinstance(node.value, list) else [node.value]:
            sql.refuse_templates(str(text))
        return node

    @property
    def is_column(self) -> bool:
        if not self.written:
            raise self.body.fault("this test needs a column: put it under one, or say column_name")
        return sql.column_name(self.written) is not None

    @property
    def column(self) -> str:
        return column_in(self.written if self.is_column else f"({self.written})")

    @property
    def operand(self) -> str:
        """The column or the expression, as SQL."""
        return sql.identifier(self.column) if self.is_column else f"({sql.fragment(self.written)})"

    @property
    def with_values(self) -> str | None:
        """dbt passes a column of NULLs, whereas a check with nothing to evaluate fails."""
        return None if self.never_null else f"{self.operand} IS NOT NULL"

    @property
    def groups(self) -> list[str]:
        return list(map(column_in, self["group_by_columns"].texts))

    def relation(self, key: str) -> str:
        self.used.add(key)
        text = self.arguments.get(key, Node(None, key, self.body.place)).text.strip("{} ")
        if not (found := _RELATION.fullmatch(text)):
            raise Untranslatable(f"{key} is {text!r}, and not a plain ref() or source()")
        kind, first, second = found.groups()
        return sql.ref_name(first, second) if kind == "source" else sql.ref_name(second or first)


def age(count: Node, period: Node) -> str:
    sql.refuse_templates(count.text + period.text)
    if not (unit := _PERIODS.get(period.text.lower())):
        raise Untranslatable(f"{period.key} must be one of {', '.join(_PERIODS)}")
    return f"{count.number:f}{unit}"


def column_in(written: str) -> str:
    if (name := sql.column_name(written)) is None:
        raise Untranslatable(f"{written} is an expression, where the check takes a column")
    return name


def repeated_keys(key: str, where: str | None) -> Entry:
    """dbt counts the keys that repeat, and `unique_key` the surplus rows."""
    query = f"SELECT {key}, count(*) AS copies FROM data GROUP BY {key} HAVING count(*) > 1"
    return check("query", where, sql=query)


def _unique(test: DbtTest) -> Entry:
    where = f"{test.operand} IS NOT NULL"
    if test.counted or not test.is_column:
        return repeated_keys(test.operand, where)
    return check("unique_key", where, key=test.column)


def not_null(test: DbtTest) -> Entry:
    if test.is_column:
        return check("not_null", column=test.column)
    return check("condition", sql=f"{test.operand} IS NOT NULL")


def listed_values(test: DbtTest) -> tuple[list[str], str]:
    """The values as written, and as a list in SQL."""
    if not (values := [value.text for value in test["values"] if value]):
        if test["values"].value:
            raise Untranslatable("its only value is NULL; write it as a `condition`")
        raise test["values"].fault("values must list at least one value")
    quoted = test["quote"].flag(True)
    return values, literals(values) if quoted else ", ".join(map(sql.fragment, values))


def _accepted_values(test: DbtTest) -> Entry:
    values, listed = listed_values(test)
    plain = test["quote"].flag(True) or all(
        sql.number_in(value) is not None or value.lower() in ("true", "false") for value in values
    )
    if plain and test.is_column and not test.counted:
        return check("allowed_values", test.with_values, column=test.column, values=values)
    # dbt counts the wrong values, and not the rows that have them.
    wrong = f"{test.operand} NOT IN ({listed})"
    return check("query", sql=f"SELECT {test.operand} FROM data WHERE {wrong} GROUP BY 1")


def relationships(test: DbtTest) -> Entry:
    to, theirs = test.relation("to"), column_in(test["field"].text)
    return check("reference", test.with_values, column=test.column, to=to, to_column=theirs)


GENERIC_TESTS: dict[str, Callable[[DbtTest], Entry]] = {
    "unique": _unique,
    "not_null": not_null,
    "accepted_values": _accepted_values,
    "relationships": relationships,
}
