"""Says how a column's values moved, from the details of a `distribution_drift` check."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any, NamedTuple

from dqgate.wording import clipped, percent, short, some

_OTHER = "(other)"  # the bin of the categories that were too rare to keep
_MOST_NAMES = 20  # of new or lost categories that a report lists
_LEAST_OUTSIDE = 0.01  # a smaller share outside the baseline's range is not worth a sentence
_ROUNDING = 1e-5  # of the shares in a report


class Share(NamedTuple):
    """The share of the values that a label describes, in the baseline and in the batch."""

    label: str
    before: float
    now: float

    @property
    def change(self) -> float:
        return self.now - self.before


def largest_move(details: Mapping[str, Any]) -> str:
    """Returns a sentence on the share that changed most."""
    bins = [Share(*one) for one in details["bins"]]
    # What one bin gains another often loses. The gain says where the values went.
    most = max(bins, key=lambda one: abs(one.change) + (_ROUNDING if one.change > 0 else 0))
    is_numeric = details.get("test") == "ks"
    if abs(most.change) < _ROUNDING:
        return f"The {'' if is_numeric else 'commonest '}values have the same shares as before."
    if not is_numeric:
        name = "among the rarest" if most.label == _OTHER else _quoted(most.label)
        return _share_sentence(most._replace(label=name))
    sides = _sides_of_each_cut(bins)
    widest = max(sides, key=lambda side: side.change)
    # A move up or down says more than one bin does, unless that bin changed far more.
    if widest.change >= 0.8 * abs(most.change):
        return _share_sentence(widest)
    is_span = most.label.count(" ") == 2 and not most.label.startswith("up to")
    return _share_sentence(most._replace(label=f"in the range {most.label}") if is_span else most)


def _sides_of_each_cut(bins: Sequence[Share]) -> list[Share]:
    """Returns the shares below and above each point at which two bins of numbers meet."""
    befores = accumulate(one.before for one in bins)
    nows = accumulate(one.now for one in bins)
    sides: list[Share] = []
    for lower, upper, before, now in zip(bins, bins[1:], befores, nows, strict=False):
        cut = lower.label.split()[-1]
        if upper.label == cut:  # The value at the cut has a bin of its own.
            below, above = f"below {cut}", f"{cut} or more"
        elif lower.label == cut and not sides:  # No value lies below it.
            below, above = cut, f"above {cut}"
        else:
            below, above = f"{cut} or less", f"above {cut}"
        sides += [Share(below, before, now), Share(above, 1 - before, 1 - now)]
    return sides


def _share_sentence(share: Share) -> str:
    now, before = _percent(share.now), _percent(share.before)
    return f"{now} of the values are now {share.label}, against {before} before."


def other_moves(details: Mapping[str, Any]) -> list[str]:
    """Returns sentences on new and lost categories, and on values outside the baseline's range."""
    sentences = []
    for key, words in (("new_categories", "New"), ("missing_categories", "No longer there")):
        names = [_quoted(str(name)) for name in details.get(key, ())]
        if len(names) >= _MOST_NAMES:
            sentences.append(f"{words}: {', '.join(names[:3])} and many more.")
        elif names:
            sentences.append(f"{words}: {some(names)}.")
    if (outside := details.get("outside_range", 0)) >= _LEAST_OUTSIDE:
        sentences.append(
            f"{_percent(outside)} lie outside the baseline's range "
            f"({_span(*details['baseline_range'])}); the range is now {_span(*details['range'])}."
        )
    return sentences


def _span(low: float, high: float) -> str:
    return f"only {short(low)}" if low == high else f"{short(low)} to {short(high)}"


def _quoted(category: str) -> str:
    return f"'{clipped(category, 100)}'"


def _percent(share: float) -> str:
    """Returns a share in per cent. A sum of rounded shares may miss 0 or 1 by a trace."""
    is_all_or_none = abs(share - round(share)) < _ROUNDING / 2
    return percent(Fraction(round(share) if is_all_or_none else share))
