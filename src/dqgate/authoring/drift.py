"""Two batches side by side: the checks against history, on every column that they share."""

from dataclasses import replace
from datetime import date
from typing import Any

from dqgate.authoring.open_dataset import opened, reading_job, reading_of
from dqgate.authoring.table_days import TableDays
from dqgate.columns import NUMERIC, Column, loose
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.job import Job
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import RunOptions
from dqgate.reports.drift.comparison import DRIFT_SUITE
from dqgate.reports.model import Report
from dqgate.sources.table import as_table, kind_of, names_a_table
from dqgate.suite.model import Suite, SuiteLike

_WHOLE_TABLE = ("not_empty", "valid_values", "schema_drift", "volume_change", "null_rate_change")


def days_drift_job(
    table: TableDays,
    days: tuple[date, date],
    suite: SuiteLike | None,
    options: RunOptions,
    progress: Progress,
) -> Job:
    """Returns a job that compares two days of one table. The first is the baseline."""
    baseline, current = map(table.rows_of, days)
    job = drift_job(baseline, current, suite, replace(options, table=None, query=None), progress)
    return replace(job, notes=(*job.notes, *table.notes))


def drift_job(
    baseline: Any, current: Any, suite: SuiteLike | None, options: RunOptions, progress: Progress
) -> Job:
    """Returns a job that compares the batches, with a drift check for each suitable column."""
    options = replace(options, baseline=_baseline_data(baseline, options))
    job = reading_job(current, suite, options, progress=progress)
    assert job.baseline
    before, now = _columns(replace(job, data=job.baseline)), _columns(job)
    checks: list[dict[str, Any]] = [{"name": name, "severity": "WARNING"} for name in _WHOLE_TABLE]
    for key, column in now.items():
        if key in before and not column.sensitive and (params := _params(before[key], column)):
            checks.append(
                {"name": f"{column.name} drift", "type": "distribution_drift", "params": params}
            )
    compared = Suite.load(reading_of(suite, *checks))
    compared._origin = DRIFT_SUITE
    return replace(job, suite=compared)


def _baseline_data(baseline: Any, options: RunOptions) -> Any:
    """Returns the baseline, with `--table` or `--query` if it is a database and names no table."""
    if (options.table or options.query) and kind_of(baseline) and not names_a_table(baseline):
        return as_table(baseline, options.table, options.query)
    return baseline


def drift_report(job: Job) -> Report:
    with evaluate(job) as evaluation:
        return evaluation.report


def _columns(job: Job) -> dict[str, Column]:
    with opened(job) as measurer:
        return {
            loose(column.name): column for column in measurer.table.layout if not column.stand_in
        }


def _params(before: Column, now: Column) -> dict[str, str] | None:
    """Returns the parameters of a column's drift check, or None if it gets none.

    Dates always drift, and a change of type is for `schema_drift` to report.
    """
    types = {column.nested_type or column.type for column in (before, now) if not column.void}
    if types and types <= set(NUMERIC):
        return {"column": now.name}
    return {"column": now.name, "kind": "category"} if types in ({"text"}, {"boolean"}) else None
