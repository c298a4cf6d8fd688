"""What an engine can do. Code outside `engines/` reads these, and never asks for its name."""

from dataclasses import dataclass
from enum import Enum, auto


class PerValue(Enum):
    """Where a rule on a column with few values is judged once per value. No count depends on it."""

    NEVER = auto()
    OWN_SCAN = auto()  # in a narrow scan of that column
    SHARED_SCAN = auto()  # in the scan of all rules, which is then grouped by that column


@dataclass(frozen=True)
class Capabilities:
    """The defaults describe a plain database server, and are safe for any engine."""

    # These say which values and which SQL the engine has.
    has_nan: bool = False
    # A stored date or timestamp may be infinite, so each is tested. Without that test, a filter
    # reads the stored column, and the database can prune its partitions.
    has_infinite_dates: bool = True
    # A stored date may be no day of the calendar, as 0000-00-00 and 2024-02-00 are not.
    has_zero_dates: bool = False
    has_infinity: bool = True  # Without it or NaN, a stored float needs no test.
    has_128_bit_integers: bool = False
    has_nanoseconds: bool = False
    has_decimals: bool = True  # Without them, every fraction is a double.
    casts_iso_times: bool = False  # Its cast reads 2026-02-12T10:00:00Z exactly as DuckDB's does.
    # A decimal may have any scale, and two of them compare without losing a decimal place.
    has_exact_decimals: bool = False
    # SQL that users write may use all of DuckDB's dialect, and not just the portable subset.
    runs_any_user_sql: bool = False

    # These say how the engine reaches its data.
    # A query decodes files, so it can fail because the data is damaged.
    decodes_files: bool = False
    # A table may have indexes or partitions, which only a filter on stored values can use.
    has_indexes: bool = True
    # Each scan gives the rows in the same order, so that they can be numbered.
    keeps_row_order: bool = False
    # A query can be kept as a private table, and written to a file.
    has_scratch_tables: bool = False
    # The rows of a large query can be fetched in pieces.
    streams_rows: bool = False
    # A short query costs little, so it can pay to look at the first rows before a scan.
    has_cheap_queries: bool = False
    # Type inference counts equal values first, so that it tests each once. That takes memory, so
    # a scan gets only as many columns as hold this many values. With 0, values are not grouped.
    max_grouped_values_per_scan: int = 0

    # These say how measures are best divided into scans.
    # Each measure takes up to two columns, of which PostgreSQL allows 1,664.
    max_measures_per_scan: int = 400
    # Several DISTINCT aggregates can share a scan without memory that grows with the rows.
    shares_distinct_aggregates: bool = True
    # A scan costs more than wider groups do, so row rules are counted in the scan of a key.
    shares_scan_with_key: bool = False
    # A scan pays only for the columns that it reads, so that of a key takes only rules on the key.
    stores_columns_apart: bool = False
    per_value: PerValue = PerValue.NEVER
