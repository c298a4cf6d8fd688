"""`dqgate check` and `dqgate rows`."""

import shlex
import sys
from typing import Annotated, Any

import typer

from dqgate.cli import options, screen
from dqgate.errors import Blocked, UsageError
from dqgate.wording import counted, printable, some


def _job(flags: dict[str, Any], progress: Any) -> Any:
    from dqgate.evaluation.job import Job

    if flags["suite"] is None:
        raise UsageError("say which suite: --suite NAME, such as eod_prices or a path")
    keywords = options.job_keywords(flags)
    return Job.of(list(flags["data"]), flags["suite"], progress=progress, **keywords)


def check(
    context: typer.Context,
    data: options.Data,
    suite: options.Suite = None,
    as_of: options.AsOf = None,
    ref: options.Ref = None,
    baseline: options.Baseline = None,
    column: options.Column = None,
    constant: options.Constant = None,
    now: options.Now = None,
    where: options.Where = None,
    json: options.Json = False,
    report: options.Report = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on WARN too.")] = False,
) -> None:
    """Check data against a suite, and say PASS, WARN or FAIL.

    Example: dqgate check prices.csv --suite eod_prices --as-of 2026-02-12
    """
    from dqgate.api import run_check
    from dqgate.reports.terminal import render

    with screen.progress_bar() as progress:
        verdict = run_check(_job(context.params, progress), report, strict)
    if json:
        screen.show(verdict.to_json())
    else:
        commands = _next_commands(
            verdict, ["dqgate", "check"], options.job_arguments(context.params)
        )
        screen.show(
            render(verdict, commands=commands, width=screen.width(), colour=screen.in_colour())
        )
    raise typer.Exit(0 if verdict.passed else 1)


def _next_commands(verdict: Any, command: list[str], arguments: list[str]) -> dict[str, str]:
    schema = (check for check in verdict.failures if check.type == "schema_required_columns")
    for missing in (name for check in schema for name in check.details.get("missing", ())):
        name = missing.partition(" or ")[0]
        return {
            "name it": f"--column {name}=ITS_NAME_IN_THE_DATA",
            "or set it": f"--constant {name}=VALUE",
        }
    if any("samples" in check.details for check in verdict.failures):
        return {"bad rows": shlex.join(["dqgate", "rows", *arguments, "--output", "bad.csv"])}
    return {}


def rows(
    context: typer.Context,
    data: options.Data,
    suite: options.Suite = None,
    as_of: options.AsOf = None,
    ref: options.Ref = None,
    baseline: options.Baseline = None,
    column: options.Column = None,
    constant: options.Constant = None,
    now: options.Now = None,
    where: options.Where = None,
    output: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="For the bad rows: .csv, .parquet, .json or .jsonl."),
    ] = None,
    good: Annotated[str | None, typer.Option(metavar="FILE", help="For the other rows.")] = None,
    json: options.Json = False,
) -> None:
    """Write each bad row once with the checks it broke, and the good rows apart.

    Without --output, the bad rows go to standard output as CSV.

    Example: dqgate rows prices.csv --suite eod_prices --output bad.csv --good good.csv
    """
    from dqgate.evaluation.evaluate import evaluate
    from dqgate.evaluation.export import FORMATS, part
    from dqgate.reports.files import output_path, replacing

    with screen.progress_bar() as progress:
        job = _job(context.params, progress)
        bad_path, good_path = (
            name and output_path(name, FORMATS, job.files) for name in (output, good)
        )
        if bad_path and good_path and bad_path.resolve() == good_path.resolve():
            raise UsageError("--output and --good name the same file")
        with evaluate(job) as evaluation:
            report = evaluation.report
            if evaluation.measurer is None:
                raise Blocked(f"no rows to write: {report.failures[0].message}")
            progress("writing the rows", 0, 1)
            parting = part(evaluation)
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
