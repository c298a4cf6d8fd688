"""`dqgate profile` and `drift`."""

from dataclasses import replace
from json import dumps
from typing import Annotated

import typer
from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.cli.run_flags import with_run_flags
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions

ReadAs = Annotated[
    str | None, Option("--suite", metavar="NAME", help="Read the data as this suite does.")
]


@with_run_flags(judges_a_suite=False)
def profile(
    data: options.Data,
    suite: ReadAs = None,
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
    from dqgate.reports.files import output_path, write_text
    from dqgate.reports.tables import profile_text

    with screen.progress_bar() as progress:
        job = reading_job(data, suite, run_options, progress=progress)
        paths = [output_path(name, [".html", ".json"], job.files) for name in report or ()]
        protect_gate_files(paths)
        made = profile(job)
    document = dumps(made, indent=2, allow_nan=False)
    for path in paths:
        if path.suffix.lower() == ".html":
            from dqgate.reports.html import render_profile

            write_text(path, render_profile(made))
        else:
            write_text(path, document + "\n")
    screen.show(document if json else profile_text(made))


@with_run_flags(judges_a_suite=False)
def drift(
    baseline: Annotated[str, Argument(metavar="BASELINE", help="The earlier data.")],
    current: Annotated[str, Argument(metavar="CURRENT", help="The data to compare with it.")],
    suite: ReadAs = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    report: options.Reports = None,
    strict: Annotated[bool, Option("--strict", help="Exit 1 on drift.")] = False,
) -> None:
    """Compare two batches: their columns, size, missing values and distributions.

    Example: dqgate drift january.csv february.csv --report drift.html
    """
    from dqgate.api import protect_gate_files
    from dqgate.authoring.drift import drift_job, drift_report
    from dqgate.reports.files import report_paths, write_report
    from dqgate.reports.tables import drift_text

    with screen.progress_bar() as progress:
        job = drift_job(baseline, current, suite, run_options, progress)
        paths = report_paths(report, job.files)
        protect_gate_files(paths)
        verdict = replace(drift_report(job), strict=strict)
    for path in paths:
        write_report(verdict, path)
    screen.show(verdict.to_json() if json else drift_text(verdict, screen.painter()))
    raise typer.Exit(0 if verdict.passed else 1)
