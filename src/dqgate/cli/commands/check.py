"""`dqgate check`."""

import re
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from dqgate.cli import options, screen, several
from dqgate.cli.run_flags import with_run_flags
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions

if TYPE_CHECKING:
    from dqgate.api import CheckRequest
    from dqgate.reports.model import Report

# It matches the password of a URL, and a password or token among the URL's parameters.
_LOGIN = re.compile(r"(://[^:/]*):.*(?=@)|(?:(?<=[?&;])(?:\w*password|token)=[^&;#]*)")


@with_run_flags(judges_a_suite=True)
def check(
    data: options.OptionalData = None,
    suite: options.Suite = None,
    as_of: options.AsOf = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    report: options.Reports = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on WARN too.")] = False,
    dataset: options.Datasets = None,
    tag: options.Tags = None,
    everything: options.All = False,
    part: options.Part = None,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Check data against a suite, and say PASS, WARN or FAIL. It records nothing.

    Example: dqgate check prices.csv --suite eod_prices --as-of 2026-02-12
    """
    from dqgate.api import CheckRequest, check_selected
    from dqgate.reports.model import Report
    from dqgate.reports.terminal import render

    selection = options.selection(dataset, tag, everything)
    request = CheckRequest(
        data=data or None,
        suite=suite,
        options=run_options,
        as_of=as_of,
        dataset=selection.only,
        part=part,
        store=store,
        ledger=ledger,
    )
    with screen.progress_bar() as progress:
        verdict = check_selected(request, selection, report, strict, progress)
    if not isinstance(verdict, Report):
        several.finish(verdict, json)
    if json:
        screen.show(verdict.to_json())
    else:
        commands = _next_commands(verdict, request)
        screen.show(render(verdict, commands=commands, **screen.style()))
    raise typer.Exit(0 if verdict.passed else 1)


def _next_commands(verdict: "Report", request: "CheckRequest") -> dict[str, str]:
    """Returns what to type next: the flags for a missing column, or the command for bad rows."""
    from dqgate.evaluation.masking.reports import hides_an_argument

    for failure in verdict.failures:
        if failure.type == "schema_required_columns" and failure.details.get("missing"):
            name = failure.details["missing"][0].partition(" or ")[0]
            return {
                "name it": f"--column {name}=ITS_NAME_IN_THE_DATA",
                "or set it": f"--constant {name}=VALUE",
            }
    if not any("samples" in failure.details for failure in verdict.failures):
        return {}
    arguments = _arguments_for_rows(request)
    if hides_an_argument(verdict, arguments):
        return {"bad rows": "dqgate rows ... --output bad.csv, with the same data and flags"}
    return {"bad rows": shlex.join(["dqgate", "rows", *arguments, "--output", "bad.csv"])}


def _arguments_for_rows(request: "CheckRequest") -> list[str]:
    """Returns the data and the flags that say what was checked, without passwords."""
    run_options = request.options
    single = {
        "--suite": request.suite,
        "--dataset": request.dataset,
        "--as-of": request.as_of,
        "--part": request.part,
        "--baseline": run_options.baseline,
        "--now": run_options.now,
        "--where": run_options.where,
        "--table": run_options.table,
        "--query": run_options.query,
        "--store": request.store,
    }
    repeated = {
        "--ref": run_options.ref,
        "--read": run_options.read,
        "--column": run_options.column,
        "--constant": run_options.constant,
        "--var": run_options.var,
    }
    words = list(request.data or ())
    for flag, value in single.items():
        if value:
            words += [flag, str(value)]
    for flag, pairs in repeated.items():
        for name, value in (pairs or {}).items():
            words += [flag, f"{name}={value}"]
    return [_LOGIN.sub(r"\1", word) for word in words]
