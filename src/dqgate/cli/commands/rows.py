"""`dqgate rows`."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dqgate.cli import options, screen
from dqgate.errors import Blocked, RunError, UsageError
from dqgate.wording import counted, printable, some

if TYPE_CHECKING:
    from dqgate.evaluation.history import History
    from dqgate.evaluation.job import Job
    from dqgate.reports.model import Report


def rows(
    context: typer.Context,
    data: Annotated[list[str], typer.Argument(metavar="GATE_ID | DATA...")],
    suite: options.Suite = None,
    as_of: options.AsOf = None,
    ref: options.Ref = None,
    baseline: options.Baseline = None,
    column: options.Column = None,
    constant: options.Constant = None,
    now: options.Now = None,
    where: options.Where = None,
    table: options.Table = None,
    query: options.Query = None,
    timeout: options.Timeout = None,
    output: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="For the bad rows: .csv, .parquet, .json or .jsonl."),
    ] = None,
    good: Annotated[str | None, typer.Option(metavar="FILE", help="For the other rows.")] = None,
    json: options.Json = False,
    dataset: options.Dataset = None,
    part: options.Part = None,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Write each bad row once with the checks it broke, and the good rows apart.

    Without --output, the bad rows go to standard output as CSV.

    Example: dqgate rows prices.csv --suite eod_prices --output bad.csv --good good.csv
    """
    from dqgate.api import protect_gate_files
    from dqgate.engines.base import QueryError
    from dqgate.evaluation.errors import cause_of
    from dqgate.evaluation.evaluate import evaluate
    from dqgate.evaluation.export.row_set import exported_columns, find_bad_rows
    from dqgate.evaluation.export.writing import FORMATS, write_rows
    from dqgate.reports.files import output_path, replacing

    keywords = options.keywords(context, "output", "good")
    with screen.progress_bar() as progress, _job(keywords, progress) as (job, history, recorded):
        bad_path, good_path = (
            name and output_path(name, FORMATS, job.files) for name in (output, good)
        )
        if bad_path and good_path and bad_path.resolve() == good_path.resolve():
            raise UsageError("--output and --good name the same file")
        protect_gate_files([path for path in (bad_path, good_path) if path], store, ledger)
        if good and not job.data.is_copyable:
            raise UsageError("--good would copy the table; only its bad rows leave the database")
        with evaluate(job, history) as evaluation:
            report = evaluation.report
            if evaluation.measurer is None:
                raise Blocked(f"no rows to write: {report.failures[0].message}")
            progress("writing the rows", 0, 1)
            try:
                found = find_bad_rows(evaluation, verify=True)
            except QueryError as error:
                raise RunError(f"cannot part the rows: {cause_of(error, job)}") from None
            write = partial(write_rows, found.engine, exported_columns(evaluation.measurer.table))
            errors = [check for check in report.checks if check.outcome == "error"]
            known_good = not errors and not found.untraced
            if bad_path:
                with replacing(bad_path) as draft, draft.open("wb") as target:
                    write(target, bad_path.suffix.lower(), good=False, expected=found.bad)
            if good_path and known_good:
                with replacing(good_path) as draft, draft.open("wb") as target:
                    write(target, good_path.suffix.lower(), good=True, expected=found.good)
            if not bad_path:
                with screen.row_stream() as target:
                    write(target, ".json" if json else ".csv", good=False, expected=found.bad)
    verdict = report if recorded is None else recorded
    unplaced = list(found.failed_without_rows)
    # A recorded run may also have failed against its history or its contract.
    failed_again = {check.name for check in report.failures}
    unplaced += [check.name for check in verdict.failures if check.name not in failed_again]
    if json and bad_path:
        counts = {"bad_rows": found.bad, "good_rows": found.good if known_good else None}
        files = {"output": output, "good": good if known_good else None}
        screen.show_json({"quality_status": verdict.status, **counts, **files})
    else:
        lines = [f"{counted(found.bad, 'bad row')}{f' in {output}' if output else ''}"]
        if good and known_good:
            lines.append(f"{counted(found.good, 'good row')} in {good}")
        if unplaced:
            lines.append(f"also failed, for no row in particular: {some(unplaced)}")
        if found.untraced:
            lines.append(f"not every violation leads to a row: {some(found.untraced)}")
        print("\n".join(map(printable, lines)), file=sys.stdout if bad_path else sys.stderr)
    if errors:
        raise Blocked(
            f"no row is known to be good: {errors[0].name} could not run: {errors[0].message}"
        )
    if good and found.untraced:
        raise Blocked(
            f"no row is known to be good, so {good} is not written: the violations of "
            f"{some(found.untraced)} cannot all be traced to rows. State the rule for each row, "
            "or as a query that returns the batch's own columns unchanged"
        )


@contextmanager
def _job(
    keywords: dict[str, Any], progress: Any
) -> Iterator[tuple["Job", "History | None", "Report | None"]]:
    """Yields the job of the call with its history, or that of a recorded run with its report."""
    from dqgate.api import prepared

    given = {name for name, value in keywords.items() if value} - {"store", "ledger"}
    name = " ".join(keywords["data"])
    if given != {"data"} and re.fullmatch("[0-9a-f]{8}", name) and not Path(name).exists():
        flags = some([f"--{flag.replace('_', '-')}" for flag in sorted(given - {"data"})])
        raise UsageError(f"a run is read with its own suite and flags; leave out {flags}")
    if given == {"data"} and re.fullmatch("[0-9a-f]+", name):
        gate, [gate_id] = options.gate(keywords, progress), keywords["data"]
        with gate.job_of(gate_id) as job:
            yield job, None, gate.show(gate_id).report
    else:
        with prepared(progress=progress, **keywords) as (job, history):
            yield job, history, None
