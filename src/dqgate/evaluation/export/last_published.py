"""Keeps the last published values of each held key, for the next partition to be compared with.

A held key is missing from `previous`, and would pass as a new one on the next day.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dqgate import expr
from dqgate.checks.held_keys import ORIGIN, last_published_table
from dqgate.checks.key_lookup import OURS, THEIRS, paired
from dqgate.checks.previous_tables import PREVIOUS
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.held_rows import HELD
from dqgate.evaluation.export.row_set import NUMBERED, ROW
from dqgate.sources.base import Source
from dqgate.sources.files import FileSource
from dqgate.sql import literal, quote


@dataclass
class LastPublished:
    """The tables that a remainder keeps for later runs."""

    tables: dict[str, Source] = field(default_factory=dict)  # by name
    origins: set[str] = field(default_factory=set)  # of all their rows


def save_last_published(evaluation: Evaluation, origin: str, folder: Path) -> LastPublished:
    """Writes a Parquet file for each table that a check asks for. `origin` is that of `previous`.

    `find_held_rows` must have been called on the evaluation.
    """
    local = evaluation.local
    saved = LastPublished()
    for check in evaluation.judgements:
        if not check.spec.params.type_traits.compares_with_last_published or check.error:
            continue
        table = last_published_table(PREVIOUS, check.spec.params)
        if table in saved.tables or PREVIOUS not in check.context.refs:
            continue
        rows = local.scratch_table(" UNION ALL ".join(_selects(check, table, origin)))
        if origins := local.fetch(f"SELECT DISTINCT {quote(ORIGIN)} FROM {rows}").rows:
            path = folder / f"{table}.parquet"
            local.write_parquet(f"FROM {rows} ORDER BY ALL", path)
            saved.tables[table] = FileSource.of_paths("the last published values", [path])
            saved.origins.update(one for (one,) in origins if one)
    return saved


def _selects(check: BoundCheck, table: str, origin: str) -> Iterator[str]:
    """Yields a SELECT of the earlier rows whose key is held, and has no row that is published."""
    context = check.context
    key = check.spec.params.key  # type: ignore[attr-defined]
    # A key that was held before, too, has its values in the previous partition's own table.
    for name in (PREVIOUS, table):
        if earlier := context.refs.get(name):
            same_key = expr.all_of(expr.same(*pair) for pair in paired(context, key, name, key))
            held, published = (
                f"SELECT 1 FROM {NUMBERED} AS {OURS} WHERE {same_key} AND {test} (FROM {HELD})"
                for test in (f"{ROW} IN", f"{ROW} NOT IN")
            )
            values = {
                column: str(expr.value(earlier.columns[column], THEIRS))
                for column in check.spec.params.needs()
            }
            values[ORIGIN] = literal(origin)
            if name == table:  # The value was carried through the previous partition.
                values[ORIGIN] = f"concat({THEIRS}.{quote(ORIGIN)}, ',', {literal(origin)})"
            columns = ", ".join(f"{value} AS {quote(column)}" for column, value in values.items())
            yield (
                f"SELECT {columns} FROM {earlier.name} AS {THEIRS}"
                f" WHERE EXISTS ({held}) AND NOT EXISTS ({published})"
            )
