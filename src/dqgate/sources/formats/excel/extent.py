"""Finds the rows and columns of a sheet that its table takes up."""

from collections.abc import Iterator
from dataclasses import replace

from dqgate.sources.formats.excel.sheet_xml import SheetScan
from dqgate.sources.formats.headers import margins
from dqgate.sources.formats.headers.blocks import PlacedRow, chosen_table
from dqgate.sources.formats.headers.finding import SAMPLED_ROWS
from dqgate.sources.formats.headers.row_shapes import filled
from dqgate.sources.formats.headers.sample import Sample
from dqgate.sources.model import Reader


def placed_rows(rows: list[list[str]]) -> Iterator[PlacedRow]:
    return ((range(at, at + 1), row) for at, row in enumerate(rows))


def sample_of(rows: list[list[str]], span: range) -> Sample:
    return Sample(rows[span.start : span.stop], range(span.start + 1, span.stop + 2), "row")


def table_rows(rows: list[list[str]], scan: SheetScan, reader: Reader) -> range:
    """Returns the rows that are left by `read.skip`, `read.block` and `read.skip_footer`."""
    options = reader.options
    start, end = options.skip or 0, len(rows)
    if options.block and any(map(filled, rows)):
        table = chosen_table(placed_rows(rows), "row", reader)
        start, end = max(start, table.start), table.stop
    if options.skip_footer:
        # A total is often a formula, which may have no value.
        without_value = {row for row, _ in (*scan.errors, *scan.uncomputed)}
        last = max(
            (at + 1 for at in range(end) if filled(rows[at]) or at in without_value), default=0
        )
        end = max(last - options.skip_footer, 0)
        margins.note_footer(rows[end:last], rows[start:end][-SAMPLED_ROWS:][::-1], "row", reader)
    return range(start, end)


def used_columns(rows: list[list[str]]) -> list[int]:
    width = len(rows[0]) if rows else 0
    return [column for column in range(width) if any(row[column] for row in rows)]


def naming_all_columns(rows: list[list[str]], reader: Reader) -> Reader:
    """Returns a reader whose `read.names` also name the blank columns beside the table."""
    names, used = reader.options.names, used_columns(rows)
    if not names or used[-1] - used[0] >= len(names):
        return reader
    width = len(rows[0])
    before = min(used[0], max(width - len(names), 0))
    every = [f"column{column}" for column in range(width)]
    every[before : before + len(names)] = names
    return replace(reader, options=reader.options.model_copy(update={"names": tuple(every)}))
