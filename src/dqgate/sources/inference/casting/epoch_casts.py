"""SQL that reads numbers as times: counts since 1970, and Excel's serial dates."""

from typing import NamedTuple

from dqgate.engines.type_mapping import StoredType
from dqgate.sources.inference.casting import date_casts, number_casts
from dqgate.sources.inference.casting.target import CastTarget
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.casting.text_sql import extracted
from dqgate.sql import literal, matches, only_if
from dqgate.suite.reading import Epoch

_PLACES = {"s": 6, "ms": 3, "us": 0}  # of a microsecond, in each unit
_SECONDS = (-30_610_137_600, 253_402_214_400)  # The years 1000 to 9999, with a day to spare.
_MICROSECONDS_IN_A_DAY = 86_400_000_000
_LAST_SERIAL = 2_958_465  # 31 December 9999
_NO_SUCH_SERIAL = 60  # Excel counts a 29 February 1900, which there never was.
_SERIAL_OF_1970 = 25_569


class _Number(NamedTuple):
    """SQL for the parts of a number."""

    whole: str  # NULL where it is no number
    fraction: str | None = None  # its digits after the mark, as text
    sign: str = "1"


class _Count(NamedTuple):
    """SQL for a time since 1970."""

    microseconds: str  # NULL where it is no time
    nanoseconds: str = "0"  # those beyond the microseconds


def from_epoch(
    sql: str, stored: StoredType, text: str, target: CastTarget, text_format: TextFormat
) -> str:
    """Returns SQL for the time, which is NULL where the target cannot hold it exactly.

    `sql` is the stored value and `text` the same as text. An ISO date among numbers is read too.
    """
    assert target.epoch
    count = _count(_number(sql, stored, text, text_format), target.epoch)
    moment = f"(TIMESTAMP '1970-01-01 00:00:00' + to_microseconds({count.microseconds}))"
    if target.epoch != "excel":
        moment = f"timezone('UTC', {moment})"
    if target.type == "date":
        value = f"CAST({moment} AS DATE)"
    elif target.sql_type.endswith("_NS"):
        total = f"CAST({count.microseconds} AS HUGEINT) * 1000 + {count.nanoseconds}"
        value = date_casts.from_nanoseconds(total, target.sql_type)
    else:
        value = moment if count.nanoseconds == "0" else only_if(f"{count.nanoseconds} = 0", moment)
    if not (text_format.kinds and "year first" in text_format.kinds):
        return value
    return f"coalesce({value}, {_from_iso(text, target, text_format)})"


def has_nanoseconds(
    sql: str, stored: StoredType, text: str, epoch: Epoch, text_format: TextFormat
) -> str:
    """Returns SQL that is true of a number that is finer than a microsecond."""
    return f"{_count(_number(sql, stored, text, text_format), epoch).nanoseconds} <> 0"


def _from_iso(text: str, target: CastTarget, text_format: TextFormat) -> str:
    iso = TextFormat(kinds=frozenset({"year first"}), nanoseconds=text_format.nanoseconds)
    if target.type == "date":
        return date_casts.to_date(text, iso)
    moment = date_casts.to_timestamp(text, iso, target.sql_type)
    return (
        moment if "TZ" in target.sql_type else only_if(f"NOT {date_casts.has_zone(text)}", moment)
    )


def _number(sql: str, stored: StoredType, text: str, text_format: TextFormat) -> _Number:
    if stored == "integer":
        return _Number(f"TRY_CAST({sql} AS BIGINT)")
    if text_format.plain_kinds == frozenset({"integer"}):
        return _Number(f"TRY_CAST({text} AS BIGINT)")
    plain = number_casts.plain_number(text, text_format)
    before_the_mark = f"TRY_CAST({extracted(plain, '^(-?[0-9]+)')} AS BIGINT)"
    whole = (
        f"CASE WHEN {matches(plain, '-?[0-9]+[.][0-9]+')} THEN {before_the_mark}"
        f" ELSE {number_casts.whole_number(plain, 'BIGINT')} END"
    )
    fraction = extracted(plain, "^-?[0-9]+[.]([0-9]+)$")
    return _Number(whole, fraction, f"CASE WHEN starts_with({plain}, '-') THEN -1 ELSE 1 END")


def _count(number: _Number, epoch: Epoch) -> _Count:
    if epoch == "excel":
        return _excel_count(number)
    whole, fraction, sign = number
    if epoch == "ns":
        is_exact = matches(fraction, "0*") if fraction else "TRUE"
        return _Count(only_if(is_exact, f"({whole} // 1000)"), f"({whole} % 1000)")
    places = _PLACES[epoch]
    first, last = (literal(seconds * 10 ** (6 - places)) for seconds in _SECONDS)
    in_range = f"{whole} BETWEEN {first} AND {last}"
    microseconds = f"{whole} * {10**places}"
    if fraction is None:
        return _Count(only_if(in_range, microseconds))
    is_exact = matches(fraction, f"[0-9]{{0,{places + 3}}}0*")
    finer = f"CAST(substr({fraction} || '000000000', 1, {places + 3}) AS BIGINT)"
    microseconds = f"{microseconds} + {sign} * ({finer} // 1000)"
    return _Count(
        only_if(f"{in_range} AND {is_exact}", microseconds), f"({sign} * ({finer} % 1000))"
    )


def _excel_count(number: _Number) -> _Count:
    """Returns a serial date to the millisecond, which is as fine as Excel keeps a time."""
    whole, fraction, _ = number
    in_range = f"{whole} BETWEEN 1 AND {_LAST_SERIAL} AND {whole} <> {_NO_SUCH_SERIAL}"
    days = f"{whole} + CASE WHEN {whole} < {_NO_SUCH_SERIAL} THEN 1 ELSE 0 END - {_SERIAL_OF_1970}"
    microseconds = f"({days}) * {_MICROSECONDS_IN_A_DAY}"
    if fraction:
        share = f"TRY_CAST('0.' || {fraction} || '0' AS DOUBLE)"
        microseconds += f" + CAST({share} * 86400000 AS BIGINT) * 1000"
    return _Count(only_if(in_range, microseconds))
