"""Parses the files of one part on all threads, and keeps the columns that the suite reads."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.single_pass import arrays
from dqgate.engines.single_pass.threads import Threads
from dqgate.sources.formats.delimited.layout import Layout
from dqgate.sources.formats.delimited.parsed import chunks, values
from dqgate.sources.formats.delimited.parsed.chunks import Chunk, Irregular
from dqgate.sources.model import ColumnsRead, ParsedType, ParsedValues

Convert = Callable[[Any], values.Converted | None]
_CONVERSIONS: dict[ParsedType, Convert] = {"numbers": values.as_numbers, "dates": values.as_dates}
_SAMPLED_BYTES = 1 << 16


@dataclass
class ParsedChunk:
    chunk: Chunk
    rows: int
    kept: Any  # an Arrow record batch, or the path of a Parquet file with those columns
    found: dict[int, ParsedValues]  # of each column that is not text


class Parser:
    """With `spills`, it keeps the columns in temporary files, and not in memory."""

    def __init__(
        self, layout: Layout, columns: ColumnsRead, engine: DuckEngine, spills: bool
    ) -> None:
        self._layout = layout
        self._columns = columns
        self._engine = engine
        self._spills = spills
        self._conversions: dict[int, Convert] = {}
        # The first cell shows which rows may be blank, or a second header.
        self.positions = sorted({0, *columns})
        names = [*layout.names, *(f"\ufeff{name}" for name in layout.names)]
        self._header_cells = arrays.texts_as_arrow(names)

    def parse(self, paths: Sequence[Path]) -> list[ParsedChunk]:
        """Returns the chunks that have rows. Raises `Irregular`, or an error of pyarrow's."""
        delimiter = self._layout.delimiter
        every = [
            chunk
            for file, path in enumerate(paths)
            for chunk in chunks.chunks_of(path, file, delimiter)
        ]
        if not every:
            raise Irregular
        self._choose_conversions(every[0])
        threads = Threads(self._engine)
        parsed = list(threads.map(self._parse, every))
        # A column that turned out not to parse is read as text in the earlier chunks too.
        stale = [at for at, one in enumerate(parsed) if set(one.found) != set(self._conversions)]
        parsed_again = threads.map(self._parse, [every[at] for at in stale])
        for at, one in zip(stale, parsed_again, strict=True):
            parsed[at] = one
        if any(set(one.found) != set(self._conversions) for one in parsed):
            raise Irregular  # The file has been written to meanwhile.
        return [one for one in parsed if one.rows]

    def _choose_conversions(self, first: Chunk) -> None:
        """Tells numbers from dates by the first rows. Each chunk still has to bear that out."""
        lines = first._replace(size=min(first.size, _SAMPLED_BYTES)).read()
        if first.size > _SAMPLED_BYTES and b"\n" in lines:
            lines = lines[: lines.rindex(b"\n")]
        elif first.size > _SAMPLED_BYTES:
            lines = first.read()
        for position, cells in self._split(lines).items():
            for name, convert in _CONVERSIONS.items():
                if name in self._columns.get(position, ()) and convert(cells):
                    self._conversions.setdefault(position, convert)

    def _split(self, lines: bytes) -> dict[int, Any]:
        return chunks.split(lines, self._layout.delimiter, len(self._layout.names), self.positions)

    def _parse(self, chunk: Chunk) -> ParsedChunk:
        lines = chunk.read()
        cells = self._split(lines)
        rows = len(cells[0])
        columns = {}
        found = {}
        for position in self.positions:
            convert = self._conversions.get(position)
            if convert and (converted := convert(cells[position])):
                columns[f"c{position}"] = converted.values
                found[position] = ParsedValues(converted.kinds, converted.least_point3)
            else:
                self._conversions.pop(position, None)
                columns[f"c{position}"] = cells[position].dictionary_encode()
        self._require_only_data(lines, cells[0], columns["c0"])
        columns["file"] = arrays.as_arrow(np.broadcast_to(np.int32(chunk.file), rows), pa.int32())
        batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
        return ParsedChunk(chunk, rows, self._spilled(batch) if self._spills else batch, found)

    def _require_only_data(self, lines: bytes, first_cells: Any, parsed: Any) -> None:
        """Raises `Irregular` where a row may be blank, or a header that joined files repeat."""
        is_text = pa.types.is_dictionary(parsed.type)
        words = parsed.dictionary if is_text else first_cells
        if pc.any(pc.is_in(words, value_set=self._header_cells)).as_py():
            raise Irregular
        starts_blank = parsed.null_count or (is_text and (pc.min(words).as_py() or "") < "!")
        if starts_blank and chunks.has_a_blank_row(lines, self._layout.delimiter):
            raise Irregular

    def _spilled(self, batch: Any) -> Path:
        import pyarrow.parquet as pq

        path = self._engine.new_file()
        texts = [field.name for field in batch.schema if pa.types.is_dictionary(field.type)]
        options = {"compression": "none", "write_statistics": False, "store_schema": False}
        pq.write_table(pa.Table.from_batches([batch]), path, use_dictionary=texts, **options)
        return path


def values_by_file(parsed: Sequence[ParsedChunk]) -> dict[int, dict[int, ParsedValues]]:
    """Adds up what the chunks have found, for each typed column and each file."""
    totals: dict[int, dict[int, ParsedValues]] = defaultdict(dict)
    for one in parsed:
        for position, found in one.found.items():
            if before := totals[position].get(one.chunk.file):
                examples = filter(None, [before.least_point3, found.least_point3])
                found = ParsedValues(before.kinds + found.kinds, min(examples, default=None))
            totals[position][one.chunk.file] = found
    return dict(totals)
