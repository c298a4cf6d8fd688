"""The data that a task reads and writes, as far as its arguments and its source show."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dqgate.engines.registry import without_secrets
from dqgate.integrations.airflow.defaults import KnowsDefaults
from dqgate.integrations.airflow.lint.code import called, code_of, file_written, text_of
from dqgate.integrations.airflow.lint.statements import is_sql, table_name, tables_in

RETURNED = "return_value"  # the XCom key of a task's result
How = Literal["xcom", "template", "name"]  # how a task gets at data
_PULL = re.compile(r"xcom_pull\([^()]*\)")
_TEMPLATE = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_PARAM = re.compile(r"\{\{params\.(\w+)\}\}")
_SQL_IN_A_COMMAND = re.compile(
    r"\b(?:psql|sqlite3|duckdb|mysql)\s[^\"'\n]*([\"'])(.*?)\1", re.DOTALL
)
_PLACEHOLDER = re.compile(r"(?<!\{)\{(?:as_of(?::[^{}]+)?|part)\}")  # in a gate's path
_ANY_VALUE = r"(?:\{\{[^{}]*\}\}|[\w*=:/${}-])+"  # what another task may write in its place
_URL_SECRETS = re.compile(r"(?<=://)[^/]*@|\?.*")


class Datum(NamedTuple):
    """A piece of data that tasks can share."""

    kind: Literal["xcom", "name"]
    name: str  # a task's id; or a table, a path or an asset
    within: str | None = None  # the XCom's key, or the table's connection

    def is_same(self, other: "Datum") -> bool:
        """Returns whether both may be the same data.

        A task's result includes all its keys, and a table without a connection may be in any.
        """
        if (self.kind, self.name) != (other.kind, other.name):
            return False
        matches_all = RETURNED if self.kind == "xcom" else None
        return self.within == other.within or matches_all in (self.within, other.within)

    @property
    def shown_name(self) -> str:
        """The name without the secrets of a URL. `name` keeps them, to match other tasks' texts."""
        return _URL_SECRETS.sub("", without_secrets(self.name)) if "://" in self.name else self.name

    def __str__(self) -> str:
        return f"the output of {self.name}" if self.kind == "xcom" else self.shown_name


@dataclass
class Usage:
    """What one task does with data."""

    reads: dict[Datum, How] = field(default_factory=dict)
    writes: set[Datum] = field(default_factory=set)
    removes: set[Datum] = field(default_factory=set)
    texts: list[str] = field(default_factory=list)  # the strings in its arguments and its code
    files_written: set[str] = field(default_factory=set)

    def add_sql(self, sql: str, connection: str | None) -> None:
        reads, writes, removes = (
            {Datum("name", name, connection) for name in names} for names in tables_in(sql)
        )
        self.reads |= dict.fromkeys(reads, "name")
        self.writes |= writes
        self.removes |= removes

    def add_path(self, path: Datum) -> None:
        """Looks for a path that a gate checks in this task's texts, such as shell commands."""
        pattern = _ANY_VALUE.join(map(re.escape, _PLACEHOLDER.split(path.name)))
        name = rf"[\"']?(?<![\w./-]){pattern}(?![\w.-])"
        if any(re.fullmatch(pattern, written) for written in self.files_written):
            self.writes.add(path)
        for text in self.texts:
            if not re.search(name, text):
                continue
            is_copied_to = re.search(rf"\b(cp|mv)\s[^;&|\n]*\s{name}[\"']? *($|[;&|\n])", text)
            is_output = re.search(rf"(>|\s-[oO]|--output|\btee|\bsed -i[^;&|]*)[\s=]*{name}", text)
            if is_copied_to or is_output:
                self.writes.add(path)
            elif re.search(rf"\brm\s[^;&|]*{name}", text):
                self.removes.add(path)
            else:
                self.reads[path] = "name"


