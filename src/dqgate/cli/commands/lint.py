"""`dqgate lint` and `dqgate schema`."""

import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from dqgate.cli import options, screen
from dqgate.errors import UsageError
from dqgate.wording import counted, printable


def lint(
    suites: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUITE...]", help="Names or paths. By default, the whole project."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Check dqgate.yaml and all suites, or only the suites named, without reading any data.

    Example: dqgate lint
    """
    if not suites:
        raise typer.Exit(_lint_project(json))
    results = list(map(_linted, suites))
    if json:
        screen.show_json(results)
    else:
        for result in results:
            _print_result(result)
    raise typer.Exit(0 if all(found["ok"] for found in results) else UsageError.exit_code)


def _lint_project(json: bool) -> int:
    """Prints all that is wrong with the project, and returns the exit code."""
    from dqgate.gate.settings.lint.project import lint_project

    found = lint_project()
    if json:
        screen.show_json(found.to_dict())
    else:
        kinds = {"error": found.errors, "warning": found.warnings, "note": found.notes}
        for kind, lines in kinds.items():
            for line in lines:
                print(f"{kind}: {printable(line)}", file=sys.stderr)
        counts = [counted(len(found.datasets), "dataset"), counted(len(found.suites), "suite")]
        counts += [counted(len(lines), kind) for kind, lines in kinds.items() if lines]
        screen.show(f"{'not ok' if found.errors else 'ok'}  {', '.join(counts)}")
    return UsageError.exit_code if found.errors else 0


def _print_result(result: dict[str, Any]) -> None:
    if result["ok"]:
        facts = f"version {result['suite_version']}, {counted(result['checks'], 'check')}"
        screen.show(printable(f"ok  {result['suite']}: {facts}"))
    for line in result.get("errors", ()):
        print(f"error: {printable(line)}", file=sys.stderr)


def _linted(name: str) -> dict[str, Any]:
    """Loads a suite, and returns what `--json` prints of it."""
    from dqgate.suite.model import Suite

    try:
        suite = Suite.load(name)
    except UsageError as error:
        return {"suite": name, "ok": False, "errors": str(error).split("\n")}
    return {
        "suite": suite.origin,
        "ok": True,
        "suite_version": suite.suite_version,
        "suite_hash": suite.hash,
        "checks": sum(check.enabled for check in suite.checks),
    }


class Document(StrEnum):
    suite = "suite"
    report = "report"


def schema(of: Annotated[Document, typer.Argument()] = Document.suite) -> None:
    """Print the JSON Schema of a suite, for editors, or of a report.

    Example: dqgate schema suite > dq/suite.schema.json
    """
    from dqgate.reports.model import report_schema
    from dqgate.suite.schema import suite_schema

    screen.show_json(suite_schema() if of is Document.suite else report_schema())
