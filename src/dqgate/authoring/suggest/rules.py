"""Rules about the batch and about several columns, from what held in every partition."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from dqgate.authoring.suggest import relations
from dqgate.authoring.suggest.column_rules import (
    FEWEST_VALUES,
    column_rules,
    extremes,
    held,
    is_sparse,
)
from dqgate.authoring.suggest.keys import is_named_as_id
from dqgate.authoring.suggest.limits import as_percent
from dqgate.authoring.suggest.model import Rule, Seen, Trace
from dqgate.wording import counted


def declarations(seen: Seen, declared: Mapping[str, Any]) -> dict[str, Any]:
    columns = {}
    for name, trace in seen.columns.items():
        kind = trace.type if trace.type != "other" else ""
        # A few whole numbers do not rule out a fraction, and a wrong type stops the batch.
        sure = (
            trace.stored_whole
            or is_named_as_id(name)
            or (trace.values is None and trace.count > 300)
        )
        if kind == "integer" and not sure and max(map(abs, extremes(trace))) < 2**53:
            kind = "number"
        spec = {key: value for key, value in declared.get(name, {}).items() if value is not None}
        spec = ({"type": kind} if kind else {}) | spec
        if trace.sensitive:  # it may stand in for a marked column that the data lacks
            spec["sensitive"] = True
        columns[name] = spec["type"] if spec.keys() == {"type"} else spec
    hidden = {n: spec for n, spec in declared.items() if spec.get("sensitive") and n not in columns}
    return columns | hidden


def row_rules(seen: Seen) -> list[Rule]:
    rules = [*_schema(seen), *_key(seen), *_relations(seen), *_missing_together(seen)]
    certain = {name for rule in rules if rule.critical for name in rule.params.get("key", ())}
    for trace in seen.columns.values():
        rules += column_rules(seen, trace, trace.name in certain)
    return rules


def learning_volume(budget: float) -> Rule:
    rate = as_percent(Decimal(f"{budget / 10:.2g}"))
    why = "no history yet: it learns from `dqgate run`, and is skipped for the first 10 partitions"
    return Rule("rows_as_usual", "anomaly", {"false_alarm_rate": rate}, why)


def _schema(seen: Seen) -> Iterator[Rule]:
    names, kind = list(seen.columns), "schema_required_columns"
    yield Rule("columns", kind, {"required": names}, "in every partition", critical=True)
    if not seen.passing:
        params = {"required": names[:1], "allow_extra": False}
        yield Rule("no_new_columns", kind, params, "none but those declared above was seen")
    by_partition = zip(*(trace.each("unreadable") for trace in seen.columns.values()), strict=True)
    if worst := max(sum(filter(None, counts)) for counts in by_partition):
        why = f"up to {counted(worst, 'value')} in a partition did not fit the type"
        yield Rule("valid_values", "valid_values", {}, why, critical=True, tolerance=2 * worst)


def _key(seen: Seen) -> Iterator[Rule]:
    if sum(seen.rows) < FEWEST_VALUES or max(seen.rows) < 2:
        return
    if not seen.key:
        if seen.passing:  # rows were told apart by columns that the suite will not name
            return
        rule = Rule("no_repeated_rows", "unique_key", {"key": list(seen.columns)}, "")
    else:
        dates = [t.name for t in seen.columns.values() if t.type == "date" and t.is_label]
        is_id = all(map(is_named_as_id, seen.key))
        key = list(dict.fromkeys([*seen.key, *dates[: not is_id]]))
        timed = any(seen.columns[name].type == "timestamp" for name in key)  # two can coincide
        sure = (seen.has_history and not timed) or (is_id and sum(seen.rows) >= 50)
        rule = Rule("key", "unique_key", {"key": key}, "", critical=sure and len(seen.key) < 3)
    if sum(seen.repeats) <= 0.01 * sum(seen.rows):
        yield from held(rule, seen.repeats, seen.rows)


def _relations(seen: Seen) -> Iterator[Rule]:
    for claim in relations.telling(seen):
        name = "_le_".join(claim.columns) if claim.is_order else f"{claim.columns[0]}_formula"
        rule = Rule(name, "condition", {"sql": claim.sql}, "")
        rule.if_present = any(is_sparse(seen, column) for column in claim.columns)
        counts = zip(*(seen.columns[name].each("count") for name in claim.columns), strict=True)
        if all(rows or not all(own) for rows, own in zip(claim.evaluated, counts, strict=True)):
            yield from held(rule, claim.violations, claim.evaluated)


def _missing_together(seen: Seen) -> Iterator[Rule]:
    """However many values are missing on a bad day, a gap in only one of the two is a fault."""
    firsts: dict[tuple[int, ...], Trace] = {}
    for trace in seen.columns.values():
        counts = tuple(trace.each("count"))
        gaps = sum(0 < count < rows for count, rows in zip(counts, seen.rows, strict=True))
        first = firsts.setdefault(counts, trace)
        if first is not trace and gaps >= 10:
            params = {"sql": f"count({first.sql}) - count({trace.sql})", "min": 0, "max": 0}
            why = f"each lacked as many values as the other, in {gaps} partitions with gaps"
            yield Rule(f"{trace.name}_missing_with_{first.name}", "metric", params, why)
