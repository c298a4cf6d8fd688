"""Adds a dataset to the text of `dqgate.yaml`, and leaves every other character as it is."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from dqgate.authoring.flow_style import flow
from dqgate.errors import UsageError
from dqgate.suite.document import parse_yaml, places_in
from dqgate.suite.resolve import PROJECT_FILE

_BYTE_ORDER_MARK = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_KEY = r"""["']?datasets["']?\s*:"""
_FLOW_VALUE = re.compile(_KEY + r"\s*\{")
_EXPLICIT_NULL = re.compile(rf"(?P<key>{_KEY})[ \t]+(?:null|Null|NULL|~|\{{\s*\}})")


def with_dataset(text: str, name: str, settings: Mapping[str, str]) -> str:
    """Returns the file's text with one more dataset. Raises `UsageError` if it has that one."""
    before = _parsed(text)
    datasets = before.get("datasets") or {}
    if not isinstance(datasets, dict):
        raise UsageError(f"{PROJECT_FILE}: datasets must be a mapping; `dqgate lint` shows where")
    for listed in datasets:
        if listed.lower() == name.lower():
            raise UsageError(
                f"{places_in(datasets)[listed]}: the dataset {listed} is already there. "
                "Give the new one another name with --dataset ID"
            )
    body = text.removeprefix(_BYTE_ORDER_MARK)
    mark = text[: len(text) - len(body)]
    expected = {**before, "datasets": {**datasets, name: dict(settings)}}
    # YAML has many layouts, so an edit is used only if it parses to exactly what is meant.
    for edit in (_as_a_block, _in_braces):
        with suppress(UsageError):
            edited = mark + edit(body, before, name, settings)
            if _parsed(edited) == expected:
                return edited
    raise UsageError(
        f"cannot add to {PROJECT_FILE} without changing its layout. Write the suite with "
        f"`dqgate suggest`, and add this under `datasets`: {flow(name)}: {flow(dict(settings))}"
    )


def _parsed(text: str) -> dict[str, Any]:
    content = parse_yaml(text.encode(), PROJECT_FILE) or {}
    if not isinstance(content, dict):
        raise UsageError(f"{PROJECT_FILE} must be a mapping, such as {{datasets: ...}}")
    return content


def _as_a_block(text: str, content: dict[str, Any], name: str, settings: Mapping[str, str]) -> str:
    """Returns the text with the dataset on lines of its own, after the last one."""
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = _LINE.findall(text)
    places = places_in(content)
    margin = min((place.column - 1 for place in places.values()), default=0)
    step = 2
    heading = ""
    if "datasets" not in content:
        ends_the_document = bool(lines) and lines[-1].rstrip() == "..."
        end = len(lines) - 1 if ends_the_document else len(lines)
        heading = f"{' ' * margin}datasets:{newline}"
    else:
        start = places["datasets"].line
        if listed := places_in(content["datasets"]):
            step = max(next(iter(listed.values())).column - 1 - margin, 1)
        else:
            lines[start - 1] = _EXPLICIT_NULL.sub(r"\g<key>", lines[start - 1], count=1)
        later = [place.line - 1 for place in places.values() if place.line > start]
        end = min(later, default=len(lines))
        # Blank lines, and comments at the margin, belong to what follows.
        while end > start and not lines[end - 1].rstrip().startswith(" " * (margin + 1)):
            end -= 1
    own = [f"{key}: {flow(value)}" for key, value in settings.items()]
    own += _hints(name, settings)
    added = [f"{flow(name)}:", *(" " * step + line for line in own)]
    entry = "".join(" " * (margin + step) + line + newline for line in added)
    above = "".join(lines[:end])
    if above and not above.endswith(("\r", "\n")):
        above += newline
    return above + heading + entry + "".join(lines[end:])


def _hints(name: str, settings: Mapping[str, str]) -> list[str]:
    """Returns further settings as comments, each of which works once its `#` is taken off."""
    hints = []
    # A folder takes whole files, and neither some of their rows nor a database's table.
    if not settings.keys() & {"where", "table", "query"}:
        # A target must not hold the data that is still to be checked.
        folder = "published" if settings.get("data", "").split("/")[0] == "lake" else "lake"
        hints.append(f"# publish_to: {folder}/{name}  # where released data goes")
    return [*hints, "# cadence: daily  # so that `dqgate status` shows what never arrived"]


def _in_braces(text: str, content: dict[str, Any], name: str, settings: Mapping[str, str]) -> str:
    """Returns the text with the dataset first in a mapping that is written in braces."""
    entry = f"{flow(name)}: {flow(dict(settings))}"
    if "datasets" in content:
        place = places_in(content)["datasets"]
        start = len("".join(_LINE.findall(text)[: place.line - 1])) + place.column - 1
        opening = _FLOW_VALUE.match(text, start)
        has_others = bool(content["datasets"])
    else:
        opening = re.search(r"(?m)^\s*\{", text)
        entry = f"datasets: {{{entry}}}"
        has_others = bool(content)
    if not opening:
        return text
    return text[: opening.end()] + entry + (", " if has_others else "") + text[opening.end() :]
