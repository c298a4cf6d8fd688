"""Translates the `quality` rules of an ODCS contract."""

from dqgate.suite.importers.draft import Draft, Untranslatable, slug
from dqgate.suite.importers.nodes import Node
from dqgate.suite.importers.odcs import keys
from dqgate.suite.importers.odcs.library import library_check
from dqgate.suite.importers.odcs.names import stored_name
from dqgate.suite.importers.odcs.queries import query_check

# Each of dqgate's dimensions, with the standard's names and abbreviations for it.
_DIMENSIONS = {
    "accuracy": ("accuracy", "ac"),
    "completeness": ("completeness", "cp", "coverage", "cv"),
    "validity": ("conformity", "cf"),
    "consistency": ("consistency", "cs"),
    "timeliness": ("timeliness", "tm"),
    "uniqueness": ("uniqueness", "uq"),
}
# The arguments that the translation of each library metric reads.
_ARGUMENTS = {
    "missingValues": ("missingValues",),
    "invalidValues": ("validValues", "pattern"),
    "duplicateValues": ("properties",),
}
_WARNING_WORDS = ("warning", "warn", "info")


def add_quality(draft: Draft, rule: Node, table: Node, owner: Node | None) -> None:
    """Adds the check of one rule. `owner` is its property, or None for a rule of the table."""
    column = stored_name(owner) if owner else None
    logical = owner["logicalType"].text_or() if owner else ""
    kind = rule["type"].text_or("sql" if rule["query"] else "library")
    metric = (rule["metric"] or rule["rule"]).text_or()
    current_metric = keys.OLD_METRIC_NAMES.get(metric, metric)
    name = (rule["id"] or rule["name"]).text_or()
    description = rule["description"].text_or().strip()
    label = name or metric or f"{kind} rule"
    label = f"{label} of {column}" if column else label
    with draft.rule(label, rule):
        if kind == "sql":
            entry = query_check(rule, table, column)
        elif kind == "library" and metric:
            entry = library_check(current_metric, rule, column, logical)
        elif kind == "custom":
            raise Untranslatable(f"it is written for {rule['engine'].text_or('another engine')}")
        else:
            raise Untranslatable(f"it is prose: {description!r}")
        dimension = _dimension(rule["dimension"].text_or())
        is_warning = rule["severity"].text_or().lower() in _WARNING_WORDS
        draft.add(
            name or slug(column or "", metric or kind),
            entry,
            severity="WARNING" if is_warning else "CRITICAL",
            dimension=dimension,
            description=description or None,
        )
        _leave_out_unread(draft, rule, kind, current_metric, column, label)


def _dimension(word: str) -> str | None:
    """Returns dqgate's dimension for one of the standard's, or None."""
    for dimension, words in _DIMENSIONS.items():
        if word in words:
            return dimension
    return None


def _leave_out_unread(
    draft: Draft, rule: Node, kind: str, metric: str, column: str | None, label: str
) -> None:
    """Reports as left out the keys and arguments of a rule that its check does not use."""
    arguments = _ARGUMENTS.get(metric, ()) if kind == "library" else ()
    if metric == "duplicateValues" and column is not None:  # Only that column is counted.
        arguments = ()
    operators = [key for key in rule.entries() if key.startswith("must")]
    own = ("query",) if kind == "sql" else ("metric", "rule")
    draft.leave_out_others(rule, (*keys.QUALITY_RULE, *operators, *own, *arguments), label)
    draft.leave_out_others(rule["arguments"], arguments, label)
    if rule["schedule"]:
        draft.warn("A rule's schedule is not used: every check runs on every batch.")
