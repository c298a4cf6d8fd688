"""Makes the parsed columns of a part readable: by the single-pass executor, and by DuckDB."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from dqgate.blocks import Block, Blocks, Task, rows_per_block
from dqgate.engines.arrow_stream import ArrowStream
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sources.formats.delimited.layout import Layout
from dqgate.sources.formats.delimited.parsed import chunks
from dqgate.sources.formats.delimited.parsed.parser import ParsedChunk, Parser, values_by_file
from dqgate.sources.formats.delimited.parsing import read_csv_sql
from dqgate.sources.model import ColumnsRead, ParsedColumns, Part
from dqgate.sql import literals

log = logging.getLogger(__name__)


class CountedFile(NamedTuple):
    path: Path  # of its text, with a header of one line
    rows: int  # as its lines were counted, without a parser


def parse_part(
    part: Part,
    files: Sequence[CountedFile],
    layout: Layout,
    columns: ColumnsRead,
    engine: DuckEngine,
) -> bool:
    """Gives the part its rows, and returns whether it could."""
    paths = [file.path for file in files]
    most_bytes = sum(file.rows * 8 * len(columns) + file.path.stat().st_size for file in files)
    spills = most_bytes > engine.memory_for_blocks()
    parser = Parser(layout, columns, engine, spills)
    try:
        parsed = parser.parse(paths)
    except (chunks.Irregular, pa.ArrowException, UnicodeError, OSError) as error:
        # The message is not logged, as it may quote data.
        log.debug("parsing to types ended in a %s, so DuckDB reads text", type(error).__name__)
        return False
    finally:
        pa.default_memory_pool().release_unused()
    rows = Counter[int]()
    for one in parsed:
        rows[one.chunk.file] += one.rows
    if not parsed or any(rows[index] != file.rows for index, file in enumerate(files)):
        return False

    as_text = partial(read_csv_sql, delimiter=layout.delimiter, width=len(layout.names))
    part.relation = f"(SELECT *, file_index AS file FROM {as_text(paths)}) AS text_rows"
    part.blocks = _ParsedBlocks(parsed, part.relation, as_text, engine)
    if spills:
        relation = (
            f"read_parquet([{literals(one.kept for one in parsed)}], hive_partitioning = false)"
        )
    else:
        relation = engine.register(ArrowStream(pa.Table.from_batches(one.kept for one in parsed)))
    part.parsed = ParsedColumns(relation, frozenset(parser.positions), values_by_file(parsed))
    return True


class _ParsedBlocks(Blocks):
    is_text = True

    def __init__(
        self,
        parsed: Sequence[ParsedChunk],
        relation: str,
        as_text: Callable[[Sequence[Path]], str],
        engine: DuckEngine,
    ) -> None:
        self.relation = relation
        self._parsed = parsed
        self._as_text = as_text
        self._engine = engine

    def tasks(self, positions: Sequence[int]) -> Iterator[Task]:
        for one in self._parsed:
            yield Task(partial(_blocks_in, one.kept, positions), one.chunk.file)

    def count_rows(self) -> int:
        return sum(one.rows for one in self._parsed)

    def relation_of_rows(self, rows: Sequence[int]) -> str:
        """Copies the lines of these rows, so that DuckDB reads them as they are written."""
        starts = [0, *accumulate(one.rows for one in self._parsed)]
        copies: dict[int, Path] = {}
        for index, own in groupby(rows, lambda row: bisect_right(starts, row) - 1):
            chunk = self._parsed[index].chunk
            if is_new := chunk.file not in copies:
                copies[chunk.file] = self._engine.new_file()
            lines = chunks.lines_at(chunk.read(), [row - starts[index] for row in own])
            with copies[chunk.file].open("ab") as copy:
                copy.write(chunk.header() + b"\n" if is_new else b"")
                copy.writelines(line + b"\n" for line in lines)
        file = f"[{literals(copies)}][CAST(file_index AS INTEGER) + 1]"
        return f"(SELECT *, {file} AS file FROM {self._as_text(list(copies.values()))}) AS few"


def _blocks_in(kept: Any, positions: Sequence[int]) -> Iterator[Block]:
    names = [f"c{position}" for position in positions]
    size = rows_per_block(len(names))
    if isinstance(kept, Path):
        import pyarrow.parquet as pq

        texts = [field.name for field in pq.read_schema(kept) if field.type == pa.string()]
        with pq.ParquetFile(kept, read_dictionary=texts) as file:
            batches = list(file.iter_batches(size, columns=names, use_threads=False))
    else:
        batches = [kept.slice(start, size) for start in range(0, kept.num_rows, size)]
    for batch in batches:
        yield {position: batch.column(f"c{position}") for position in positions}
