"""The functions that SQLite lacks, or has with another meaning. Each gives NULL for a NULL."""

import calendar
import math
import operator
import re
import sqlite3
import statistics
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, lru_cache, partial, reduce
from typing import Any
from zoneinfo import ZoneInfo

from dqgate.engines.portable.patterns import compiled
from dqgate.engines.portable.values import EPOCH, MICROSECOND, since_epoch

_EXACT = Context(prec=76, rounding=ROUND_HALF_UP)
_OPERATIONS = {"+": _EXACT.add, "-": _EXACT.subtract, "*": _EXACT.multiply, "%": _EXACT.remainder}
_remembered = lru_cache(maxsize=65_536)  # columns repeat their values


def stored_number(number: Decimal) -> int | float:
    """A number as SQLite keeps it: an integer where it is one of 64 bits, or else a double."""
    fits = number == number.to_integral() and -(2**63) <= number < 2**63
    return int(number) if fits else float(number)


def _read_decimal(text: str) -> int | float | None:
    if abs(exact := Decimal(text.strip())) >= 10**20:
        return None
    stored = stored_number(_EXACT.quantize(exact, Decimal("1e-18")))
    return None if isinstance(stored, float) and stored % 1 == 0 else stored  # never made whole


def _read_integer(text: str) -> int | None:
    return int(number) if -(2**63) <= (number := Decimal(text.strip())) < 2**63 else None


def _local(micros: int, zone: str) -> datetime:
    return (EPOCH.replace(tzinfo=UTC) + micros * MICROSECOND).astimezone(ZoneInfo(zone))


def _instant(micros: int, zone: str) -> int:
    """Where clocks were put back, the later of the two."""
    local = (EPOCH + micros * MICROSECOND).replace(tzinfo=ZoneInfo(zone))
    return max(since_epoch(local), since_epoch(local.replace(fold=1)))


def _written(micros: int, zone: str) -> str:
    moment = _local(micros, zone) if zone else EPOCH + micros * MICROSECOND
    return re.sub(r"(\.\d*?)0+\b|([+-]\d\d):00$", r"\1\2", str(moment))


def _add_months(micros: int, months: int) -> int:
    moment = EPOCH + micros * MICROSECOND
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    return since_epoch(moment.replace(year, month + 1, day))


def _strptime(text: str, spelling: str) -> int | None:
    with suppress(ValueError):
        return since_epoch(datetime.strptime(text.strip(), spelling.replace("%-", "%")))
    return None


def _extract(text: str, regex: str, group: int) -> str:
    found = compiled(regex).search(text.encode())
    return ((found and found.group(group)) or b"").decode()


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise OverflowError
    return number


def _power(base: float, exponent: float) -> float | None:
    return None if base < 0 and exponent % 1 else math.pow(base, exponent)


_table = cache(str.maketrans)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "whole": operator.index,  # SQLite turns an integer that overflows into a float
    "decimal": lambda sign, a, b: stored_number(
        _OPERATIONS[sign](Decimal(repr(a)), Decimal(repr(b)))
    ),
    "round": lambda x, places: stored_number(
        _EXACT.quantize(Decimal(repr(x)), Decimal(10) ** -places)
    ),
    "nearest": round,
    "finite": _finite,
    "trunc": lambda x: math.modf(x)[1],
    "floor": lambda x: float(math.floor(x)),
    **{"fmod": math.fmod, "sqrt": math.sqrt, "ln": math.log, "exp": math.exp, "power": _power},
    "log10": math.log10,
    "split_part": lambda text, by, n: "".join((text.split(by) if by else text)[n - 1 : n]),
    "digits": repr,
    "decoded": lambda blob: blob.decode(errors="backslashreplace"),
    "translate": lambda text, before, after: text.translate(_table(before, after)),
    "search": _remembered(lambda text, regex: bool(compiled(regex).search(text.encode()))),
    "extract": _remembered(_extract),
    "replace": _remembered(
        lambda x, regex, by: compiled(regex).sub(by.encode(), x.encode()).decode()
    ),
    "read_int": _read_integer,
    "read_dec": _read_decimal,
    "read_float": float,
    "strptime": _remembered(_strptime),
    "day": lambda micros: micros // 86_400_000_000,
    "local": lambda micros, zone: since_epoch(_local(micros, zone).replace(tzinfo=None)),
    "instant": _instant,
    "written": _written,
    "add_months": _add_months,
}


def _quantile(values: list[float], share: float) -> float:
    values.sort()
    below, rest = divmod((len(values) - 1) * share, 1)
    low, high = values[int(below)], values[int(below) + bool(rest)]
    return low + (high - low) * rest


_AGGREGATES: dict[str, Callable[..., Any]] = {
    "stddev_samp": lambda values: statistics.stdev(values) if values[1:] else None,
    "var_samp": lambda values: statistics.variance(values) if values[1:] else None,
    "stddev_pop": statistics.pstdev,
    "var_pop": statistics.pvariance,
    "quantile": _quantile,
    "decimal_sum": lambda values: stored_number(
        reduce(_EXACT.add, map(Decimal, map(repr, values)))
    ),
}


class _Collector:
    def __init__(self, finish: Callable[..., Any]) -> None:
        self._finish, self._values, self._constants = finish, list[Any](), tuple[Any, ...]()

    def step(self, value: Any, *constants: Any) -> None:
        self._constants = constants
        if value is not None:
            self._values.append(value)

    def finalize(self) -> Any:
        return self._finish(self._values, *self._constants) if self._values else None


def _strict(function: Callable[..., Any], *values: Any) -> Any:
    return None if None in values else function(*values)


def register(connection: sqlite3.Connection) -> None:
    """They stay on the connection, since Python cannot take a function off one."""
    with suppress(sqlite3.OperationalError):
        connection.execute("SELECT _dq_day(0)").fetchall()
        return
    for name, function in _FUNCTIONS.items():
        connection.create_function(
            f"_dq_{name}", -1, partial(_strict, function), deterministic=True
        )
    connection.create_function("_dq_hash", -1, lambda *row: zlib.crc32(ascii(row).encode()))
    for name, finish in _AGGREGATES.items():
        collector: Any = partial(_Collector, finish)
        connection.create_aggregate(f"_dq_{name}", -1, collector)
