"""Finds the rows that were added, removed or changed, and stores them masked in files.

Each file has the shared columns as `c0`, `c1` and so on. That of the changed rows also has each old
value in `old0`, and in `differs0` whether it has changed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from dqgate.columns import NUMERIC
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.resources import Resources
from dqgate.evaluation.changes.columns import Batch, PairedColumns, pair_columns
from dqgate.evaluation.changes.value_text import comparable_text
from dqgate.evaluation.export.row_set import masked_value
from dqgate.sql import all_of, literal

Kind = Literal["changed", "added", "removed"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# A server has other work beside this. Beyond the limit, DuckDB works on the disk.
_DEFAULT_MEMORY = 1500 * 10**6
# A page reads only the row groups that it is in, so they are small.
_FILE_OPTIONS = "FORMAT parquet, ROW_GROUP_SIZE 8192"


@dataclass(frozen=True)
class ChangedColumn:
    name: str
    is_key: bool
    is_numeric: bool
    is_masked: bool
    changed: int  # in how many of the changed rows


@dataclass(frozen=True)
class RowChanges:
    """How two batches differ in the columns that both have."""

    columns: list[ChangedColumn]  # Without any, no row was compared.
    added_columns: list[str]
    removed_columns: list[str]
    counts: dict[Kind, int]
    unchanged: int
    with_repeated_key: int  # how many of the added and removed rows

    @property
    def key(self) -> list[str]:
        return [column.name for column in self.columns if column.is_key]

    @property
    def masked(self) -> list[str]:
        return [column.name for column in self.columns if column.is_masked]


def store_changes(old: Batch, new: Batch, folder: Path) -> RowChanges:
    """Compares two batches, and writes a file for each of `KINDS`. Raises `QueryError`."""
    paired = pair_columns(old, new)
    if not paired.shared:
        return RowChanges([], paired.added, paired.removed, dict.fromkeys(KINDS, 0), 0, 0)
    resources = Resources.of()
    resources = replace(resources, memory=resources.memory or _DEFAULT_MEMORY)
    with DuckEngine("UTC", resources=resources) as engine:
        _copy_both(old, new, paired, engine)
        return _Comparison(engine, paired).store(folder)


def _copy_both(old: Batch, new: Batch, paired: PairedColumns, engine: DuckEngine) -> None:
    """Defines `both_sides`, with the rows as text. `side` is -1 for an old row, and else 1."""
    old_floats = _stored_as_floats(old, [pair.old.written for pair in paired.shared])
    new_floats = _stored_as_floats(new, [pair.new.written for pair in paired.shared])
    old_cells, new_cells = [], []
    for n, pair in enumerate(paired.shared):
        as_doubles = old_floats[n] or new_floats[n]
        old_cells.append(f"{comparable_text(pair.old, pair.new, as_doubles)} AS c{n}")
        new_cells.append(f"{comparable_text(pair.new, pair.old, as_doubles)} AS c{n}")
    selects = []
    for side, batch, cells in ((-1, old, old_cells), (1, new, new_cells)):
        file = engine.new_file()
        batch.engine.write_parquet(f"SELECT {', '.join(cells)} FROM {batch.table.name}", file)
        selects.append(f"SELECT {side} AS side, * FROM read_parquet({literal(str(file))})")
    engine.define("both_sides", " UNION ALL ".join(selects))


def _stored_as_floats(batch: Batch, columns: list[str]) -> list[bool]:
    described = batch.engine.execute(
        f"DESCRIBE SELECT {', '.join(columns)} FROM {batch.table.name}"
    )
    return [sql_type in ("FLOAT", "DOUBLE") for _, sql_type, *_ in described.rows]


class _Comparison:
    """The queries over `both_sides`."""

    def __init__(self, engine: DuckEngine, paired: PairedColumns) -> None:
        self._engine = engine
        self._paired = paired
        self._positions = range(len(paired.shared))
        self._cells = [f"c{n}" for n in self._positions]
        self._key = self._cells[: paired.key_size]

    def store(self, folder: Path) -> RowChanges:
        self._find_differences()
        of_old_rows = [f"{name}{n}" for name in ("old", "differs") for n in self._positions]
        counts: dict[Kind, int] = {
            "changed": self._write(self._changed_rows(), folder / "changed", of_old_rows),
            "added": self._write(self._unmatched_rows("surplus > 0"), folder / "added"),
            "removed": self._write(self._unmatched_rows("surplus < 0"), folder / "removed"),
        }
        sums = ", ".join(f"count(*) FILTER (differs{n})" for n in self._positions)
        changed_rows = f"read_parquet({literal(str(folder / 'changed'))})"
        [by_column] = self._engine.fetch(f"SELECT {sums} FROM {changed_rows}").rows
        columns = [
            ChangedColumn(
                pair.name, n < len(self._key), self._is_numeric(n), pair.sensitive, by_column[n]
            )
            for n, pair in enumerate(self._paired.shared)
        ]
        new_rows = self._number("SELECT count(*) FROM both_sides WHERE side = 1")
        return RowChanges(
            columns,
            self._paired.added,
            self._paired.removed,
            counts,
            unchanged=new_rows - counts["changed"] - counts["added"],
            with_repeated_key=self._number(
                "SELECT coalesce(sum(abs(surplus)), 0) FROM differences WHERE repeats"
            ),
        )

    def _find_differences(self) -> None:
        """Defines `differences`, with each row that one side has more often than the other.

        `surplus` is how many more the new side has. A row `is_matched` if each side has its key
        just once, and its key `repeats` if a side has it more often.
        """
        cells, key = ", ".join(self._cells), ", ".join(self._key)
        rows = (
            f"SELECT {cells}, CAST(sum(side) AS BIGINT) AS surplus FROM both_sides"
            f" GROUP BY {cells} HAVING surplus <> 0"
        )
        self._engine.execute(f"CREATE TABLE unequal AS {rows}")
        if not key:
            flags = "FALSE AS is_matched, FALSE AS repeats"
            self._engine.define("differences", f"SELECT *, {flags} FROM unequal")
            return
        in_old, in_new = "count(*) FILTER (side = -1)", "count(*) FILTER (side = 1)"
        keys = (
            f"SELECT {key}, {in_old} = 1 AND {in_new} = 1 AS is_matched,"
            f" greatest({in_old}, {in_new}) > 1 AS repeats FROM both_sides"
            f" SEMI JOIN unequal ON {self._same_key('both_sides', 'unequal')} GROUP BY {key}"
        )
        self._engine.execute(f"CREATE TABLE key_counts AS {keys}")
        self._engine.define(
            "differences",
            "SELECT unequal.*, is_matched, repeats FROM unequal"
            f" JOIN key_counts ON {self._same_key('unequal', 'key_counts')}",
        )

    def _same_key(self, one: str, other: str) -> str:
        return all_of(f"{one}.{cell} IS NOT DISTINCT FROM {other}.{cell}" for cell in self._key)

    def _changed_rows(self) -> str:
        cells = []
        for n in self._positions:
            cells += [
                f"{self._shown(n, f'newer.c{n}')} AS c{n}",
                f"{self._shown(n, f'older.c{n}')} AS old{n}",
                f"newer.c{n} IS DISTINCT FROM older.c{n} AS differs{n}",
            ]
        return (
            f"SELECT {', '.join(cells)}"
            " FROM (FROM differences WHERE is_matched AND surplus > 0) AS newer"
            " JOIN (FROM unequal WHERE surplus < 0) AS older"
            f" ON {self._same_key('newer', 'older')}"
        )

    def _unmatched_rows(self, condition: str) -> str:
        cells = ", ".join(f"{self._shown(n, f'c{n}')} AS c{n}" for n in self._positions)
        each_copy = "SELECT *, unnest(range(abs(surplus))) FROM differences"
        return f"SELECT {cells} FROM ({each_copy} WHERE {condition} AND NOT is_matched)"

    def _shown(self, position: int, sql: str) -> str:
        return masked_value(sql) if self._paired.shared[position].sensitive else sql

    def _is_numeric(self, position: int) -> bool:
        pair = self._paired.shared[position]
        return not pair.sensitive and (pair.old.type in NUMERIC or pair.new.type in NUMERIC)

    def _write(self, masked_rows: str, file: Path, further: Sequence[str] = ()) -> int:
        """Writes rows to a file in the order of their cells, and returns their number.

        They are sorted after masking, so that their order tells nothing of a masked value. For the
        same reason the `further` columns settle the order of rows whose cells look alike.
        """
        order = []
        for n in self._positions:
            if self._is_numeric(n):
                order.append(f"TRY_CAST(c{n} AS DOUBLE)")
            order.append(f"c{n}")
        order += further
        select = f"FROM ({masked_rows}) ORDER BY {', '.join(order)}"
        return self._number(f"COPY ({select}) TO {literal(str(file))} ({_FILE_OPTIONS})")

    def _number(self, statement: str) -> int:
        [(number,)] = self._engine.execute(statement).rows
        return int(number)
