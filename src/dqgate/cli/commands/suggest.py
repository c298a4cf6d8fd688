"""`dqgate suggest` and `init`."""

import os
import re
import shlex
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
    from dqgate.authoring.suggest.partitions import Batch

_DATA_HELP = "Healthy partitions, oldest first: files, a glob, or a folder of them."
_TODAY = "$(date +%F)"
ReadAs = Annotated[
    str | None,
    Option("--suite", metavar="NAME", help="Read as this suite does. It may hold `read` alone."),
]
Sensitive = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Keep its values out of the suite and reports.")
]
_NO_DATABASE = dict.fromkeys(
    ["table", "query"], "a suite is suggested from files, not from a database"
)


@with_run_flags(judges_a_suite=False, refused=_NO_DATABASE)
def suggest(
    data: Annotated[list[str] | None, Argument(metavar="[DATA...]", help=_DATA_HELP)] = None,
    output: Annotated[str | None, Option(metavar="FILE", help="A .yaml file to write.")] = None,
    false_alarms: Annotated[
        str, Option(metavar="SHARE", help="How many sound partitions may fail any rule.")
    ] = "1%",
    suite: ReadAs = None,
    sensitive: Sensitive = None,
    dataset: Annotated[
        str | None, Option(metavar="ID", help="Learn from its released runs, in place of DATA.")
    ] = None,
    part: options.Part = None,
    last: Annotated[
        int | None, Option(metavar="N", min=1, help="Only the newest N. With --dataset, 28.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Write a suite from healthy data, with the evidence for each rule.

    From 7 partitions on, it also puts bands on the statistics that catch the most faults.

    Example: dqgate suggest prices/*.csv --output dq/suites/prices.yaml
    """
    from dqgate.api import protect_gate_files
    from dqgate.authoring.suggest import learning, partitions
    from dqgate.reports.files import output_path, write_text

    budget = _budget(false_alarms)
    notes: list[str] = []
    if bool(data) == (dataset is not None):
        raise UsageError("give either DATA or --dataset ID, as in: dqgate suggest prices/*.csv")
    if part is not None and dataset is None:
        raise UsageError("--part goes with --dataset")
    path = output_path(output, (".yaml", ".yml")) if output else None
    if path and not force and os.path.lexists(path):
        raise UsageError(f"{path} is already there. Add --force to replace it")
    protect_gate_files([path] if path else [])
    if not path:
        run_options = explaining_on_stderr(run_options)
    with ExitStack() as stack, screen.progress_bar() as progress:
        if dataset is None:
            reading = partitions.reading_from(suite, sensitive or ())
            batches = partitions.given(data or ())
            if last:
                batches = batches[-last:]
        else:
            from dqgate.authoring.suggest import recorded
            from dqgate.gate.context import GateContext

            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="dqgate-")))
            found = recorded.released(
                GateContext.open(store, ledger), dataset, part, last or 28, scratch
            )
            batches, notes = found.batches, found.notes
            reading = found.reading(suite, sensitive or ())
        made = learning.suggest(batches, reading, budget, progress, run_options)
    made.notes += notes
    result = _result(made, path)
    if path:
        write_text(path, result["text"])
    if json:
        screen.show_json(result)
    elif path:
        for note in made.notes:
            screen.warn(note)
        screen.show(_summary(result))
    else:
        with screen.row_stream() as stream:  # in UTF-8 whatever the locale, as a suite must be
            stream.write(result["text"].encode())


@with_run_flags(judges_a_suite=False, refused=_NO_DATABASE)
def init(
    data: Annotated[list[str], Argument(metavar="DATA...", help=_DATA_HELP)],
    dataset: Annotated[
        str | None, Option(metavar="ID", help="The dataset's name. By default, from the file's.")
    ] = None,
    suite: ReadAs = None,
    sensitive: Sensitive = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
) -> None:
    """Add a dataset to dqgate.yaml in this folder, with a suite suggested from the data.

    It starts the file if there is none, and never replaces a dataset or a suite.

    Example: dqgate init orders.csv
    """
    from dqgate.authoring.new_dataset.data_setting import data_setting, path_mask
    from dqgate.authoring.new_dataset.files import PROJECT, new_suite_path, project_with, write_both
    from dqgate.authoring.suggest import learning, partitions
    from dqgate.gate.partition import dataset_id
    from dqgate.suite.resolve import project_root

    batches = partitions.given(data)
    name = dataset_id(_name_of(batches[-1]) if dataset is None else dataset)
    path = new_suite_path(name)
    reading = partitions.reading_from(suite, sensitive or ())
    mask = path_mask(batches, reading)
    template, day = data_setting(batches, mask) or (None, None)
    # The suite fits only the rows that it was suggested from.
    where = run_options.where and run_options.where.replace("${", "$${")
    given = {"data": template, "where": where, "suite": path.as_posix()}
    settings = {key: value for key, value in given.items() if value}
    project_with(name, settings)  # What cannot be added is refused before the data is read.
    if os.path.lexists(path):
        raise UsageError(f"{path} is already there. Give the dataset another name: --dataset ID")
    if (root := project_root()) != Path.cwd():
        screen.warn(f"this starts a project within that of {root}; to add to that, run init there")

    with screen.progress_bar() as progress:
        made = learning.suggest(batches, reading, progress=progress, options=run_options)
        result = _result(made, path)
    done = f"added {name} to {PROJECT}" if PROJECT.exists() else f"wrote {PROJECT}"
    write_both(name, settings, path, result["text"])

    command = mask(_next_command(data, batches, name, run_options))
    if template is None:
        screen.warn(
            f"no one path can be written for this data, so set `data` for {name} in {PROJECT}"
        )
    if json:
        added = {"project": str(PROJECT), "dataset": name, "data": template, "next": command}
        screen.show_json(result | added)
        return
    screen.show(f"{done}\n{_summary(result)}\n\nRead the suite, then gate a batch:")
    screen.show(f"  {printable(command)}")
    if template:
        screen.show(f"Or gate each dataset of the project; this one reads {printable(template)}:")
        screen.show(f"  dqgate run --all --as-of {day or _TODAY}")


def _next_command(data: list[str], batches: list["Batch"], name: str, given: RunOptions) -> str:
    """Returns the command that gates the newest batch."""
    newest = batches[-1]
    place = str(newest.data.files[0]) if len(newest.data.files) == 1 else newest.data.label
    words = ["dqgate", "run", data[-1] if len(batches) == 1 else place, "--dataset", name]
    if given.where:
        words += ["--where", given.where]
    return f"{shlex.join(words)} --as-of {newest.day or _TODAY}"


def _budget(share: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", share, re.ASCII)
    if not found or not 0.01 <= float(found[1]) <= 50:
        raise UsageError(f"--false-alarms takes a share from 0.01% to 50%, not {share!r}")
    return float(found[1]) / 100


def _name_of(batch: "Batch") -> str:
    """Returns a dataset's name: the nearest part of the batch's path that is more than a date."""
    path = batch.data.files[0].absolute()
    for part in (path.name.partition(".")[0], *reversed(path.parent.parts)):
        words = re.findall(r"[A-Za-z][A-Za-z0-9]*", part)
        if words and "=" not in part and not part.startswith("part-"):
            return "_".join(words).lower()[:60]
    return "data"


def _result(made: "Suggestion", path: Path | None) -> dict[str, Any]:
    """Returns the document that `--json` prints."""
    from dqgate.authoring.suggest.writing import suite_text

    return {
        "path": path and str(path),
        "partitions": len(made.partitions),
        "rows": made.rows,
        "checks": len(made.rules),
        "critical": sum(rule.critical for rule in made.rules),
        "estimated_false_alarms": made.risk,
        "notes": made.notes,
        "text": suite_text(made),
    }


def _summary(result: dict[str, Any]) -> str:
    return printable(
        f"wrote {result['path']}: {counted(result['checks'], 'check')}, {result['critical']} "
        f"CRITICAL, from {counted(result['rows'], 'row')} in "
        f"{counted(result['partitions'], 'partition')}"
    )
