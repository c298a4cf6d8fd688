"""Names and writes the files that a run's pages offer for download."""

from io import BytesIO

from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.evaluation.export.row_set import BAD, NUMBERED, ROW
from dqgate.evaluation.export.writing import write_rows
from dqgate.gate.ledger.records import Record


def attachment_header(run: Record, ending: str) -> dict[str, str]:
    """Returns the header that saves a response as a file named after the run, with this ending."""
    when = run.partition.when.replace(":", "")  # Some systems allow no colon in a file's name.
    name = f"{run.dataset}-{when}-{run.gate_id}-{ending}"
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def as_csv(names: list[str], rows: list[tuple[object, ...]]) -> bytes:
    """Writes rows as the bad rows are written, so that no cell runs in a spreadsheet."""
    cells = [f"c{n}" for n in range(len(names))]
    like = f"(SELECT 0 AS {ROW}, {', '.join(f'CAST(NULL AS VARCHAR) AS {c}' for c in cells)})"
    file = BytesIO()
    with DuckEngine("UTC") as engine:
        numbered = engine.hold([(n, *row) for n, row in enumerate(rows)], like)
        engine.define(NUMBERED, f"FROM {numbered}")
        engine.define(BAD, f"SELECT 0 AS {ROW} WHERE FALSE")
        columns = dict(zip(names, cells, strict=True))
        write_rows(engine, columns, file, ".csv", good=True, expected=len(rows), counterparts={})
    return file.getvalue()
