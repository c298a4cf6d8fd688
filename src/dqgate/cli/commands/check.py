"""`dqgate check`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from dqgate.cli import options, screen

if TYPE_CHECKING:
    from dqgate.reports.model import Report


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
    table: options.Table = None,
    query: options.Query = None,
    timeout: options.Timeout = None,
    memory_limit: options.MemoryLimit = None,
    threads: options.Threads = None,
    explain: options.Explain = False,
    json: options.Json = False,
    report: options.Reports = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on WARN too.")] = False,
    dataset: options.Dataset = None,
    part: options.Part = None,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Check data against a suite, and say PASS, WARN or FAIL. It records nothing.

    Example: dqgate check prices.csv --suite eod_prices --as-of 2026-02-12
    """
    from dqgate.api import run_check
    from dqgate.reports.terminal import render

    with screen.progress_bar() as progress:
        verdict = run_check(progress=progress, **options.keywords(context))
    if json:
        screen.show(verdict.to_json())
    else:
        commands = _next_commands(verdict, options.job_arguments(context))
        screen.show(render(verdict, commands=commands, **screen.style()))
    raise typer.Exit(0 if verdict.passed else 1)


def _next_commands(verdict: "Report", arguments: list[str]) -> dict[str, str]:
    schema = (check for check in verdict.failures if check.type == "schema_required_columns")
    for missing in (name for check in schema for name in check.details.get("missing", ())):
        name = missing.partition(" or ")[0]
        return {
            "name it": f"--column {name}=ITS_NAME_IN_THE_DATA",
            "or set it": f"--constant {name}=VALUE",
        }
    if any("samples" in check.details for check in verdict.failures):
        from dqgate.evaluation.masking import hides_an_argument

        if hides_an_argument(verdict, arguments):
            return {"bad rows": "dqgate rows ... --output bad.csv, with the same data and flags"}
        return {"bad rows": shlex.join(["dqgate", "rows", *arguments, "--output", "bad.csv"])}
    return {}
