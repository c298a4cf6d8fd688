"""Writes the table of a workbook as Parquet, without some rows."""

import json
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

from dqgate.sources.formats.excel.sheet_rows import SheetTable, decimal_mark, sheet_table
from dqgate.sources.formats.excel.workbook import open_sheet
from dqgate.sources.formats.file_notes import FileReader
from dqgate.sources.formats.parquet import ALIASES_KEY
from dqgate.sources.remainder.model import FileRows, NotSeparable, require_all_seen

_LARGEST_INTEGER = 2**63 - 1


def write_workbook(source: Path, reader: FileReader, rows: FileRows, target: Path) -> str | None:
    """Writes the other rows, and returns the sheet's decimal mark if its number cells set one."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    cells, scan = open_sheet(source, reader)
    table = sheet_table(cells, scan, reader)
    assert table  # A blank sheet beside other files is unreadable, and alone it has no bad row.
    require_all_seen(len(table.rows), rows)
    names = [table.names[column] for column in table.columns]
    if len(set(names)) < len(names):
        raise NotSeparable("two columns of the sheet have the same name, which Parquet forbids")
    kept = [row for position, row in enumerate(table.rows) if position not in rows.left_out]
    arrays = []
    for column in table.columns:
        has_long_numbers = any((row, column) in scan.long_numbers for row in kept)
        arrays.append(_column(cells, table, column, kept, has_long_numbers))
    aliases = {table.names[at]: table.aliases[at] for at in table.columns if table.aliases[at]}
    metadata = {ALIASES_KEY: json.dumps(aliases)} if aliases else None
    pq.write_table(pa.Table.from_arrays(arrays, names, metadata=metadata), target)
    return decimal_mark(cells)


def _column(
    cells: list[list[Any]], table: SheetTable, column: int, kept: list[int], has_long_numbers: bool
) -> Any:
    """Returns a column in the type that all of its cells have, or else as text."""
    import pyarrow as pa

    texts = [table.texts[row][column] or None for row in kept]
    values = [text and cells[row][column] for row, text in zip(kept, texts, strict=True)]
    kinds = {type(value) for value in values if value is not None}
    if kinds and kinds <= {int, float}:
        if all(text is None or _is_integer(text) for text in texts):
            return pa.array([text and int(text) for text in texts], pa.int64())
        if not has_long_numbers:  # A double would lose their last digits.
            return pa.array(values, pa.float64())
    if kinds == {bool} or kinds == {date}:
        return pa.array(values)
    if kinds and kinds <= {date, datetime}:
        moments = [datetime.combine(v, time.min) if type(v) is date else v for v in values]
        return pa.array(moments, pa.timestamp("us"))
    return pa.array(texts, pa.string())


def _is_integer(text: str) -> bool:
    digits = text.removeprefix("-")
    return digits.isdecimal() and len(digits) < 20 and int(digits) <= _LARGEST_INTEGER
