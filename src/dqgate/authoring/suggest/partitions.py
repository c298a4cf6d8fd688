"""The batches to learn from: files or tables in order, or the days of one table."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from dqgate.authoring.table_days import TableDays, table_days
from dqgate.checks.params import as_moment
from dqgate.columns import loose
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions
from dqgate.sources.base import Source
from dqgate.sources.opening import find_source
from dqgate.sources.table import as_table
from dqgate.storage.location import Location, common_folder
from dqgate.suite.document import read_yaml
from dqgate.suite.model import Suite, SuiteLike

_DAY = re.compile(r"(?<!\d)(?:19|20)\d\d(-?)\d\d\1\d\d(?!\d)")
_READING = ("calendar", "timezone", "read", "columns")
MOST_DAYS = 90  # of a table, by default: each day costs a few queries


class Batch(NamedTuple):
    """One partition, with its date where that is known."""

    data: Source
    day: date | None = None


class Partitions(NamedTuple):
    """What a call's DATA stands for."""

    batches: list[Batch]  # oldest first
    notes: list[str]
    table: TableDays | None = None  # what they are the days of, with `--partition-column`
    is_one_name: bool = False  # whether one path or URL names all of that table


def reading_from(suite: SuiteLike | None, sensitive: Sequence[str] = ()) -> dict[str, Any]:
    """Returns how a suite reads data, with more columns marked as sensitive."""
    settings = Suite.load(_completed(suite)).to_dict() if suite is not None else {}
    reading = {key: settings[key] for key in _READING if settings.get(key)}
    columns = {
        name: dict(spec) if isinstance(spec, dict) else {"type": spec}
        for name, spec in reading.get("columns", {}).items()
    }
    for name in sensitive:
        declared = next((known for known in columns if loose(known) == loose(name)), name)
        columns.setdefault(declared, {})["sensitive"] = True
    return reading | {"columns": columns}


def _completed(suite: SuiteLike) -> SuiteLike:
    """Returns a suite that loads. Before the first suite, a file may say only how to read."""
    if isinstance(suite, str | Path) and os.path.isfile(suite):
        settings = read_yaml(Path(suite), "the suite")
        if isinstance(settings, dict) and settings.keys() <= {*_READING, "suite_version"}:
            return reading_suite(settings)
    return suite


def reading_suite(reading: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a suite that loads, with the settings that `reading_from` returns."""
    return {"suite_version": "1", **reading, "checks": [{"name": "schema_drift"}]}


def find_partitions(
    items: Sequence[str],
    reading: Mapping[str, Any],
    options: RunOptions,
    column: str | None,
    last: int | None,
) -> Partitions:
    """Returns the `last` partitions of the data, which a `column` may split into days."""
    if column is None:
        batches = given(items, options)
        return Partitions(batches[-last:] if last else batches, [])
    table = table_days(list(items), reading_suite(reading), options, column)
    days = table.days[-(last or MOST_DAYS) :]
    notes = [note[0].upper() + note[1:] for note in table.notes]
    if not last and len(days) < len(table.days):
        notes.append(f"Only the newest {len(days)} of {len(table.days):,} days; see --last")
    batches = [Batch(replace(table.rows_of(day), label=str(day)), day) for day in days]
    return Partitions(batches, notes, table, is_one_name=len(items) == 1)


def given(items: Sequence[Any], options: RunOptions = NO_OPTIONS) -> list[Batch]:
    """Returns a batch for each item, or several for a glob or for a folder on its own."""
    batches = []
    for item in items:
        data = find_source(as_table(item, options.table, options.query) or item)
        several = len(data.files) > 1 and (len(items) == 1 or not Path(item).is_dir())
        batches += [Batch(one, _day_of(one)) for one in (_split(data) if several else [data])]
    if all(batch.day for batch in batches):  # History and --last rest on the order.
        batches.sort(key=lambda batch: str(batch.day))
    return batches


def _split(data: Source) -> list[Source]:
    """Returns a batch for each subfolder, or else each file. Spark's `part-` files are one."""
    top = common_folder(data.files)
    if all(file.parent == top and file.name.startswith("part-") for file in data.files):
        return [data]
    groups = defaultdict(list)
    for file in data.files:
        dated_folder = not _DAY.search(file.name) and file.parent != top
        groups[file.parent if dated_folder else file].append(file)
    return [
        replace(data, label=str(place), files=groups[place])
        for place in sorted(groups, key=_in_natural_order)
    ]


def _in_natural_order(path: Location) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _day_of(data: Source) -> date | None:
    found = _DAY.search(Path(data.label).name if data.files else data.name_in_queries or "")
    return as_moment(found[0]) if found else None
