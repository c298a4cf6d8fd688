"""Shares the false alarm budget: each next limit is the one that catches most for its risk."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from dqgate.authoring.suggest.limits import as_percent, risk_at
from dqgate.authoring.suggest.model import Rule
from dqgate.authoring.suggest.signals import Signal
from dqgate.wording import short

_WIDTHS = (24, 16, 11, 8, 6.5, 5.5, 4.5, 3.5, 2.5)  # in spreads
_NOT_A_LAW = 0.005  # assumed: the chance that a rule which always held breaks in as long again
_WORTH_A_RULE, _WORTH_A_CHANGE = 0.95, 0.25  # in faults that nothing else catches
_PRICE_OF_A_RULE = 1e-4  # as risk, so that the suite stays short


class Limit(NamedTuple):
    signal: int
    side: int
    value: Decimal
    risk: float
    caught: int  # a bit for each fault in each partition


def shared(budget: float, rules: list[Rule], signals: Sequence[Signal], size: int) -> list[Rule]:
    """The rules within half of the budget, and bands for what they leave."""
    rules = _within(budget / 2, rules, size)
    places: dict[tuple[str, str, Any], int] = {}
    offers = [limit for at, s in enumerate(signals) for limit in _limits(at, s, places, size)]
    chosen = _choose(offers, budget - sum(rule.risk for rule in rules), size)
    for at, own in sorted(chosen.items()):
        caught = own.get(-1, _NONE).caught | own.get(1, _NONE).caught
        kinds = [k for (_, k, _), place in places.items() if _count(caught, place, size) > size / 2]
        _add(rules, signals[at], own, list(dict.fromkeys(kinds)))
    return rules


_NONE = Limit(0, 0, Decimal(0), 0.0, 0)


def _count(caught: int, place: int, size: int) -> int:
    return (caught >> place & (1 << size) - 1).bit_count()


def _within(allowed: float, rules: list[Rule], size: int) -> list[Rule]:
    """Over the budget, warnings first tolerate one stray row, and then the riskiest go."""
    for rule in (rule for rule in rules if rule.exact):
        rule.risk = _NOT_A_LAW / size
    soft = [rule for rule in reversed(rules) if rule.exact and not rule.critical]
    for rule in sorted(soft, key=lambda rule: rule.type in ("not_null", "unique_key")):
        if sum(other.risk for other in rules) > allowed:
            rule.tolerance, rule.risk = 1, rule.risk / size
            rule.evidence += "; one stray is tolerated, for the budget"
    while sum(rule.risk for rule in rules) > 2 * allowed:
        riskiest = max((r for r in rules if not r.critical), key=lambda r: r.risk, default=None)
        if not riskiest or not riskiest.risk:
            break
        rules = [rule for rule in rules if rule is not riskiest]
    return rules


def _limits(at: int, signal: Signal, places: dict[Any, int], size: int) -> Iterator[Limit]:
    starts = [places.setdefault((signal.column, *f), len(places) * size) for f in signal.faults]
    faulty = np.array(list(signal.faults.values()), dtype=float)
    for side in signal.sides:
        for width in _WIDTHS:
            if (value := signal.course.limit(side, width)) is None:
                continue
            if signal.whole:  # inwards, which lets the same whole numbers pass
                value = Decimal(math.floor(value) if side > 0 else math.ceil(value))
            beyond = np.packbits(side * faulty > side * float(value), axis=1, bitorder="little")
            caught = sum(
                int.from_bytes(bits.tobytes(), "little") << start
                for bits, start in zip(beyond, starts, strict=True)
            )
            if caught:
                yield Limit(at, side, value, risk_at(width, size), caught)


def _choose(offers: list[Limit], budget: float, size: int) -> dict[int, dict[int, Limit]]:
    chosen: dict[int, dict[int, Limit]] = defaultdict(dict)
    covered = 0
    while True:
        best, best_worth, best_cost, standing = None, 0.0, 0.0, []
        for offer in offers:
            gain = (offer.caught & ~covered).bit_count() / size
            if gain < _WORTH_A_CHANGE:
                continue
            standing.append(offer)
            is_new = offer.signal not in chosen
            cost = offer.risk - (0 if is_new else chosen[offer.signal].get(offer.side, _NONE).risk)
            worth = gain / (max(cost, 1e-9) + _PRICE_OF_A_RULE * is_new)
            if cost <= budget and worth > best_worth and (gain >= _WORTH_A_RULE or not is_new):
                best, best_worth, best_cost = offer, worth, cost
        if best is None:
            return _without_the_idle(chosen, size)
        chosen[best.signal][best.side] = best
        offers, budget, covered = standing, budget - best_cost, covered | best.caught


def _without_the_idle(
    chosen: dict[int, dict[int, Limit]], size: int
) -> dict[int, dict[int, Limit]]:
    """A band that was chosen early may since have been outdone by others."""
    for at in list(chosen):
        own = others = 0
        for limit in (limit for sides in chosen.values() for limit in sides.values()):
            if limit.signal == at:
                own |= limit.caught
            else:
                others |= limit.caught
        if (own & ~others).bit_count() / size < _WORTH_A_RULE:
            del chosen[at]
    return chosen


def _add(rules: list[Rule], signal: Signal, limits: dict[int, Limit], kinds: list[str]) -> None:
    risk = sum(limit.risk for limit in limits.values())
    bounds = {"min" if side < 0 else "max": limits[side].value for side in sorted(limits)}
    low, high = float(signal.course.values.min()), float(signal.course.values.max())
    rule = Rule(signal.name, signal.type, signal.params | bounds, "", signal.column, risk=risk)
    if signal.type == "not_null":
        rule.params, rule.tolerance = signal.params, as_percent(bounds["max"])
        rule.evidence = f"{100 * low:.3g}% to {100 * high:.3g}% were missing"
    elif signal.type == "range":
        rule.evidence = f"none was further from 0 than {short(high)}"
        if "min" in signal.params:
            rule.params["min"] = -bounds["max"]
        for sign in (other for other in rules if other.name == rule.name):
            sign.params |= bounds
            sign.risk += risk
            return
    else:
        rule.evidence = f"was {short(low)}" + f" to {short(high)}" * (short(low) != short(high))
        rule.evidence += f"; catches {', '.join(kinds[:2])}" * bool(kinds)
    rules.append(rule)
