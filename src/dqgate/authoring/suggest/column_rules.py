"""Rules about one column, from what held in every partition."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np

from dqgate.authoring.suggest.keys import is_named_as_id
from dqgate.authoring.suggest.limits import Course, as_percent, risk_at
from dqgate.authoring.suggest.model import Rule, Seen, Trace
from dqgate.authoring.suggest.observing import FORMATS
from dqgate.authoring.suggest.shapes import TRIMMED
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


def column_rules(seen: Seen, trace: Trace, in_key: bool) -> list[Rule]:
    rules = [*_presence(seen, trace, in_key), *_contents(seen, trace)]
    for rule in rules:
        rule.name, rule.column = f"{trace.name}_{rule.name}", trace.name
    return rules


def calendar_range(trace: Trace) -> tuple[int, int] | None:
    """A month that was 1 throughout January will be 2."""
    words = re.split(r"[\W_]+", trace.name.lower())
    known = _CALENDAR.get(loose(trace.name)) or _CALENDAR.get(words[-1])
    if not known or trace.type != "integer" or "per" in words or not trace.count:
        return None
    low, high = extremes(trace)
    return known if known[0] <= low and high <= known[1] else None


def extremes(trace: Trace) -> tuple[Any, Any]:
    return min(trace.known("min"), default=0), max(trace.known("max"), default=0)


def held(rule: Rule, violations: Sequence[int], evaluated: Sequence[int]) -> Iterator[Rule]:
    """The rule, with its evidence and whatever tolerance its history calls for."""
    if not any(violations):
        rule.evidence, rule.exact = rule.evidence or f"all {counted(sum(evaluated), 'row')}", True
        yield rule
        return
    bad, rows = np.array([pair for pair in zip(violations, evaluated, strict=True) if pair[1]]).T
    limit = Course.of(bad / rows, "share", 0.2, rows).limit(1, _WIDTH)
    if limit is not None and limit < 0.9:
        rule.evidence = f"all but {sum(violations):,} of {counted(sum(evaluated), 'row')}"
        rule.tolerance, rule.risk = as_percent(limit), risk_at(_WIDTH, len(rows))
        rule.critical = False
        yield rule


def missing(seen: Seen, trace: Trace) -> list[int]:
    pairs = zip(seen.rows, trace.figures, strict=True)
    return [rows - own["count"] - (own["unreadable"] or 0) for rows, own in pairs]


def is_sparse(seen: Seen, name: str) -> bool:
    """Whether a sound partition may have no value in it, which would fail its rules."""
    return bool((np.array(seen.columns[name].each("count")) < 0.7 * np.array(seen.rows)).any())


def _presence(seen: Seen, trace: Trace, in_key: bool) -> Iterator[Rule]:
    gaps = missing(seen, trace)
    if not (any(gaps) and seen.has_history):  # else it competes for the budget, as a band
        rule = Rule("present", "not_null", {"column": trace.name}, "", critical=in_key)
        yield from held(rule, gaps, seen.rows)


def _contents(seen: Seen, trace: Trace) -> Iterator[Rule]:
    if trace.count < FEWEST_VALUES:
        return
    if not trace.sensitive and (known := calendar_range(trace)):
        params = {"column": trace.name, "min": known[0], "max": known[1]}
        yield Rule("range", "range", params, "by its name, a part of a date or time")
    elif listed := _categories(seen, trace):
        yield listed
    elif trace.type == "text":
        yield from _pattern(trace)
    elif trace.type in NUMERIC and not trace.sensitive:
        yield from _sign(trace)
    elif trace.type in TEMPORAL and not trace.sensitive:
        yield from _dates(seen, trace)


def _categories(seen: Seen, trace: Trace) -> Rule | None:
    if not trace.values or trace.type == "boolean" or _PERSONAL.search(loose(trace.name)):
        return None
    totals: Counter[str] = sum(trace.values, Counter())
    spans = Counter(value for own in trace.values for value in own)
    of_the_batch = trace.is_label and (len(totals) > 1 or re.search(r"\d", min(totals)))
    if of_the_batch or trace.count < 10 * len(totals) or max(map(len, totals)) > 40:
        return None
    # Good and Turing: what was seen only once or twice says how much is still unseen.
    rare = [v for v in totals if totals[v] < 5 or spans[v] < len(seen.rows) / 4]
    if trace.type == "integer" and (rare or len(totals) > 10 or not is_named_as_id(trace.name)):
        return None
    values = sorted(map(int, totals)) if trace.type == "integer" else sorted(totals)
    why = f"{counted(len(totals), 'value')} in {counted(trace.count, 'row')}"
    rule = Rule("values", "allowed_values", {"column": trace.name, "values": values}, why)
    if not rare:
        rule.exact = True
        return rule
    most = max(sum(own[value] for value in rare) for own in trace.values)
    rule.tolerance, rule.risk = 2 * most + 2, risk_at(_WIDTH, len(seen.rows))
    rule.evidence += f"; {len(rare)} rare, so there may be more"
    return rule if rule.tolerance <= 0.1 * trace.count / len(seen.rows) else None


def _pattern(trace: Trace) -> Iterator[Rule]:
    filled = [own for own in trace.figures if own["count"]]
    named = [name for name in FORMATS if all(own.get(name) == 0 for own in filled)]
    counts, regex = trace.each("count"), trace.shape.regex
    varied = max(trace.known("distinct")) >= FEWEST_VALUES or trace.is_label or trace.count > 300
    if named:
        params, broken = {"format": named[0]}, [0]
    elif regex and varied and not trace.sensitive:
        params, broken = {"regex": regex}, [0]
    else:
        params, broken = {"regex": TRIMMED}, [count or 0 for count in trace.each("padded")]
    name = "trimmed" if params.get("regex") == TRIMMED else "pattern"
    yield from held(Rule(name, "pattern", {"column": trace.name, **params}, ""), broken, counts)


def _sign(trace: Trace) -> Iterator[Rule]:
    """Only where 0 looks like a wall: a temperature that stayed above it will not for long."""
    low, high = map(float, extremes(trace))
    if low < 0 or not (means := trace.known("mean")):
        return
    mean = float(np.mean(np.array(means, dtype=float)))
    skewed = high - mean > 2 * (mean - low)
    if low == 0 or skewed or low > (high - low) / 2 or trace.type == "integer":
        side = "above" if low > 0 and trace.type == "number" and trace.count >= 100 else "min"
        why = f"{short(low)} to {short(high)} in {counted(trace.count, 'row')}"
        yield Rule("range", "range", {"column": trace.name, side: 0}, why, exact=True)


def leads(seen: Seen, trace: Trace) -> list[int] | None:
    """By how many days its newest value lay after the partition's date, where all are known."""
    pairs = list(zip(trace.each("last"), seen.days, strict=True))
    known = [(last - day).days for last, day in pairs if isinstance(last, date) and day]
    return known if len(known) == len(pairs) else None


