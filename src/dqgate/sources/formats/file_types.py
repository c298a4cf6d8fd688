"""Tells the format of a file from its first bytes and its name."""

import re
from collections.abc import Collection
from pathlib import Path

from dqgate.sources.formats.excel import OLD_EXCEL
from dqgate.sources.formats.packed.codecs import plain_name
from dqgate.storage.disk import first_bytes
from dqgate.suite.reading import ReadOptions

_MAGIC = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "xlsx",
    OLD_EXCEL: "xlsx",
    b"ARROW1\0\0": "arrow",
    b"\xff\xff\xff\xff": "arrow",  # as a stream
    b"FEA1": "arrow",
    b"Obj\x01": "avro",
}
_SUFFIXES = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".arrow": "arrow",
    ".arrows": "arrow",
    ".feather": "arrow",
    ".orc": "orc",
    ".avro": "avro",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".jsonlines": "jsonl",
}
# The options that only some formats take, with those formats.
_FORMATS_OF_OPTION = {
    **dict.fromkeys(
        ["header_rows", "names", "skip_after_header", "skip_footer", "block"], ("csv", "xlsx")
    ),
    "escape": ("csv",),
    "fill_merged": ("xlsx",),
    "member": ("zip",),
}
_SPARK_JSON = re.compile(r"part-\d{5}(-.*)?\.json")  # Spark writes JSON Lines under this name.


def format_of(name: str, plain: Path) -> str | None:
    """Returns the format, or None for text that may be delimited or JSON.

    `plain` is the file's content, unpacked.
    """
    head = first_bytes(plain, 8)
    # A header may start with the letters PAR1, so printable text is never taken for Parquet.
    if not head.decode("latin-1").isprintable():
        for magic, form in _MAGIC.items():
            if head.startswith(magic):
                return form
    if head.startswith(b"ORC") and re.fullmatch(rb"ORC[^\r\n\x20-\x7e]", _tail(plain)):
        return "orc"
    name = plain_name(name).lower()
    return "jsonl" if _SPARK_JSON.fullmatch(name) else _SUFFIXES.get(Path(name).suffix)


def _tail(path: Path) -> bytes:
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 4, 0))
        return stream.read()


def unused_options(options: ReadOptions, formats: Collection[str]) -> list[str]:
    """Returns the options of a layout that are set, and that none of these formats takes."""
    return [
        key
        for key, takers in _FORMATS_OF_OPTION.items()
        if getattr(options, key) is not ReadOptions.model_fields[key].default
        and not any(form in formats for form in takers)
    ]
