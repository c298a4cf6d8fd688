"""Names the setting under which a column's unreadable values may be read."""

import re
import unicodedata

from dqgate.columns import NUMERIC, TEMPORAL
from dqgate.sources.inference.column_types import TypedColumn
from dqgate.sources.inference.stats.type_stats import PLAIN_NUMBERS, TypeStats
from dqgate.wording import read_setting

# For each unit, how many digits the times of our century have before any decimal mark.
_EPOCH_OF_DIGITS = {5: "excel", 9: "s", 10: "s", 12: "ms", 13: "ms", 16: "us", 19: "ns"}
_AROUND_AN_AMOUNT = re.compile(r"[-+(]?(\D{0,3}?) ?[-(]?\d[\d.,' ]*?\s?([^\d\s.,]{0,3})\)?")
_RFC_2822 = re.compile(r"[A-Z][a-z]{2}, \d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d ([-+]\d{4}|GMT)")
_PLACEHOLDER = re.compile(r"[-.:?\N{EN DASH}\N{EM DASH}]{1,3}")


def advice_on(column: TypedColumn, stats: TypeStats | None) -> str:
    """Returns what to set, or "". `stats` are those of a column that is stored as text."""
    if column.type in TEMPORAL and not column.bound.spec.epoch:
        if column.merged.stored in ("integer", "float"):
            return _epoch_advice(column, "s") + ", or with ms, us, ns or excel"
        if stats and (advice := _date_advice(column, stats)):
            return advice
    if stats is None or column.bound.sensitive or column.type not in (*NUMERIC, *TEMPORAL):
        return ""
    for example in (stats.examples.get(kind, "").strip() for kind in ("amount", "text")):
        if column.type in NUMERIC and (sign := _currency_sign(example)):
            return f"to pass over the sign, set {read_setting('currency', sign)}"
        if _PLACEHOLDER.fullmatch(example):
            return f"if {example!r} means no value, set {read_setting('missing', example)}"
    return ""


def _date_advice(column: TypedColumn, stats: TypeStats) -> str:
    for kind in PLAIN_NUMBERS:
        digits = stats.examples.get(kind, "").strip().partition(".")[0]
        if epoch := _EPOCH_OF_DIGITS.get(len(digits)):
            return _epoch_advice(column, epoch)
    if _RFC_2822.fullmatch(stats.examples.get("text", "").strip()):
        return f"set {read_setting('date_format', '%a, %d %b %Y %H:%M:%S %z')}"
    return ""


def _epoch_advice(column: TypedColumn, epoch: str) -> str:
    declaration = f"{column.bound.name}: {{type: timestamp, epoch: {epoch}}}"
    return f"to read numbers as times, put `{declaration}` under `columns`"


def _currency_sign(amount: str) -> str | None:
    """Returns the symbol or the code of three capitals that stands before or behind an amount."""
    found = _AROUND_AN_AMOUNT.fullmatch(amount[:60])
    for sign in found.groups() if found else ():
        is_symbol = bool(sign) and unicodedata.category(sign[-1]) == "Sc"
        if is_symbol or re.fullmatch("[A-Z]{3}", sign):
            return str(sign)
    return None
