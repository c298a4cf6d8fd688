"""Flags that several commands share. Those for the options of a run are in `run_flags.py`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dqgate.evaluation.progress import Progress, quiet

if TYPE_CHECKING:
    from dqgate.gate.pipeline.selection import Selection
    from dqgate.gate.service import GateService, PathLike

Data = Annotated[
    list[str],
    Argument(
        metavar="DATA...",
        help="Files, folders, globs, a bucket's or database's URL, or iceberg:...",
    ),
]
OptionalData = Annotated[
    list[str] | None,
    Argument(
        metavar="[DATA...]",
        help="Files, folders, globs, a bucket's or database's URL, or iceberg:... "
        "By default, the dataset's `data`.",
    ),
]
Suite = Annotated[
    str | None,
    Option(metavar="NAME", help="A path, a suite in dq/suites/, or a built-in such as eod_prices."),
]
AsOf = Annotated[
    str | None,
    Option(metavar="DATE", help="The batch's date, such as 2026-02-12, or an hourly one's time."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Reports = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="Also write .html, .json, .md, or .xml for JUnit. Repeatable."),
]
Dataset = Annotated[str | None, Option(metavar="ID", help="The dataset, such as eod_prices_us.")]
Datasets = Annotated[
    list[str] | None,
    Option("--dataset", metavar="ID", help="The dataset, such as eod_prices_us. Repeatable."),
]
Tags = Annotated[
    list[str] | None,
    Option("--tag", metavar="TAG", help="Each dataset in dqgate.yaml with this tag. Repeatable."),
]
All = Annotated[bool, Option("--all", help="Each dataset in dqgate.yaml.")]
Part = Annotated[str | None, Option(metavar="NAME", help="For per-region or per-symbol loads.")]
SplitBy = Annotated[
    str | None,
    Option(metavar="NAME", help="A column of dates or timestamps that splits a table into days."),
]
PublishTo = Annotated[
    str | None,
    Option(
        metavar="DIR|TABLE",
        help="Put released data in DIR/as_of_date=DATE/, or with --partition-column in "
        "table:NAME, delta:PATH or iceberg:CATALOG/NAMESPACE.TABLE.",
    ),
]
TargetColumns = Annotated[
    list[str] | None,
    Option(
        metavar="NAME", help="The target table's column for the date. Repeat it for time and part."
    ),
]
Adopt = Annotated[
    bool, Option("--adopt", help="Replace rows of the target table that dqgate did not publish.")
]
HoldRows = Annotated[
    str | None,
    Option(metavar="N|N%", help="Publish a batch without its bad rows, if it has at most so many."),
]
RunId = Annotated[str | None, Option(metavar="ID", help="The orchestrator's id of this run.")]
GateId = Annotated[str, Argument(metavar="GATE_ID", help="A run, as `dqgate status` lists it.")]
By = Annotated[str | None, Option(metavar="NAME", help="Who decides; by default, your login.")]
Store = Annotated[
    str | None,
    Option(metavar="DIR", help="A folder or a bucket's URL. Default: .dqgate, or DQGATE_STORE."),
]
Ledger = Annotated[
    str | None, Option(metavar="URL", help="postgresql://... Default: SQLite, or DQGATE_LEDGER.")
]


def selection(datasets: list[str] | None, tags: list[str] | None, everything: bool) -> "Selection":
    """Returns what `--dataset`, `--tag` and `--all` choose."""
    from dqgate.gate.pipeline.selection import Selection

    named = datasets[0] if datasets and len(datasets) == 1 else datasets or None
    return Selection.of(named, tags or None, everything)


def gate(store: "PathLike | None", ledger: str | None, progress: Progress = quiet) -> "GateService":
    """Opens the gate that `--store` and `--ledger` name."""
    from dqgate.gate.service import GateService

    return GateService(store, ledger, progress)
