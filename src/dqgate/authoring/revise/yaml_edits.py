"""Changes one value in a YAML text, and leaves every other character as it is.

YAML has many layouts, so an edit is returned only if it parses to exactly what is meant.
"""

import json
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from ruamel.yaml import YAML

from dqgate.authoring.flow_style import flow
from dqgate.errors import UsageError
from dqgate.suite.document import parse_yaml

Path = Sequence[str | int]  # keys and indexes, from the top of the document
_WIDTH = 100


class CannotEdit(Exception):
    """A change cannot be made in place. The message says why."""


def parsed(text: str) -> Any:
    """Returns the text's content as plain data, in which each scalar but `null` is text."""
    return json.loads(json.dumps(parse_yaml(text.encode(), "the suite")))


def with_value(text: str, path: Path, value: Any) -> str:
    """Returns the text with this value at the path. Mappings on the way are added if absent."""
    node = _root(text)
    for depth, step in enumerate(path):
        rest = path[depth + 1 :]
        if (child := _child(node, step)) is None:
            edited = _with_last_item(text, node, f"{flow(step)}: {flow(_nested(rest, value))}")
            break
        if not rest or child.id == "scalar":
            edited = _replaced(text, child, _nested(rest, value))
            break
        node = child

    def change(content: Any) -> None:
        for step in path[:-1]:
            if isinstance(content, dict) and content.get(step) is None:
                content[step] = {}
            content = content[step]
        content[path[-1]] = parsed(flow(value))

    return _confirmed(text, edited, change)


def with_item(
    text: str, path: Path, item: Any, as_lines: Callable[[str], list[str]] | None = None
) -> str:
    """Returns the text with one more item in the list at the path, which is added if absent.

    `as_lines` writes the item for a list of dashes, given the spaces before the dash.
    """
    node = _node_at(text, path)
    if node is None or node.tag.endswith(":null"):
        return with_value(text, path, [item])
    if node.id != "sequence":
        raise CannotEdit("it is not written as a list")
    if as_lines and not node.flow_style:
        edited = _with_lines(text, _end(node), as_lines(_margin(text, node)))
    else:
        edited = _with_last_item(text, node, flow(item))
    return _confirmed(text, edited, lambda content: _at(content, path).append(parsed(flow(item))))


def without_item(text: str, path: Path, index: int) -> str:
    """Returns the text without one of the several items of the list at the path."""
    node = _node_at(text, path)
    start, end = node.value[index].start_mark.index, node.value[index].end_mark.index
    if not node.flow_style:
        start, end = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
    elif text.startswith(",", end):
        end += 2 if text.startswith(", ", end) else 1
        if text.startswith(("\r", "\n"), end) and text[start - 2 : start] == ", ":
            start -= 1
    elif index:
        start = node.value[index - 1].end_mark.index
    if not node.flow_style or "#" not in text[start:end]:
        edited = text[:start] + text[end:]
        return _confirmed(text, edited, lambda content: _at(content, path).pop(index))
    raise CannotEdit("a comment is in the way")


def _confirmed(text: str, edited: str, change: Callable[[Any], object]) -> str:
    expected = parsed(text)
    try:
        change(expected)
        if parsed(edited) == expected:
            return edited
    except (UsageError, TypeError):
        pass
    raise CannotEdit("the layout of the file does not allow it, as where an anchor is shared")


def _root(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # An anchor may be defined twice.
        return YAML(typ="safe", pure=True).compose(text)


def _child(node: Any, step: str | int) -> Any:
    if node.id == "mapping":
        return next((value for key, value in node.value if key.value == step), None)
    if node.id == "sequence" and isinstance(step, int):
        return node.value[step]
    raise CannotEdit("it is not written as a mapping")


def _node_at(text: str, path: Path) -> Any:
    node = _root(text)
    for step in path:
        if node is not None and not node.tag.endswith(":null"):
            node = _child(node, step)
    return node


def _at(content: Any, path: Path) -> Any:
    for step in path:
        content = content[step]
    return content


def _nested(path: Path, value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def _replaced(text: str, node: Any, value: Any) -> str:
    start, end = node.start_mark.index, _end(node)
    written = flow(value)
    if getattr(node, "style", None) == '"' and isinstance(value, str):
        written = json.dumps(value, ensure_ascii=False)
    if start == end:  # The key has no value yet, and so perhaps no space after its colon.
        start = end = text.rfind(":", 0, start + 1) + 1
        written = f" {written}"
    return text[:start] + written + text[end:]


def _with_last_item(text: str, node: Any, written: str) -> str:
    """Returns the text with an item, or a key and its value, at the end of a list or mapping."""
    if not node.flow_style:
        dash = "- " if node.id == "sequence" else ""
        return _with_lines(text, _end(node), [_margin(text, node) + dash + written])
    if not node.value:
        at = node.end_mark.index - 1
        return text[:at] + written + text[at:]
    last = _last_node(node)
    at = last.end_mark.index
    gap = " "
    if (
        last.end_mark.line > node.start_mark.line
        and last.end_mark.column + len(written) > _WIDTH - 5
    ):
        line = text[text.rfind("\n", 0, at) + 1 : at]
        gap = _newline(text) + " " * (len(line) - len(line.lstrip()))
    return f"{text[:at]},{gap}{written}{text[at:]}"


def _with_lines(text: str, after: int, lines: Sequence[str]) -> str:
    """Returns the text with these lines below the one that holds the character before `after`."""
    newline = _newline(text)
    at = text.find("\n", after - 1) + 1
    if not at:
        return text + "".join(newline + line for line in lines)
    return text[:at] + "".join(line + newline for line in lines) + text[at:]


def _margin(text: str, node: Any) -> str:
    """Returns the spaces before the dashes or keys of a list or mapping in block style."""
    if node.id == "mapping":
        return " " * int(node.value[0][0].start_mark.column)
    dash = text.index("-", node.start_mark.index)
    return " " * (dash - text.rfind("\n", 0, dash) - 1)


def _last_node(node: Any) -> Any:
    return node.value[-1][1] if node.id == "mapping" else node.value[-1]


def _end(node: Any) -> int:
    """Returns where a node's last value ends. A block's own mark lies after any comments."""
    while node.id != "scalar" and not node.flow_style:
        node = _last_node(node)
    return int(node.end_mark.index)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
