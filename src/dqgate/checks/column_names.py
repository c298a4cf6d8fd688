"""What a column's name says about its values."""

import re

from dqgate.columns import loose

_ID = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|num|number|code|uuid|seq|line|cik))$|[a-z]I[dD]$|^id[A-Z_]"
)
_PERSONAL = re.compile(
    r"passw|secret|token|apikey|ssn|e-?mail|phone|iban|birth|(first|last|full|user|sur)name"
)
# Each part of a date or time, with the other names that it goes by.
_CALENDAR_PARTS = {
    "year": ("yr",),
    "quarter": ("qtr",),
    "month": ("mon", "mth", "monthname"),
    "week": ("wk", "isoweek", "weekofyear"),
    "day": ("dayofmonth",),
    "dayofyear": ("doy", "yday"),
    "weekday": ("dayofweek", "dow", "wday", "dayname"),
    "hour": (),
    "minute": (),
}
_PART_BY_NAME = {name: part for part, more in _CALENDAR_PARTS.items() for name in (part, *more)}


def is_named_as_id(name: str) -> bool:
    return bool(_ID.search(name))


def is_named_as_personal(name: str) -> bool:
    return bool(_PERSONAL.search(loose(name)))


def calendar_part(name: str) -> str | None:
    """Returns the part of a date or time that a column is named as, such as `month`."""
    words = re.split(r"[\W_]+", name.lower())
    if "per" in words:  # `sales_per_day` is an amount.
        return None
    return _PART_BY_NAME.get(loose(name)) or _PART_BY_NAME.get(words[-1])
