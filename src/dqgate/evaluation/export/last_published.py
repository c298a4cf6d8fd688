"""Keeps the last published value of each held key, for the next partition to be compared with.

A held key is missing from `previous`, and would pass as a new one on the next day.
"""

from collections.abc import Iterator
from pathlib import Path

from dqgate import expr
from dqgate.checks.key_lookup import OURS, THEIRS, paired
from dqgate.checks.previous_tables import PREVIOUS
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.held_rows import HELD
from dqgate.evaluation.export.query_rows import count_rows
from dqgate.evaluation.export.row_set import NUMBERED, ROW
from dqgate.sources.base import Source
from dqgate.sources.files import FileSource
from dqgate.sql import quote


def save_last_published(evaluation: Evaluation, folder: Path) -> dict[str, Source]:
    """Writes a Parquet file for each table that a check asks for, and returns them by name.

    `find_held_rows` must have been called on the evaluation.
    """
    tables: dict[str, Source] = {}
    for check in evaluation.judgements:
        table = check.spec.last_published_table
        if not table or table in tables or check.error:
            continue
        rows = evaluation.local.scratch_table(" UNION ALL ".join(_selects(check, table)))
        if count_rows(evaluation.local, f"FROM {rows}"):
            path = folder / f"{table}.parquet"
            evaluation.local.write_parquet(f"FROM {rows} ORDER BY ALL", path)
            tables[table] = FileSource.of_paths("the last published values", [path])
    return tables


def _selects(check: BoundCheck, table: str) -> Iterator[str]:
    """Yields a SELECT of the earlier rows whose key is held, and has no row that is published."""
    context = check.context
    key = check.spec.params.key  # type: ignore[attr-defined]
    # A key that was held before, too, has its value in the previous partition's own table.
    for name in (PREVIOUS, table):
        if earlier := context.refs.get(name):
            same_key = expr.all_of(expr.same(*pair) for pair in paired(context, key, name, key))
            held, published = (
                f"SELECT 1 FROM {NUMBERED} AS {OURS} WHERE {same_key} AND {test} (FROM {HELD})"
                for test in (f"{ROW} IN", f"{ROW} NOT IN")
            )
            columns = [
                f"{expr.value(earlier.columns[column], THEIRS)} AS {quote(column)}"
                for column in check.spec.params.needs()
            ]
            yield (
                f"SELECT {', '.join(columns)} FROM {earlier.name} AS {THEIRS}"
                f" WHERE EXISTS ({held}) AND NOT EXISTS ({published})"
            )
