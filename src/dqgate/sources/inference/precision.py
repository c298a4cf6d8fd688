"""Chooses the SQL type that holds a column's values without rounding them."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import NamedTuple

from dqgate.checks.exact import EXACT_IN_A_DOUBLE, decimal_shape
from dqgate.columns import NUMERIC, ColumnType
from dqgate.engines.base import Engine
from dqgate.sources.formats.duckdb_types import HAS_ZONED_NANOSECONDS
from dqgate.sources.inference.casting.number_casts import decimal_places
from dqgate.sources.inference.casting.target import CastTarget
from dqgate.sources.inference.merging import Merged
from dqgate.sources.inference.stats.type_stats import Feature, TypeStats
from dqgate.sources.model import Field
from dqgate.sql import MOST_DIGITS, matches, only_if, replaced
from dqgate.suite.reading import ColumnSpec

_DIGITS_IN_A_BIGINT = 18
_DIGITS_IN_A_DOUBLE = 15
_DIGITS_OF_A_PRINTED_DOUBLE = 17
_PLACES_OF_AN_AMOUNT = 8
_PORTABLE_SCALE = 18  # Engines without exact decimals read one from text with this many places.


class NumberColumn(NamedTuple):
    """A text column that is read as numbers."""

    name: str  # in SQL
    plain_sql: str  # gives each number as a program would write it, and NULL for other text
    type: ColumnType
    is_declared: bool
    has_long_decimals: bool  # whether some file stores it as a decimal that a double may round
    stats: TypeStats
    is_decimal: bool = False  # whether it is declared `decimal`
    is_reconciled: bool = False  # whether its digits are compared with another table's


class _Digits(NamedTuple):
    """How many digits the numbers of a column need."""

    largest: float  # the greatest size of a number that fits a decimal
    places: int  # the most decimal places; None without a number, when nothing reads it
    longest: int | None  # the most characters
    with_exponent: int  # how many numbers have one
    too_long: int  # how many have no exponent, and fit no decimal
    beyond_64_bits: int
    significant: int | None  # the most digits, from the first that is not 0


def stored_target(engine: Engine, column: Merged, to: ColumnType) -> CastTarget:
    """Returns the target of a column whose stored type says enough, so that no scan is needed."""
    stored = column.stored
    if stored == "integer" and to in NUMERIC:
        return CastTarget(to, "HUGEINT" if decimal_shape(column.sql_type) else column.sql_type)
    if to == "number":
        is_exact = stored in ("decimal", "numeric")
        return CastTarget(to, column.sql_type if is_exact else "DOUBLE")
    if to == "integer" and stored in ("decimal", "numeric"):
        precision, scale = decimal_shape(column.sql_type) or (MOST_DIGITS, 0)
        if precision - scale > _DIGITS_IN_A_BIGINT:
            return CastTarget(to, _wide_integer(engine), within_64_bits=True)
    if to == "integer":
        return CastTarget(to, "BIGINT")
    if to == "timestamp" and stored in ("timestamp", "instant"):
        return CastTarget(to, column.sql_type)
    if to == "timestamp":
        return CastTarget(to, "TIMESTAMP" if stored == "date" else "TIMESTAMPTZ")
    return CastTarget(to)


def is_long_decimal(field: Field) -> bool:
    """Returns whether the field is stored as a decimal with more digits than a double keeps."""
    digits, _ = decimal_shape(field.sql_type or "") or (MOST_DIGITS, 0)
    return field.stored == "decimal" and digits > _DIGITS_IN_A_DOUBLE


def timestamp_target(engine: Engine, stats: TypeStats) -> CastTarget:
    """Returns the target of a text column of timestamps."""
    is_zoned = Feature.ZONE in stats.features
    sql_type = "TIMESTAMPTZ" if is_zoned else "TIMESTAMP"
    can_hold = engine.capabilities.has_nanoseconds and (HAS_ZONED_NANOSECONDS or not is_zoned)
    if can_hold and Feature.NANOSECONDS in stats.features:
        sql_type += "_NS"
    return CastTarget("timestamp", sql_type)


def epoch_target(engine: Engine, spec: ColumnSpec, has_nanoseconds: bool) -> CastTarget:
    """Returns the target of numbers that stand for times. Only Excel's have no time zone."""
    if spec.type == "date":
        return CastTarget("date", epoch=spec.epoch)
    features = {Feature.NANOSECONDS} if has_nanoseconds else set()
    if spec.epoch != "excel":
        features.add(Feature.ZONE)
    return timestamp_target(engine, TypeStats(features=features))._replace(epoch=spec.epoch)


