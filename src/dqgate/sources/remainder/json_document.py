"""Writes a JSON document again without some of its records. Numbers keep their digits."""

import json
from pathlib import Path
from typing import Any

from dqgate.sources.formats.json.locating import column_names, find_records
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.model import Reader
from dqgate.sources.nested.shape import Number
from dqgate.sources.remainder.model import FileRows, require_all_seen


def write_document(
    document: Any, text: TextFile, reader: Reader, rows: FileRows, target: Path
) -> None:
    """Writes the document with all that is around its records. It changes `document`."""
    path = find_records(document, reader, text)
    if path is None:  # The document is the one record, so nothing remains.
        require_all_seen(1, rows)
        return
    records = document
    for key in path:
        records = records[key]
    is_list = isinstance(records, list)
    for items in [records] if is_list else [records[name] for name in column_names(records)]:
        require_all_seen(len(items), rows)
        items[:] = [item for position, item in enumerate(items) if position not in rows.left_out]
    # Half of a character can stand in JSON only as an escape.
    encoding = text.encoding.removesuffix("-sig")
    target.write_text(
        _as_json(document, is_ascii=encoding != "utf-8") + "\n", encoding, "backslashreplace"
    )


def _as_json(value: Any, is_ascii: bool) -> str:
    if isinstance(value, Number):
        return str(value)
    if isinstance(value, list):
        return "[" + ", ".join(_as_json(item, is_ascii) for item in value) + "]"
    if isinstance(value, dict):
        pairs = (f"{_as_json(k, is_ascii)}: {_as_json(v, is_ascii)}" for k, v in value.items())
        return "{" + ", ".join(pairs) + "}"
    return json.dumps(value, ensure_ascii=is_ascii)
