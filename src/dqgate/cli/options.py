"""Flags that several commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from dqgate.errors import UsageError

Data = Annotated[list[str], Argument(metavar="DATA...", help="Files, folders or globs.")]
Suite = Annotated[
    str | None,
    Option(metavar="NAME", help="A path, a suite in dq/suites/, or a built-in such as eod_prices."),
]
AsOf = Annotated[str | None, Option(metavar="DATE", help="The batch's date, such as 2026-02-12.")]
Ref = Annotated[list[str] | None, Option(metavar="NAME=DATA", help="A table that checks refer to.")]
Baseline = Annotated[str | None, Option(metavar="DATA", help="An earlier batch to compare with.")]
Column = Annotated[
    list[str] | None, Option(metavar="NAME=SOURCE", help="The data's name for a suite's column.")
]
Constant = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="A column with one value in every row.")
]
Now = Annotated[str | None, Option(metavar="TIME", help="The time to take for now.")]
Where = Annotated[str | None, Option(metavar="SQL", help="Check only these rows.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Report = Annotated[
    str | None, Option(metavar="FILE", help="Also write the report: .json, .md, or .xml for JUnit.")
]

_JOB_FLAGS = ("as_of", "baseline", "now", "where")
_PAIR_FLAGS = ("ref", "column", "constant")


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given or ():
        name, is_, value = pair.partition("=")
        if not (name and is_ and value) or "://" in name:
            raise UsageError(f"--{flag} takes NAME=VALUE, with neither left out")
        if found.setdefault(name, value) != value:
            raise UsageError(f"--{flag} {name} is given twice")
    return found


def job_keywords(flags: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `dqgate.check`, from a command's parsed flags."""
    plain = {name: flags[name] for name in _JOB_FLAGS if name in flags}
    return plain | {name: pairs(name, flags[name]) for name in _PAIR_FLAGS}


def job_arguments(flags: dict[str, Any]) -> list[str]:
    """The same flags as they are typed, for the next command."""
    words = list(flags["data"])
    for name in ("suite", *_JOB_FLAGS, *_PAIR_FLAGS):
        values = flags[name] if name in _PAIR_FLAGS else [flags[name]]
        for value in filter(None, values or ()):
            words += [f"--{name.replace('_', '-')}", value]
    return words
