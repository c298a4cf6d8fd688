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
_CLEANING = (*_REMOVERS, "Path", "exists", "print", "info")  # all that a clean-up task may call


def code_of(function: Any, seen: set[Any] | None = None) -> ast.Module:
    """Returns the syntax tree of a function, followed by those of its file that it names.

    A name that stands for a string outside the function is replaced by that string.
    """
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
        is_in_same_file = inspect.isfunction(helper) and helper.__globals__ is function.__globals__
        if is_in_same_file and helper not in seen:
            tree.body += code_of(helper, seen).body
    _StringFiller(outer).visit(tree)
    return tree


def _outer_names(function: Any) -> dict[str, Any]:
    """Returns the global and enclosing variables that the function can see."""
    code = function.__code__
    names = dict(function.__globals__)
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable was never assigned.
            names[name] = cell.cell_contents
    own = {*code.co_varnames, *code.co_cellvars}
    return {name: value for name, value in names.items() if name not in own}


def text_of(value: Any) -> str | None:
    """Returns a string or a path as text, and None for any other value."""
    is_path = isinstance(value, os.PathLike) or type(value).__name__ == "ObjectStoragePath"
    return str(value) if is_path or isinstance(value, str) else None


class _StringFiller(ast.NodeTransformer):
    """Replaces names and f-strings by the text that they are known to have."""

    def __init__(self, outer: Mapping[str, Any]) -> None:
        self._outer = outer

    def visit_Name(self, node: ast.Name) -> ast.expr:
        text = text_of(self._outer.get(node.id))
        return node if text is None else ast.Constant(text)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        """Turns each unknown field into a template, so that f"{ds}.csv" is "{{ds}}.csv"."""
        text = ""
        expressions = []
        for value in node.values:
            part = self.visit(value.value) if isinstance(value, ast.FormattedValue) else value
            if isinstance(part, ast.Constant):
                text += str(part.value)
                continue
            text += "{{" + ast.unparse(part) + "}}"
            if not isinstance(part, ast.Name):
                expressions.append(part)  # It stays in the tree, since it may pull an XCom.
        return ast.Tuple([ast.Constant(text), *expressions]) if expressions else ast.Constant(text)


def called(node: ast.AST) -> str:
    """Returns the name of the function or method that a node calls, or ""."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", getattr(function, "id", "")))


def file_written(node: ast.AST) -> ast.expr | None:
    """Returns the path in `frame.to_csv(path)`, `open(path, "w")` or `Path(path).write_text()`."""
    if not isinstance(node, ast.Call):
        return None
    name = called(node)
    if name in ("write_text", "write_bytes"):
        owner = getattr(node.func, "value", None)
        return owner.args[0] if isinstance(owner, ast.Call) and owner.args else owner
    writes = _opens_for_writing(node) if name == "open" else _FILE_WRITERS.fullmatch(name)
    return node.args[0] if writes and node.args else None


def _opens_for_writing(call: ast.Call) -> bool:
    modes = [
        *call.args[1:2],
        *(keyword.value for keyword in call.keywords if keyword.arg == "mode"),
    ]
    letters = "".join(str(getattr(mode, "value", "")) for mode in modes)
    return any(letter in letters for letter in "wax")


def only_removes(tree: ast.Module) -> bool:
    """Returns whether the code deletes files and does nothing else, as a clean-up task does."""
    calls = {called(node) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    returns_a_value = any(isinstance(node, ast.Return) and node.value for node in ast.walk(tree))
    removes = not calls.isdisjoint(_REMOVERS)
    return removes and not returns_a_value and calls <= set(_CLEANING)
