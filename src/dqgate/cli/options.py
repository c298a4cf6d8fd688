"""Flags that several commands share."""

import re
import sys
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from dqgate.cli import screen
from dqgate.errors import UsageError
from dqgate.wording import printable

if TYPE_CHECKING:
    from dqgate.evaluation.job import Progress
    from dqgate.gate.service import GateService

Data = Annotated[
    list[str],
    Argument(metavar="DATA...", help="Files, folders, globs, s3://... or a database URL."),
]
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
Table = Annotated[str | None, Option(metavar="NAME", help="The table, where DATA is a database.")]
Query = Annotated[str | None, Option(metavar="SQL", help="Or a SELECT, in the database's dialect.")]
Timeout = Annotated[
    float | None, Option(metavar="SECONDS", help="For all queries. In a database, 3600 by default.")
]
MemoryLimit = Annotated[
    str | None, Option(metavar="SIZE", help="Such as 2GB. What does not fit goes to the disk.")
]
Threads = Annotated[int | None, Option(metavar="N", help="By default, one for each core.")]
Explain = Annotated[bool, Option("--explain", help="Print the SQL that measures the data.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Reports = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="Also write .html, .json, .md, or .xml for JUnit. Repeatable."),
]
Dataset = Annotated[str | None, Option(metavar="ID", help="The dataset, such as eod_prices_us.")]
Part = Annotated[str | None, Option(metavar="NAME", help="For hourly or per-symbol loads.")]
GateId = Annotated[str, Argument(metavar="GATE_ID", help="A run, as `dqgate status` lists it.")]
Store = Annotated[
    str | None,
    Option(metavar="DIR", help="A folder or s3:// URL. Default: .dqgate, or DQGATE_STORE."),
]
Ledger = Annotated[
    str | None, Option(metavar="URL", help="postgresql://... Default: SQLite, or DQGATE_LEDGER.")
]

_JOB_FLAGS = ("suite", "dataset", "as_of", "baseline", "now", "where", "table", "query", "store")
_LOGIN = re.compile(r"(://[^:/]*):.*(?=@)|(?:(?<=[?&;])(?:\w*password|token)=[^&;#]*)")
_PAIR_FLAGS = ("ref", "column", "constant")


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    """Returns the values of a repeated NAME=VALUE flag, by name."""
    found: dict[str, str] = {}
    for pair in given or ():
        name, equals, value = pair.partition("=")
        if not (name and equals and value) or "://" in name:
            raise UsageError(f"--{flag} takes NAME=VALUE, with neither left out")
        if found.setdefault(name, value) != value:
            raise UsageError(f"--{flag} {name} is given twice")
    return found


def keywords(context: Context, *left_out: str) -> dict[str, Any]:
    """Returns a command's flags as the keywords that mirror them in Python."""
    flags = {
        name: value for name, value in context.params.items() if name not in ("json", *left_out)
    }
    if flags.get("explain") and context.params["json"]:  # Standard output is for the document.
        flags["explain"] = lambda sql: print(printable(f"{sql};"), file=sys.stderr)
    return flags | {name: pairs(name, flags[name]) for name in _PAIR_FLAGS if name in flags}


def job_arguments(context: Context) -> list[str]:
    """Returns the flags that say what to check, as typed but without passwords."""
    flags = context.params
    words = list(flags["data"])
    for name in (*_JOB_FLAGS, *_PAIR_FLAGS):
        values = flags[name] if name in _PAIR_FLAGS else [flags[name]]
        for value in filter(None, values or ()):
            words += [f"--{name.replace('_', '-')}", value]
    return [_LOGIN.sub(r"\1", word) for word in words]


def gate(flags: dict[str, Any], progress: "Progress | None" = None) -> "GateService":
    """Opens the gate that `--store` and `--ledger` name, and has its warnings printed."""
    from dqgate.evaluation.job import quiet
    from dqgate.gate.service import GateService

    screen.show_warnings()
    return GateService(flags["store"], flags["ledger"], progress or quiet)
