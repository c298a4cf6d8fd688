"""Writes an Arrow, ORC or Avro file again without some rows, with its own schema."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import compress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from dqgate.errors import Unreadable
from dqgate.sources.formats.arrow_files import opened
from dqgate.sources.formats.avro import avro_library
from dqgate.sources.remainder.model import FileRows, NotSeparable, require_all_seen
from dqgate.sources.remainder.parquet import require_no_implied_index


def write_arrow(source: Path, form: str, rows: FileRows, target: Path) -> None:
    """Writes the other rows of an Arrow or ORC file."""
    import pyarrow as pa

    try:
        with opened(source, form) as (schema, batches, is_stream):
            require_no_implied_index(schema)
            if any(map(_has_a_dictionary, schema.types)):
                raise NotSeparable("a held value would stay in a dictionary of the Arrow file")
            with _writer(target, schema, form, is_stream) as writer:
                for batch in _kept_batches(batches, rows):
                    writer.write(pa.Table.from_batches([batch]))
        with opened(target, form) as written:
            if written.schema != schema:
                raise NotSeparable("a column of an ORC file would not keep its type")
    except Unreadable:  # Its message may quote a value.
        raise NotSeparable("pyarrow cannot copy a file") from None


def _has_a_dictionary(kind: Any) -> bool:
    import pyarrow as pa

    inner = (kind.field(index).type for index in range(kind.num_fields))
    return pa.types.is_dictionary(kind) or any(map(_has_a_dictionary, inner))


def _writer(target: Path, schema: Any, form: str, is_stream: bool) -> Any:
    import pyarrow as pa

    if form == "orc":
        from pyarrow import orc

        return orc.ORCWriter(str(target))
    return (pa.ipc.new_stream if is_stream else pa.ipc.new_file)(str(target), schema)


def _kept_batches(batches: Iterable[Any], rows: FileRows) -> Iterator[Any]:
    import numpy as np
    import pyarrow as pa

    left_out = np.fromiter(rows.left_out, np.int64)
    seen = 0
    for batch in batches:
        positions = np.arange(seen, seen + batch.num_rows)
        seen += batch.num_rows
        is_kept = ~np.isin(positions, left_out)
        columns = [_filtered(column, is_kept) for column in batch.columns]
        yield pa.RecordBatch.from_arrays(columns, schema=batch.schema)
    require_all_seen(seen, rows)


def _filtered(column: Any, is_kept: Any) -> Any:
    import pyarrow as pa

    # Polars writes text as views. A filter would keep the held values in their buffers.
    if "_view" in str(column.type):
        return pa.array(list(compress(column.to_pylist(), is_kept)), column.type)
    return column.filter(is_kept)


def write_avro(source: Path, rows: FileRows, target: Path) -> None:
    """Writes the other records. Each is copied as bytes, so no value is encoded anew."""
    library = avro_library()
    with source.open("rb") as stream, target.open("wb") as file:
        blocks = library.block_reader(stream)
        own = {key: value for key, value in blocks.metadata.items() if not key.startswith("avro.")}
        # A fixed marker gives the same rows the same bytes.
        writer = library.write.Writer(
            file, blocks.writer_schema, blocks.codec, metadata=own, sync_marker=b"dqgate remainder"
        )
        seen = 0
        for block in blocks:
            content = block.bytes_.getvalue()
            kept = []
            start = 0
            for _ in block:
                end = block.bytes_.tell()
                if seen not in rows.left_out:
                    kept.append(content[start:end])
                seen += 1
                start = end
            if kept:
                writer.write_block(
                    SimpleNamespace(num_records=len(kept), bytes_=BytesIO(b"".join(kept)))
                )
        writer.flush()
    require_all_seen(seen, rows)
