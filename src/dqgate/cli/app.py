"""The commands, in the order of `--help`."""

from typing import Annotated

import typer

from dqgate.cli import checking, suites
from dqgate.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 the data may flow; 1 blocked by the data; 2 a wrong call or suite; "
    "3 could not run.",
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dqgate {__version__}")
        raise typer.Exit


@app.callback()
def dqgate(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show it.")
    ] = False,
) -> None:
    """Check each batch against a suite, and stop failed data before anyone reads it."""


for command in (checking.check, checking.rows, suites.lint, suites.schema):
    app.command()(command)