def _dates(seen: Seen, trace: Trace) -> Iterator[Rule]:
    firsts, lasts, ahead = trace.known("first"), trace.known("last"), leads(seen, trace)
    if not all(isinstance(day, date) for day in (*firsts, *lasts)):
        return
    params = {"column": trace.name}
    daily = firsts == lasts and len(set(lasts)) == len(seen.rows)
    earliest = min(
        (t for t in seen.columns.values() if t.type in TEMPORAL and t.known("last")),
        key=lambda other: str(max(other.known("last"))),
    )
    if daily and ahead and not any(ahead):
        why = "the date of its partition, in each; needs --as-of"
        yield Rule("matches_partition", "partition_matches", params, why)
    if max(lasts) <= date.today() and (
        max(ahead) <= 0 if ahead else trace is earliest and (daily or not seen.has_history)
    ):
        why = "none lay after its partition's date" if ahead else "none lay after today"
        yield Rule("not_in_future", "not_in_future", params, why)
    # Placeholders such as 1970-01-01 lie far before anything real.
    years = math.ceil((max(lasts) - min(firsts)).days / 365) or 1
    if (year := min(firsts).year - years) > 1970:
        why = f"the earliest was {min(firsts)}"
        yield Rule("range", "range", params | {"min": date(year, 1, 1)}, why)
