"""A file of text, and its encoding."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TextIO

from dqgate.errors import Unreadable
from dqgate.sources.model import Reader

_BLOCK = 1 << 20
_BINARY = (
    "it is binary, not a table. dqgate reads delimited text, JSON, Parquet and xlsx, plain or "
    "gzipped; if it is text in another encoding, set read.encoding"
)
_CONTROL = re.compile(r"[\x00\x02-\x08\x0e-\x19]")


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    is_plain: bool  # UTF-8 with one kind of line end and no NUL: DuckDB can read it as it lies
    unbroken: int = 0  # its longest line has at least this many bytes

    @classmethod
    def open(cls, path: Path, reader: Reader) -> Self:
        sample, line_ends, has_nul, unbroken = _scan(path)
        encoding = reader.options.encoding or _encoding_of(sample)
        is_utf8 = encoding.replace("_", "-") in ("utf-8", "utf-8-sig")
        if not is_utf8 and not reader.options.encoding:
            reader.note(f"read as {encoding.replace('_', '-')}")
        is_plain = is_utf8 and len(line_ends) < 2
        text = cls(path, "utf-8-sig" if is_utf8 else encoding, is_plain, unbroken)
        if _CONTROL.search(text.head(512)) or (has_nul and not encoding.startswith("utf")):
            raise Unreadable(_BINARY)
        if has_nul and is_utf8:
            raise Unreadable("it holds NUL bytes, as a damaged or half-written file does")
        return text

    def stream(self) -> TextIO:
        return self.path.open(encoding=self.encoding, newline="")

    def head(self, length: int) -> str:
        with self.stream() as stream:
            return stream.read(length)

    def looks_like_json(self) -> bool:
        return bool(re.match(r'\s*(\{\s*["}]|\[\s*[]{])', self.head(4096)))


def _scan(path: Path) -> tuple[bytes, set[str], bool, int]:
    """The first block that is not ASCII, the kinds of line end, whether there is a NUL, and the
    most bytes in neighbouring blocks with no line end.
    """
    sample, line_ends, has_nul = b"", set(), False
    unbroken = longest = 0
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            # A block ends neither within a character nor between CR and LF.
            for _ in range(1024):
                if block[-1:].isascii() and block[-1:] != b"\r":
                    break
                block += stream.read(2)
            if not sample and not block.isascii():
                sample = block
            has_nul = has_nul or b"\0" in block
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            longest = max(longest, unbroken)
            if b"\r" in block:
                both = block.count(b"\r\n")
                counts = {"CRLF": both, "CR": block.count(b"\r") - both}
                counts["LF"] = block.count(b"\n") - both
                line_ends |= {kind for kind, count in counts.items() if count}
            elif b"\n" in block:
                line_ends.add("LF")
    return sample, line_ends, has_nul, longest


def _encoding_of(sample: bytes) -> str:
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    # In this order: bytes that are valid UTF-8 are UTF-8, however odd the text looks.
    usual = ["utf_8", "utf_32", "utf_16", "cp1252"]
    fits = from_bytes(sample, cp_isolation=usual, threshold=1e6, preemptive_behaviour=False)
    if not fits:
        raise Unreadable(_BINARY)
    return min((name for fit in fits for name in fit.could_be_from_charset), key=usual.index)
