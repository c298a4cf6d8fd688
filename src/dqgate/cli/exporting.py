"""`dqgate rows`."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dqgate.cli import options, screen
from dqgate.errors import Blocked, UsageError
from dqgate.wording import counted, printable, some

if TYPE_CHECKING:
    from dqgate.evaluation.job import Job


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
    from dqgate.evaluation.evaluate import evaluate
    from dqgate.evaluation.export import FORMATS, part_rows
    from dqgate.reports.files import output_path, replacing

    keywords = options.keywords(context, "output", "good")
    with screen.progress_bar() as progress, _job(keywords, progress) as job:
        bad_path, good_path = (
            name and output_path(name, FORMATS, job.files) for name in (output, good)
        )
        if bad_path and good_path and bad_path.resolve() == good_path.resolve():
            raise UsageError("--output and --good name the same file")
        if good and job.data.table:
            raise UsageError("--good would copy the table; only its bad rows leave the database")
        with evaluate(job) as evaluation:
            report = evaluation.report
            if evaluation.measurer is None:
                raise Blocked(f"no rows to write: {report.failures[0].message}")
            progress("writing the rows", 0, 1)
            if evaluation.measurer.engine.translates:
                from dqgate.evaluation.export_table import part_table

                parting = part_table(evaluation)
            else:
                parting = part_rows(evaluation)
            errors = [check for check in report.checks if check.outcome == "error"]
            for path, is_good in ((bad_path, False), (None if errors else good_path, True)):
                if path:
                    with replacing(path) as draft, draft.open("wb") as target:
                        parting.write(target, path.suffix.lower(), is_good)
            if not bad_path:
                with screen.row_stream() as target:
                    parting.write(target, ".json" if json else ".csv", good=False)
    if json and bad_path:
        counts = {"bad_rows": parting.bad, "good_rows": None if errors else parting.good}
        screen.show_json(
            {"quality_status": report.status, **counts, "output": output, "good": good}
        )
    else:
        lines = [f"{counted(parting.bad, 'bad row')}{f' in {output}' if output else ''}"]
        lines += [f"{counted(parting.good, 'good row')} in {good}"] * bool(good and not errors)
        if parting.unplaced:
            lines.append(f"also failed, for no row in particular: {some(parting.unplaced)}")
        print("\n".join(map(printable, lines)), file=sys.stdout if bad_path else sys.stderr)
    if errors:
        raise Blocked(
            f"no row is known to be good: {errors[0].name} could not run: {errors[0].message}"
        )


@contextmanager
def _job(keywords: dict[str, Any], progress: Any) -> Iterator["Job"]:
    from dqgate.api import prepared

    given = {name for name, value in keywords.items() if value} - {"store", "ledger"}
    if given == {"data"} and re.fullmatch("[0-9a-f]+", " ".join(keywords["data"])):
        with options.gate(keywords, progress)._job_of(keywords["data"][0]) as job:
            yield job
    else:
        with prepared(progress=progress, **keywords) as (job, _):
            yield job
