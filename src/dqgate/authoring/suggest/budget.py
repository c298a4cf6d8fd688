"""Shares the false alarm budget: each next limit is the one that catches most for its risk.

A set of caught faults is an integer. Each fault has a run of bits in it, one for each partition,
and a bit is set where a limit would catch that fault in that partition.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from dqgate.authoring.suggest.limits import as_percent, risk_at
from dqgate.authoring.suggest.model import Rule
from dqgate.authoring.suggest.signals import Signal
from dqgate.wording import short

_WIDTHS = (24, 16, 11, 8, 6.5, 5.5, 4.5, 3.5, 2.5)  # in spreads
# This is assumed to be the chance that a rule which always held breaks in as many partitions again.
_CHANCE_OF_AN_EXCEPTION = 0.005
# A new rule, or a change to one, must catch this many faults that nothing else catches.
_WORTH_A_RULE = 0.95
_WORTH_A_CHANGE = 0.25
_PRICE_OF_A_RULE = 1e-4  # as risk, so that the suite stays short


class Limit(NamedTuple):
    """One side of a band that could be chosen."""

    signal: int  # its index
    side: int
    value: Decimal
    risk: float
    caught: int


Band = dict[int, Limit]  # by side
FirstBits = dict[tuple[Any, ...], int]  # where the bits of each (column, kind, degree) start


def rules_within_budget(
    budget: float, rules: list[Rule], signals: Sequence[Signal], partitions: int
) -> list[Rule]:
    """Returns the rules within half of the budget, and bands for what they leave."""
    rules = _relaxed(budget / 2, rules, partitions)
    first_bits: FirstBits = {}
    offers: list[Limit] = []
    for index, signal in enumerate(signals):
        offers += _limits(index, signal, first_bits, partitions)
    bands = _choose(offers, budget - _total_risk(rules), partitions)
    for index, band in sorted(bands.items()):
        kinds = _kinds_caught(_caught_by(band.values()), first_bits, partitions)
        _add_band(rules, signals[index], band, kinds)
    return rules


def _total_risk(rules: Iterable[Rule]) -> float:
    return sum(rule.risk for rule in rules)


def _caught_by(limits: Iterable[Limit]) -> int:
    caught = 0
    for limit in limits:
        caught |= limit.caught
    return caught


def _kinds_caught(caught: int, first_bits: FirstBits, partitions: int) -> list[str]:
    """Returns the kinds of fault that are caught in more than half of the partitions."""
    one_fault = (1 << partitions) - 1
    kinds = []
    for (_, kind, _), first_bit in first_bits.items():
        times_caught = ((caught >> first_bit) & one_fault).bit_count()
        if times_caught > partitions / 2 and kind not in kinds:
            kinds.append(kind)
    return kinds


def _relaxed(allowed: float, rules: list[Rule], partitions: int) -> list[Rule]:
    """Returns the rules with less risk: warnings tolerate one stray row, then the riskiest go."""
    for rule in rules:
        if rule.exact:
            rule.risk = _CHANCE_OF_AN_EXCEPTION / partitions
    warnings = [rule for rule in reversed(rules) if rule.exact and not rule.critical]
    for rule in sorted(warnings, key=lambda rule: rule.type in ("not_null", "unique_key")):
        if _total_risk(rules) > allowed:
            rule.tolerance = 1
            rule.risk /= partitions
            rule.evidence += "; one stray is tolerated, for the budget"
    while _total_risk(rules) > 2 * allowed:
        riskiest = max((r for r in rules if not r.critical), key=lambda r: r.risk, default=None)
        if not riskiest or not riskiest.risk:
            break
        rules = [rule for rule in rules if rule is not riskiest]
    return rules


def _limits(index: int, signal: Signal, first_bits: FirstBits, partitions: int) -> Iterator[Limit]:
    """Yields a signal's limits that catch a fault. It gives each new fault its bits."""
    starts = [
        first_bits.setdefault((signal.column, *fault), len(first_bits) * partitions)
        for fault in signal.faults
    ]
    faulty = np.array(list(signal.faults.values()), dtype=float)
    for side in signal.sides:
        for width in _WIDTHS:
            if (value := signal.variation.limit(side, width)) is None:
                continue
            if signal.whole:  # Rounding inwards lets the same whole numbers pass.
                value = Decimal(math.floor(value) if side > 0 else math.ceil(value))
            is_beyond = faulty > float(value) if side > 0 else faulty < float(value)
            packed = np.packbits(is_beyond, axis=1, bitorder="little")
            caught = sum(
                int.from_bytes(bits.tobytes(), "little") << start
                for bits, start in zip(packed, starts, strict=True)
            )
            if caught:
                yield Limit(index, side, value, risk_at(width, partitions), caught)


def _choose(offers: list[Limit], budget: float, partitions: int) -> dict[int, Band]:
    """Returns the bands by signal, taking the best offer each time until none is worth its risk."""
    bands: dict[int, Band] = defaultdict(dict)
    covered = 0
    while True:
        best: Limit | None = None
        best_worth = best_cost = 0.0
        still_useful = []
        for offer in offers:
            gain = (offer.caught & ~covered).bit_count() / partitions
            if gain < _WORTH_A_CHANGE:
                continue
            still_useful.append(offer)
            is_new_rule = offer.signal not in bands
            if is_new_rule and gain < _WORTH_A_RULE:
                continue
            replaced = bands.get(offer.signal, {}).get(offer.side)
            cost = offer.risk - replaced.risk if replaced else offer.risk
            price = _PRICE_OF_A_RULE if is_new_rule else 0
            worth = gain / (max(cost, 1e-9) + price)
            if cost <= budget and worth > best_worth:
                best = offer
                best_worth = worth
                best_cost = cost
        if best is None:
            return _without_redundant(bands, partitions)
        bands[best.signal][best.side] = best
        offers = still_useful
        budget -= best_cost
        covered |= best.caught


def _without_redundant(bands: dict[int, Band], partitions: int) -> dict[int, Band]:
    """Removes each band that was chosen early, but catches little that later ones do not."""
    for index in list(bands):
        own = _caught_by(bands[index].values())
        others = _caught_by(
            limit for other, band in bands.items() if other != index for limit in band.values()
        )
        if (own & ~others).bit_count() / partitions < _WORTH_A_RULE:
            del bands[index]
    return bands


def _add_band(rules: list[Rule], signal: Signal, band: Band, kinds: list[str]) -> None:
    """Adds a band to the rules: as a rule of its own, or to the column's `range`."""
    risk = sum(limit.risk for limit in band.values())
    bounds = {"min" if side < 0 else "max": band[side].value for side in sorted(band)}
    low = float(signal.variation.values.min())
    high = float(signal.variation.values.max())
    rule = Rule(signal.name, signal.type, signal.params | bounds, "", signal.column, risk=risk)
    if signal.type == "not_null":
        rule.params = signal.params
        rule.tolerance = as_percent(bounds["max"])
        rule.evidence = f"{100 * low:.3g}% to {100 * high:.3g}% were missing"
    elif signal.type == "range":
        rule.evidence = f"none was further from 0 than {short(high)}"
        if "min" in signal.params:
            rule.params["min"] = -bounds["max"]
        if existing := next((other for other in rules if other.name == rule.name), None):
            existing.params |= bounds
            existing.risk += risk
            return
    else:
        rule.evidence = f"was {short(low)}"
        if short(high) != short(low):
            rule.evidence += f" to {short(high)}"
        if kinds:
            rule.evidence += f"; catches {', '.join(kinds[:2])}"
    rules.append(rule)
