"""What pandas keeps in a Parquet file outside its columns: an index, and the levels of names."""

import ast
import json
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

from dqgate.sources.model import Reader
from dqgate.sql import literals

if TYPE_CHECKING:
    from dqgate.sources.formats.headers.naming import Aliases

_LONGEST_NAME = 1000


class RangeIndex(NamedTuple):
    """A named index of evenly spaced integers, of which pandas stores only the ends."""

    name: str
    values: range


def range_indexes(paths: Collection[str], reader: Reader) -> dict[str, RangeIndex]:
    """Returns the index of each of these files that has such a one."""
    metadata = f"parquet_kv_metadata([{literals(paths)}])"
    stored = reader.engine.execute(f"SELECT file_name, value FROM {metadata} WHERE key = 'pandas'")
    found = {path: index for path, text in stored.rows if (index := _range_index(text))}
    if not found:
        return {}
    sizes = f"SELECT file_name, num_rows FROM parquet_file_metadata([{literals(found)}])"
    # A tool that drops rows may keep the metadata. pandas then ignores the range too.
    rows = dict(reader.engine.execute(sizes).rows)
    return {path: index for path, index in found.items() if len(index.values) == rows[path]}


def _range_index(metadata: bytes) -> RangeIndex | None:
    try:
        [index] = json.loads(metadata)["index_columns"]
        values = range(index["start"], index["stop"], index["step"])
        name = index["name"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    is_small = max(abs(values.start), abs(values.stop), abs(values.step)) < 2**62
    return RangeIndex(str(name), values) if name is not None and is_small else None


def aliases_of(name: str) -> "Aliases":
    """Returns the other names of a column that pandas has named `('Close', 'ZZZ')`."""
    if not name.startswith("('") or len(name) > _LONGEST_NAME:
        return ()
    try:
        levels: Any = ast.literal_eval(name)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return ()
    if not isinstance(levels, tuple):
        return ()
    from dqgate.sources.formats.headers.naming import joined_name

    joined, parts = joined_name(levels)
    return joined, *parts
