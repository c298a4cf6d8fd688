"""Reads and writes compressed streams: gzip, bz2, xz and zstd."""

import gzip
import lzma
import re
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from dqgate.errors import Unreadable
from dqgate.storage.disk import first_bytes

BLOCK = 1 << 20
_SUFFIX = re.compile(r"\.(gz|bz2|xz|zstd?)$", re.IGNORECASE)
_MAGIC = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bz2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_MOST_XZ_MEMORY = 1 << 28  # `xz -9` needs a quarter of this.


def codec_of(path: Path) -> str | None:
    """Returns the compression that the file's first bytes name, or None if they name none."""
    head = first_bytes(path, 10)
    return next((codec for codec, magic in _MAGIC.items() if magic.match(head)), None)


def plain_name(name: str) -> str:
    """Returns a file's name without the suffix of a compression."""
    return _SUFFIX.sub("", name)


def decompressed(path: Path, codec: str) -> Iterator[bytes]:
    """Yields the file's content in blocks. Raises `Unreadable` where it is damaged."""
    try:
        if codec == "xz":
            yield from _xz_blocks(path)
            return
        with _opened(path, codec) as stream:
            while block := stream.read(BLOCK):
                yield block
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if getattr(error, "errno", None):  # The disk has failed, and not the data.
            raise
        raise Unreadable(f"the {codec} stream is cut short or damaged; fetch it again") from None


def _opened(path: Path, codec: str) -> Any:
    if codec == "gzip":
        return gzip.open(path)
    import pyarrow as pa

    # Python's own bz2 would pass over a damaged second stream in silence.
    return pa.input_stream(path, compression=codec)


def _xz_blocks(path: Path) -> Iterator[bytes]:
    """Yields the content of each stream. `lzma.open` would pass over a damaged second one."""
    stream = None
    data = b""
    with path.open("rb") as file:
        while data or (data := file.read(BLOCK)):
            if stream is None:
                data = data.lstrip(b"\0")  # Zeros may stand between streams.
                if not data:
                    continue
                stream = lzma.LZMADecompressor(lzma.FORMAT_XZ, _MOST_XZ_MEMORY)
            yield stream.decompress(data, BLOCK)
            while not (stream.eof or stream.needs_input):
                yield stream.decompress(b"", BLOCK)
            data = stream.unused_data
            if stream.eof:
                stream = None
    if stream is not None:
        raise EOFError


def compress(plain: Path, codec: str, target: Path) -> None:
    """Packs a file without a name or a time, so that the same rows give the same bytes."""
    with plain.open("rb") as source, target.open("wb") as file, _packing(file, codec) as stream:
        shutil.copyfileobj(source, stream)


def _packing(file: IO[bytes], codec: str) -> Any:
    if codec == "gzip":
        return gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=file, mtime=0)
    if codec == "xz":
        return lzma.open(file, "wb")
    import pyarrow as pa

    return pa.output_stream(file, compression=codec)
