"""Translates the freshness of a dbt source."""

from sqlglot import exp

from dqgate.suite.importers import fragments
from dqgate.suite.importers.draft import Draft, Untranslatable, check
from dqgate.suite.importers.nodes import Node

_FRESHNESS_KEYS = ("warn_after", "error_after", "filter")
_PERIODS = {"minute": "m", "hour": "h", "day": "d", "week": "w"}


def add_freshness(draft: Draft, source: Node, table: Node) -> None:
    """Adds a `freshness` check for each threshold of a source's table."""
    settings = _settings(draft, source, table)
    loaded_at = _loaded_at_field(source, table)
    for key, severity in (("warn_after", "WARNING"), ("error_after", "CRITICAL")):
        limit = settings.get(key)
        if not limit:
            continue
        with draft.rule(f"freshness {key}", limit):
            column = _column_of(loaded_at)
            row_filter = settings["filter"].text_or() if "filter" in settings else None
            where = fragments.conjunction(row_filter)
            max_age = max_age_of(limit["count"], limit["period"])
            name = f"freshness_{key.removesuffix('_after')}"
            entry = check("freshness", where, column=column, max_age=max_age)
            draft.add(name, entry, severity=severity)
            if where:  # to dbt, no rows are stale rows
                draft.add(f"{name}_has_rows", check("row_count", where, min=1), severity=severity)


def max_age_of(count: Node, period: Node) -> str:
    """Returns a count and one of dbt's periods as a `max_age`, such as `12h`."""
    fragments.refuse_templates(count.text + period.text)
    if not (unit := _PERIODS.get(period.text.lower())):
        raise Untranslatable(f"{period.key} must be one of {', '.join(_PERIODS)}")
    return f"{count.number:f}{unit}"


def _settings(draft: Draft, source: Node, table: Node) -> dict[str, Node]:
    """Returns the settings that hold for a table.

    A table's settings go before its source's, key by key. `null` takes back all but a filter.
    """
    settings: dict[str, Node] = {}
    for level in (source, source["config"], table, table["config"]):
        if "freshness" in level and not level["freshness"]:
            settings = {}
        draft.leave_out_others(level["freshness"], _FRESHNESS_KEYS, "freshness")
        for key, node in level["freshness"].entries().items():
            if _takes_effect(key, node):
                settings[key] = node
            elif node and (node["count"] or node["period"]):
                draft.warn(f"{node.place}: {key} needs a count and a period; dbt ignores it too")
    return settings


def _takes_effect(key: str, setting: Node) -> bool:
    """Returns False for half a threshold. dbt passes over it, and keeps the one before it."""
    if key not in ("warn_after", "error_after"):
        return bool(setting)
    return not setting or bool(setting["count"] and setting["period"])


def _loaded_at_field(source: Node, table: Node) -> Node:
    """Returns the table's setting if it says in any way when it was loaded, else the source's."""
    has_its_own = (
        "loaded_at_field" in table
        or table["config"]["loaded_at_field"]
        or table["loaded_at_query"]
        or table["config"]["loaded_at_query"]
    )
    level = table if has_its_own else source
    return level["loaded_at_field"] or level["config"]["loaded_at_field"]


def _column_of(loaded_at: Node) -> str:
    """Returns the column that `loaded_at_field` names or casts."""
    if not loaded_at:
        raise Untranslatable("it has no loaded_at_field, so there is no column to read")
    if name := fragments.column_name(loaded_at.text):
        return name
    tree = fragments.parsed(loaded_at.text)
    if isinstance(tree, exp.Cast) and isinstance(tree.this, exp.Column):
        return str(tree.this.name)
    raise Untranslatable("loaded_at_field is an expression, and `freshness` takes a column")
