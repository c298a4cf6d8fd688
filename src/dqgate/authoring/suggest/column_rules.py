"""Rules about one column, from what held in every partition."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np

from dqgate.authoring.suggest.figures import FORMATS
from dqgate.authoring.suggest.keys import is_named_as_id
from dqgate.authoring.suggest.limits import Variation, as_percent, risk_at
from dqgate.authoring.suggest.model import ColumnHistory, Observations, Rule
from dqgate.authoring.suggest.patterns import TRIMMED
from dqgate.columns import NUMERIC, TEMPORAL, loose
from dqgate.wording import counted, short

_WIDTH = 7  # spreads, for the tolerance of a rule that was broken now and then
FEWEST_VALUES = 10
_CALENDAR = {
    "year": (1900, 2200),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "day": (1, 31),
    "weekday": (0, 7),
    "dayofweek": (0, 7),
    "hour": (0, 24),
    "minute": (0, 59),
}
_PERSONAL = re.compile(
    r"passw|secret|token|apikey|ssn|e-?mail|phone|iban|birth|(first|last|full|user|sur)name"
)


def column_rules(seen: Observations, history: ColumnHistory, in_key: bool) -> list[Rule]:
    rules = [*_presence(seen, history, in_key), *_contents(seen, history)]
    for rule in rules:
        rule.name = f"{history.name}_{rule.name}"
        rule.column = history.name
    return rules


def calendar_range(history: ColumnHistory) -> tuple[int, int] | None:
    """Returns the range of a part of a date, known by its name. A month of 1 will be 2 one day."""
    words = re.split(r"[\W_]+", history.name.lower())
    known = _CALENDAR.get(loose(history.name)) or _CALENDAR.get(words[-1])
    if not known or history.type != "integer" or "per" in words or not history.count:
        return None
    low, high = extremes(history)
    return known if known[0] <= low and high <= known[1] else None


def extremes(history: ColumnHistory) -> tuple[Any, Any]:
    return min(history.known("min"), default=0), max(history.known("max"), default=0)


def with_evidence(
    rule: Rule, violations: Sequence[int], evaluated: Sequence[int]
) -> Iterator[Rule]:
    """Yields the rule with its evidence and tolerance, unless it was broken too often."""
    if not any(violations):
        rule.evidence = rule.evidence or f"all {counted(sum(evaluated), 'row')}"
        rule.exact = True
        yield rule
        return
    bad, rows = np.array([pair for pair in zip(violations, evaluated, strict=True) if pair[1]]).T
    limit = Variation.of(bad / rows, "share", 0.2, rows).limit(1, _WIDTH)
    if limit is not None and limit < 0.9:
        rule.evidence = f"all but {sum(violations):,} of {counted(sum(evaluated), 'row')}"
        rule.tolerance = as_percent(limit)
        rule.risk = risk_at(_WIDTH, len(rows))
        rule.critical = False
        yield rule


def missing(seen: Observations, history: ColumnHistory) -> list[int]:
    """Returns how many values each partition lacks."""
    pairs = zip(seen.rows, history.figures, strict=True)
    return [rows - own["count"] - (own["unreadable"] or 0) for rows, own in pairs]


def is_sparse(seen: Observations, name: str) -> bool:
    """Returns whether a sound partition may have no value in a column, and so fail its rules."""
    return bool((np.array(seen.columns[name].each("count")) < 0.7 * np.array(seen.rows)).any())


def _presence(seen: Observations, history: ColumnHistory, in_key: bool) -> Iterator[Rule]:
    gaps = missing(seen, history)
    if not (any(gaps) and seen.has_history):  # Otherwise it competes for the budget, as a band.
        rule = Rule("present", "not_null", {"column": history.name}, "", critical=in_key)
        yield from with_evidence(rule, gaps, seen.rows)


def _contents(seen: Observations, history: ColumnHistory) -> Iterator[Rule]:
    if history.count < FEWEST_VALUES:
        return
    if not history.sensitive and (known := calendar_range(history)):
        params = {"column": history.name, "min": known[0], "max": known[1]}
        yield Rule("range", "range", params, "by its name, a part of a date or time")
    elif listed := _categories(seen, history):
        yield listed
    elif history.type == "text":
        yield from _pattern(history)
    elif history.type in NUMERIC and not history.sensitive:
        yield from _sign(history)
    elif history.type in TEMPORAL and not history.sensitive:
        yield from _dates(seen, history)


def _categories(seen: Observations, history: ColumnHistory) -> Rule | None:
    """Returns an `allowed_values` rule, if the column holds a few values that recur."""
    if not history.values or history.type == "boolean" or _PERSONAL.search(loose(history.name)):
        return None
    totals: Counter[str] = sum(history.values, Counter())
    spans = Counter(value for own in history.values for value in own)
    of_the_batch = history.is_partition_label and (len(totals) > 1 or re.search(r"\d", min(totals)))
    if of_the_batch or history.count < 10 * len(totals) or max(map(len, totals)) > 40:
        return None
    # Good and Turing: what was seen only once or twice says how much is still unseen.
    rare = [v for v in totals if totals[v] < 5 or spans[v] < len(seen.rows) / 4]
    if history.type == "integer" and (rare or len(totals) > 10 or not is_named_as_id(history.name)):
        return None
    values = sorted(map(int, totals)) if history.type == "integer" else sorted(totals)
    why = f"{counted(len(totals), 'value')} in {counted(history.count, 'row')}"
    rule = Rule("values", "allowed_values", {"column": history.name, "values": values}, why)
    if not rare:
        rule.exact = True
        return rule
    most = max(sum(own[value] for value in rare) for own in history.values)
    rule.tolerance = 2 * most + 2
    rule.risk = risk_at(_WIDTH, len(seen.rows))
    rule.evidence += f"; {len(rare)} rare, so there may be more"
    return rule if rule.tolerance <= 0.1 * history.count / len(seen.rows) else None


def _pattern(history: ColumnHistory) -> Iterator[Rule]:
    filled = [own for own in history.figures if own["count"]]
    named = [name for name in FORMATS if all(own.get(name) == 0 for own in filled)]
    counts = history.each("count")
    regex = history.pattern.regex
    varied = (
        max(history.known("distinct")) >= FEWEST_VALUES
        or history.is_partition_label
        or history.count > 300
    )
    if named:
        params = {"format": named[0]}
        broken = [0]
    elif regex and varied and not history.sensitive:
        params = {"regex": regex}
        broken = [0]
    else:
        params = {"regex": TRIMMED}
        broken = [count or 0 for count in history.each("padded")]
    name = "trimmed" if params.get("regex") == TRIMMED else "pattern"
    yield from with_evidence(
        Rule(name, "pattern", {"column": history.name, **params}, ""), broken, counts
    )


def _sign(history: ColumnHistory) -> Iterator[Rule]:
    """Yields a lower bound of 0 where it looks like a hard limit, unlike that of a temperature."""
    low, high = map(float, extremes(history))
    if low < 0 or not (means := history.known("mean")):
        return
    mean = float(np.mean(np.array(means, dtype=float)))
    skewed = high - mean > 2 * (mean - low)
    if low == 0 or skewed or low > (high - low) / 2 or history.type == "integer":
        side = "above" if low > 0 and history.type == "number" and history.count >= 100 else "min"
        why = f"{short(low)} to {short(high)} in {counted(history.count, 'row')}"
        yield Rule("range", "range", {"column": history.name, side: 0}, why, exact=True)


def days_ahead(seen: Observations, history: ColumnHistory) -> list[int] | None:
    """Returns by how many days the newest value lay after each partition's date, if known."""
    pairs = list(zip(history.each("last"), seen.days, strict=True))
    known = [(last - day).days for last, day in pairs if isinstance(last, date) and day]
    return known if len(known) == len(pairs) else None


