"""Arrow IPC (Feather) and ORC files. pyarrow reads them, and they are checked as Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dqgate.errors import Unreadable
from dqgate.sources.limits import ROWS_IN_A_GROUP, refuse_too_wide
from dqgate.sources.model import Reader

_TITLES = {"arrow": "Arrow", "orc": "ORC"}
_END_OF_STREAM = bytes(4)  # A writer that is closed writes this length of a last message.


class Batches(NamedTuple):
    schema: Any
    batches: Iterator[Any]
    is_stream: bool = False  # whether it is Arrow's streaming format, which has no footer


def as_parquet(path: Path, form: str, reader: Reader) -> Path:
    """Returns a Parquet copy of the file, which is read one batch or stripe at a time."""
    import pyarrow.parquet as pq

    copy = reader.engine.new_file(".parquet")
    with opened(path, form) as (schema, batches, _):
        refuse_too_wide(len(schema))
        with pq.ParquetWriter(copy, schema) as writer:
            for batch in batches:
                reader.engine.deadline.left()
                batch.validate(full=True)  # Reading does not test the offsets in a batch.
                writer.write_batch(batch, ROWS_IN_A_GROUP)
    return copy


@contextmanager
def opened(path: Path, form: str) -> Iterator[Batches]:
    """Yields the file's rows. Within the context, an error of pyarrow becomes `Unreadable`."""
    import pyarrow as pa

    try:
        with pa.OSFile(str(path)) as file:
            yield _orc_stripes(file) if form == "orc" else _arrow_batches(file)
    except pa.ArrowNotImplementedError as error:
        message = "it is damaged, or has a type that dqgate does not read"
        raise Unreadable(message, str(error)) from None
    except (pa.ArrowException, OSError, ValueError) as error:
        if getattr(error, "errno", None):  # The disk has failed, and not the data.
            raise
        message = f"it is not a whole {_TITLES[form]} file; it may be cut short or damaged"
        raise Unreadable(message, str(error)) from None


def _arrow_batches(file: Any) -> Batches:
    import pyarrow as pa

    magic = file.read(4)
    file.seek(0)
    if magic == b"FEA1":
        raise Unreadable("it is Feather of version 1; save it again with today's pyarrow")
    if magic == b"ARRO":
        whole = pa.ipc.open_file(file)
        return Batches(whole.schema, map(whole.get_batch, range(whole.num_record_batches)))
    stream = pa.ipc.open_stream(file)
    return Batches(stream.schema, _to_the_end(stream, file), is_stream=True)


def _to_the_end(stream: Any, file: Any) -> Iterator[Any]:
    """Yields the batches. pyarrow would take a stream that is cut between two of them as whole."""
    last_end = file.tell()
    for batch in stream:
        last_end = file.tell()
        yield batch
    if file.read(1):
        raise Unreadable("more bytes follow the end of its Arrow stream; split the file there")
    file.seek(last_end)
    if not file.read().endswith(_END_OF_STREAM):
        raise ValueError("its stream has no end mark")


def _orc_stripes(file: Any) -> Batches:
    from pyarrow import orc

    whole = orc.ORCFile(file)

    def stripes() -> Iterator[Any]:
        rows = 0
        for stripe in map(whole.read_stripe, range(whole.nstripes)):
            rows += stripe.num_rows
            yield stripe
        if rows != whole.nrows:
            raise ValueError(f"its footer has {whole.nrows:,} rows, and its stripes {rows:,}")

    return Batches(whole.schema, stripes())
