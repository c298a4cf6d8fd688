"""Defines a batch, a ref or a baseline as a relation: typed for the suite's SQL, and masked."""

from collections.abc import Mapping
from dataclasses import replace

from dqgate.columns import Need, Relation
from dqgate.engines.base import Engine
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.columns import named_in
from dqgate.sources.inference.renamed_records import with_renamed_paths
from dqgate.sources.inference.sensitivity import masked
from dqgate.sources.inference.typed import RowFilter, define
from dqgate.sources.model import RawTable
from dqgate.suite.model import strongest
from dqgate.suite.reading import Reading


def define_table(
    engine: Engine,
    label: str,
    source: RawTable,
    reading: Reading,
    needs: Mapping[str, Need],
    job: Job,
    ref: str = "",
    where: RowFilter | None = None,
) -> Relation:
    """Types and masks a table. `ref` is the name of a ref, and empty for the batch or baseline."""
    notes = list(source.notes)
    columns = with_renamed_paths(reading.columns, needs)
    reading = Reading.model_construct(read=reading.read, columns=columns)
    zone_is_set = job.suite.sets_timezone
    comparing = (one.params for one in job.checks if one.params.type_traits.compares_with_ref)
    reconciled = {name for check in comparing for name in check.needs()}
    relation = define(engine, label, source, reading, needs, where, zone_is_set, reconciled)
    if more := _needs_through_renaming(relation, ref or "data", needs, job):
        source.notes[:] = notes  # the second definition adds its own
        needs = strongest(needs, more)
        relation = define(engine, label, source, reading, needs, where, zone_is_set, reconciled)
    relation = _without_needless_paths(relation, job)
    if not job.has_secrets:
        return relation
    files = [file for part in source.parts if part.fields for file in part.files]
    return replace(masked(relation, reading.columns, named_in(job), files), has_secrets=True)


def _without_needless_paths(relation: Relation, job: Job) -> Relation:
    """Hides from queries the fields of records that none names, so that `*` stays the data's."""
    in_queries = {name for sql in job.sql_of_checks for name in sql.mentions}
    named = {column.name for name, column in relation.columns.items() if name in in_queries}
    hidden = {column.name for column in relation.layout if column.parent} - named
    if not hidden:
        return relation
    return replace(relation, visible=tuple(name for name in relation.visible if name not in hidden))


def _needs_through_renaming(
    relation: Relation, table: str, known: Mapping[str, Need], job: Job
) -> dict[str, Need]:
    """Returns the further needs of SQL that renames columns by position, as in `t(x, y)`.

    Which column `x` is can be told only once the table's columns are known.
    """
    if not (tracers := [sql.needs_in for sql in job.sql_of_checks if sql.needs_in]):
        return {}
    found = strongest(*(trace(table, relation.visible) for trace in tracers))
    spellings = {column.name: spelling for spelling, column in relation.columns.items()}
    strongest_known: dict[str, Need] = {}
    for spelling, column in relation.columns.items():
        need = known.get(spelling, Need.NAME)
        strongest_known[column.name] = max(need, strongest_known.get(column.name, need))
    return {
        spellings[name]: need
        for name, need in found.items()
        if name in spellings and need > strongest_known[name]
    }
