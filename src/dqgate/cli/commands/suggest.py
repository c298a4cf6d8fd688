"""`dqgate suggest`."""

import os
import re
from contextlib import ExitStack
from dataclasses import asdict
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
    from dqgate.authoring.revise.revising import Revision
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
        str | None, Option(metavar="ID", help="Show how its suite could change, as a diff.")
    ] = None,
    fresh: Annotated[
        bool, Option("--fresh", help="With --dataset, write a new suite in place of a diff.")
    ] = False,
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
    With --dataset, it proposes changes to that dataset's suite from its recent runs.

    Example: dqgate suggest prices/*.csv --output dq/suites/prices.yaml
    """
    from dqgate.api import protect_gate_files
    from dqgate.authoring.suggest import learning, partitions
    from dqgate.reports.files import output_path

    rate = _rate(false_alarms)
    if bool(data) == (dataset is not None):
        raise UsageError("give either DATA or --dataset ID, as in: dqgate suggest prices/*.csv")
    if dataset is None and (part is not None or fresh):
        raise UsageError(f"{'--fresh' if fresh else '--part'} goes with --dataset")
    if dataset is not None and (partition_column or run_options.table or run_options.query):
        raise UsageError("--table, --query and --partition-column go with DATA, not with --dataset")
    path = output_path(output, (".yaml", ".yml")) if output else None
    if path and not force and os.path.lexists(path):
        raise UsageError(f"{path} is already there. Add --force to replace it")
    protect_gate_files([path] if path else [])
    if not path:
        run_options = explaining_on_stderr(run_options)
    # These say to read the data otherwise than the dataset's suite does.
    fresh = fresh or bool(suite or run_options.read or run_options.column or run_options.constant)
    with ExitStack() as stack, screen.progress_bar() as progress:
        if dataset is None:
            reading = partitions.reading_from(suite, sensitive or ())
            given = partitions.find_partitions(
                data or (), reading, run_options, partition_column, last
            )
            batches, notes = given.batches, given.notes
        else:
            from dqgate.authoring.revise.revising import NoSuiteFile, revise
            from dqgate.authoring.suggest import recorded
            from dqgate.gate.context import GateContext

            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="dqgate-")))
            history = (GateContext.open(store, ledger), dataset, part, last or 28, scratch)
            notes = []
            if not fresh:
                try:
                    revision = revise(
                        *history,
                        sensitive=sensitive or (),
                        false_alarms=rate,
                        options=run_options,
                        progress=progress,
                    )
                except NoSuiteFile as reason:
                    if path and reason.path and path.resolve() == reason.path.resolve():
                        raise UsageError(
                            f"cannot update the suite, since {reason}. "
                            f"Add --fresh to replace it with a new one"
                        ) from None
                    notes.append(f"This is a new suite, since {reason}")
                else:
                    stack.close()  # The progress bar must be gone before the output.
                    _show_revision(revision, path, json)
                    return
            found = recorded.released(*history)
            batches, notes = found.batches, notes + found.notes
            reading = found.reading(suite, sensitive or ())
        made = learning.suggest(batches, reading, rate, progress, run_options)
    made.notes += notes
    result = result_document(made, path)
    result.update(diff=None, changes=[])
    _show(result, path, json, summary_line(result) if path else result["text"])


def _show(result: dict[str, Any], path: Path | None, json: bool, output: str) -> None:
    """Writes the suite if there is a path, and prints the JSON document or else `output`."""
    from dqgate.reports.files import write_text

    if path:
        write_text(path, result["text"])
    if json:
        screen.show_json(result)
    elif path:
        for note in result["notes"]:
            screen.warn(note)
        screen.show(output)
    else:
        with screen.row_stream() as stream:  # in UTF-8 whatever the locale, as a suite must be
            stream.write(output.encode())


def _show_revision(revision: "Revision", path: Path | None, json: bool) -> None:
    from dqgate.authoring.revise.revising import monitor_rate

    draft = revision.draft
    checks = [check for check in draft.suite.checks if check.enabled]
    result: dict[str, Any] = {
        "path": path and str(path),
        "partitions": revision.partitions,
        "rows": revision.rows,
        "checks": len(checks),
        "critical": sum((one.severity or one.params.severity) == "CRITICAL" for one in checks),
        "estimated_false_alarms": monitor_rate(draft),
        "notes": draft.notes,
        "text": draft.text_for(path) if path else draft.text,
        "diff": draft.diff(),
        "changes": [asdict(change) for change in draft.changes],
    }
    history = counted(revision.partitions, "partition")
    lines = [f"{change.subject}: {change.summary} ({change.evidence})" for change in draft.changes]
    lines = lines or [f"Nothing to change in {draft.file.label}, going by {history}"]
    if path:
        _show(result, path, json, "\n".join([summary_line(result), *map(printable, lines)]))
    else:
        # `patch` and `git apply` pass over the lines before a diff.
        reasons = "".join(f"# {printable(line)}\n" for line in [*lines, *draft.notes])
        _show(result, path, json, reasons + result["diff"])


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
