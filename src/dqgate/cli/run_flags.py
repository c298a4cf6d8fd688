"""The flags for the fields of `RunOptions`, and the decorator that adds them to a command."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Annotated, Any, NamedTuple

from typer import Option

from dqgate.errors import UsageError
from dqgate.evaluation.run_options import RunOptions
from dqgate.wording import printable

Command = Callable[..., None]
_Pairs = list[str] | None  # a flag that is repeated, each time with NAME=VALUE


class _Flag(NamedTuple):
    type: Any
    metavar: str | None
    help: str


# They are in the order of `--help`.
_FLAGS = {
    "ref": _Flag(_Pairs, "NAME=DATA", "A table that checks refer to."),
    "baseline": _Flag(str | None, "DATA", "An earlier batch to compare with."),
    "read": _Flag(_Pairs, "KEY=VALUE", "A `read` setting, such as skip_footer=1."),
    "column": _Flag(_Pairs, "NAME=SOURCE", "The data's name for a suite's column."),
    "constant": _Flag(_Pairs, "NAME=VALUE", "A column with one value in every row."),
    "var": _Flag(_Pairs, "NAME=VALUE", "A value for one of the suite's variables."),
    "now": _Flag(str | None, "TIME", "The time to take for now."),
    "where": _Flag(str | None, "SQL", "Check only these rows."),
    "table": _Flag(str | None, "NAME", "The table, where DATA is a database."),
    "query": _Flag(str | None, "SQL", "Or a SELECT, in the database's dialect."),
    "timeout": _Flag(float | None, "SECONDS", "For all queries. In a database, 3600 by default."),
    "max_bytes": _Flag(str | None, "SIZE", "The most that BigQuery may bill, such as 10GB."),
    "memory_limit": _Flag(str | None, "SIZE", "Such as 2GB. What does not fit goes to the disk."),
    "threads": _Flag(int | None, "N", "By default, one for each core."),
    "explain": _Flag(bool, None, "Print the SQL that measures the data."),
}
_ONLY_FOR_JUDGING = ("ref", "baseline", "now", "var")


def with_run_flags(
    *, judges_a_suite: bool, refused: Mapping[str, str] | None = None, one_budget: bool = False
) -> Callable[[Command], Command]:
    """Returns a decorator that turns a command's parameter `run_options` into the flags.

    `refused` gives the reason for each option that cannot take effect in this command. Such a flag
    is left out of the help, and giving it is an error that states the reason.
    With `one_budget`, all the batches that the command reads share the cap of `--max-bytes`.
    """
    reasons = refused or {}
    names = [name for name in _FLAGS if judges_a_suite or name not in _ONLY_FOR_JUDGING]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_flags(**arguments: Any) -> None:
            run_options = _parsed({name: arguments.pop(name) for name in names})
            for name in run_options.given():
                if name in reasons:
                    raise UsageError(f"{reasons[name]}; leave out {flag_of(name)}")
            if arguments["json"]:
                run_options = explaining_on_stderr(run_options)
            if one_budget:
                run_options = run_options.with_one_budget()
            command(run_options=run_options, **arguments)

        # Typer reads a command's flags from its signature.
        parameters = []
        for parameter in inspect.signature(command).parameters.values():
            if parameter.name == "run_options":
                parameters += [_parameter(name, is_hidden=name in reasons) for name in names]
            else:
                parameters.append(parameter)
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return with_flags

    return decorate


def flag_of(name: str) -> str:
    """Returns the flag for a keyword, such as `--as-of` for `as_of`."""
    return "--" + name.replace("_", "-")


def explaining_on_stderr(run_options: RunOptions) -> RunOptions:
    """Returns the options for a command whose standard output is a document or rows."""
    if not run_options.explain:
        return run_options
    return replace(run_options, explain=_print_on_stderr)


def _print_on_stderr(sql: str) -> None:
    print(printable(f"{sql};"), file=sys.stderr)


def _parameter(name: str, is_hidden: bool) -> inspect.Parameter:
    flag = _FLAGS[name]
    option = Option(flag_of(name), metavar=flag.metavar, help=flag.help, hidden=is_hidden)
    return inspect.Parameter(
        name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD,
        default=False if flag.type is bool else None,
        annotation=Annotated[flag.type, option],
    )


def _parsed(values: dict[str, Any]) -> RunOptions:
    """Returns the options for the flags' values, with each list of NAME=VALUE as a dict."""
    for name, value in values.items():
        if _FLAGS[name].type is _Pairs:
            values[name] = _by_name(flag_of(name), value) if value else None
    return RunOptions(**values)


def _by_name(flag: str, pairs: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        may_be_empty = (flag, name) == ("--read", "thousands")  # That allows no mark.
        if not (name and equals and (value or may_be_empty)) or "://" in name:
            raise UsageError(f"{flag} takes NAME=VALUE, with neither left out")
        if name in found and found[name] != value:
            raise UsageError(f"{flag} {name} is given twice")
        found[name] = value
    return found
