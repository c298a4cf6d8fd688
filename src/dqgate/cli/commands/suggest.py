"""`dqgate suggest`."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.cli.run_flags import explaining_on_stderr, with_run_flags
from dqgate.errors import UsageError
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions
from dqgate.wording import counted, printable

if TYPE_CHECKING:
    from dqgate.authoring.suggest.model import Suggestion

DATA_HELP = "Healthy partitions, oldest first: files, a glob or a folder. Or a table."
ReadAs = Annotated[
    str | None,
    Option("--suite", metavar="NAME", help="Read as this suite does. It may hold `read` alone."),
]
Sensitive = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Keep its values out of the suite and reports.")
]
Last = Annotated[
    int | None,
    Option(metavar="N", min=1, help="Only the newest N. Of a table 90, and with --dataset 28."),
]


@with_run_flags(judges_a_suite=False, one_budget=True)
def suggest(
    data: Annotated[list[str] | None, Argument(metavar="[DATA...]", help=DATA_HELP)] = None,
    output: Annotated[str | None, Option(metavar="FILE", help="A .yaml file to write.")] = None,
    false_alarms: Annotated[
        str, Option(metavar="SHARE", help="How many sound partitions `monitor` may warn of.")
    ] = "1%",
    suite: ReadAs = None,
    sensitive: Sensitive = None,
    dataset: Annotated[
        str | None, Option(metavar="ID", help="Learn from its released runs, in place of DATA.")
    ] = None,
    part: options.Part = None,
    partition_column: options.SplitBy = None,
    last: Last = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Write a suite from healthy data, with the evidence for each rule.

    It writes a few rules that have always held, and `monitor` to watch the rest.

    Example: dqgate suggest prices/*.csv --output dq/suites/prices.yaml
    """
    from dqgate.api import protect_gate_files
    from dqgate.authoring.suggest import learning, partitions
    from dqgate.reports.files import output_path, write_text

    rate = _rate(false_alarms)
    if bool(data) == (dataset is not None):
        raise UsageError("give either DATA or --dataset ID, as in: dqgate suggest prices/*.csv")
    if part is not None and dataset is None:
        raise UsageError("--part goes with --dataset")
    if dataset is not None and (partition_column or run_options.table or run_options.query):
        raise UsageError("--table, --query and --partition-column go with DATA, not with --dataset")
    path = output_path(output, (".yaml", ".yml")) if output else None
    if path and not force and os.path.lexists(path):
        raise UsageError(f"{path} is already there. Add --force to replace it")
    protect_gate_files([path] if path else [])
    if not path:
        run_options = explaining_on_stderr(run_options)
    with ExitStack() as stack, screen.progress_bar() as progress:
        if dataset is None:
            reading = partitions.reading_from(suite, sensitive or ())
            given = partitions.find_partitions(
                data or (), reading, run_options, partition_column, last
            )
            batches, notes = given.batches, given.notes
        else:
            from dqgate.authoring.suggest import recorded
            from dqgate.gate.context import GateContext

            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="dqgate-")))
            found = recorded.released(
                GateContext.open(store, ledger), dataset, part, last or 28, scratch
            )
            batches, notes = found.batches, found.notes
            reading = found.reading(suite, sensitive or ())
        made = learning.suggest(batches, reading, rate, progress, run_options)
    made.notes += notes
    result = result_document(made, path)
    if path:
        write_text(path, result["text"])
    if json:
        screen.show_json(result)
    elif path:
        for note in made.notes:
            screen.warn(note)
        screen.show(summary_line(result))
    else:
        with screen.row_stream() as stream:  # in UTF-8 whatever the locale, as a suite must be
            stream.write(result["text"].encode())


def _rate(share: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", share, re.ASCII)
    if not found or not 0.01 <= float(found[1]) <= 50:
        raise UsageError(f"--false-alarms takes a share from 0.01% to 50%, not {share!r}")
    return float(found[1]) / 100


def result_document(made: "Suggestion", path: Path | None) -> dict[str, Any]:
    """Returns the document that `--json` prints."""
    from dqgate.authoring.suggest.writing import suite_text

    return {
        "path": path and str(path),
        "partitions": len(made.partitions),
        "rows": made.rows,
        "checks": len(made.rules),
        "critical": sum(rule.critical for rule in made.rules),
        "estimated_false_alarms": made.false_alarms,
        "notes": made.notes,
        "text": suite_text(made),
    }


def summary_line(result: dict[str, Any]) -> str:
    return printable(
        f"wrote {result['path']}: {counted(result['checks'], 'check')}, {result['critical']} "
        f"CRITICAL, from {counted(result['rows'], 'row')} in "
        f"{counted(result['partitions'], 'partition')}"
    )
