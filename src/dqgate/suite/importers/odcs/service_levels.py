"""Translates the service levels of an ODCS contract. Only latency is about a batch."""

import re

from dqgate.suite.importers.draft import Draft, Untranslatable, check, slug
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs import keys
from dqgate.suite.importers.odcs.names import resolve_column

_UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week"}


def add_service_level(level: Node, contract: Node, drafts: list[Draft]) -> None:
    """Adds a `freshness` check for each element of a latency, or lists the level as left out."""
    name = level["property"].text
    try:
        if name.lower() not in ("latency", "ly", "freshness"):
            raise Untranslatable("it is a promise about the service, and not about a batch")
        elements = (level["element"] or contract["slaDefaultElement"]).text_or().split(",")
        columns = [_element(element.strip(), contract, drafts) for element in elements]
        unit = _unit_letter(level["unit"].text_or())
        max_age = level["value"].text + unit
        for draft, column in columns:
            draft.leave_out_others(level, keys.SERVICE_LEVEL, f"service level {name}")
            draft.add(slug(column, name), check("freshness", column=column, max_age=max_age))
    except Untranslatable as reason:
        for draft in drafts:
            draft.leave_out(f"service level {name}", level, str(reason))


def _unit_letter(unit: str) -> str:
    """Returns the letter that `max_age` has for a unit such as `h`, `hour` or `hours`."""
    for letter, word in _UNITS.items():
        if unit in (letter, word, f"{word}s"):
            return letter
    raise Untranslatable(f"its unit must be one of {', '.join(_UNITS.values())}")


def _element(path: str, contract: Node, drafts: list[Draft]) -> tuple[Draft, str]:
    """Returns an element's draft and column. With one object, a column's name is enough."""
    is_bare = len(drafts) == 1 and re.fullmatch(r"[^./#]+", path)
    table, column = resolve_column(f"{drafts[0].name}.{path}" if is_bare else path, contract)
    for draft in drafts:
        if draft.name == table:
            return draft, column
    raise Untranslatable(f"the schema has no object {table!r}")
