"""Puts a job's batch, refs and baseline on an engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date

from dqgate.checks.base import HistoryCheck
from dqgate.columns import EVERY_COLUMN, Need, Relation, loose
from dqgate.engines.base import Engine, QueryError
from dqgate.errors import Unreadable, UsageError
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import Engines
from dqgate.evaluation.loading.defining import define_table
from dqgate.evaluation.masking import may_quote_data, with_marks_of_refs
from dqgate.reports.phrases import HIDDEN
from dqgate.sources.inference.typed import RowFilter
from dqgate.sources.model import RawTable
from dqgate.sql import all_of, any_of, quote
from dqgate.suite.reading import Reading
from dqgate.suite_sql import SuiteSql
from dqgate.wording import clipped, closest, some


@dataclass
class Tables:
    engine: Engine
    batch: Relation
    refs: dict[str, Relation] = field(default_factory=dict)
    baseline: tuple[Engine, Relation] | None = None
    # Why a ref, or the baseline (under ""), cannot be used. Only its checks end in an error.
    faults: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # on how the refs and the baseline were read


def described(error: Unreadable, job: Job) -> str:
    if error.quoted and job.has_secrets:
        return str(error).replace(error.quoted, HIDDEN)
    if error.excerpt and not job.has_secrets:
        return f"{error}. Seen: {clipped(error.excerpt, 300)}"
    return str(error)


def cause_of(error: Exception, job: Job) -> str:
    if job.has_secrets and may_quote_data(error):
        return "it could not be evaluated; the cause is withheld, as it may hold sensitive data"
    known = isinstance(error, QueryError | ValueError | TypeError)
    return clipped(str(error) if known else f"{type(error).__name__}: {error}", 300)


def require_decodable(engine: Engine, table: Relation, job: Job) -> None:
    """Tells damaged data from broken SQL."""
    if not engine.capabilities.decodes_files:
        return
    values = ["count(*)", *(f"max(hash({column.written}))" for column in table.columns.values())]
    try:
        engine.fetch(f"SELECT {', '.join(values)} FROM {table.name}")
    except QueryError as error:
        raise Unreadable(f"{job.data.label} does not decode", str(error)) from None


def load(job: Job, engines: Engines) -> Tables:
    """Raises `Unreadable` where the batch itself cannot be read."""
    needs = job.needs(job.checks)
    engine, source = engines.read(
        job.data,
        job.reading,
        needs,
        lambda done: job.progress("reading", done, len(job.data.files)),
    )
    others = {
        name: (data, job.ref_reading(name), job.ref_needs(name)) for name, data in job.refs.items()
    }
    if job.baseline:
        history = [check for check in job.checks if isinstance(check.params, HistoryCheck)]
        others[""] = (job.baseline, job.reading, job.needs(history))
    sources: dict[str, tuple[Engine, RawTable]] = {}
    faults: dict[str, Unreadable] = {}
    for name, (data, reading, wanted) in others.items():
        try:
            sources[name] = engines.read(data, reading, wanted if name else needs)
        except Unreadable as error:
            faults[name] = error
    read = [source, *(other for _, other in sources.values())]
    engines.local.confine(path for one in read for path in one.scanned)

    job.progress("typing the columns", 0, 1)
    try:
        batch = _typed(engine, source, job.reading, needs, job, None)
        tables = Tables(engine, batch)
    except QueryError as error:
        if not engine.capabilities.decodes_files:
            raise UsageError(f"cannot read {job.data.label}: {cause_of(error, job)}") from None
        raise Unreadable(f"{job.data.label} does not decode", str(error)) from None
    tables.batch = _with_typos_named(tables.batch, job, needs)
    show_as(engine, "data", tables.batch)
    for name, (owner, other) in sources.items():
        _, reading, wanted = others[name]
        try:
            relation = _typed(owner, other, reading, wanted, job, name)
            if name:
                _refuse_unreadable_values(owner, relation)
                tables.refs[name] = engines.carried(relation, owner, engine)
                show_as(engine, name, tables.refs[name])
            else:
                tables.baseline = owner, relation
            tables.notes += [f"{name or 'the baseline'}: {note}" for note in relation.notes]
        except Unreadable as error:
            faults[name] = error
        except QueryError as error:
            faults[name] = Unreadable("it does not decode", str(error))
    tables.batch = with_marks_of_refs(tables.batch, tables.refs, job)
    tables.notes += _unused_inputs(job)
    for name, fault in faults.items():
        subject = f"{name} (its options go under refs.{name})" if name else "the baseline"
        tables.faults[name] = f"cannot read {subject}: {described(fault, job)}"
    return tables


def _typed(
    engine: Engine,
    source: RawTable,
    reading: Reading,
    needs: Mapping[str, Need],
    job: Job,
    name: str | None,
) -> Relation:
    """Returns the rows that the filters keep, with the types that those rows show.

    `name` is that of a ref, "" for the baseline, and None for the batch.
    """
    if name is None:
        label, filters = "batch", job.filters(job.data)
    elif name:
        label = f"other{list(job.refs).index(name)}"
        filters = job.filters(job.refs[name], is_ref=True)
    else:
        label, filters = "baseline", job.filters(job.baseline)

    def keep(relation: Relation) -> Relation:
        return narrowed(engine, relation, filters, job)

    where = (
        RowFilter({column for one in filters for column in one.needs}, keep) if filters else None
    )
    return keep(define_table(engine, label, source, reading, needs, job, name or "", where))


def _with_typos_named(batch: Relation, job: Job, needs: Mapping[str, Need]) -> Relation:
    """A mistyped name must not quietly switch a check or a mask off."""
    found, used = set(map(loose, batch.columns)), [*needs, *job.suite.columns]
    unfound, notes = {}, list(batch.notes)
    for name, source in job.options.get("column", {}).items():
        if loose(name) not in map(loose, used):
            notes.append(f"--column {name} is no column of the suite. {closest(name, used)}")
        elif loose(name) not in found:
            hint = "" if batch.has_secrets else closest(source, batch.headers)
            unfound[loose(name)] = f"--column {name}: the data has no {source!r}. {hint}".strip()
    for name in job.options.get("constant", {}):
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
    read = {name for check in job.checks for name in check.refs()}
    notes = [f"no check reads the ref {name}" for name in job.refs if name not in read]
    if job.baseline and not any(isinstance(check.params, HistoryCheck) for check in job.checks):
        notes.append("no check compares with the baseline")
    return notes


def show_as(engine: Engine, name: str, relation: Relation) -> None:
    """Lets a suite's SQL read the relation by this name."""
    engine.define(quote(name), f"SELECT {relation.public} FROM {relation.name}")


