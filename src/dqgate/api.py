"""`dqgate.check`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.job import Job
from dqgate.reports.files import report_path, write_report
from dqgate.reports.model import Report
from dqgate.suite.model import SuiteLike


def check(
    data: Any,
    suite: SuiteLike,
    *,
    as_of: date | str | None = None,
    ref: Mapping[str, Any] | None = None,
    baseline: Any = None,
    column: Mapping[str, str] | None = None,
    constant: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
    where: str | None = None,
    report: str | os.PathLike[str] | None = None,
    strict: bool = False,
) -> Report:
    """Checks data against a suite. It writes nothing but `report`.

    `data`, `baseline` and each of `ref` are a path, folder or glob, a list of those, a pandas,
    Polars or Arrow frame, or a list of dicts. `suite` is a name, a path, a dict or a `Suite`.
    The keywords mirror the flags of `dqgate check`.

    Bad data is a result. A wrong call or suite raises `UsageError`, and a run that could not
    finish raises `RunError`.
    """
    job = Job.of(
        data,
        suite,
        as_of=as_of,
        ref=ref,
        baseline=baseline,
        column=column,
        constant=constant,
        now=now,
        where=where,
    )
    return run_check(job, report, strict)


def run_check(job: Job, report: str | os.PathLike[str] | None, strict: bool) -> Report:
    path = None if report is None else report_path(report, job.files)
    with evaluate(job) as evaluation:
        verdict = replace(evaluation.report, strict=strict)
    if path:
        write_report(verdict, path)
    return verdict
