"""Collects the `TypeStats` of many text columns in one scan.

The scan stacks the columns into one, labels each value with its kind, and counts the labels.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dqgate.engines.base import Engine
from dqgate.sources.inference.casting import number_casts
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.definition import FILE_NUMBER
from dqgate.sources.inference.stats import labels
from dqgate.sources.inference.stats.labels import Label
from dqgate.sources.inference.stats.type_stats import Feature, StatsByFile, TypeStats
from dqgate.sources.inference.stats.unpivot import POSITION, VALUE, unpivot
from dqgate.sql import INTERNAL, literals

_REPEATS = f"{INTERNAL}repeats"
_SAMPLED_ROWS = 20_000
_MOST_DISTINCT_SHARE = 0.9  # of the sampled rows; above it, grouping equal values saves little


class ScannedColumn(NamedTuple):
    name: str  # in SQL
    expects_dates: bool
    localised_files: Collection[int]  # those in which (5) and 5- are negative numbers


class _LabelCount(NamedTuple):
    """The values of one column in one file that have the same label."""

    file: int
    label: Label
    is_long: bool
    values: int
    example: str


@dataclass
class StatsScanner:
    """Runs the scans on one set of rows."""

    engine: Engine
    table_of: Callable[[Sequence[str]], str]  # gives what follows FROM, for the named columns
    text_format: TextFormat  # as far as the suite's `read` options give it
    by_file: bool  # whether the table has `FILE_NUMBER`; without it, all rows are of file 0

    def scan(self, columns: Sequence[ScannedColumn]) -> dict[str, StatsByFile]:
        """Returns the statistics of each column, by its name."""
        if not columns:
            return {}
        capabilities = self.engine.capabilities
        width = capabilities.max_measures_per_scan
        most_values = capabilities.max_grouped_values_per_scan
        rows = 0
        if most_values:
            rows = self._count_rows(columns[0])
            width = min(width, max(most_values // max(rows, 1), 1))

        found = {}
        for start in range(0, len(columns), width):
            batch = columns[start : start + width]
            # A column that is too long to be grouped whatever it holds has a scan to itself.
            groups_values = most_values > 0 and (rows <= most_values or self._repeats(batch[0]))
            counts = self._count_labels(batch, groups_values)
            for position, column in enumerate(batch):
                found[column.name] = _stats_by_file(counts[position], column.localised_files)
        return found

    def _count_rows(self, column: ScannedColumn) -> int:
        [(rows,)] = self.engine.fetch(f"SELECT count(*) FROM {self.table_of([column.name])}").rows
        return int(rows)

    def _repeats(self, column: ScannedColumn) -> bool:
        """Returns whether enough of the column's first values are repeats to group them."""
        sample = f"SELECT {column.name} FROM {self.table_of([column.name])} LIMIT {_SAMPLED_ROWS}"
        select = f"SELECT count(DISTINCT {column.name}) FROM ({sample}) AS head"
        [(distinct,)] = self.engine.fetch(select).rows
        return bool(distinct < _SAMPLED_ROWS * _MOST_DISTINCT_SHARE)

    def _count_labels(
        self, columns: Sequence[ScannedColumn], groups_values: bool
    ) -> dict[int, list[_LabelCount]]:
        """Runs one scan, and returns the counts of each column by its position.

        With `groups_values`, equal values are counted first, so that each is labelled once.
        """
        names = [column.name for column in columns]
        file_key = [FILE_NUMBER] if self.by_file else []
        values = unpivot(self.table_of(names), names, kept=file_key)
        count = "count(*)"
        if groups_values:
            same = ", ".join([POSITION, VALUE, *file_key])
            values = f"SELECT {same}, count(*) AS {_REPEATS} FROM ({values}) AS v GROUP BY {same}"
            count = f"sum({_REPEATS})"

        if self.text_format.currency:
            bare = number_casts.without_currency(VALUE, self.text_format)
            others = [POSITION, *file_key, *([_REPEATS] if groups_values else [])]
            values = f"SELECT {', '.join(others)}, {bare} AS {VALUE} FROM ({values}) AS signed"
        keys = [POSITION, self._label_sql(columns), labels.is_long_sql(VALUE), *file_key]
        key_numbers = ", ".join(str(number) for number in range(1, len(keys) + 1))
        select = (
            f"SELECT {', '.join(keys)}, {count}, min({VALUE})"
            f" FROM ({values}) AS stacked GROUP BY {key_numbers}"
        )
        with self.engine.hashing():
            rows = self.engine.fetch(select).rows

        counts = defaultdict(list)
        for position, label, is_long, *file, total, example in rows:
            number = file[0] if self.by_file else 0
            counted = _LabelCount(number, Label.parse(label), bool(is_long), int(total), example)
            counts[position].append(counted)
        return counts

    def _label_sql(self, columns: Sequence[ScannedColumn]) -> str:
        dates = [position for position, column in enumerate(columns) if column.expects_dates]
        expects_date = f"{POSITION} IN ({literals(dates)})" if dates else "FALSE"
        with_negatives = any(column.localised_files for column in columns)
        with_iso = self.engine.capabilities.casts_iso_times
        return labels.label_sql(VALUE, self.text_format, expects_date, with_negatives, with_iso)


def _stats_by_file(counts: list[_LabelCount], localised_files: Collection[int]) -> StatsByFile:
    """Adds up the counts of one column."""
    has_other_minus = any(count.label.kind == "other minus" for count in counts)
    by_file: dict[int, TypeStats] = defaultdict(TypeStats)
    for count in sorted(counts, key=lambda count: count.file):
        stats = by_file[count.file]
        label = count.label
        kind = label.kind
        if has_other_minus and label.kind_as_negative and count.file in localised_files:
            kind = label.kind_as_negative
            if label.kind == "other minus":
                stats.features.add(Feature.OTHER_MINUS)
        stats.add(kind, count.values, count.example)
        stats.all_plain &= label.is_plain
        stats.all_iso_times &= label.is_iso_time
        stats.features |= label.features_as(kind)
        if label.is_plain and count.is_long:
            stats.features.add(Feature.LONG_NUMBER)
    return dict(by_file)
