"""`dqgate profile` and `drift`."""

from dataclasses import replace
from json import dumps
from typing import Annotated

import typer
from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.cli.run_flags import with_run_flags
from dqgate.errors import UsageError
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions

ReadAs = Annotated[
    str | None, Option("--suite", metavar="NAME", help="Read the data as this suite does.")
]
Day = Annotated[
    str | None,
    Option(metavar="DATE", help="The day, with --partition-column. By default, the newest."),
]


@with_run_flags(judges_a_suite=False, one_budget=True)
def profile(
    data: options.Data,
    suite: ReadAs = None,
    partition_column: options.SplitBy = None,
    as_of: Day = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    report: Annotated[
        list[str] | None, Option(metavar="FILE", help="Also write .html or .json. Repeatable.")
    ] = None,
) -> None:
    """Show what each column holds: its type, missing and distinct values, shape and outliers.

    Example: dqgate profile prices.csv --report profile.html
    """
    from dqgate.api import protect_gate_files
    from dqgate.authoring.open_dataset import reading_job
    from dqgate.authoring.profile import profile
    from dqgate.authoring.table_days import table_days
    from dqgate.reports.files import output_path, write_text
    from dqgate.reports.tables import profile_text

    _require_column(partition_column, {"--as-of": as_of})
    with screen.progress_bar() as progress:
        if partition_column is None:
            job = reading_job(data, suite, run_options, progress=progress)
            notes = []
        else:
            table = table_days(data, suite, run_options, partition_column)
            rows = table.rows_of(table.chosen(as_of, "--as-of"))
            run_options = replace(run_options, table=None, query=None)
            job = reading_job(rows, suite, run_options, progress=progress)
            notes = table.notes
        paths = [output_path(name, [".html", ".json"], job.files) for name in report or ()]
        protect_gate_files(paths)
        made = profile(job)
    made["notes"] += notes
    document = dumps(made, indent=2, allow_nan=False)
    for path in paths:
        if path.suffix.lower() == ".html":
            from dqgate.reports.html import render_profile

            write_text(path, render_profile(made))
        else:
            write_text(path, document + "\n")
    screen.show(document if json else profile_text(made))


@with_run_flags(judges_a_suite=False, one_budget=True)
def drift(
    baseline: Annotated[
        str, Argument(metavar="BASELINE", help="The earlier data, or a table of days.")
    ],
    current: Annotated[
        str | None,
        Argument(
            metavar="CURRENT", help="The data to compare with it. Not with --partition-column."
        ),
    ] = None,
    suite: ReadAs = None,
    partition_column: options.SplitBy = None,
    as_of: Day = None,
    baseline_as_of: Annotated[
        str | None,
        Option(metavar="DATE", help="The day to compare it with. By default, the one before."),
    ] = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    report: options.Reports = None,
    strict: Annotated[bool, Option("--strict", help="Exit 1 on drift.")] = False,
) -> None:
    """Compare two batches: their columns, size, missing values and distributions.

    Example: dqgate drift january.csv february.csv --report drift.html
    """
    from dqgate.api import protect_gate_files
    from dqgate.authoring.drift import days_drift_job, drift_job, drift_report
    from dqgate.authoring.table_days import table_days
    from dqgate.reports.files import report_paths, write_report
    from dqgate.reports.tables import drift_text

    _require_column(partition_column, {"--as-of": as_of, "--baseline-as-of": baseline_as_of})
    if (current is None) == (partition_column is None):
        raise UsageError("give either BASELINE and CURRENT, or one table and --partition-column")
    with screen.progress_bar() as progress:
        if partition_column is None:
            job = drift_job(baseline, current, suite, run_options, progress)
        else:
            table = table_days(baseline, suite, run_options, partition_column)
            day = table.chosen(as_of, "--as-of")
            earlier = table.chosen(baseline_as_of, "--baseline-as-of", before=day)
            job = days_drift_job(table, (earlier, day), suite, run_options, progress)
        paths = report_paths(report, job.files)
        protect_gate_files(paths)
        verdict = replace(drift_report(job), strict=strict)
    for path in paths:
        write_report(verdict, path)
    width = screen.style()["width"]
    screen.show(verdict.to_json() if json else drift_text(verdict, screen.painter(), width))
    raise typer.Exit(0 if verdict.passed else 1)


def _require_column(partition_column: str | None, days: dict[str, str | None]) -> None:
    for flag, day in days.items():
        if day is not None and partition_column is None:
            raise UsageError(f"{flag} picks a day of a table, so give --partition-column NAME too")