def argument(task: Any, name: str) -> Any:
    """Returns a task's argument. Of a mapped task, that is its fixed value or its mapped values."""
    if not hasattr(task, "partial_kwargs"):
        return getattr(task, name, None)
    attribute = "op_kwargs_expand_input" if name == "op_kwargs" else "expand_input"
    given = getattr(getattr(task, attribute, None), "value", {})
    fixed = task.partial_kwargs.get(name)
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
    """Returns whether the argument may differ between the instances of a mapped task."""
    given = getattr(getattr(task, "expand_input", None), "value", {})
    if isinstance(given, list):
        return any(not isinstance(one, Mapping) or name in one for one in given)
    return not isinstance(given, Mapping) or name in given


def is_inherited(task: Any, name: str) -> bool:
    """Returns whether one of dqgate's tasks has the argument from `default_args`."""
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
    """Returns what a task reads and writes, by its arguments, its code, its inlets and outlets."""
    usage = usage_in([argument(task, name) for name in task.template_fields], task)
    connection = connection_of(task)
    _add_code(usage, source_of(task), connection)
    quoted = [found[2] for text in usage.texts for found in _SQL_IN_A_COMMAND.finditer(text)]
    for text in filter(is_sql, [*usage.texts, *quoted]):
        usage.add_sql(text, connection)
    if isinstance(table := argument(task, "table_name"), str):  # as in SQLInsertRowsOperator
        usage.writes.add(Datum("name", table_name(table), connection))
    usage.reads |= dict.fromkeys(assets(task.inlets), "name")
    usage.writes |= assets(task.outlets)
    return usage


def _add_code(usage: Usage, code: ast.Module, connection: str | None) -> None:
    """Adds the XComs that a task's function pulls, its strings, and the tables that it fills."""
    written_paths = set()  # The walk reaches a call before its arguments.
    for node in ast.walk(code):
        usage.reads |= dict.fromkeys(_pulled(node), "xcom")
        written_paths.add(file_written(node))
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if node in written_paths:
                usage.files_written.add(node.value)
            else:
                usage.texts.append(node.value)
        elif isinstance(node, ast.Call) and called(node) in ("to_sql", "insert_rows"):
            by_keyword = [word.value for word in node.keywords if word.arg in ("name", "table")]
            for table in [*node.args[:1], *by_keyword]:
                if isinstance(table, ast.Constant):
                    usage.writes.add(Datum("name", table_name(str(table.value)), connection))


def usage_in(value: Any, owner: Any) -> Usage:
    """Returns the texts in an argument of the task `owner`, and the XComs that it refers to."""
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
    """Returns inlets or outlets as data, each under its name and under its URI."""
    names = (getattr(asset, name, None) for asset in declared or () for name in ("name", "uri"))
    return {Datum("name", name.removeprefix("file://")) for name in names if name}


def source_of(task: Any) -> ast.Module:
    return code_of(argument(task, "python_callable") or getattr(task, "python_callable", None))


def _with_params(text: str, task: Any) -> str:
    """Replaces each `{{ params.x }}` by its default, so that it matches the name written out."""
    params = task.params.dump() if hasattr(task.params, "dump") else dict(task.params or {})
    return _PARAM.sub(lambda found: text_of(params.get(found[1])) or found[0], text)


def _leaves(value: Any) -> Iterator[Any]:
    """Yields the single values within nested lists and mappings."""
    if type(value).__name__ == "MappedArgument":  # an argument of a mapped task group
        given = value._input.value
        yield from _leaves(given[value._key] if isinstance(given, Mapping) else given)
    elif isinstance(value, Mapping | list | tuple | set):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    else:
        yield text_of(value) or value


def _pulled(node: ast.AST) -> list[Datum]:
    """Returns the XComs that a node reads, if it is a call of `xcom_pull`."""
    if not (isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "xcom_pull"):
        return []
    given = dict(zip(("task_ids", "dag_id", "key"), node.args, strict=False))
    given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
    key = getattr(given.get("key"), "value", RETURNED)
    ids = ast.walk(given["task_ids"]) if "task_ids" in given else ()
    return [Datum("xcom", str(one.value), key) for one in ids if isinstance(one, ast.Constant)]
