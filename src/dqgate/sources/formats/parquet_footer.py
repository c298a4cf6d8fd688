"""Reads the start of Parquet footers, to tell quickly which of many files have one schema.

A footer is a struct in Thrift's compact encoding, which starts with the format's version, the
schema and the number of rows. Nothing here proves a file whole; only DuckDB does that.
pyarrow would parse each whole footer, which takes several times as long.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_LONGEST_FOOTER = 1 << 20
# The low four bits of a field's first byte give its type, and the high four the step in its id.
_STOP, _TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST = range(10)
_STRUCT = 12
_NEXT_FIELD = 1 << 4


class Footer(NamedTuple):
    """What a file says of itself."""

    schema: bytes  # as it is encoded, so equal bytes are equal schemas
    rows: int
    mentions_pandas: bool


class FooterReader:
    """Reads one footer after another. A schema that repeats the last one is not parsed again."""

    def __init__(self) -> None:
        self._schema = b""

    def read(self, path: str) -> Footer | None:
        """Returns the file's footer, or None if it is unusual in any way."""
        with suppress(OSError, ValueError, IndexError, RecursionError):
            encoded = _footer_bytes(path)
            if not (self._schema and encoded.startswith(self._schema)):
                self._schema = _schema_of(encoded)
            rest = _Thrift(encoded, len(self._schema))
            rest.expect(_I64)
            return Footer(self._schema, rest.unsigned() // 2, b"pandas" in encoded)  # It is zigzag.
        return None


def _footer_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        file.seek(-8, os.SEEK_END)
        end = file.read(8)
        length = int.from_bytes(end[:4], "little")
        if end[4:] != b"PAR1" or length > _LONGEST_FOOTER:
            raise ValueError("not a plain, short footer")
        file.seek(-8 - length, os.SEEK_END)
        return file.read(length)


def _schema_of(footer: bytes) -> bytes:
    """Returns the footer up to the end of its schema."""
    thrift = _Thrift(footer, 0)
    for kind in (_I32, _LIST):
        thrift.expect(kind)
        thrift.skip(kind)
    return footer[: thrift.position]


class _Thrift:
    """Steps through encoded values. Raises `ValueError` or `IndexError` at what no schema has."""

    def __init__(self, encoded: bytes, position: int) -> None:
        self._encoded = encoded
        self.position = position

    def expect(self, kind: int) -> None:
        """Steps to the value of the next field, which must have the next id and this type."""
        if self._byte() != _NEXT_FIELD | kind:
            raise ValueError("another field")

    def unsigned(self) -> int:
        """Returns an integer that is written seven bits to a byte, the lowest first."""
        number = 0
        for shift in range(0, 64, 7):
            byte = self._byte()
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise ValueError("an integer of over 64 bits")

    def skip(self, kind: int) -> None:
        """Steps over one value of this type."""
        if kind in (_I16, _I32, _I64):
            self.unsigned()
        elif kind in (_BYTE, _BINARY):
            length = self.unsigned() if kind == _BINARY else 1
            self.position += length
        elif kind == _LIST:
            length, item_kind = divmod(self._byte(), 16)
            for _ in range(self.unsigned() if length == 15 else length):
                self.skip(item_kind)
        elif kind == _STRUCT:
            for field_kind in self._fields():
                if field_kind not in (_TRUE, _FALSE):  # A boolean field's type is its value.
                    self.skip(field_kind)
        else:
            raise ValueError("another type")

    def _fields(self) -> Iterator[int]:
        """Yields the type of each field of a struct, whose value the caller steps over."""
        while (first := self._byte()) != _STOP:
            if first < _NEXT_FIELD:  # Its id is written out.
                self.unsigned()
            yield first % _NEXT_FIELD

    def _byte(self) -> int:
        self.position += 1
        return self._encoded[self.position - 1]
