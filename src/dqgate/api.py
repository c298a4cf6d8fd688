"""`dqgate.check`, and the steps of it that the commands share."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dqgate.errors import UsageError
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.history import History
from dqgate.evaluation.job import Job
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.progress import Progress, quiet
from dqgate.evaluation.run_options import RunOptions, ShowQuery
from dqgate.gate.pipeline.selection import Selection
from dqgate.reports.files import ReportFiles, report_paths, write_report
from dqgate.reports.model import Report
from dqgate.storage.store import Store
from dqgate.suite.model import SuiteLike

if TYPE_CHECKING:
    from dqgate.gate.pipeline.results import Runs
    from dqgate.gate.service import GateService

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class CheckRequest:
    """What to check without recording a run. The fields are the arguments of `check`."""

    data: Any
    suite: SuiteLike | None
    options: RunOptions
    as_of: date | str | None
    dataset: str | None
    part: str | None
    store: PathLike | None
    ledger: str | None


def check(
    data: Any = None,
    suite: SuiteLike | None = None,
    *,
    as_of: date | str | None = None,
    ref: Mapping[str, Any] | None = None,
    baseline: Any = None,
    read: Mapping[str, Any] | None = None,
    column: Mapping[str, str] | None = None,
    constant: Mapping[str, Any] | None = None,
    var: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
    where: str | None = None,
    table: str | None = None,
    query: str | None = None,
    timeout: float | None = None,
    max_bytes: str | int | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    explain: bool | ShowQuery = False,
    report: ReportFiles | None = None,
    strict: bool = False,
    dataset: str | Sequence[str] | None = None,
    tag: str | Sequence[str] | None = None,
    all: bool = False,
    part: str | None = None,
    store: PathLike | None = None,
    ledger: str | None = None,
) -> Report | Any:
    """Checks data against a suite, and returns a `Report`. It writes nothing but `report`.

    `data`, `baseline` and each of `ref` are a path, folder or glob, on a disk or in a bucket, a
    list of those, a Delta table's folder, an `iceberg:` name, a pandas, Polars or Arrow frame, a
    list of dicts, a `Table` or a Spark frame. `suite` is a name, a path, a dict or a `Suite`.
    With `dataset`, it uses that dataset's settings and history. The keywords mirror the flags.
    For several datasets or parts it returns `Runs`, as `Gate.run` does.

    Bad data is a result. A wrong call or suite raises `UsageError`, and a run that could not
    finish raises `RunError`.
    """
    options = RunOptions(
        ref=ref,
        baseline=baseline,
        read=read,
        column=column,
        constant=constant,
        var=var,
        now=now,
        where=where,
        table=table,
        query=query,
        timeout=timeout,
        max_bytes=max_bytes,
        memory_limit=memory_limit,
        threads=threads,
        explain=explain,
    )
    request = CheckRequest(
        data=data,
        suite=suite,
        options=options,
        as_of=as_of,
        dataset=None,
        part=part,
        store=store,
        ledger=ledger,
    )
    return check_selected(request, Selection.of(dataset, tag, all), report, strict)


def check_selected(
    request: CheckRequest,
    selection: Selection,
    report_files: ReportFiles | None,
    strict: bool,
    progress: Progress = quiet,
) -> "Report | Runs":
    """Returns the report on one batch, or else the results of all that the selection stands for."""
    if not (selection.is_several or selection.named):
        return run_check(request, report_files, strict, progress)
    # The gate is slow to import, and only a dataset needs it.
    from dqgate.gate.pipeline.batches import Call, each_result, is_several
    from dqgate.gate.pipeline.report_files import CombinedReports
    from dqgate.gate.pipeline.results import RunResult, Runs
    from dqgate.gate.service import GateService

    gate = GateService(request.store, request.ledger, progress)
    context = gate.context
    call = Call(
        selection=selection,
        data=request.data,
        suite=request.suite,
        as_of=request.as_of,
        part=request.part,
        options=request.options,
    )
    if not is_several(context, call):
        request = replace(request, dataset=selection.only)
        return run_check(request, report_files, strict, progress, gate)
    reports = CombinedReports(context, report_files, request.as_of, request.part)
    checked: list[Report] = []

    def check_one(dataset: str, part: str | None, options: RunOptions) -> RunResult:
        own = replace(request, dataset=dataset, part=part, options=options)
        checked.append(run_check(own, None, strict, progress, gate, checked))
        return RunResult.of_report(checked[-1])

    return reports.written(Runs(list(each_result(context, call, check_one))))


def run_check(
    request: CheckRequest,
    report_files: ReportFiles | None,
    strict: bool,
    progress: Progress = quiet,
    gate: "GateService | None" = None,
    checked: Sequence[Report] = (),
) -> Report:
    """Checks the data, writes the report to each of the files, and returns it.

    `checked` are the reports on the datasets that came before it in the same call.
    """
    if gate is None and request.dataset is not None:
        from dqgate.gate.service import GateService

        gate = GateService(request.store, request.ledger, progress)
    with prepared(request, progress, gate) as (job, history):
        paths = report_paths(job.path_values.fill(report_files), job.files)
        if gate and paths:
            from dqgate.gate.outputs import require_outside

            require_outside(gate.context, paths)
        else:
            protect_gate_files(paths, request.store, request.ledger)
        with evaluate(job, history) as evaluation:
            report = evaluation.report
    if gate:
        from dqgate.gate.runs.jobs import Batch
        from dqgate.gate.runs.unrecorded import with_upstream_guard

        batch = Batch.named(gate.context, request.dataset, request.as_of, request.part)
        report = with_upstream_guard(gate.context, batch, report, checked)
    report = replace(
        report,
        dataset_version=job.data.version,
        strict=strict,
        dataset_id=request.dataset,
        part=request.part,
    )
    for path in paths:
        write_report(report, path)
    return report


def protect_gate_files(
    outputs: list[Path], store: PathLike | None = None, ledger: str | None = None
) -> None:
    """Raises `UsageError` where an output would land among a store's or a target's files."""
    # Importing the gate is slow, and a new file outside its folders can do no harm.
    if any(path.exists() or _may_be_in_a_gate_folder(path) for path in outputs):
        from dqgate.gate.outputs import require_unowned

        require_unowned(outputs, store, ledger)


def _may_be_in_a_gate_folder(path: Path) -> bool:
    folders = path.resolve().parents
    return any("as_of_date=" in folder.name or Store.owns(folder) for folder in folders)


@contextmanager
def prepared(
    request: CheckRequest, progress: Progress, gate: "GateService | None" = None
) -> Iterator[tuple[Job, History | None]]:
    """Yields a request's job, and its dataset's history. It opens the store only if it must."""
    data, suite, options = request.data, request.suite, request.options
    if request.dataset is not None or _refers_to_a_dataset(options):
        from dqgate.gate.runs.jobs import Batch
        from dqgate.gate.runs.kept_tables import as_a_run_reads_it
        from dqgate.gate.service import GateService

        gate = gate or GateService(request.store, request.ledger, progress)
        batch = Batch.named(gate.context, request.dataset, request.as_of, request.part)
        with ExitStack() as stack:
            job = gate.prepare(batch, data, suite, options, stack)
            yield as_a_run_reads_it(job, stack), batch.history(gate.context)
        return
    if data is None:
        raise UsageError("give DATA, or a --dataset that has `data` in dqgate.yaml")
    if suite is None:
        raise UsageError("say which suite: --suite NAME, such as eod_prices or a path")
    yield (
        prepare_job(
            data, suite, options, as_of=request.as_of, part=request.part, progress=progress
        ),
        None,
    )


def _refers_to_a_dataset(options: RunOptions) -> bool:
    refs = options.ref or {}
    texts = (data for data in refs.values() if isinstance(data, str))
    return any(text.startswith(("dataset:", "previous:")) for text in texts)
