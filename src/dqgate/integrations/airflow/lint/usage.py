"""The data that a task reads and writes, as far as its arguments and its source show."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dqgate.integrations.airflow.defaults import KnowsDefaults
from dqgate.integrations.airflow.lint.code import called, code_of, file_written, text_of
from dqgate.integrations.airflow.lint.statements import is_sql, table_name, tables_in

RETURNED = "return_value"
How = Literal["xcom", "template", "name"]
_PULL = re.compile(r"xcom_pull\([^()]*\)")
_TEMPLATE = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_PARAM = re.compile(r"\{\{params\.(\w+)\}\}")
_SQL_IN_A_COMMAND = re.compile(
    r"\b(?:psql|sqlite3|duckdb|mysql)\s[^\"'\n]*([\"'])(.*?)\1", re.DOTALL
)
_URL_SECRETS = re.compile(r"(?<=://)[^/]*@|\?.*")


class Datum(NamedTuple):
    kind: Literal["xcom", "name"]
    name: str  # a task's id; or a table, a path or an asset
    within: str | None = None  # the XCom's key, or the table's connection

    def is_same(self, other: "Datum") -> bool:
        places = {self.within, other.within}
        whole = RETURNED if self.kind == "xcom" else None
        return self[:2] == other[:2] and (len(places) == 1 or whole in places)

    def __str__(self) -> str:
        if self.kind == "xcom":
            return f"the output of {self.name}"
        return _URL_SECRETS.sub("", self.name) if "://" in self.name else self.name


@dataclass
class Usage:
    reads: dict[Datum, How] = field(default_factory=dict)
    writes: set[Datum] = field(default_factory=set)
    removes: set[Datum] = field(default_factory=set)
    texts: list[str] = field(default_factory=list)
    files_written: set[str] = field(default_factory=set)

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
        if path.name in self.files_written:
            self.writes.add(path)
        for text in (text for text in self.texts if re.search(name, text)):
            is_copied_to = re.search(rf"\b(cp|mv)\s[^;&|\n]*\s{name}[\"']? *($|[;&|\n])", text)
            if is_copied_to or re.search(
                rf"(>|\s-[oO]|--output|\btee|\bsed -i[^;&|]*)[\s=]*{name}", text
            ):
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
    if is_inherited(task, name):
        fixed = _default_args(task)[name]
    if name == "op_kwargs":
        return [fixed, given]
    if isinstance(given, Mapping):
        return given.get(name, fixed)
    if isinstance(given, list):
        return [one.get(name, fixed) if isinstance(one, Mapping) else one for one in given]
    return given if fixed is None else fixed


def is_mapped_over(task: Any, name: str) -> bool:
    """Whether the argument may differ between the instances of a mapped task."""
    given = getattr(getattr(task, "expand_input", None), "value", {})
    if isinstance(given, list):
        return any(not isinstance(one, Mapping) or name in one for one in given)
    return not isinstance(given, Mapping) or name in given


def is_inherited(task: Any, name: str) -> bool:
    """Whether one of dqgate's tasks has the argument from `default_args`."""
    if not hasattr(task, "partial_kwargs"):
        return isinstance(task, KnowsDefaults) and name in task.inherited
    # Airflow fills in a mapped task's defaults only when it runs.
    return (
        issubclass(task.operator_class, KnowsDefaults)
        and name not in task.partial_kwargs
        and not is_mapped_over(task, name)
        and _default_args(task).get(name) is not None
    )


def _default_args(task: Any) -> dict[str, Any]:
    return {**task.dag.default_args, **(getattr(task.task_group, "default_args", None) or {})}


def usage_of(task: Any) -> Usage:
    usage = usage_in([argument(task, name) for name in task.template_fields], task)
    connection, targets = connection_of(task), set()
    for node in ast.walk(source_of(task)):
        usage.reads |= dict.fromkeys(_pulled(node), "xcom")
        targets.add(file_written(node))
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            (usage.files_written.add if node in targets else usage.texts.append)(node.value)
        elif isinstance(node, ast.Call) and called(node) in ("to_sql", "insert_rows"):
            given = [
                *node.args[:1],
                *(k.value for k in node.keywords if k.arg in ("name", "table")),
            ]
            names = (str(one.value) for one in given if isinstance(one, ast.Constant))
            usage.writes |= {Datum("name", table_name(name), connection) for name in names}
    quoted = [found[2] for text in usage.texts for found in _SQL_IN_A_COMMAND.finditer(text)]
    for text in filter(is_sql, [*usage.texts, *quoted]):
        usage.add_sql(text, connection)
    if isinstance(table := argument(task, "table_name"), str):  # as in SQLInsertRowsOperator
        usage.writes.add(Datum("name", table_name(table), connection))
    usage.reads |= dict.fromkeys(assets(task.inlets), "name")
    usage.writes |= assets(task.outlets)
    return usage


def usage_in(value: Any, owner: Any) -> Usage:
    usage = Usage()
    for leaf in _leaves(value):
        if isinstance(leaf, str):
            usage.texts.append(_with_params(_TEMPLATE.sub(r"{{\1}}", leaf), owner))
            for call in _PULL.findall(leaf):
                with suppress(SyntaxError):
                    pulled = _pulled(ast.parse(f"ti.{call}", mode="eval").body)
                    usage.reads |= dict.fromkeys(pulled, "template")
        elif hasattr(leaf, "iter_references"):
            for task, key in leaf.iter_references():
                usage.reads[Datum("xcom", str(task.task_id), key)] = "xcom"
    return usage


def connection_of(task: Any) -> str | None:
    connection = argument(task, "conn_id")
    return connection if isinstance(connection, str) else None


def assets(declared: Any) -> set[Datum]:
    names = (getattr(asset, name, None) for asset in declared or () for name in ("name", "uri"))
    return {Datum("name", name.removeprefix("file://")) for name in names if name}


def source_of(task: Any) -> ast.Module:
    return code_of(argument(task, "python_callable") or getattr(task, "python_callable", None))


def _with_params(text: str, task: Any) -> str:
    """Each `{{ params.x }}` as its default, so that it matches the name written out."""
    params = task.params.dump() if hasattr(task.params, "dump") else dict(task.params or {})
    return _PARAM.sub(lambda found: text_of(params.get(found[1])) or found[0], text)


def _leaves(value: Any) -> Iterator[Any]:
    if type(value).__name__ == "MappedArgument":  # an argument of a mapped task group
        given = value._input.value
        yield from _leaves(given[value._key] if isinstance(given, Mapping) else given)
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield text_of(value) or value


def _pulled(node: ast.AST) -> list[Datum]:
    if not (isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "xcom_pull"):
        return []
    given = dict(zip(("task_ids", "dag_id", "key"), node.args, strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
    key = getattr(given.get("key"), "value", RETURNED)
    ids = ast.walk(given["task_ids"]) if "task_ids" in given else ()
    return [Datum("xcom", str(one.value), key) for one in ids if isinstance(one, ast.Constant)]
