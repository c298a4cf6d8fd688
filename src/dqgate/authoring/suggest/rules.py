"""Puts together the columns and the rules of a suggested suite."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from dqgate.authoring.suggest.completeness_rules import completeness_rules, missing_together_rules
from dqgate.authoring.suggest.date_rules import date_rules
from dqgate.authoring.suggest.key_rules import business_key, key_rules
from dqgate.authoring.suggest.model import Observations, Rule
from dqgate.authoring.suggest.relation_rules import relation_rules
from dqgate.authoring.suggest.value_rules import sign_rules, text_rules
from dqgate.checks.column_names import calendar_part, is_named_as_id
from dqgate.columns import enclosing_paths, loose
from dqgate.wording import counted

DEFAULT_FALSE_ALARMS = 0.01  # as in `monitor`
_MOST_ENTRIES = 25
_MOST_RELATIONS = 6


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
            or calendar_part(name)
            or (history.most_distinct > 40 and history.count > 300)
        )
        if kind == "integer" and not sure and max(map(abs, history.extremes)) < 2**53:
            kind = "number"
        spec = {key: value for key, value in declared.get(name, {}).items() if value is not None}
        spec = ({"type": kind} if kind else {}) | spec
        # A record is masked for its marked field. Any other column may stand in for a marked one.
        if history.sensitive and loose(name) not in around_marks:
            spec["sensitive"] = True
        columns[name] = spec["type"] if spec.keys() == {"type"} else spec
    hidden = {n: spec for n, spec in declared.items() if spec.get("sensitive") and n not in columns}
    return columns | hidden


def all_rules(seen: Observations, false_alarms: float) -> list[Rule]:
    """Returns the suite's entries. What does not fit on a screen is left to `monitor`."""
    key = business_key(seen)
    in_key = key.columns if key else ()
    rules = [
        *_schema_rules(seen),
        *key_rules(seen),
        *completeness_rules(seen),
        *date_rules(seen),
        *sign_rules(seen, in_key),
    ]
    rules += [*relation_rules(seen), *missing_together_rules(seen)][:_MOST_RELATIONS]
    rules += text_rules(seen, in_key)
    return [*rules[: _MOST_ENTRIES - 1], monitor_rule(false_alarms)]


def monitor_rule(false_alarms: float) -> Rule:
    """Returns the `monitor` check, which names its rate only if that is not the default."""
    params = {}
    if false_alarms != DEFAULT_FALSE_ALARMS:
        params["false_alarm_rate"] = f"{Decimal(f'{100 * false_alarms:.6g}'):f}%"
    return Rule("monitor", "monitor", params, "learns the row count and each column from history")


def _schema_rules(seen: Observations) -> Iterator[Rule]:
    names = list(seen.columns)
    kind = "schema_required_columns"
    yield Rule("columns", kind, {"required": names}, "in every partition", critical=True)
    if not seen.not_in_all:
        params = {"required": names[:1], "allow_extra": False}
        yield Rule("no_new_columns", kind, params, "only the columns declared above were seen")
    by_partition = zip(
        *(history.each("unreadable") for history in seen.columns.values()), strict=True
    )
    if worst := max(sum(filter(None, counts)) for counts in by_partition):
        why = f"up to {counted(worst, 'value')} in a partition did not fit the type"
        yield Rule("valid_values", "valid_values", {}, why, critical=True, tolerance=2 * worst)