def _refuse_unreadable_values(engine: Engine, relation: Relation) -> None:
    """No guard watches a ref, so a NULL in place of such a value would go unnoticed."""
    for column in relation.layout:
        if column.named and column.unreadable != "FALSE":
            select = f"SELECT {column.written} FROM {relation.name} WHERE {column.unreadable}"
            for (value,) in engine.fetch(f"{select} LIMIT 1").rows:
                raise Unreadable(
                    f"a value of {column.name} is not of type {column.type}", str(value)
                )


def narrowed(engine: Engine, relation: Relation, filters: list[SuiteSql], job: Job) -> Relation:
    for where in filters:
        if absent := [name for name in where.needs if name not in relation.columns]:
            raise UsageError(f"--where: the data has no column {some(absent)}")
        for column in (relation.columns[name] for name in where.needs):
            if column.absent_from and not column.optional:
                raise Unreadable(
                    f"--where cannot place every row: no column {column.name} in "
                    f"{some(column.absent_from, 2)}. Mend the file, or declare the column optional"
                )
        if where.uses_as_of and job.as_of is None:
            raise UsageError("--where uses $as_of: give --as-of")
        name, kept = f"{relation.name}_narrowed", _kept(relation, where, job.as_of or date.min)
        try:
            engine.define(name, f"SELECT * FROM {relation.name} AS data WHERE {kept}")
            # Where a scan is costly, it is enough that the engine accepts the query.
            limit = "" if engine.capabilities.has_cheap_queries else " LIMIT 0"
            engine.fetch(f"SELECT count(*) FROM {name}{limit}")
        except QueryError as error:
            require_decodable(engine, relation, job)
            raise UsageError(f"--where: {cause_of(error, job)}") from None
        relation = replace(relation, name=name, shortcut=None)
    return relation


def _kept(relation: Relation, where: SuiteSql, as_of: date) -> str:
    columns = {name: relation.columns[name] for name in where.needs}
    void = [name for name, column in columns.items() if column.void]
    try:
        condition = where.render(as_of, void, {"data": relation})
    except LookupError as error:
        raise UsageError(f"--where: {error}") from None
    # A row that cannot be placed stays, so that `valid_values` sees it.
    kept = any_of([relation.marked(condition), *(c.unreadable for c in columns.values())])
    if not (
        relation.capabilities.has_indexes and all(column.suspect for column in columns.values())
    ):
        return kept
    from dqgate.suite_sql.tree import on_stored_values

    # The same test on the stored values, which an index or a partition can serve.
    stored = on_stored_values(condition, {name: c.written for name, c in columns.items()})
    suspects = (str(column.suspect) for column in columns.values())
    return all_of([any_of([stored, *suspects]), kept]) if stored else kept
