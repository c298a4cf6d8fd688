"""What a task's Python function shows without being run."""

import ast
import functools
import inspect
import os
import re
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

_FILE_WRITERS = re.compile(r"(to|write|sink)_(csv|parquet|json|ndjson|feather|excel)")
_REMOVERS = ("remove", "unlink", "rmtree")
_CLEANING = (*_REMOVERS, "Path", "exists", "print", "info")


def code_of(function: Any, seen: set[Any] | None = None) -> ast.Module:
    """The function, then those of its file that it names, with outer strings filled in."""
    seen = set() if seen is None else seen
    while isinstance(function, functools.partial):
        function = function.func
    try:
        function = inspect.unwrap(function)
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
        outer = _outer_names(function)
    except (AttributeError, TypeError, OSError, SyntaxError):
        return ast.Module([], [])
    seen.add(function)
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = []
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
    for name in [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]:
        helper = outer.get(name)
        is_near = inspect.isfunction(helper) and helper.__globals__ is function.__globals__
        if is_near and helper not in seen:
            tree.body += code_of(helper, seen).body
    _Filler(outer).visit(tree)
    return tree


def _outer_names(function: Any) -> dict[str, Any]:
    code, names = function.__code__, dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # never assigned
            names[name] = cell.cell_contents
    own = {*code.co_varnames, *code.co_cellvars}
    return {name: value for name, value in names.items() if name not in own}


def text_of(value: Any) -> str | None:
    is_path = isinstance(value, os.PathLike) or type(value).__name__ == "ObjectStoragePath"
    return str(value) if is_path or isinstance(value, str) else None


class _Filler(ast.NodeTransformer):
    def __init__(self, outer: Mapping[str, Any]) -> None:
        self._outer = outer

    def visit_Name(self, node: ast.Name) -> ast.expr:
        text = text_of(self._outer.get(node.id))
        return node if text is None else ast.Constant(text)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        """What is not known becomes a template, so that f"{ds}.csv" is "{{ ds }}.csv"."""
        parts = [self.visit(getattr(p, "value", p)) if _is_field(p) else p for p in node.values]
        text = "".join(
            str(part.value) if isinstance(part, ast.Constant) else f"{{{{{ast.unparse(part)}}}}}"
            for part in parts
        )
        calls = [part for part in parts if not isinstance(part, ast.Constant | ast.Name)]
        return ast.Tuple([ast.Constant(text), *calls]) if calls else ast.Constant(text)


def _is_field(node: ast.AST) -> bool:
    return isinstance(node, ast.FormattedValue)


def called(node: ast.AST) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", getattr(function, "id", "")))


def file_written(node: ast.AST) -> ast.expr | None:
    """The path in `frame.to_csv(path)`, `open(path, "w")` or `Path(path).write_text(...)`."""
    if not isinstance(node, ast.Call):
        return None
    name = called(node)
    if name in ("write_text", "write_bytes"):
        owner = getattr(node.func, "value", None)
        return owner.args[0] if isinstance(owner, ast.Call) and owner.args else owner
    modes = [*node.args[1:2], *(word.value for word in node.keywords if word.arg == "mode")]
    opens = name == "open" and any(set(str(getattr(m, "value", ""))) & set("wax") for m in modes)
    return node.args[0] if node.args and (opens or _FILE_WRITERS.fullmatch(name)) else None


def only_removes(tree: ast.Module) -> bool:
    names = {called(node) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    returns = any(isinstance(node, ast.Return) and node.value for node in ast.walk(tree))
    return not (returns or names.isdisjoint(_REMOVERS)) and names <= set(_CLEANING)
