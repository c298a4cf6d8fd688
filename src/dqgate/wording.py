"""Numbers, lists and users' text, put into messages."""

import re
import shlex
from collections.abc import Iterable, Sequence
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction

# Control characters, and those that reorder the text around them.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_have(count: int) -> str:
    """Returns "1 row has" or, for example, "2 rows have"."""
    return f"{counted(count, 'row')} {'has' if count == 1 else 'have'}"


def percent(share: Fraction) -> str:
    """Returns a share in per cent, with enough decimals not to look like 0% or 100%."""
    exact = share * 100
    places = 1
    shown = round(exact, places)
    while shown in (0, 100) and shown != exact:
        places += 1
        shown = round(exact, places)
    return f"{Decimal(shown.numerator) / shown.denominator:,f}%"


def short(number: float) -> str:
    """Returns a number with four or five digits, or with all of a longer whole part."""
    if abs(number) >= 1e15 or 0 < abs(number) < 1e-4:
        return f"{number:.4g}"
    if abs(number) >= 9999.5:
        return f"{number:,.0f}"
    return f"{number + 0:,.5g}"  # adding 0 turns -0.0 into 0.0


def some(items: Sequence[object], shown: int = 3, total: int | None = None) -> str:
    """Returns the first few items, and how many more there are: of `total`, if it is given."""
    first = items[:shown]
    text = ", ".join(map(str, first))
    more = (len(items) if total is None else total) - len(first)
    return f"{text} and {more:,} more" if more else text


def closest(word: str, known: Iterable[str]) -> str:
    """Returns a sentence that names the nearest known word, or else all of them."""
    by_case = {option.casefold(): option for option in known}
    if near := get_close_matches(word.casefold(), by_case, n=1, cutoff=0.6):
        return f"Did you mean {by_case[near[0]]!r}?"
    if not by_case:
        return "It takes none."
    options = [option if option.isidentifier() else repr(option) for option in by_case.values()]
    return f"Choose from: {some(options, 30)}."


def clipped(text: str, width: int) -> str:
    """Returns the text, cut to `width` characters with an ellipsis if it is longer."""
    return text if len(text) <= width else text[: width - 3] + "..."


def printable(text: str) -> str:
    """Returns the text on one line, with the characters that could steer a terminal escaped."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def read_flag(key: str, value: object) -> str:
    """Returns the flag that sets one `read` option, ready to paste into a shell."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return f"--read {key}={shlex.quote(text)}"


def read_setting(key: str, value: object) -> str:
    """Returns how a message names a `read` option: for a suite, and as a flag with a value."""
    return f"read.{key} ({read_flag(key, value)})"
