"""Applies `--where` to a typed table."""

from dataclasses import replace

from dqgate.columns import Relation
from dqgate.engines.base import Engine, QueryError
from dqgate.errors import Unreadable, UsageError
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.job import Job
from dqgate.sql import all_of, any_of
from dqgate.suite_sql import PartitionValues, SuiteSql
from dqgate.wording import some

_HOW_TO_GIVE = {
    "as_of": "give --as-of",
    "as_of_time": "give --as-of with a time, and a --dataset whose cadence is shorter than a day",
    "part": "give --part",
}


def require_decodable(engine: Engine, table: Relation, job: Job) -> None:
    """Raises `Unreadable` if a failed query is due to damaged data, and not to broken SQL."""
    if not engine.capabilities.decodes_files:
        return
    values = ["count(*)", *(f"max(hash({column.written}))" for column in table.columns.values())]
    try:
        engine.fetch(f"SELECT {', '.join(values)} FROM {table.name}")
    except QueryError as error:
        raise Unreadable(f"{job.data.label} does not decode", str(error)) from None


def narrowed(engine: Engine, relation: Relation, filters: list[SuiteSql], job: Job) -> Relation:
    """Defines a view of the rows that the filters keep, and returns it."""
    for where in filters:
        if absent := [name for name in where.needs if name not in relation.columns]:
            raise UsageError(
                relation.with_advice(f"--where: the data has no column {some(absent)}")
            )
        for column in (relation.columns[name] for name in where.needs):
            if column.absent_from and not column.optional:
                raise Unreadable(
                    f"--where cannot place every row: no column {column.name} in "
                    f"{some(column.absent_from, 2)}. Mend the file, or declare the column optional"
                )
        if lacking := job.partition_values.absent_from(where):
            raise UsageError(f"--where uses ${lacking}: {_HOW_TO_GIVE[lacking]}")
        name = f"{relation.name}_narrowed"
        kept = _kept(relation, where, job.partition_values)
        try:
            engine.define(name, f"SELECT * FROM {relation.name} AS data WHERE {kept}")
            # Where a scan is costly, it is enough that the engine accepts the query.
            limit = "" if engine.capabilities.has_cheap_queries else " LIMIT 0"
            engine.fetch(f"SELECT count(*) FROM {name}{limit}")
        except QueryError as error:
            require_decodable(engine, relation, job)
            raise UsageError(f"--where: {cause_of(error, job)}") from None
        relation = replace(relation, name=name)
    return relation


def _kept(relation: Relation, where: SuiteSql, values: PartitionValues) -> str:
    """Returns SQL that is true of the rows to keep."""
    columns = {name: relation.columns[name] for name in where.needs}
    void = [name for name, column in columns.items() if column.void]
    try:
        condition = where.render(values, void, {"data": relation})
    except LookupError as error:
        raise UsageError(f"--where: {error}") from None
    # A row that cannot be placed stays, so that `valid_values` sees it.
    kept = any_of([relation.marked(condition), *(c.unreadable for c in columns.values())])
    if not (
        relation.capabilities.has_indexes and all(column.suspect for column in columns.values())
    ):
        return kept
    from dqgate.suite_sql.tree import on_stored_values

    # An index or a partition can serve only a test on the stored values, so that one is added.
    stored = on_stored_values(condition, {name: c.written for name, c in columns.items()})
    may_be_unreadable = (str(column.suspect) for column in columns.values())
    return all_of([any_of([stored, *may_be_unreadable]), kept]) if stored else kept
