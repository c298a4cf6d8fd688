"""Chooses the SQL type that holds a column's values without rounding them."""

from collections.abc import Callable
from decimal import Decimal

from dqgate.checks.exact import EXACT_IN_A_DOUBLE, decimal_shape
from dqgate.columns import NUMERIC, ColumnType
from dqgate.engines.base import Engine
from dqgate.sources.formats.duckdb_types import HAS_ZONED_NANOSECONDS
from dqgate.sources.inference.casting.casts import Target, decimal_places
from dqgate.sources.inference.merging import Merged
from dqgate.sources.inference.stats.type_stats import TypeStats
from dqgate.sources.model import Field
from dqgate.sql import MOST_DIGITS, matches, only_if

_DIGITS_IN_A_BIGINT, _DIGITS_IN_A_DOUBLE = 18, 15
_PORTABLE_SCALE = 18  # Other engines read a decimal from text with this many places.


def stored_target(engine: Engine, column: Merged, to: ColumnType) -> Target:
    """The target of a column that has had no census."""
    stored = column.stored
    if stored == "integer" and to in NUMERIC:
        return Target(to, "HUGEINT" if decimal_shape(column.sql_type) else column.sql_type)
    if to == "number":
        is_exact = stored in ("decimal", "numeric")
        return Target(to, column.sql_type if is_exact else "DOUBLE")
    if to == "integer" and stored in ("decimal", "numeric"):
        precision, scale = decimal_shape(column.sql_type) or (MOST_DIGITS, 0)
        if precision - scale > _DIGITS_IN_A_BIGINT:
            return Target(to, _wide_integer(engine), within_64_bits=True)
    if to == "integer":
        return Target(to, "BIGINT")
    if to == "timestamp" and stored in ("timestamp", "instant"):
        return Target(to, column.sql_type)
    if to == "timestamp":
        return Target(to, "TIMESTAMP" if stored == "date" else "TIMESTAMPTZ")
    return Target(to)


def is_long_decimal(field: Field) -> bool:
    """Whether it is stored as a decimal with more digits than a double keeps."""
    digits, _ = decimal_shape(field.sql_type or "") or (MOST_DIGITS, 0)
    return field.stored == "decimal" and digits > _DIGITS_IN_A_DOUBLE


def timestamp_target(engine: Engine, census: TypeStats) -> Target:
    zoned = "zone" in census.traits
    can_hold = engine.capabilities.has_nanoseconds and (HAS_ZONED_NANOSECONDS or not zoned)
    unit = "_NS" if can_hold and "nanoseconds" in census.traits else ""
    return Target("timestamp", ("TIMESTAMPTZ" if zoned else "TIMESTAMP") + unit)


def number_target(
    engine: Engine,
    to: ColumnType,
    declared: bool,
    census: TypeStats,
    has_decimals: bool,
    numbers: Callable[[], str],
) -> Target:
    """The target of a text column of numbers.

    `has_decimals` says whether some were stored as long decimals. `numbers` gives a table whose
    column `plain` has them as a program would write them. It is read only where they may be long.
    """
    usual = Target(to, "BIGINT" if to == "integer" else "DOUBLE")
    is_long = "long" in census.traits
    if to == "integer":
        return _integer_target(engine, declared, numbers) if is_long else usual
    if declared or not (is_long or has_decimals):
        return usual

    size = "abs(TRY_CAST(plain AS DOUBLE))"
    most_digits = (
        MOST_DIGITS if engine.capabilities.has_exact_decimals else MOST_DIGITS - _PORTABLE_SCALE
    )
    fits, has_exponent = f"{size} < 1e{most_digits}", "regexp_matches(plain, '[eE]')"
    [(largest, places, longest, exponents, too_long)] = engine.fetch(
        f"SELECT coalesce(max({only_if(fits, size)}), 0), max({decimal_places('plain')}),"
        f" max(length(plain)), count_if({has_exponent}),"
        f" count_if(NOT ({fits}) AND NOT {has_exponent}) FROM {numbers()}"
    ).rows
    has_long_decimals = has_decimals and (longest or 0) > _DIGITS_IN_A_DOUBLE
    if not (largest >= EXACT_IN_A_DOUBLE or too_long or has_long_decimals):
        return usual
    if places <= 0 and not exponents:
        return _integer_target(engine, declared, numbers)
    whole_digits = max(Decimal(largest).adjusted() + 1, 1)
    scale = min(max(places, 0), MOST_DIGITS - whole_digits)
    if not engine.capabilities.has_exact_decimals:
        scale = _PORTABLE_SCALE
    return Target("number", f"DECIMAL({MOST_DIGITS},{scale})")


def _integer_target(engine: Engine, declared: bool, numbers: Callable[[], str]) -> Target:
    """On DuckDB long integers get 128 bits, so that a suite's sums of them do not overflow."""
    if not engine.capabilities.has_128_bit_integers:
        is_huge = f"abs(TRY_CAST(plain AS DOUBLE)) > 9e18 AND {matches('plain', '[^eE]*')}"
        overflows = f"{is_huge} AND TRY_CAST(plain AS BIGINT) IS NULL"
        if not engine.fetch(f"SELECT 1 FROM {numbers()} WHERE {overflows} LIMIT 1").rows:
            return Target("integer", "BIGINT")
    return Target("integer", _wide_integer(engine), within_64_bits=declared)


def _wide_integer(engine: Engine) -> str:
    return "HUGEINT" if engine.capabilities.has_128_bit_integers else f"DECIMAL({MOST_DIGITS},0)"
