"""Unpacks a gzipped file, within a limit on its size."""

import gzip
import zlib
from pathlib import Path

from dqgate.errors import Unreadable
from dqgate.sources.model import Reader

ANY_UNPACKED = 256_000_000  # Any file may expand to this many bytes.
_MOST_RATIO = 300  # Real tables pack to a tenth, or to a hundredth.
_GZIP_MAGIC = b"\x1f\x8b"


def unpacked(file: Path, reader: Reader) -> Path:
    """Returns an unpacked copy of a gzipped file, and any other file as it is."""
    with file.open("rb") as stream:
        if stream.read(len(_GZIP_MAGIC)) != _GZIP_MAGIC:
            return file
    plain = reader.engine.new_file()
    most = max(ANY_UNPACKED, _MOST_RATIO * file.stat().st_size)
    try:
        with gzip.open(file) as packed, plain.open("wb") as target:
            while block := packed.read(1 << 20):
                if target.tell() + len(block) > most:
                    raise Unreadable(f"it expands to over {most:,} bytes; unpack it yourself first")
                target.write(block)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise Unreadable("the gzip stream is cut short or damaged; fetch it again") from None
    return plain