def _dates(seen: Observations, history: ColumnHistory) -> Iterator[Rule]:
    firsts = history.known("first")
    lasts = history.known("last")
    ahead = days_ahead(seen, history)
    if not all(isinstance(day, date) for day in (*firsts, *lasts)):
        return
    params = {"column": history.name}
    daily = firsts == lasts and len(set(lasts)) == len(seen.rows)
    earliest = min(
        (t for t in seen.columns.values() if t.type in TEMPORAL and t.known("last")),
        key=lambda other: str(max(other.known("last"))),
    )
    if daily and ahead and not any(ahead):
        why = "the date of its partition, in each; needs --as-of"
        yield Rule("matches_partition", "partition_matches", params, why)
    if ahead:
        never_ahead = max(ahead) <= 0
    else:  # Without the partitions' dates, only the earliest column is taken to be of the past.
        never_ahead = history is earliest and (daily or not seen.has_history)
    if never_ahead and max(lasts) <= date.today():
        why = "none lay after its partition's date" if ahead else "none lay after today"
        yield Rule("not_in_future", "not_in_future", params, why)
    # Placeholders such as 1970-01-01 lie far before anything real.
    years = math.ceil((max(lasts) - min(firsts)).days / 365) or 1
    if (year := min(firsts).year - years) > 1970:
        why = f"the earliest was {min(firsts)}"
        yield Rule("range", "range", params | {"min": date(year, 1, 1)}, why)
