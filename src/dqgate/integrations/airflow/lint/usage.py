"""The data that a task reads and writes, as far as its arguments and its source show."""

import ast
import inspect
import os
import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dqgate.integrations.airflow.lint.statements import is_sql, table_name, tables_in

RETURNED = "return_value"
How = Literal["xcom", "template", "name"]
_PULL = re.compile(r"xcom_pull\([^()]*\)")
_TEMPLATE = re.compile(r"\{\{\s*(.*?)\s*\}\}")


class Datum(NamedTuple):
    kind: Literal["xcom", "name"]
    name: str  # a task's id; or a table, a path or an asset
    within: str | None = None  # the XCom's key, or the table's connection

    def is_same(self, other: "Datum") -> bool:
        places = {self.within, other.within}
        whole = RETURNED if self.kind == "xcom" else None
        return self[:2] == other[:2] and (len(places) == 1 or whole in places)

    def __str__(self) -> str:
        return f"the output of {self.name}" if self.kind == "xcom" else self.name


@dataclass
class Usage:
    reads: dict[Datum, How] = field(default_factory=dict)
    writes: set[Datum] = field(default_factory=set)
    removes: set[Datum] = field(default_factory=set)
    texts: list[str] = field(default_factory=list)

    def add_sql(self, sql: str, connection: str | None) -> None:
        reads, writes, removes = (
            {Datum("name", name, connection) for name in names} for names in tables_in(sql)
        )
        self.reads |= dict.fromkeys(reads, "name")
        self.writes |= writes
        self.removes |= removes

    def add_path(self, path: Datum) -> None:
        """Paths are known by the gates that name them, and then looked for in other tasks."""
        name = rf"[\"']?(?<![\w./-]){re.escape(path.name)}(?![\w.-])"
        for text in (text for text in self.texts if re.search(name, text)):
            if re.search(rf"(>|\s-o|--output|\btee|\bsed -i[^;&|]*)[\s=]*{name}", text):
                self.writes.add(path)
            elif re.search(rf"\brm\s[^;&|]*{name}", text):
                self.removes.add(path)
            else:
                self.reads[path] = "name"


def argument(task: Any, name: str) -> Any:
    """Mapped tasks keep their arguments apart."""
    if not hasattr(task, "partial_kwargs"):
        return getattr(task, name, None)
    mapped = getattr(
        task, "op_kwargs_expand_input" if name == "op_kwargs" else "expand_input", None
    )
    given, fixed = getattr(mapped, "value", {}), task.partial_kwargs.get(name)
    if name == "op_kwargs":
        return [fixed, given]
    if isinstance(given, Mapping):
        return given.get(name, fixed)
    if isinstance(given, list):
        return [one.get(name, fixed) if isinstance(one, Mapping) else one for one in given]
    return given if fixed is None else fixed


def usage_of(task: Any) -> Usage:
    usage = usage_in([argument(task, name) for name in task.template_fields])
    for node in ast.walk(source_of(task)):
        usage.reads |= dict.fromkeys(_pulled(node), "xcom")
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            usage.texts.append(node.value)
    connection = connection_of(task)
    for text in filter(is_sql, usage.texts):
        usage.add_sql(text, connection)
    if isinstance(table := argument(task, "table_name"), str):  # as in SQLInsertRowsOperator
        usage.writes.add(Datum("name", table_name(table), connection))
    usage.reads |= dict.fromkeys(assets(task.inlets), "name")
    usage.writes |= assets(task.outlets)
    return usage


def usage_in(value: Any) -> Usage:
    usage = Usage()
    for leaf in _leaves(value):
        if isinstance(leaf, str):
            usage.texts.append(_TEMPLATE.sub(r"{{\1}}", leaf))
            for call in _PULL.findall(leaf):
                with suppress(SyntaxError):
                    pulled = _pulled(ast.parse(f"ti.{call}", mode="eval").body)
                    usage.reads |= dict.fromkeys(pulled, "template")
        elif hasattr(leaf, "iter_references"):
            for task, key in leaf.iter_references():
                usage.reads[Datum("xcom", task.task_id, key)] = "xcom"
    return usage


def connection_of(task: Any) -> str | None:
    connection = argument(task, "conn_id")
    return connection if isinstance(connection, str) else None


def assets(declared: Any) -> set[Datum]:
    names = (getattr(asset, name, None) for asset in declared or () for name in ("name", "uri"))
    return {Datum("name", name.removeprefix("file://")) for name in names if name}


def source_of(task: Any) -> ast.Module:
    try:
        function = argument(task, "python_callable") or getattr(task, "python_callable", None)
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))  # type: ignore[arg-type]
    except (TypeError, OSError, SyntaxError):
        return ast.Module([], [])
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
    return tree


def _leaves(value: Any) -> Iterator[Any]:
    if type(value).__name__ == "MappedArgument":  # an argument of a mapped task group
        given = value._input.value
        yield from _leaves(given[value._key] if isinstance(given, Mapping) else given)
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield str(value) if isinstance(value, os.PathLike) else value


def _pulled(node: ast.AST) -> list[Datum]:
    if not (isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "xcom_pull"):
        return []
    given = dict(zip(("task_ids", "dag_id", "key"), node.args, strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
    key = getattr(given.get("key"), "value", RETURNED)
    ids = ast.walk(given["task_ids"]) if "task_ids" in given else ()
    return [Datum("xcom", str(one.value), key) for one in ids if isinstance(one, ast.Constant)]
