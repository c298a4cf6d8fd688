"""A file of text, and its encoding."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, TextIO

from dqgate.columns import loose
from dqgate.errors import Unreadable
from dqgate.sources.model import Reader
from dqgate.wording import read_flag, read_setting

_BLOCK = 1 << 20
_COMPARED_AT_ONCE = 1 << 16
_WORTH_NUMPY = 64 << 20  # bytes, from which importing it takes less time than it saves
ANOTHER_ENCODING = f"read.encoding (such as {read_flag('encoding', 'gbk')})"
_BINARY = (
    "it is binary, not a table. dqgate reads delimited text, JSON, Parquet, xlsx, Arrow, ORC and "
    "Avro, plain, compressed or in a zip; if it is text in another encoding, "
    f"set {ANOTHER_ENCODING}"
)
_ESCAPED_QUOTE = re.compile(rb'\\"(?:[^"]|"[,;\t|\r\n])')
_EXCERPT = 4096  # bytes
_OTHER_ENCODINGS = (
    *("gbk", "big5", "cp932", "euc_jp", "cp949", "cp1250", "cp1251", "koi8_r"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "cp850", "mac_roman"),
)
_CONTROL = re.compile(r"[\x00\x02-\x08\x0e-\x19]")


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    is_plain: bool  # UTF-8 with one kind of line end and no NUL: DuckDB can read it as it lies
    unbroken: int = 0  # its longest line has at least this many bytes
    lines: int | None = None  # up to the last that is not empty; counted in UTF-8 only
    has_escaped_quote: bool = False  # whether `\"` may stand where only an escape explains it

    @classmethod
    def open(cls, path: Path, reader: Reader) -> Self:
        """Returns the file with its encoding. Raises `Unreadable` where it is not text."""
        sample, line_ends, has_nul, unbroken, lines, has_escaped_quote = _scan(path)
        encoding = reader.options.encoding or _encoding_of(sample)
        is_utf8 = encoding.replace("_", "-") in ("utf-8", "utf-8-sig")
        if not is_utf8 and not reader.options.encoding:
            reader.note(f"read as {encoding.replace('_', '-')}")
            if encoding == "cp1252":
                _advise_on_encoding(sample, reader)
        is_plain = is_utf8 and len(line_ends) < 2
        if is_utf8:
            text = cls(path, "utf-8-sig", is_plain, unbroken, lines, has_escaped_quote)
        else:
            has_escaped_quote |= has_nul  # The bytes of UTF-16 do not show one.
            text = cls(path, encoding, is_plain, unbroken, None, has_escaped_quote)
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

    def last_line(self) -> str:
        """Returns the last line that is not empty, if it is short. It may be garbled."""
        with self.path.open("rb") as stream:
            stream.seek(max(self.path.stat().st_size - _EXCERPT, 0))
            lines = stream.read().decode(self.encoding, "replace").strip().splitlines()
        return lines[-1] if len(lines) > 1 else ""

    def looks_like_json(self) -> bool:
        return bool(re.match(r'\s*(\{\s*["}]|\[\s*[]{])', self.head(4096)))


class _Scan(NamedTuple):
    sample: bytes  # the first block that is not ASCII
    line_ends: set[str]  # the kinds that there are
    has_nul: bool
    unbroken: int  # the most bytes in neighbouring blocks with no line end
    lines: int  # up to the last that is not empty
    has_escaped_quote: bool


def _scan(path: Path) -> _Scan:
    """Reads the whole file once, in blocks of bytes."""
    sample = b""
    has_nul = has_escaped_quote = False
    line_ends = Counter[str]()
    unbroken = longest = lines = 0
    count = _count_with_numpy if path.stat().st_size >= _WORTH_NUMPY else _count
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK):
            # A block must end neither within a character nor between CR and LF.
            for _ in range(1024):
                if block[-1:].isascii() and block[-1:] != b"\r":
                    break
                block += stream.read(2)
            if not sample and not block.isascii():
                sample = block
            has_nul = has_nul or b"\0" in block
            if not has_escaped_quote and b"\\" in block:
                has_escaped_quote = bool(_ESCAPED_QUOTE.search(block))
            unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
            longest = max(longest, unbroken)
            line_ends += _line_ends(block, count)
            if text := block.rstrip(b"\r\n"):
                trailing_ends = _line_ends(block[len(text) :], count).total()
                lines = line_ends.total() - trailing_ends + 1
    return _Scan(sample, set(line_ends), has_nul, longest, lines, has_escaped_quote)


def _line_ends(block: bytes, count: Callable[[bytes, bytes], int]) -> Counter[str]:
    """Returns how many line ends of each kind there are."""
    feeds = count(b"\n", block)
    if b"\r" not in block:
        return Counter(LF=feeds)
    both = count(b"\r\n", block)
    return Counter(CRLF=both, CR=count(b"\r", block) - both, LF=feeds - both)


def _count(end: bytes, block: bytes) -> int:
    return block.count(end)


def _count_with_numpy(end: bytes, block: bytes) -> int:
    """Counts a line end of one or two bytes, several times as fast as `_count`."""
    import numpy as np

    data = np.frombuffer(block, np.uint8)
    count = 0
    # Masks as large as the block would be given back to the system and asked for again each time.
    for start in range(0, len(data), _COMPARED_AT_ONCE):
        part = data[start : start + _COMPARED_AT_ONCE + len(end) - 1]
        found = part == end[0] if len(end) == 1 else (part[:-1] == end[0]) & (part[1:] == end[1])
        count += int(np.count_nonzero(found))
    return count


def _advise_on_encoding(sample: bytes, reader: Reader) -> None:
    """Names `read.encoding`, with a value in which the text has a name that the suite wants."""
    names = [name for name in reader.wanted if not name.isascii()]

    def known_in(encoding: str) -> int:
        text = loose(sample[:_EXCERPT].decode(encoding, "replace"))
        return sum(name in text for name in names)

    best = max(["cp1252", *_OTHER_ENCODINGS], key=known_in)
    setting = ANOTHER_ENCODING if best == "cp1252" else read_setting("encoding", best)
    advice = f"the encoding cp1252 was a guess; if the names look wrong, set {setting}"
    reader.source.name_advice.append(advice)
    if re.search(rb"[\x80-\xff]{4}", sample[:_EXCERPT]):  # Western words have no such run.
        reader.note(advice)


def _encoding_of(sample: bytes) -> str:
    """Returns the encoding of a block that is not ASCII, or UTF-8 where there is none."""
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    # The order matters: bytes that are valid UTF-8 are UTF-8, however odd the text looks.
    usual = ["utf_8", "utf_32", "utf_16", "cp1252"]
    fits = from_bytes(sample, cp_isolation=usual, threshold=1e6, preemptive_behaviour=False)
    if not fits:
        raise Unreadable(_BINARY)
    return min((name for fit in fits for name in fit.could_be_from_charset), key=usual.index)
