"""Rules on the values of single columns: categories, formats and signs."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from statistics import fmean
from typing import Any

from dqgate.authoring.suggest.evidence import (
    FEWEST_VALUES,
    is_ample,
    may_be_empty,
    small_tolerance,
)
from dqgate.authoring.suggest.figures import named_format
from dqgate.authoring.suggest.model import ColumnHistory, Observations, Rule
from dqgate.checks.column_names import calendar_part, is_named_as_id, is_named_as_personal
from dqgate.columns import NUMERIC, loose
from dqgate.wording import counted

_RAREST = 0.01  # the share of the rarest value in a closed set
_LONGEST_VALUE = 40
_MANY_CODES = 100  # distinct ones, which a pattern without a fixed length needs
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A month of positive values does not show that these stay positive.
_MAY_BE_NEGATIVE = re.compile(
    r"temp(erature)?|t(min|max|avg)|dew\w*|lat(itude)?|lon(g|gitude)?|lng|altitude|elevation"
    r"|delta|change|diff(erence)?|increase|growth|new|delay|offset|error|anomaly"
    r"|balance|profit|income|margin|return|adjustment|pnl"
)
_NEVER_NEGATIVE = re.compile(
    r"price|open|close|volume|count|quantity|qty|age|distance|duration|length|size"
    r"|weight|speed|population"
)
_PRICES_BESIDE_A_CLOSE = ("high", "low")  # Elsewhere, these may be temperatures.


def text_rules(seen: Observations, in_key: Collection[str]) -> list[Rule]:
    """Returns the lists of values and then the patterns. Columns with the same share an entry."""
    rules: dict[str, Rule] = {}
    for history in seen.columns.values():
        if history.type != "text" or history.count < FEWEST_VALUES:
            continue
        # A part of the key names things, such as symbols or stations, and those come and go.
        values = None if history.name in in_key else _closed_set(history)
        if values:
            rule = Rule(
                "values", "allowed_values", {"values": values}, "each was common throughout"
            )
        elif params := _pattern(history):
            rule = Rule("pattern", "pattern", params, "had no exception")
        else:
            continue
        rules.setdefault(repr(rule.params), rule).each_column.append(history.name)
    for rule in rules.values():
        count = sum(seen.columns[name].count for name in rule.each_column)
        rule.evidence += f", in {count:,} values"
        rule.if_present = may_be_empty(seen, rule.each_column)
        if not is_ample(seen) or rule.params.get("regex", "").endswith("+"):
            rule.tolerance = small_tolerance(seen)
    return sorted(rules.values(), key=lambda rule: rule.type)


def sign_rules(seen: Observations, in_key: Collection[str]) -> Iterator[Rule]:
    """Yields one rule for all the numbers that cannot be negative."""
    others = (history for history in seen.columns.values() if history.name not in in_key)
    if names := [history.name for history in others if _has_a_floor_of_0(seen, history)]:
        why = f"never negative in {counted(sum(seen.rows), 'row')}"
        rule = Rule("not_negative", "range", {"min": 0}, why, names, critical=is_ample(seen))
        rule.if_present = may_be_empty(seen, names)
        yield rule


def _closed_set(history: ColumnHistory) -> list[str] | None:
    """Returns a column's values if no other is to be expected: a few, each common all along."""
    if not history.values or is_named_as_personal(history.name) or is_named_as_id(history.name):
        return None
    # One value for each partition, such as the season, changes in time.
    if history.is_partition_label or calendar_part(history.name):
        return None
    totals: Counter[str] = sum(history.values, Counter())
    early = set().union(*history.values[: len(history.values) // 4 + 1])
    for value, total in totals.items():
        is_common = total >= max(FEWEST_VALUES, _RAREST * history.count)
        is_regular = sum(value in own for own in history.values) >= 0.75 * len(history.values)
        if not (is_common and is_regular and value in early) or len(value) > _LONGEST_VALUE:
            return None
    return sorted(totals)


def _pattern(history: ColumnHistory) -> dict[str, Any] | None:
    """Returns the parameters of a `pattern` check for codes. Words and names get none."""
    if name := named_format(history):
        return {"format": name}
    pattern = history.pattern
    if history.sensitive or is_named_as_personal(history.name) or not pattern.regex:
        return None
    has_digits = "0-9" in pattern.classes
    if "a-z" in pattern.classes and not has_digits:
        return None
    if len(pattern.lengths) == 1 and history.most_distinct >= FEWEST_VALUES:
        return {"regex": pattern.regex}
    if has_digits and history.most_distinct >= _MANY_CODES:
        return {"regex": pattern.characters + "+"}
    return None


def _has_a_floor_of_0(seen: Observations, history: ColumnHistory) -> bool:
    """Returns whether 0 is a hard limit of a number, and not just below the values seen so far."""
    name = history.name
    if history.type not in NUMERIC or history.sensitive or history.count < FEWEST_VALUES:
        return False
    low, high = map(float, history.extremes)
    words = [word.lower() for word in _WORD.findall(name)]
    if low < 0 or low == high or is_named_as_id(name) or calendar_part(name):
        return False
    if any(map(_MAY_BE_NEGATIVE.fullmatch, words)):
        return False
    if any(map(_NEVER_NEGATIVE.fullmatch, words)):
        return True
    if loose(name) in _PRICES_BESIDE_A_CLOSE:
        return "close" in map(loose, seen.columns)
    lowest = history.known("min")
    if lowest.count(0) > len(lowest) / 2:  # The values keep reaching 0, and never cross it.
        return True
    # Values that crowd against 0 have their long tail on the other side.
    mean = fmean(map(float, history.known("mean") or [low]))
    return low < mean / 4 and high - mean > 3 * (mean - low)
