"""The bad rows of a table. Only they leave the database."""

from collections import Counter, defaultdict
from typing import Any

from dqgate.engines.base import QueryError
from dqgate.engines.remote import RemoteEngine
from dqgate.errors import RunError, UsageError
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.split import BAD, NUMBERED, ROW, Parting, exported_columns, offences
from dqgate.sql import INTERNAL

MOST_ROWS = 1_000_000


def part_table(evaluation: Evaluation) -> Parting:
    measurer = evaluation.measurer
    assert measurer and isinstance(measurer.engine, RemoteEngine)
    local = measurer.engine.local
    columns = exported_columns(measurer.table)
    written = list(columns.values())
    # A table's rows have no number, so equal rows are told apart by counting them. They are
    # compared as text, since Python's equality merges the two hours that share a clock time.
    reasons: dict[tuple[str, int], list[str]] = defaultdict(list)
    values: dict[str, tuple[Any, ...]] = {}
    unplaced = []
    try:
        for name, selects in offences(evaluation, measurer, ", ".join(written)):
            unplaced += [name] * (not selects)
            broken: Counter[str] = Counter()
            for select in selects:
                rows = measurer.engine.fetch(f"{select} LIMIT {MOST_ROWS + 1}").rows
                texts = [repr([v if v is None else str(v) for v in row]) for row in rows]
                values.update(zip(texts, rows, strict=True))
                broken |= Counter(texts)
            for row, copies in broken.items():
                for copy in range(copies):
                    reasons[row, copy].append(name)
            if len(reasons) > MOST_ROWS:
                raise UsageError(f"more than {MOST_ROWS:,} rows are bad; narrow them with --where")
    except QueryError as error:
        raise RunError(f"cannot part the rows: {error}") from None
    rows = [
        (number, "; ".join(names), *values[text])
        for number, ((text, _), names) in enumerate(reasons.items())
    ]
    shape = f"SELECT 0 AS {ROW}, '' AS {INTERNAL}reasons, {', '.join(written)}"
    held = local.hold(rows, f"({shape} FROM {measurer.table.name})")
    local.define(NUMBERED, f"SELECT {', '.join([ROW, *written])} FROM {held}")
    local.define(BAD, f"SELECT {ROW}, {INTERNAL}reasons FROM {held}")
    good = (evaluation.report.summary.row_count or 0) - len(rows)
    return Parting(local, columns, len(rows), good, unplaced)
