"""The commands, in the order of `--help`."""

from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from dqgate.cli import screen
from dqgate.cli.repeated_flags import Command
from dqgate.version import __version__

# Each command, and its module in `commands/`.
COMMANDS = {
    "check": "check",
    "run": "run",
    "verify": "verify",
    "status": "status",
    "show": "status",
    "rows": "rows",
    "approve": "decide",
    "reject": "decide",
    "revoke": "decide",
    "accept": "accept",
    "waive": "waive",
    "audit": "audit",
    "serve": "serve",
    "token": "serve",
    "backfill": "backfill",
    "prune": "prune",
    "rebind": "prune",
    "notify": "prune",
    "catalog": "catalog",
    "demo": "demo",
    "init": "init",
    "suggest": "suggest",
    "profile": "profile",
    "drift": "profile",
    "backtest": "backtest",
    "prove": "prove",
    "import": "import_suite",
    "doctor": "doctor",
    "lint": "lint",
    "lint-dag": "lint_dag",
    "schema": "lint",
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dqgate {__version__}")
        raise typer.Exit


def _dqgate(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show it.")
    ] = False,
) -> None:
    """Check each batch against a suite, and stop failed data before anyone reads it."""
    screen.show_warnings()


def build(arguments: list[str]) -> typer.Typer:
    """Returns the application. To start faster, it has only the called command, if one is known."""
    app = typer.Typer(
        callback=_dqgate,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
        epilog="Exit codes: 0 the data may flow; 1 blocked by the data; 2 a wrong call or suite; "
        "3 could not run.",
    )
    is_known = bool(arguments) and arguments[0] in COMMANDS
    for name in [arguments[0]] if is_known else COMMANDS:
        module = import_module(f"dqgate.cli.commands.{COMMANDS[name]}")
        function_name = f"{name}_" if iskeyword(name) else name.replace("-", "_")
        app.command(name, cls=Command)(getattr(module, function_name))
    return app