def number_targets(
    engine: Engine, columns: Sequence[NumberColumn], table_of: Callable[[Sequence[str]], str]
) -> dict[str, CastTarget]:
    """Returns the target of each column, by its name.

    The columns with very long numbers share a scan that measures their digits. It cannot be part
    of the scan for types, as it needs each column's decimal mark. `table_of` gives what follows
    FROM for the named columns.
    """
    long_columns = [column for column in columns if _needs_digits(engine, column)]
    width = max(engine.capabilities.max_measures_per_scan // len(_Digits._fields), 1)
    digits: dict[str, _Digits] = {}
    for start in range(0, len(long_columns), width):
        digits |= _measure_digits(engine, long_columns[start : start + width], table_of)
    return {c.name: _number_target(engine, c, digits.get(c.name)) for c in columns}


def _needs_digits(engine: Engine, column: NumberColumn) -> bool:
    is_long = Feature.LONG_NUMBER in column.stats.features
    if column.type == "integer":
        # A value of the kind "integer" has at most 18 digits, which fit 64 bits.
        may_overflow = is_long and column.stats.kinds.keys() != {"integer"}
        return may_overflow and not engine.capabilities.has_128_bit_integers
    if column.is_declared:
        return column.is_decimal
    return is_long or column.has_long_decimals or column.is_reconciled


def _measure_digits(
    engine: Engine, columns: Sequence[NumberColumn], table_of: Callable[[Sequence[str]], str]
) -> dict[str, _Digits]:
    plain = ", ".join(f"{column.plain_sql} AS plain{i}" for i, column in enumerate(columns))
    table = table_of([column.name for column in columns])
    aggregates = [sql for i in range(len(columns)) for sql in _digits_sql(engine, f"plain{i}")]
    select = f"SELECT {', '.join(aggregates)} FROM (SELECT {plain} FROM {table}) AS numbers"
    [row] = engine.fetch(select).rows
    size = len(_Digits._fields)
    return {
        column.name: _Digits(*row[index * size : (index + 1) * size])
        for index, column in enumerate(columns)
    }


def _digits_sql(engine: Engine, plain: str) -> list[str]:
    """Returns an aggregate for each field of `_Digits`."""
    most_digits = MOST_DIGITS
    if not engine.capabilities.has_exact_decimals:
        most_digits -= _PORTABLE_SCALE
    size = f"abs(TRY_CAST({plain} AS DOUBLE))"
    fits = f"{size} < 1e{most_digits}"
    has_exponent = f"regexp_matches({plain}, '[eE]')"
    is_huge = f"{size} > 9e18 AND {matches(plain, '[^eE]*')}"
    return [
        f"coalesce(max({only_if(fits, size)}), 0)",
        f"max({decimal_places(plain)})",
        f"max(length({plain}))",
        f"count_if({has_exponent})",
        f"count_if(NOT ({fits}) AND NOT {has_exponent})",
        f"count_if({is_huge} AND TRY_CAST({plain} AS BIGINT) IS NULL)",
        f"max(length({replaced(plain, '^[-+0.]+|[.]')}))",
    ]


def _number_target(engine: Engine, column: NumberColumn, digits: _Digits | None) -> CastTarget:
    """Returns the column's target. `digits` is None where they did not need to be measured."""
    if column.type == "integer":
        if Feature.LONG_NUMBER in column.stats.features:
            return _long_integer_target(engine, column, digits)
        return CastTarget("integer", "BIGINT")
    if digits is None or _fits_a_double(column, digits):
        return CastTarget("number", "DOUBLE")
    if not column.is_decimal and digits.places <= 0 and not digits.with_exponent:
        return _long_integer_target(engine, column, digits)
    scale = _PORTABLE_SCALE
    if engine.capabilities.has_exact_decimals:
        whole_digits = max(Decimal(digits.largest).adjusted() + 1, 1)
        scale = min(max(digits.places or 0, 0), MOST_DIGITS - whole_digits)
    return CastTarget("number", f"DECIMAL({MOST_DIGITS},{scale})")


def _fits_a_double(column: NumberColumn, digits: _Digits) -> bool:
    # Next to 16 whole digits, a double has no room for cents.
    has_no_room = Feature.LONG_NUMBER in column.stats.features and (digits.places or 0) > 0
    if column.is_decimal or ((column.is_reconciled or has_no_room) and _are_long_amounts(digits)):
        return False
    if column.has_long_decimals and (digits.longest or 0) > _DIGITS_IN_A_DOUBLE:
        return False
    return digits.largest < EXACT_IN_A_DOUBLE and not digits.too_long


def _are_long_amounts(digits: _Digits) -> bool:
    """Returns whether numbers have more digits than a double keeps, and are not printed doubles.

    A program prints a double with up to 17 digits, or with many more than an amount has places.
    """
    significant = digits.significant or 0
    if significant <= _DIGITS_IN_A_DOUBLE or digits.with_exponent:
        return False
    is_longer_than_a_double = significant > _DIGITS_OF_A_PRINTED_DOUBLE
    return digits.places <= (_PORTABLE_SCALE if is_longer_than_a_double else _PLACES_OF_AN_AMOUNT)


def _long_integer_target(
    engine: Engine, column: NumberColumn, digits: _Digits | None
) -> CastTarget:
    """Returns 128 bits where the engine has them, so that a suite's sums do not overflow."""
    overflows = digits is not None and digits.beyond_64_bits
    if engine.capabilities.has_128_bit_integers or overflows:
        return CastTarget("integer", _wide_integer(engine), within_64_bits=column.is_declared)
    return CastTarget("integer", "BIGINT")


def _wide_integer(engine: Engine) -> str:
    return "HUGEINT" if engine.capabilities.has_128_bit_integers else f"DECIMAL({MOST_DIGITS},0)"
