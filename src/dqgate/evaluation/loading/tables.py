"""Puts a job's batch, refs and baseline on an engine, as typed tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dqgate.checks.base import HistoryCheck, Skip
from dqgate.checks.previous_tables import PREVIOUS
from dqgate.columns import EVERY_COLUMN, Need, Relation, loose
from dqgate.engines.base import Engine, QueryError
from dqgate.errors import Unreadable, UsageError
from dqgate.evaluation.earlier_data import EarlierData
from dqgate.evaluation.errors import cause_of, unreadable_message
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import Engines
from dqgate.evaluation.loading.defining import define_table
from dqgate.evaluation.loading.held_keys import held_key_tables
from dqgate.evaluation.loading.previous_filter import require_its_date, with_date_of_previous
from dqgate.evaluation.loading.ref_reading import ref_reading
from dqgate.evaluation.loading.row_filter import narrowed
from dqgate.evaluation.masking.columns import with_marks_of_refs
from dqgate.sources.base import Source
from dqgate.sources.inference.typed import RowFilter
from dqgate.sources.model import Field, RawTable
from dqgate.sql import quote
from dqgate.suite.model import strongest
from dqgate.suite.reading import Reading
from dqgate.suite_sql import SuiteSql
from dqgate.wording import closest


@dataclass
class Tables:
    """The tables of one run. A ref or baseline that cannot be read takes down only its checks."""

    engine: Engine  # of the batch and the refs
    batch: Relation
    refs: dict[str, Relation] = field(default_factory=dict)
    baseline: tuple[Engine, Relation] | None = None
    # Why a ref is not there: an error, or a `Skip` where there is no earlier partition.
    unavailable_refs: dict[str, Exception] = field(default_factory=dict)
    unreadable_baseline: str | None = None
    notes: list[str] = field(default_factory=list)  # on how the refs and the baseline were read


class _Input(NamedTuple):
    """The batch, a ref or the baseline, and how to read it."""

    source: Source
    label: str  # It becomes part of the table's name in SQL.
    reading: Reading
    needs: Mapping[str, Need]
    filters: list[SuiteSql]
    ref: str = ""  # its name, if it is a ref
    earlier: EarlierData | None = None  # the same ref, if it holds earlier partitions


_Scanned = tuple[Engine, RawTable]


def load(job: Job, engines: Engines, is_for_checks: bool = False) -> Tables:
    """Reads and types all tables. Raises `Unreadable` where the batch itself cannot be read.

    `is_for_checks` says that the batch is read by the job's checks, and hardly by other queries.
    """
    batch = _batch_input(job)
    # A filter and a subquery read the table by its name, and so read it as it is written.
    reads_by_name = batch.filters or any(sql.may_read_unnamed for sql in job.sql_of_checks)
    engine, raw_batch = engines.read(
        batch.source,
        batch.reading,
        batch.needs,
        lambda done: job.progress("reading", done, len(job.data.files)),
        wants_typed_values=is_for_checks and not reads_by_name,
    )
    others = _read_others(job, engines, batch)
    # Every file has been opened, and no SQL of the suite's has run yet.
    raw_tables = [raw_batch, *(one[1] for _, one in others if not isinstance(one, Unreadable))]
    engines.local.confine(path for raw in raw_tables for path in raw.scanned)
    engines.local.explain = job.explain

    job.progress("typing the columns", 0, 1)
    try:
        typed_batch = _typed(batch, (engine, raw_batch), job)
    except QueryError as error:
        if not engine.capabilities.decodes_files:
            raise UsageError(f"cannot read {job.data.label}: {cause_of(error, job)}") from None
        raise Unreadable(f"{job.data.label} does not decode", str(error)) from None
    if job.also_read:
        typed_batch = _as_the_checks_name_it(typed_batch, job)
    tables = Tables(engine, _with_typos_named(typed_batch, job, batch.needs))
    show_as(engine, "data", tables.batch)
    for name, earlier in job.earlier_refs.items():
        if not earlier.partitions:
            tables.unavailable_refs[name] = Skip(earlier.why_none)
    for other, scanned in others:
        if isinstance(scanned, Unreadable):
            _note_unreadable(tables, other, scanned, job)
            continue
        try:
            _add(tables, other, scanned, engines, job)
        except Unreadable as error:
            _note_unreadable(tables, other, error, job)
        except QueryError as error:
            _note_unreadable(tables, other, Unreadable("it does not decode", str(error)), job)
        except UsageError as error:
            if other.earlier is None:
                raise
            # The filter suits the batch, so the fault is the earlier partition's.
            _note_unreadable(tables, other, Unreadable(str(error)), job)
    tables.batch = with_marks_of_refs(tables.batch, tables.refs, job)
    tables.notes += _unused_inputs(job)
    return tables


def load_batch_alone(
    job: Job,
    engines: Engines,
    *,
    keeps_bytes: bool = False,
    typed_as: Reading | None = None,
    types_every_column: bool = False,
) -> tuple[Engine, RawTable, Relation]:
    """Reads the rows of the batch that its filters keep. Raises `Unreadable` or `QueryError`.

    With `keeps_bytes`, binary values are not taken for text. `typed_as` gives the columns other
    types, and has no say in which lines of a file are rows.
    """
    batch = _batch_input(job)
    engine, raw = engines.read(batch.source, batch.reading, batch.needs)
    if keeps_bytes:
        for part in raw.parts:
            part.fields = list(map(_with_its_bytes, part.fields))
    if typed_as:
        batch = batch._replace(reading=typed_as)
    if types_every_column:
        batch = batch._replace(needs=strongest(batch.needs, {EVERY_COLUMN: Need.ANY}))
    engines.local.confine(raw.scanned)
    return engine, raw, _typed(batch, (engine, raw), job)


def load_ref_alone(job: Job, name: str, engines: Engines) -> tuple[Engine, RawTable, Relation]:
    """Reads the rows of a ref that its own filter keeps. Raises `Unreadable` or `QueryError`."""
    [ref] = [one for one in _other_inputs(job) if one.ref == name]
    engine, raw = engines.read(ref.source, ref.reading, ref.needs)
    engines.local.confine(raw.scanned)
    return engine, raw, _typed(ref, (engine, raw), job)


def _with_its_bytes(column: Field) -> Field:
    if column.native == "blob" and column.original:
        return replace(column, sql=column.original, stored="other")
    return column


def _batch_input(job: Job) -> _Input:
    return _Input(job.data, "batch", job.reading, job.needs(job.checks), job.filters(job.data))


def _other_inputs(job: Job) -> list[_Input]:
    """Returns the refs, and then the baseline."""
    inputs = []
    read = _refs_read(job)
    for index, (name, source) in enumerate(job.refs.items()):
        earlier = job.earlier_refs.get(name)
        if earlier and not (earlier.partitions and name in read):
            continue
        filters = job.filters(source, is_ref=True)
        needs = job.ref_needs(name)
        if earlier and earlier.read_as:
            reading, where = earlier.read_as
            filters += [where] if where else []
            # With the batch's needs, a column that no suite declares gets the same type in both.
            needs = strongest(needs, job.needs(job.checks), *(one.needs for one in filters))
            source = earlier.baseline or earlier
        else:
            reading = ref_reading(job, name)
        inputs.append(_Input(source, f"other{index}", reading, needs, filters, name, earlier))
    for index, (name, held) in enumerate(held_key_tables(job).items()):
        inputs.append(_Input(held.data, f"held{index}", Reading(), held.needs, held.filters, name))
    if job.baseline and (_has_history_checks(job) or not _baseline_is_previous(job)):
        needs = job.needs([c for c in job.checks if isinstance(c.params, HistoryCheck)])
        filters = job.filters(job.baseline)
        inputs.append(_Input(job.baseline, "baseline", job.reading, needs, filters))
    return inputs


def _read_others(
    job: Job, engines: Engines, batch: _Input
) -> list[tuple[_Input, _Scanned | Unreadable]]:
    """Reads the refs and the baseline. That is read once, even where it is `previous` too."""
    found = []
    baseline = None
    for other in _other_inputs(job):
        if other.ref and not (other.earlier and other.earlier.baseline):
            found.append((other, _read(engines, other, batch)))
        else:  # A stream of rows could not be read a second time.
            baseline = baseline or _read(engines, other, batch)
            found.append((other, baseline))
    return found


def _read(engines: Engines, other: _Input, batch: _Input) -> _Scanned | Unreadable:
    # The baseline has the batch's layout, so all of the batch's columns help to find its header.
    needs = other.needs if other.ref else batch.needs
    try:
        return engines.read(other.source, other.reading, needs)
    except Unreadable as error:
        return error


def _add(tables: Tables, other: _Input, scanned: _Scanned, engines: Engines, job: Job) -> None:
    """Types a ref or the baseline, and adds it to the tables."""
    owner, raw = scanned
    if other.earlier and other.earlier.read_as:
        job = with_date_of_previous(job, other.earlier, raw)
        require_its_date(job, other.filters)
    relation = _typed(other, scanned, job)
    if other.ref:
        if other.earlier is None:  # The guards have seen those of an earlier partition.
            _refuse_unreadable_values(owner, relation)
        tables.refs[other.ref] = engines.copied_to(relation, owner, tables.engine)
        show_as(tables.engine, other.ref, tables.refs[other.ref])
    else:
        tables.baseline = owner, relation
    if other.earlier is None or other.earlier.baseline:  # An earlier run has reported its own.
        tables.notes += [f"{other.ref or 'the baseline'}: {note}" for note in relation.notes]


def _note_unreadable(tables: Tables, other: _Input, error: Unreadable, job: Job) -> None:
    why = unreadable_message(error, job)
    if other.ref and other.ref not in job.refs:  # It has an earlier partition's held keys.
        tables.unavailable_refs[PREVIOUS] = LookupError(f"cannot read {other.source.label}: {why}")
    elif other.ref:
        subject = f"{other.ref} (its options go under refs.{other.ref})"
        is_gone = other.earlier and not all(one.data for one in other.earlier.partitions)
        if other.earlier and other.earlier.read_as:
            subject = PREVIOUS
            if is_gone:
                why += ". Run that partition again, or give its rows once with --baseline"
        elif is_gone:
            subject = other.ref
            why += ". Run that partition again"
        tables.unavailable_refs[other.ref] = LookupError(f"cannot read {subject}: {why}")
    else:
        tables.unreadable_baseline = f"cannot read the baseline: {why}"


def _typed(given: _Input, scanned: _Scanned, job: Job) -> Relation:
    """Returns the rows that the filters keep, with the types that those rows show."""
    engine, raw = scanned

    def keep(relation: Relation) -> Relation:
        return narrowed(engine, relation, given.filters, job)

    where = None
    if given.filters:
        where = RowFilter({column for one in given.filters for column in one.needs}, keep)
    return keep(
        define_table(engine, given.label, raw, given.reading, given.needs, job, given.ref, where)
    )


def _as_the_checks_name_it(batch: Relation, job: Job) -> Relation:
    """Returns the batch in which `valid_values` passes over the columns that no check reads."""
    needs = replace(job, also_read=()).needs(job.checks)
    read = [name for name, need in needs.items() if need > Need.NAME]
    read += [name for name, spec in job.reading.columns.items() if spec.type]
    named = {batch.columns[name].name for name in read if name in batch.columns}
    columns = {one.name: replace(one, named=one.name in named) for one in batch.layout}
    by_spelling = {name: columns[column.name] for name, column in batch.columns.items()}
    return replace(batch, columns=by_spelling, layout=tuple(columns.values()))


def _with_typos_named(batch: Relation, job: Job, needs: Mapping[str, Need]) -> Relation:
    """Returns the batch with a note on each mistyped name, as it could switch a mask off."""
    found = set(map(loose, batch.columns))
    used = [name for name in (*needs, *job.suite.columns) if name != EVERY_COLUMN]
    unfound = {}
    notes = list(batch.notes)
    for name, source in job.reported_options.get("column", {}).items():
        if loose(name) not in map(loose, used):
            hint = closest(name, used) if used else ""
            notes.append(f"--column {name} is no column of the suite. {hint}".strip())
        elif loose(name) not in found:
            hint = "" if batch.has_secrets else closest(source, batch.headers)
            unfound[loose(name)] = f"--column {name}: the data has no {source!r}. {hint}".strip()
    for name in job.reported_options.get("constant", {}):
        if loose(name) not in map(loose, used) and EVERY_COLUMN not in needs:
            notes.append(f"--constant {name} is no column of the suite. {closest(name, used)}")
    for name, spec in job.reading.columns.items():
        if spec.sensitive and loose(name) not in found:
            notes.append(f"the sensitive column {name} is not in the data")
    if batch.lacks_a_secret:
        notes.append(
            "columns that the suite does not name are masked, as one may hold a sensitive column"
        )
    return replace(batch, unfound=unfound, notes=tuple(note.rstrip(".") for note in notes))


def _unused_inputs(job: Job) -> list[str]:
    """Returns a note for each ref or baseline that was given in vain."""
    read = _refs_read(job)
    notes = [f"no check reads the ref {name}" for name in job.refs if name not in read]
    if job.baseline and not (_has_history_checks(job) or _baseline_is_previous(job)):
        notes.append("no check compares with the baseline")
    return notes


def _refs_read(job: Job) -> set[str]:
    return {name for check in job.checks for name in check.refs()}


def _has_history_checks(job: Job) -> bool:
    return any(isinstance(check.params, HistoryCheck) for check in job.checks)


def _baseline_is_previous(job: Job) -> bool:
    return any(table.baseline for table in job.earlier_refs.values())


def show_as(engine: Engine, name: str, relation: Relation) -> None:
    """Lets a suite's SQL read the relation by this name."""
    engine.define(quote(name), f"SELECT {relation.public} FROM {relation.name}")


def _refuse_unreadable_values(engine: Engine, relation: Relation) -> None:
    """Raises `Unreadable` for a ref's value that is not of its type, as no guard watches a ref."""
    for column in relation.layout:
        if column.named and column.unreadable != "FALSE":
            select = f"SELECT {column.written} FROM {relation.name} WHERE {column.unreadable}"
            for (value,) in engine.fetch(f"{select} LIMIT 1").rows:
                raise Unreadable(
                    f"a value of {column.name} is not of type {column.type}", str(value)
                )
