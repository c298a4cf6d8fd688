"""Numbers, lists and users' text, put into messages."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction

# Control characters, and those that reorder the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_have(count: int) -> str:
    return f"{counted(count, 'row')} {'has' if count == 1 else 'have'}"


def percent(share: Fraction) -> str:
    """A share with as many decimals as it takes not to look like 0% or 100%."""
    exact = share * 100
    places = 1
    while (shown := round(exact, places)) in (0, 100) and shown != exact:
        places += 1
    return f"{Decimal(shown.numerator) / shown.denominator:,f}%"


def short(number: float) -> str:
    """About four digits of a number, and all of its whole part."""
    if abs(number) >= 1e15 or 0 < abs(number) < 1e-4:
        return f"{number:.4g}"
    return f"{number:,.0f}" if abs(number) >= 9999.5 else f"{number + 0:,.5g}"


def some(items: Sequence[object], shown: int = 3, total: int | None = None) -> str:
    """The first few items, and how many more there are."""
    first = items[:shown]
    more = (len(items) if total is None else total) - len(first)
    return ", ".join(map(str, first)) + (f" and {more:,} more" if more else "")


def closest(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, or else all of them."""
    by_case = {option.casefold(): option for option in known}
    if near := get_close_matches(word.casefold(), by_case, n=1, cutoff=0.6):
        return f"Did you mean {by_case[near[0]]!r}?"
    return (
        f"Choose from: {some([w if w.isidentifier() else repr(w) for w in by_case.values()], 30)}."
        if by_case
        else "It takes none."
    )


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def printable(text: str) -> str:
    """Text on one line that cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
