"""How numbers and dates are written in text, as patterns that RE2 and Python both take."""

import re
from collections.abc import Iterable

_SIGN = r"[+-]?"
_EXPONENT = r"(?:[eE][+-]?\d{1,3})?"
_FIRST_GROUP = r"[1-9]\d{0,2}"  # of digits, before a mark between thousands
_INDIAN_GROUPS = r"[1-9]\d?(?:,\d\d)+,\d{3}"  # as in 12,34,567
SPACES = " '\u00a0\u202f\u2019"  # marks that can only be between groups of digits
# Unicode's white space, and the two spaces that have no width.
BLANKS = (
    " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u200b"
)
BLANK_CLASS = "\\s\v\x85\xa0\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
BLANK = f"[{BLANK_CLASS}]"
PAD = f"{BLANK}*"
MISSING_TOKENS = ("null", "nan", "na", "n/a", "#n/a", "none")


def number(decimal: str = ".", thousands: str = "") -> str:
    """Returns the pattern of a number with this decimal mark, and any of these between groups."""
    spellings = [r"\d+"]
    if thousands:
        spellings.append(rf"{_FIRST_GROUP}(?:[{thousands}]\d{{3}})+")
    if "," in thousands:
        spellings.append(_INDIAN_GROUPS)
    whole = f"(?:{'|'.join(spellings)})" if thousands else r"\d+"
    return rf"{_SIGN}(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+){_EXPONENT}"


YEAR = r"(?:[1-9]\d{3}|0001)"
_LAST_YEAR = r"(?:[1-9]\d{3}|\d\d)"  # At the end of a date, a year may have two digits.
_UP_TO_12 = r"(?:0?[1-9]|1[0-2])"
_ABOVE_12 = r"(?:1[3-9]|2\d|3[01])"
_MONTH = (
    r"(?i:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
CLOCK = r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))? ?([AaPp][Mm])?"
ZONE = r"(?:Z|UTC|GMT|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)"
TIME = rf"(?:T|,? +){CLOCK} ?{ZONE}?"

ISO_DATE = rf"{YEAR}-\d\d-\d\d"
YEAR_FIRST = rf"{YEAR}[-/.]\d\d?[-/.]\d\d?"
COMPACT = r"[12]\d{7}"
DAY_MONTH_NAME = rf"\d\d?[-/. ]+{_MONTH}[-/., ]+{_LAST_YEAR}"
MONTH_NAME_DAY = rf"{_MONTH}[-/. ]+\d\d?[-/., ]+{_LAST_YEAR}"


def year_last(first: str = r"\d\d?", second: str = r"\d\d?") -> str:
    """Returns the pattern of a date such as 13/02/2026, from those of its first two fields."""
    # With dashes, two digits at the end are as often the day: 26-02-12.
    return rf"(?:{first}[/.]{second}[/.]{_LAST_YEAR}|{first}-{second}-[1-9]\d{{3}})"


def _with_optional_time(pattern: str) -> str:
    return rf"(?:{pattern})(?:{TIME})?"


# A value is of the first kind that it matches. "point3" and "comma3" fit either decimal mark.
NUMBER_KINDS = {
    "integer": rf"{_SIGN}(?:0|[1-9]\d{{0,17}})",
    "digits": rf"{_SIGN}\d+",  # leading zeros, or too long: an identifier, unless asked for
    "point3": rf"{_SIGN}{_FIRST_GROUP}\.\d{{3}}",
    "point": number("."),
    "comma3": rf"{_SIGN}{_FIRST_GROUP},\d{{3}}",
    "spaced": rf"{_SIGN}{_FIRST_GROUP}(?:[{SPACES}]\d{{3}})+",
    "grouped point": number(".", "," + SPACES),
    "comma": number(",", "." + SPACES),
}
DATE_KINDS = {
    "year first": _with_optional_time(YEAR_FIRST),
    "day first": _with_optional_time(year_last(_ABOVE_12, _UP_TO_12)),
    "month first": _with_optional_time(year_last(_UP_TO_12, _ABOVE_12)),
    "day is month": _with_optional_time(
        "|".join(year_last(f"0?{n}", f"0?{n}") for n in range(1, 13))
    ),
    "dotted": _with_optional_time(rf"{_UP_TO_12}\.{_UP_TO_12}\.{_LAST_YEAR}"),
    "either first": _with_optional_time(year_last(_UP_TO_12, _UP_TO_12)),
    "named month": _with_optional_time(f"{DAY_MONTH_NAME}|{MONTH_NAME_DAY}"),
}
# These are values as programs write them. Each pattern matches a part of the kind of that name, and
# shares no value with another.
PLAIN_KINDS = {
    "point": r"-?(?:\d{1,18}\.(?:\d\d?|\d{4,30})|(?:0|\d{4,18})\.\d{3})",
    "integer": r"-?(?:0|[1-9]\d{0,17})",
    "point3": rf"-?{_FIRST_GROUP}\.\d{{3}}",
    "year first": ISO_DATE,
}
# These are times as programs write them, which DuckDB's own cast reads just as dqgate would.
ISO_TIME = r"(?:19|2\d)\d\d-\d\d-\d\d[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
ISO_OFFSET = r"(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)"
_MINUS = "\N{MINUS SIGN}"
_AMOUNT = rf"\d[\d.,{SPACES}]*"
OTHER_MINUS = rf"\(({_AMOUNT})\)|{_MINUS}({_AMOUNT})|({_AMOUNT})-"  # as in accounts


def with_currency(signs: Iterable[str]) -> tuple[str, str]:
    """Returns the patterns of an amount with one of these signs before it, and behind it.

    The two groups of each are what stands on either side of the sign.
    """
    escaped = (re.sub(r"[$.*?^|\\[\]{}]", r"\\\g<0>", sign) for sign in signs)
    sign = f"{PAD}(?:{'|'.join(escaped)}){PAD}"
    amount = rf"[.,]?{_AMOUNT}"
    before = rf"^{PAD}([-+({_MINUS}]?){sign}([-(]?{amount}[-)]?){PAD}$"
    behind = rf"^{PAD}([-+({_MINUS}]?[.,]?(?:{_AMOUNT})?\d[-)]?){sign}([-)]?){PAD}$"
    return before, behind


WITH_UNIT = rf"-?[$€£¥] ?-?{_AMOUNT}|-?{_AMOUNT}[%$€£¥]"
BOOLEAN = r"(?i:true|false)"
# The start of a number with 16 or more digits before its decimal mark, which a double may round.
LONG_NUMBER = r"^\D*(?:\d{16}|\d{1,3}(?:\D\d{3}){5})"
