"""Finds Parquet files in which a row group claims a wrong number of rows.

DuckDB believes such a number. It may then skip rows, count rows that are not there, or never end.
A count is taken as right if the row group's columns or the file's total confirm it. Either alone
is not enough: a column of lists has more values than rows, and a total can be the wrong one.
"""

from collections.abc import Sequence

from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sql import literals


def first_with_wrong_count(paths: Sequence[str], engine: DuckEngine) -> str | None:
    """Returns the first file with a count that nothing confirms, or that cannot be read."""
    try:
        unconfirmed = _unconfirmed_by_columns(paths, engine)
    except QueryError:
        # DuckDB also fails here on a whole file, if it cannot print one of its extreme timestamps.
        if len(paths) > 1:
            return next((path for path in paths if first_with_wrong_count([path], engine)), None)
        unconfirmed = set(paths)
    return next((path for path in paths if path in unconfirmed and not _matches_total(path)), None)


def _unconfirmed_by_columns(paths: Sequence[str], engine: DuckEngine) -> set[str]:
    found = engine.execute(
        f"SELECT file_name FROM parquet_metadata([{literals(paths)}])"
        " GROUP BY file_name, row_group_id, row_group_num_rows"
        " HAVING row_group_num_rows <> min(num_values) OR row_group_num_rows < 0"
    )
    return {path for (path,) in found.rows}


def _matches_total(path: str) -> bool:
    """Returns whether the counts of the file's row groups add up to the total in its footer."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        footer = pq.read_metadata(path)
    except (OSError, pa.ArrowException):
        return False
    counts = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
    return min(counts, default=0) >= 0 and sum(counts) == int(footer.num_rows)
