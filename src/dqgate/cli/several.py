"""Prints the results of a command that took several datasets, periods or parts."""

from typing import TYPE_CHECKING, NoReturn

import typer

from dqgate.cli import screen

if TYPE_CHECKING:
    from dqgate.gate.pipeline.results import Runs


def finish(runs: "Runs", json: bool) -> NoReturn:
    """Prints one screen or one document for all results, and exits with the worst code."""
    if json:
        for result in runs:
            for warning in result.report.warnings if result.report is not None else ():
                screen.warn(f"{result.subject}: {warning}")
        screen.show_json(runs.to_dict())
    else:
        screen.show(runs.text(**screen.style()))
    raise typer.Exit(runs.exit_code)
