"""Rules about the batch and about several columns, from what held in every partition."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from dqgate.authoring.suggest.column_rules import (
    FEWEST_VALUES,
    column_rules,
    extremes,
    is_sparse,
    with_evidence,
)
from dqgate.authoring.suggest.keys import is_named_as_id
from dqgate.authoring.suggest.limits import as_percent
from dqgate.authoring.suggest.model import ColumnHistory, Observations, Rule
from dqgate.authoring.suggest.relationships import informative_relationships
from dqgate.columns import enclosing_paths, loose
from dqgate.wording import counted


def declarations(seen: Observations, declared: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the suite's `columns`: each column's type, with what was declared already."""
    marks = (loose(name) for name, spec in declared.items() if spec.get("sensitive"))
    around_marks = enclosing_paths(marks)
    columns = {}
    for name, history in seen.columns.items():
        kind = history.type if history.type != "other" else history.nested_type
        # A few whole numbers do not rule out a fraction, and a wrong type stops the batch.
        sure = (
            history.stored_whole
            or is_named_as_id(name)
            or (history.values is None and history.count > 300)
        )
        if kind == "integer" and not sure and max(map(abs, extremes(history))) < 2**53:
            kind = "number"
        spec = {key: value for key, value in declared.get(name, {}).items() if value is not None}
        spec = ({"type": kind} if kind else {}) | spec
        # A record is masked for its marked field. Any other column may stand in for a marked one.
        if history.sensitive and loose(name) not in around_marks:
            spec["sensitive"] = True
        columns[name] = spec["type"] if spec.keys() == {"type"} else spec
    hidden = {n: spec for n, spec in declared.items() if spec.get("sensitive") and n not in columns}
    return columns | hidden


def row_rules(seen: Observations) -> list[Rule]:
    rules = [*_schema(seen), *_key(seen), *_relationships(seen), *_missing_together(seen)]
    certain = {name for rule in rules if rule.critical for name in rule.params.get("key", ())}
    for history in seen.columns.values():
        rules += column_rules(seen, history, history.name in certain)
    return rules


def learning_volume(budget: float) -> Rule:
    """Returns a rule on the number of rows that learns its band from later runs."""
    rate = as_percent(Decimal(f"{budget / 10:.2g}"))
    why = "no history yet: it learns from `dqgate run`, and is skipped for the first 10 partitions"
    return Rule("rows_as_usual", "anomaly", {"false_alarm_rate": rate}, why)


def _schema(seen: Observations) -> Iterator[Rule]:
    names = list(seen.columns)
    kind = "schema_required_columns"
    yield Rule("columns", kind, {"required": names}, "in every partition", critical=True)
    if not seen.not_in_all:
        params = {"required": names[:1], "allow_extra": False}
        yield Rule("no_new_columns", kind, params, "none but those declared above was seen")
    by_partition = zip(
        *(history.each("unreadable") for history in seen.columns.values()), strict=True
    )
    if worst := max(sum(filter(None, counts)) for counts in by_partition):
        why = f"up to {counted(worst, 'value')} in a partition did not fit the type"
        yield Rule("valid_values", "valid_values", {}, why, critical=True, tolerance=2 * worst)


def _key(seen: Observations) -> Iterator[Rule]:
    if sum(seen.rows) < FEWEST_VALUES or max(seen.rows) < 2:
        return
    if not seen.key:
        if seen.not_in_all:  # rows were told apart by columns that the suite will not name
            return
        rule = Rule("no_repeated_rows", "unique_key", {"key": list(seen.columns)}, "")
    else:
        dates = [t.name for t in seen.columns.values() if t.type == "date" and t.is_partition_label]
        is_id = all(map(is_named_as_id, seen.key))
        # Unless the key is an id, it may repeat on another day, so the date becomes part of it.
        key = list(dict.fromkeys(seen.key if is_id else [*seen.key, *dates[:1]]))
        # Two events can have the same time, so such a key is never certain.
        timed = any(seen.columns[name].type == "timestamp" for name in key)
        sure = (seen.has_history and not timed) or (is_id and sum(seen.rows) >= 50)
        rule = Rule("key", "unique_key", {"key": key}, "", critical=sure and len(seen.key) < 3)
    if sum(seen.repeats) <= 0.01 * sum(seen.rows):
        yield from with_evidence(rule, seen.repeats, seen.rows)


def _relationships(seen: Observations) -> Iterator[Rule]:
    for relationship in informative_relationships(seen):
        name = (
            "_le_".join(relationship.columns)
            if relationship.is_order
            else f"{relationship.columns[0]}_formula"
        )
        rule = Rule(name, "condition", {"sql": relationship.sql}, "")
        rule.if_present = any(is_sparse(seen, column) for column in relationship.columns)
        counts = zip(
            *(seen.columns[name].each("count") for name in relationship.columns), strict=True
        )
        if all(
            rows or not all(own) for rows, own in zip(relationship.evaluated, counts, strict=True)
        ):
            yield from with_evidence(rule, relationship.violations, relationship.evaluated)


def _missing_together(seen: Observations) -> Iterator[Rule]:
    """Yields a rule for two columns that always lacked equally many values."""
    firsts: dict[tuple[int, ...], ColumnHistory] = {}
    for history in seen.columns.values():
        counts = tuple(history.each("count"))
        gaps = sum(0 < count < rows for count, rows in zip(counts, seen.rows, strict=True))
        first = firsts.setdefault(counts, history)
        if first is not history and gaps >= 10:
            params = {"sql": f"count({first.sql}) - count({history.sql})", "min": 0, "max": 0}
            why = f"each lacked as many values as the other, in {gaps} partitions with gaps"
            yield Rule(f"{history.name}_missing_with_{first.name}", "metric", params, why)
