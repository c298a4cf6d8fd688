"""Loads a large file of JSON Lines with DuckDB, if its lines have a regular shape.

Python decodes the first lines, and any that differ from them. A file that stays irregular, or has
anything wrong with it, is left to the reader that decodes every line, and that words the errors.
"""

from collections.abc import Iterable, Iterator
from glob import escape
from itertools import islice
from typing import Any

from dqgate.columns import enclosing_paths, loose
from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Unreadable
from dqgate.sources.formats.json.decoding import DECODER
from dqgate.sources.formats.json.fields import json_field
from dqgate.sources.formats.json.line_pattern import Irregular, LinePattern
from dqgate.sources.formats.text_file import TextFile
from dqgate.sources.limits import MOST_FIELDS_LISTED, is_too_deep
from dqgate.sources.model import Part, Reader
from dqgate.sources.nested.json_sql import JsonValue, pointer
from dqgate.sources.record_keys import RecordKeys
from dqgate.sql import literal, matches

SMALLEST = 500_000  # bytes; Python decodes a smaller file about as fast
_LONGEST_LINE = 2_000_000
_LINES_AT_ONCE = 300
_MOST_ROUNDS = 20


class _KeysInLines(RecordKeys):
    """Looks up in the lines themselves which keys the records have together."""

    def __init__(self, engine: DuckEngine, table: str) -> None:
        super().__init__()
        self._engine = engine
        self._table = table

    def occurs_without(self, key: str, other: str) -> bool:
        has_key, has_other = (f"json_exists(line, {pointer([one])})" for one in (key, other))
        select = f"SELECT 1 FROM {self._table} WHERE {has_key} AND NOT {has_other} LIMIT 1"
        return bool(self._engine.execute(select).rows)


def load_large_lines(text: TextFile, reader: Reader) -> Part | None:
    """Returns the lines as one part, or None if the file is small or irregular.

    The part's table has the column `line`, and one for each value that the suite reads.
    """
    if not text.is_plain or text.path.stat().st_size < SMALLEST:
        return None
    table = reader.engine.new_name()
    try:
        return _load(text, table, reader)
    except (Irregular, QueryError, UnicodeError):
        reader.engine.execute(f"DROP TABLE IF EXISTS {table}")
        return None


def short_records(part: Part, reader: Reader) -> Iterator[Any]:
    """Yields the records of such a part that have few keys, and may be an API's error."""
    if any("error" in field.name.lower() for field in part.fields):
        is_short = "line ILIKE '%error%' AND len(json_keys(line)) < 4"
        lines = reader.engine.values(f"SELECT line FROM {part.relation} WHERE {is_short}")
        yield from map(DECODER.decode, lines)


def _load(text: TextFile, table: str, reader: Reader) -> Part:
    pattern = LinePattern()
    with text.stream() as stream:
        lines = iter(lambda: stream.readline(_LONGEST_LINE), "")
        _learn(pattern, filter(str.strip, islice(lines, _LINES_AT_ONCE)))
    # No valid line holds the character 1, so each line is one field.
    source = (
        f"(FROM read_csv({literal(escape(str(text.path.absolute())))}, auto_detect = false, "
        "header = false, delim = chr(1), quote = '', escape = '', comment = '', "
        "columns = {line: 'VARCHAR'}, compression = 'none', hive_partitioning = false, "
        f"max_line_size = {_LONGEST_LINE}) WHERE line IS NOT NULL)"
    )
    part = _create(table, source, pattern, reader)
    if _learn_from_other_lines(table, pattern, reader.engine):
        part = _create(table, source, pattern, reader)
        if reader.engine.execute(f"SELECT 1 FROM {table} WHERE NOT fits LIMIT 1").rows:
            raise Irregular
    return part


def _learn(pattern: LinePattern, lines: Iterable[str]) -> None:
    for line in lines:
        try:
            record = DECODER.decode(line)
        except (ValueError, RecursionError, Unreadable):
            raise Irregular from None
        if not isinstance(record, dict) or is_too_deep(record):
            raise Irregular
        pattern.add(record)
    if not pattern.shape.fields:
        raise Irregular


def _learn_from_other_lines(table: str, pattern: LinePattern, engine: DuckEngine) -> bool:
    """Adds the lines that do not fit, in their order. Returns whether there were any."""
    for done in range(_MOST_ROUNDS):
        regex = pattern.regex
        misfit = f"CASE WHEN NOT fits THEN NOT {matches('line', regex)} END"
        found = engine.execute(f"SELECT line FROM {table} WHERE {misfit} LIMIT {_LINES_AT_ONCE}")
        if not found.rows:
            return done > 0
        _learn(pattern, (line for (line,) in found.rows))
        if pattern.regex == regex:  # They may have more spaces, or a rare escape.
            break
    raise Irregular


def _create(table: str, source: str, pattern: LinePattern, reader: Reader) -> Part:
    """Loads the lines, each with whether it `fits` the pattern, and the values that are read."""
    records = JsonValue("line", pattern.shape, (), pattern.shape)
    columns: dict[tuple[str, ...], JsonValue] = {
        (key or f"column{at}",): records.at(key) for at, key in enumerate(pattern.shape.fields)
    }
    read = dict(_values_read(columns, reader))
    # One value is always taken out, since that has the JSON parser test each line.
    read = read or dict(islice(columns.items(), 1))
    has_comma = reader.options.has_decimal_comma
    names = {path: f"c{index}" for index, path in enumerate(read)}
    values = [
        f"{value.sql(has_comma, f'cells[{number}]')} AS {names[path]}"
        for number, (path, value) in enumerate(read.items(), 1)
    ]
    pointers = ", ".join(value.pointer for value in read.values())
    rows = f"SELECT line, json_extract_string(line, [{pointers}]) AS cells FROM {source}"
    fits = f"{matches('line', pattern.regex)} AND len(cells) > 0"
    reader.engine.execute(
        f"CREATE OR REPLACE TABLE {table} AS SELECT line, {fits} AS fits, {', '.join(values)}"
        f" FROM ({rows})"
    )
    fields = [
        json_field(path, value, names.get(path) or value.sql(has_comma))
        for path, value in (columns | read).items()
    ]
    return Part(table, fields, keys=_KeysInLines(reader.engine, table))


def _values_read(
    values: dict[tuple[str, ...], JsonValue], reader: Reader
) -> Iterator[tuple[tuple[str, ...], JsonValue]]:
    """Yields those of the values, and of the fields within them, that the suite reads."""
    looked_into = enclosing_paths(reader.wanted)
    for path, value in values.items():
        name = loose(".".join(path))
        if name in reader.wanted or reader.reads_every_column:
            yield path, value
        if "list" in value.shape.kinds:  # A JSON pointer would take the key 0 for a position.
            continue
        is_listed = reader.reads_every_column and len(value.shape.fields) <= MOST_FIELDS_LISTED
        if name in looked_into or is_listed:
            inner = {(*path, key): value.at(key) for key in value.shape.fields}
            yield from _values_read(inner, reader)
