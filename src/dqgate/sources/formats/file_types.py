"""Tells the format of a file from its first bytes and its name."""

import re
from pathlib import Path

from dqgate.sources.formats.excel.workbook import OLD_EXCEL

_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", OLD_EXCEL: "xlsx"}
_SUFFIXES = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".jsonlines": "jsonl",
}
_SPARK_JSON = re.compile(r"part-\d{5}(-.*)?\.json")  # Spark writes JSON Lines under this name.


def format_of(name: str, plain: Path) -> str | None:
    """Returns the format, or None for text that may be delimited or JSON.

    `plain` is the file's content, unpacked.
    """
    with plain.open("rb") as stream:
        head = stream.read(8)
    # A header may start with the letters PAR1, so printable text is never taken for Parquet.
    if not head.decode("latin-1").isprintable() and head[:4] in _MAGIC:
        return _MAGIC[head[:4]]
    name = name.lower().removesuffix(".gz")
    return "jsonl" if _SPARK_JSON.fullmatch(name) else _SUFFIXES.get(Path(name).suffix)
