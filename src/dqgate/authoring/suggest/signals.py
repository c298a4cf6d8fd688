"""The statistics that could get a band, and what each would read after a fault.

No data is altered: a fault's effect follows from the figures, as a tenfold unit does for a median.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from dqgate.authoring.suggest.column_rules import calendar_range, leads, missing
from dqgate.authoring.suggest.keys import is_named_as_id
from dqgate.authoring.suggest.limits import Course
from dqgate.authoring.suggest.model import Rule, Seen, Trace
from dqgate.authoring.suggest.observing import DISTINCT, OF_NUMBERS, OF_TEXT
from dqgate.columns import NUMERIC, TEMPORAL
from dqgate.sql import literal

Faults = dict[tuple[str, Any], Any]  # by kind and degree: the statistic in each partition
_FACTORS = (0.001, 0.05, 0.2, 0.5, 0.67, 1.5, 2, 5, 20, 1000)
_SHARES = (0.05, 0.2, 0.4, 0.7, 0.98)


@dataclass
class Signal:
    name: str
    column: str
    type: str  # of the check that holds it
    params: dict[str, Any]
    course: Course
    faults: Faults
    sides: tuple[int, ...] = (-1, 1)
    whole: bool = False


def signals(seen: Seen, rules: Sequence[Rule]) -> list[Signal]:
    rows = np.array(seen.rows, dtype=float)
    lost = {("lost rows", f): rows * f for f in (0.05, 0.2, 0.35, 0.45, 0.55, 0.6, 0.7, 0.8, 0.87)}
    more = {("extra rows", f): rows * f for f in (1.15, 1.3, 1.6, 1.9, 3, 5)}
    course = Course.of(rows, "log", max(0.015, 0.4 / rows.mean()))
    found = [Signal("rows", "", "row_count", {}, course, lost | more, whole=True)]
    listed = {rule.column for rule in rules if rule.type == "allowed_values"}
    with np.errstate(all="ignore"):
        for trace in seen.columns.values():
            found += _gaps(seen, trace)
            if trace.sensitive or min(trace.each("count")) < 1:
                continue
            if trace.type in TEMPORAL:
                found += _times(seen, trace, rules)
            elif trace.name in listed or trace.type == "boolean":
                found += _mix(trace)
            elif trace.type == "text":
                found += _text(trace)
            elif trace.type in NUMERIC and not calendar_range(trace):
                found += _numbers(seen, trace)
            if trace.name in listed or trace.type == "text" or is_named_as_id(trace.name):
                found += _variety(seen, trace, trace.name in listed)
    return [signal for signal in found if np.isfinite(signal.course.spread)]


def _series(trace: Trace, figure: str) -> Any:
    """NaN where it is unknown."""
    return np.array(trace.each(figure), dtype=float)


def _metric(trace: Trace, name: str, sql: str, course: Course, faults: Faults) -> Signal:
    params = {"sql": sql.format(trace.sql)}
    return Signal(f"{trace.name}_{name}", trace.name, "metric", params, course, faults)


def _raised(kind: str, shares: Any) -> Faults:
    return {(kind, part): shares + part * (1 - shares) for part in _SHARES}


def _gaps(seen: Seen, trace: Trace) -> Iterator[Signal]:
    rows = np.array(seen.rows)
    if (shares := np.array(missing(seen, trace)) / rows).any():
        course = Course.of(shares, "share", 0.2, rows)
        faults = _raised("missing values", shares) | {("missing values", 1): np.ones(len(rows))}
        params = {"column": trace.name}
        yield Signal(f"{trace.name}_present", trace.name, "not_null", params, course, faults, (1,))


def _numbers(seen: Seen, trace: Trace) -> Iterator[Signal]:
    if is_named_as_id(trace.name):  # ids grow, and their size means nothing
        return
    counts, low, high = (_series(trace, figure) for figure in ("count", "min", "max"))
    numeric = [t for t in seen.columns.values() if t.type in NUMERIC and not t.sensitive]
    at = numeric.index(trace)
    beside = [other for other in numeric[max(at - 1, 0) : at + 2] if other is not trace]
    spread, signed = _series(trace, "spread"), low.min() < 0

    def moved(figure: str) -> Faults:
        return {("another column's values", other.name): _series(other, figure) for other in beside}

    # The median of a few distinct values leaps, where their mean moves a little.
    steady = trace.values is None and len(set(trace.each("median"))) > len(counts) / 4
    for figure in ["mean", "size"] if signed else ["median", "mean"] if steady else ["mean"]:
        values = _series(trace, figure)
        faults = {("a change of unit", f): values * f for f in _FACTORS} | moved(figure)
        if figure != "size":
            faults |= {("a shift", k): values + k * spread for k in (-2, -1, 1, 2)}
        if signed and figure == "mean":
            faults["a change of sign", 1] = -values
            course = Course.of(values, "plain", 0.1 * _series(trace, "size").mean())
        elif (values > 0).all():
            course = Course.of(values, "log", 0.04)
        else:
            continue
        yield _metric(trace, figure, OF_NUMBERS[figure], course, faults)
    if (spread > 0).all():
        faults = {("one value throughout", k): spread * 0 for k in (1, 2)} | moved("spread")
        faults |= {("a change of unit", f): spread * f for f in _FACTORS}
        course = Course.of(spread, "log", max(0.15, 1 / np.sqrt(counts.mean())))
        yield _metric(trace, "spread", OF_NUMBERS["spread"], course, faults)
    if not (low > 0).all() or trace.type == "integer":
        zeros = _series(trace, "zeros")
        course = Course.of(zeros, "share", 0.3, counts)
        yield _metric(trace, "zeros", OF_NUMBERS["zeros"], course, _raised("zeros", zeros))
    if trace.type == "number":
        whole = _series(trace, "whole")
        faults = {("lost decimals", 1): np.ones(len(whole))}
        course = Course.of(whole, "share", 0.3, counts)
        yield _metric(trace, "whole", OF_NUMBERS["whole"], course, faults)
    yield from _extremes(trace, np.maximum(high, -low), signed)


def _extremes(trace: Trace, reach: Any, signed: bool) -> Iterator[Signal]:
    if (reach > 0).all():
        faults = {("wild values", f): reach * f for f in (5, 30, 1000)}
        params = {"column": trace.name} | ({"min": None} if signed else {})  # None: minus the max
        course = Course.of(reach, "log", 0.12)
        yield Signal(f"{trace.name}_range", trace.name, "range", params, course, faults, (1,))


def _text(trace: Trace) -> Iterator[Signal]:
    lengths, counts = _series(trace, "length"), _series(trace, "count")
    regex = trace.shape.regex
    if (regex is None or "+" in regex) and (lengths > 0).all():
        faults = {("cut or longer text", f): lengths * f for f in (0.3, 0.6, 0.8, 1.25, 1.6, 3)}
        yield _metric(trace, "length", OF_TEXT["length"], Course.of(lengths, "log", 0.02), faults)
    if regex is None or "A-Za-z" in regex:
        for case in ("upper", "lower"):
            shares = _series(trace, case)
            course = Course.of(shares, "share", 0.2, counts)
            yield _metric(trace, case, OF_TEXT[case], course, _raised(f"{case} case", shares))


def _variety(seen: Seen, trace: Trace, is_listed: bool) -> Iterator[Signal]:
    distinct = _series(trace, "distinct")
    if not distinct.min() > 1 or seen.key == [trace.name]:  # a key's is the number of rows
        return
    faults = {("lost values", f): np.maximum(distinct * f // 1, 1) for f in (0, 0.3, 0.6, 0.85)}
    if not is_listed:
        new = _series(trace, "count") - distinct
        faults |= {("garbled text", part): distinct + part * new for part in (0.03, 0.1, 0.5)}
    course = Course.of(distinct, "log", 0.02)
    signal = _metric(trace, "distinct", DISTINCT, course, faults)
    signal.whole = True
    yield signal


def _mix(trace: Trace) -> Iterator[Signal]:
    totals: Counter[str] = sum(trace.values or (), Counter())
    if trace.values and len(totals) > 1 and max(totals.values()) > totals.total() / 5:
        top, counts = max(sorted(totals), key=lambda value: totals[value]), _series(trace, "count")
        shares = np.array([own[top] for own in trace.values]) / counts
        faults = {("another mix", to): shares + (to - shares) * 0.9 for to in (0, 1)}
        faults |= {("another mix", to + 2): (shares + to) / 2 for to in (0, 1)}
        value = literal(top) if trace.type == "text" else top
        signal = _metric(trace, "mix", "", Course.of(shares, "share", 0.15, counts), faults)
        signal.params["sql"] = f"avg(CAST({trace.sql} = {value} AS INTEGER))"
        yield signal


def _times(seen: Seen, trace: Trace, rules: Sequence[Rule]) -> Iterator[Signal]:
    firsts, lasts = trace.each("first"), trace.each("last")
    if not all(isinstance(day, date) for day in (*firsts, *lasts)):
        return
    newest, oldest = (f"CAST({end}({{0}}) AS DATE)" for end in ("max", "min"))
    spans = np.array([(last - first).days for first, last in zip(firsts, lasts, strict=True)])
    faults = {("stray dates", days): spans + days for days in (5, 30, 365)}
    sql = f"date_diff('day', {oldest}, {newest})"
    # The zone of a timestamp can move it to the next day, so the floor leaves room for that.
    made = [_metric(trace, "days_spanned", sql, Course.of(spans, "plain", 0.25), faults)]
    matched = any(r.column == trace.name and r.type == "partition_matches" for r in rules)
    if not matched and (ahead := leads(seen, trace)):
        faults = {
            ("stale or future dates", d): np.add(ahead, d) for d in (-365, -30, -5, 5, 30, 365)
        }
        sql = f"date_diff('day', $as_of, {newest})"
        made.append(_metric(trace, "days_ahead", sql, Course.of(ahead, "plain", 0.25), faults))
    for signal in made:
        signal.whole = True
    yield from made
