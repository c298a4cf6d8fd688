"""Reads each partition once, and keeps its figures. Every count is of all its rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from dqgate.authoring.open_dataset import opened, reading_job, spelled
from dqgate.authoring.suggest.figures import figures_to_measure, fit_pattern, list_values
from dqgate.authoring.suggest.key_search import update_keys
from dqgate.authoring.suggest.measuring import has_failed, measured
from dqgate.authoring.suggest.model import ColumnHistory, Observations
from dqgate.authoring.suggest.partitions import Batch, reading_suite
from dqgate.authoring.suggest.relationships import counting_sql, take_sample, update_relationships
from dqgate.columns import NUMERIC, Column, loose
from dqgate.errors import Blocked, UsageError
from dqgate.evaluation.masking.paths import path_mask
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import RunOptions
from dqgate.sql import quote
from dqgate.wording import closest, some

_MOST_CELLS_HELD = 10_000_000
_HEADER_NOT_SHOWN = "Compare it with the header, which is not shown as it may be a row of data"
_ISO = re.compile(r"\d{4}-[01]\d-[0-3]\d([ T]\d\d:\d\d[\d:.Z+-]*)?")


def observe(
    batches: Sequence[Batch], reading: Mapping[str, Any], options: RunOptions, progress: Progress
) -> Observations:
    """Returns what the batches hold. They are read again if a column had the wrong type."""
    seen = _read_all(batches, reading, options, progress)
    declared = reading.get("columns", {})
    retyped = {}
    for name, history in seen.columns.items():
        spec = declared.get(name, {})
        if not spec.get("type") and (kind := _corrected_type(history)):
            retyped[name] = spec | {"type": kind}
    if not retyped:
        return seen
    return _read_all(batches, {**reading, "columns": declared | retyped}, options, progress)


def _corrected_type(history: ColumnHistory) -> str | None:
    """Returns the type that the suite will declare, if a partition was measured as another."""
    if history.nested_type:
        return history.nested_type
    ends = [*history.known("min"), *history.known("max")]
    if history.type == "text" and ends and all(_ISO.fullmatch(str(end)) for end in ends):
        return "timestamp" if any(":" in str(end) for end in ends) else "date"
    mixed = history.type not in (*NUMERIC, "other") and len(set(history.types)) > 1
    return history.type if mixed else None


def _read_all(
    batches: Sequence[Batch], reading: Mapping[str, Any], options: RunOptions, progress: Progress
) -> Observations:
    seen = Observations()
    empty = []  # the labels of the batches without rows
    hidden: set[str] = set()  # headers that may be data
    suite = reading_suite(reading)
    options = replace(options, table=None, query=None)  # Each batch names its own.
    for done, batch in enumerate(batches):
        progress("learning", done, len(batches))
        as_of = batch.day if options.where else None  # for `$as_of` in the filter
        job = reading_job(batch.data, suite, options, as_of=as_of)
        with opened(job) as measurer:
            mask = path_mask(job, [measurer.table])
            if _add_partition(seen, batch, measurer):
                seen.labels.append(mask(batch.data.short_label))
            else:
                empty.append(mask(batch.data.label))
            hidden |= measurer.table.hidden_headers.keys()
    if not seen.rows:
        raise Blocked(f"there is no row to learn from in {some(empty)}")
    if not seen.columns and not hidden:
        raise UsageError("the partitions have no column in common. Give partitions of one dataset")
    found = [*seen.columns, *seen.not_in_all]
    for name, spec in reading.get("columns", {}).items():
        if spec.get("sensitive") and not spec.get("optional") and name not in found:
            hint = _HEADER_NOT_SHOWN if hidden else closest(name, found)
            raise UsageError(f"the data has no sensitive column {name!r}. {hint}")
    if hidden:
        raise UsageError(
            "the data lacks a sensitive column, and its header may be a row of data. "
            "Give the file a header, or declare its columns in the suite"
        )
    if empty:
        seen.notes.append(f"Left out, as they have no rows: {some(empty)}")
    if seen.unmeasured:
        unmeasured = some(sorted(seen.unmeasured), 9)
        seen.notes.append(f"No rules on what the database could not compute: {unmeasured}")
    if seen.not_in_all:
        seen.notes.append(
            f"No rules for columns that some partitions lack: {some(seen.not_in_all, 9)}"
        )
    return seen


def _add_partition(seen: Observations, batch: Batch, measurer: Measurer) -> bool:
    """Measures a partition and adds it to what was seen. Returns false if it has no rows."""
    engine = measurer.engine
    [(rows,)] = engine.fetch(f"SELECT count(*) FROM {measurer.table.name}").rows
    if not rows:
        return False
    columns = _common_columns(seen, measurer)
    seen.days.append(batch.day)
    seen.rows.append(rows)
    if not columns:
        return True
    table = measurer.table
    if engine.capabilities.has_scratch_tables and rows * len(columns) <= _MOST_CELLS_HELD:
        table = replace(table, name=_typed_copy(measurer, columns))
    measurer = Measurer(engine, table)
    take_sample(seen, engine, table.name)

    wanted = {
        name: figures_to_measure(seen.columns[name], column, batch.day)
        for name, column in columns.items()
    }
    counts = [counting_sql(relationship) for relationship in seen.relationships]
    aggregates = [sql for figures in wanted.values() for sql in figures.values()]
    aggregates += [sql for pair in counts for sql in pair]
    found = measured(measurer, aggregates, {figures["count"] for figures in wanted.values()})
    for name, figures in wanted.items():
        history = seen.columns[name]
        values = {figure: found[sql] for figure, sql in figures.items()}
        history.figures.append(values)
        if not engine.capabilities.runs_any_user_sql:
            failed = (figure for figure, sql in figures.items() if has_failed(measurer, sql))
            seen.unmeasured.update(f"{figure} of {name}" for figure in failed)
        if not (values["count"] or values["unreadable"]):
            history.types[-1] = ""  # A writer may give a column without values any type.
        list_values(history, engine, table.name)
        if history.types[-1] == "text":
            fit_pattern(history, engine, table.name)
    update_relationships(seen, [(found[broken], found[evaluated]) for broken, evaluated in counts])
    update_keys(seen, engine, table.name)
    return True


def _typed_copy(measurer: Measurer, columns: Mapping[str, Column]) -> str:
    """Copies the columns to a scratch table, so that text is parsed once. Returns its name."""
    views = {column.unreadable for column in columns.values()} - {"FALSE"}
    views |= {column.day for column in columns.values() if column.type == "timestamp"}
    values = [f"{column.sql} AS {quote(name)}" for name, column in columns.items()]
    select = f"SELECT {', '.join([*values, *views])} FROM {measurer.table.name}"
    return measurer.engine.scratch_table(select)


def _common_columns(seen: Observations, measurer: Measurer) -> dict[str, Column]:
    """Returns the partition's columns that all earlier ones had too, and forgets the others."""
    table = measurer.table
    by_loose = {loose(name): name for name in seen.columns}
    columns = {}
    for column in (column for column in table.layout if not column.stand_in):
        name = column.name
        is_own_name = table.headers.get(name) == name or column.parent is not None
        if name.strip() and (name in table.declared or is_own_name):
            if name not in seen.columns:  # An earlier partition may have spelled it otherwise.
                name = by_loose.get(loose(name), name)
            columns[name] = column
    if not seen.rows:
        seen.columns = {n: ColumnHistory(n, spelled(n), c.sensitive) for n, c in columns.items()}
    odd = [n for n in (*seen.columns, *columns) if (n in seen.columns) != (n in columns)]
    seen.not_in_all = list(dict.fromkeys([*seen.not_in_all, *odd]))
    seen.columns = {name: history for name, history in seen.columns.items() if name in columns}
    for name, history in seen.columns.items():
        history.types.append("" if columns[name].void else columns[name].type)
        if table.capabilities.decodes_files:
            history.nested_type = columns[name].nested_type or history.nested_type
        history.stored_whole = bool(columns[name].native) and columns[name].type == "integer"
    return {name: columns[name] for name in seen.columns}
