"""The statistics that could get a band, and what each would read after a fault.

No data is altered: a fault's effect follows from the figures, as a tenfold unit does for a median.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from dqgate.authoring.suggest.column_rules import calendar_range, days_ahead, missing
from dqgate.authoring.suggest.figures import DISTINCT, OF_NUMBERS, OF_TEXT
from dqgate.authoring.suggest.keys import is_named_as_id
from dqgate.authoring.suggest.limits import Variation
from dqgate.authoring.suggest.model import ColumnHistory, Observations, Rule
from dqgate.columns import NUMERIC, TEMPORAL
from dqgate.sql import literal

Faults = dict[tuple[str, Any], Any]  # by kind and degree: the statistic in each partition
_FACTORS = (0.001, 0.05, 0.2, 0.5, 0.67, 1.5, 2, 5, 20, 1000)
_SHARES = (0.05, 0.2, 0.4, 0.7, 0.98)


@dataclass
class Signal:
    """A statistic that could get a band."""

    name: str
    column: str
    type: str  # of the check that holds it
    params: dict[str, Any]
    variation: Variation
    faults: Faults
    sides: tuple[int, ...] = (-1, 1)  # -1 for a lower limit, 1 for an upper one
    whole: bool = False  # whether it is a whole number


def signals(seen: Observations, rules: Sequence[Rule]) -> list[Signal]:
    rows = np.array(seen.rows, dtype=float)
    lost = {("lost rows", f): rows * f for f in (0.05, 0.2, 0.35, 0.45, 0.55, 0.6, 0.7, 0.8, 0.87)}
    more = {("extra rows", f): rows * f for f in (1.15, 1.3, 1.6, 1.9, 3, 5)}
    variation = Variation.of(rows, "log", max(0.015, 0.4 / rows.mean()))
    found = [Signal("rows", "", "row_count", {}, variation, lost | more, whole=True)]
    listed = {rule.column for rule in rules if rule.type == "allowed_values"}
    with np.errstate(all="ignore"):
        for history in seen.columns.values():
            found += _missing_share(seen, history)
            if history.sensitive or min(history.each("count")) < 1:
                continue
            if history.type in TEMPORAL:
                found += _times(seen, history, rules)
            elif history.name in listed or history.type == "boolean":
                found += _top_share(history)
            elif history.type == "text":
                found += _text(history)
            elif history.type in NUMERIC and not calendar_range(history):
                found += _numbers(seen, history)
            if history.name in listed or history.type == "text" or is_named_as_id(history.name):
                found += _distinct_count(seen, history, history.name in listed)
    return [signal for signal in found if np.isfinite(signal.variation.spread)]


def _series(history: ColumnHistory, figure: str) -> Any:
    """Returns a figure of each partition as an array, with NaN where it is unknown."""
    return np.array(history.each(figure), dtype=float)


def _metric(
    history: ColumnHistory, name: str, sql: str, variation: Variation, faults: Faults
) -> Signal:
    params = {"sql": sql.format(history.sql)}
    return Signal(f"{history.name}_{name}", history.name, "metric", params, variation, faults)


def _raised(kind: str, shares: Any) -> Faults:
    """Returns the shares after a fault has hit each of `_SHARES` of the other rows."""
    return {(kind, part): shares + part * (1 - shares) for part in _SHARES}


def _missing_share(seen: Observations, history: ColumnHistory) -> Iterator[Signal]:
    rows = np.array(seen.rows)
    if (shares := np.array(missing(seen, history)) / rows).any():
        variation = Variation.of(shares, "share", 0.2, rows)
        faults = _raised("missing values", shares) | {("missing values", 1): np.ones(len(rows))}
        params = {"column": history.name}
        yield Signal(
            f"{history.name}_present", history.name, "not_null", params, variation, faults, (1,)
        )


def _numbers(seen: Observations, history: ColumnHistory) -> Iterator[Signal]:
    if is_named_as_id(history.name):  # ids grow, and their size means nothing
        return
    counts, low, high = (_series(history, figure) for figure in ("count", "min", "max"))
    numeric = [t for t in seen.columns.values() if t.type in NUMERIC and not t.sensitive]
    at = numeric.index(history)
    beside = [other for other in numeric[max(at - 1, 0) : at + 2] if other is not history]
    spread = _series(history, "spread")
    signed = low.min() < 0

    def of_neighbours(figure: str) -> Faults:
        return {("another column's values", other.name): _series(other, figure) for other in beside}

    # The median of a few distinct values leaps, where their mean moves a little.
    steady = history.values is None and len(set(history.each("median"))) > len(counts) / 4
    if signed:
        figures = ["mean", "size"]
    elif steady:
        figures = ["median", "mean"]
    else:
        figures = ["mean"]
    for figure in figures:
        values = _series(history, figure)
        faults = {("a change of unit", f): values * f for f in _FACTORS} | of_neighbours(figure)
        if figure != "size":
            faults |= {("a shift", k): values + k * spread for k in (-2, -1, 1, 2)}
        if signed and figure == "mean":
            faults["a change of sign", 1] = -values
            variation = Variation.of(values, "plain", 0.1 * _series(history, "size").mean())
        elif (values > 0).all():
            variation = Variation.of(values, "log", 0.04)
        else:
            continue
        yield _metric(history, figure, OF_NUMBERS[figure], variation, faults)
    if (spread > 0).all():
        faults = {("one value throughout", k): spread * 0 for k in (1, 2)} | of_neighbours("spread")
        faults |= {("a change of unit", f): spread * f for f in _FACTORS}
        variation = Variation.of(spread, "log", max(0.15, 1 / np.sqrt(counts.mean())))
        yield _metric(history, "spread", OF_NUMBERS["spread"], variation, faults)
    if not (low > 0).all() or history.type == "integer":
        zeros = _series(history, "zeros")
        variation = Variation.of(zeros, "share", 0.3, counts)
        yield _metric(history, "zeros", OF_NUMBERS["zeros"], variation, _raised("zeros", zeros))
    if history.type == "number":
        whole = _series(history, "whole")
        faults = {("lost decimals", 1): np.ones(len(whole))}
        variation = Variation.of(whole, "share", 0.3, counts)
        yield _metric(history, "whole", OF_NUMBERS["whole"], variation, faults)
    yield from _extremes(history, np.maximum(high, -low), signed)


def _extremes(history: ColumnHistory, reach: Any, signed: bool) -> Iterator[Signal]:
    if (reach > 0).all():
        faults = {("wild values", f): reach * f for f in (5, 30, 1000)}
        params: dict[str, Any] = {"column": history.name}
        if signed:
            params["min"] = None  # It becomes minus the max, once that is chosen.
        variation = Variation.of(reach, "log", 0.12)
        yield Signal(
            f"{history.name}_range", history.name, "range", params, variation, faults, (1,)
        )


def _text(history: ColumnHistory) -> Iterator[Signal]:
    lengths = _series(history, "length")
    counts = _series(history, "count")
    regex = history.pattern.regex
    if (regex is None or "+" in regex) and (lengths > 0).all():
        faults = {("cut or longer text", f): lengths * f for f in (0.3, 0.6, 0.8, 1.25, 1.6, 3)}
        yield _metric(
            history, "length", OF_TEXT["length"], Variation.of(lengths, "log", 0.02), faults
        )
    if regex is None or "A-Za-z" in regex:
        for case in ("upper", "lower"):
            shares = _series(history, case)
            variation = Variation.of(shares, "share", 0.2, counts)
            yield _metric(history, case, OF_TEXT[case], variation, _raised(f"{case} case", shares))


def _distinct_count(
    seen: Observations, history: ColumnHistory, is_listed: bool
) -> Iterator[Signal]:
    distinct = _series(history, "distinct")
    if not distinct.min() > 1 or seen.key == [history.name]:  # A key has one for each row.
        return
    faults = {("lost values", f): np.maximum(distinct * f // 1, 1) for f in (0, 0.3, 0.6, 0.85)}
    if not is_listed:
        new = _series(history, "count") - distinct
        faults |= {("garbled text", part): distinct + part * new for part in (0.03, 0.1, 0.5)}
    variation = Variation.of(distinct, "log", 0.02)
    signal = _metric(history, "distinct", DISTINCT, variation, faults)
    signal.whole = True
    yield signal


def _top_share(history: ColumnHistory) -> Iterator[Signal]:
    totals: Counter[str] = sum(history.values or (), Counter())
    if history.values and len(totals) > 1 and max(totals.values()) > totals.total() / 5:
        top = max(sorted(totals), key=lambda value: totals[value])
        counts = _series(history, "count")
        shares = np.array([own[top] for own in history.values]) / counts
        faults = {("another mix", to): shares + (to - shares) * 0.9 for to in (0, 1)}
        faults |= {("another mix", to + 2): (shares + to) / 2 for to in (0, 1)}
        value = literal(top) if history.type == "text" else top
        signal = _metric(history, "mix", "", Variation.of(shares, "share", 0.15, counts), faults)
        signal.params["sql"] = f"avg(CAST({history.sql} = {value} AS INTEGER))"
        yield signal


def _times(seen: Observations, history: ColumnHistory, rules: Sequence[Rule]) -> Iterator[Signal]:
    firsts, lasts = history.each("first"), history.each("last")
    if not all(isinstance(day, date) for day in (*firsts, *lasts)):
        return
    newest, oldest = (f"CAST({end}({{0}}) AS DATE)" for end in ("max", "min"))
    spans = np.array([(last - first).days for first, last in zip(firsts, lasts, strict=True)])
    faults = {("stray dates", days): spans + days for days in (5, 30, 365)}
    sql = f"date_diff('day', {oldest}, {newest})"
    # The zone of a timestamp can move it to the next day, so the floor leaves room for that.
    made = [_metric(history, "days_spanned", sql, Variation.of(spans, "plain", 0.25), faults)]
    matched = any(r.column == history.name and r.type == "partition_matches" for r in rules)
    if not matched and (ahead := days_ahead(seen, history)):
        faults = {
            ("stale or future dates", d): np.add(ahead, d) for d in (-365, -30, -5, 5, 30, 365)
        }
        sql = f"date_diff('day', $as_of, {newest})"
        made.append(_metric(history, "days_ahead", sql, Variation.of(ahead, "plain", 0.25), faults))
    for signal in made:
        signal.whole = True
    yield from made
