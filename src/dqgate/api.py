"""`dqgate.check`."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import Any

from dqgate.errors import UsageError
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.history import History
from dqgate.evaluation.job import Job
from dqgate.reports.files import ReportFiles, report_paths, write_report
from dqgate.reports.model import Report
from dqgate.suite.model import SuiteLike

PathLike = str | os.PathLike[str]
_DATA_FOLDER = re.compile("as_of_date=|/snapshots/|/quarantine/")


def check(
    data: Any,
    suite: SuiteLike | None = None,
    *,
    as_of: date | str | None = None,
    ref: Mapping[str, Any] | None = None,
    baseline: Any = None,
    column: Mapping[str, str] | None = None,
    constant: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
    where: str | None = None,
    table: str | None = None,
    query: str | None = None,
    timeout: float | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    explain: bool = False,
    report: ReportFiles | None = None,
    strict: bool = False,
    dataset: str | None = None,
    part: str | None = None,
    store: PathLike | None = None,
    ledger: str | None = None,
) -> Report:
    """Checks data against a suite. It writes nothing but `report`.

    `data`, `baseline` and each of `ref` are a path, folder or glob, on a disk or at `s3://`, a
    list of those, a Delta table's folder, a pandas, Polars or Arrow frame, a list of dicts, a
    `Table` or a Spark frame. `suite` is a name, a path, a dict or a `Suite`.
    With `dataset`, it uses that dataset's settings and history. The keywords mirror the flags.

    Bad data is a result. A wrong call or suite raises `UsageError`, and a run that could not
    finish raises `RunError`.
    """
    return run_check(**locals())


def run_check(report: ReportFiles | None, strict: bool, **keywords: Any) -> Report:
    with prepared(**keywords) as (job, history):
        paths = report_paths(report, job.files)
        protect_gate_files(paths, keywords["store"], keywords["ledger"])
        with evaluate(job, history) as evaluation:
            verdict = evaluation.report
    verdict = replace(verdict, dataset_version=job.data.version)
    verdict = replace(verdict, strict=strict, dataset_id=keywords["dataset"], part=keywords["part"])
    for path in paths:
        write_report(verdict, path)
    return verdict


def protect_gate_files(
    outputs: list[Path], store: PathLike | None = None, ledger: str | None = None
) -> None:
    """Raises `UsageError` where an output would land among a store's or a target's files."""
    # Importing the gate is slow, and a new file outside its folders of data can do no harm.
    if any(path.exists() or _DATA_FOLDER.search(path.resolve().as_posix()) for path in outputs):
        from dqgate.gate.outputs import require_unowned

        require_unowned(outputs, store, ledger)


@contextmanager
def prepared(
    data: Any,
    suite: SuiteLike | None,
    dataset: str | None,
    part: str | None,
    store: PathLike | None,
    ledger: str | None,
    **keywords: Any,
) -> Iterator[tuple[Job, History | None]]:
    """The job of a call. The store is opened only where the call needs it."""
    refs = (keywords["ref"] or {}).values()
    history = None
    with ExitStack() as stack:
        if dataset is not None or any(
            isinstance(r, str) and r.startswith("dataset:") for r in refs
        ):
            from dqgate.gate.partition import dataset_id, part_id
            from dqgate.gate.runs.history import LedgerHistory
            from dqgate.gate.service import GateService

            gate = GateService(store, ledger)
            keywords = gate.job_keywords(dataset, keywords, stack)
            if dataset is not None:
                suite = gate.context.project.suite_of(dataset) if suite is None else suite
                history = LedgerHistory(gate.context, dataset_id(dataset), part_id(part))
        if suite is None:
            raise UsageError("say which suite: --suite NAME, such as eod_prices or a path")
        yield Job.of(data, suite, **keywords), history
