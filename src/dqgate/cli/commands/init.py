"""`dqgate init`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.cli.commands.suggest import (
    DATA_HELP,
    Last,
    ReadAs,
    Sensitive,
    result_document,
    summary_line,
)
from dqgate.cli.run_flags import with_run_flags
from dqgate.errors import DqgateError, UsageError
from dqgate.evaluation.run_options import NO_OPTIONS, RunOptions
from dqgate.wording import counted, printable

if TYPE_CHECKING:
    from dqgate.gate.ledger.queries.summaries import Summary


@with_run_flags(judges_a_suite=False, one_budget=True)
def init(
    data: Annotated[list[str], Argument(metavar="DATA...", help=DATA_HELP)],
    dataset: Annotated[
        str | None, Option(metavar="ID", help="The dataset's name. By default, from the data's.")
    ] = None,
    suite: ReadAs = None,
    sensitive: Sensitive = None,
    partition_column: options.SplitBy = None,
    last: Last = None,
    run_options: RunOptions = NO_OPTIONS,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Add a dataset to dqgate.yaml in this folder, with a suite suggested from the data.

    It starts the file if there is none, and never replaces a dataset or a suite. It keeps a summary
    of each partition in the store, so that `monitor` has a history from the first run on.

    Example: dqgate init orders.csv
    """
    from dqgate.authoring.new_dataset.data_setting import path_mask
    from dqgate.authoring.new_dataset.entry import TODAY, entry_for, name_of, next_command
    from dqgate.authoring.new_dataset.files import PROJECT, new_suite_path, project_with, write_both
    from dqgate.authoring.new_dataset.summaries import summaries_of
    from dqgate.authoring.suggest import learning, partitions
    from dqgate.gate.context import GateContext
    from dqgate.gate.hints import CommandHints
    from dqgate.gate.partition import dataset_id
    from dqgate.suite.resolve import project_root

    if store is not None or ledger:
        GateContext.open(store, ledger)  # A wrong flag is refused before anything is written.
    reading = partitions.reading_from(suite, sensitive or ())
    found = partitions.find_partitions(data, reading, run_options, partition_column, last)
    name = dataset_id(name_of(found) if dataset is None else dataset)
    path = new_suite_path(name)
    mask = path_mask(found.batches, reading)
    entry = entry_for(found, name, run_options.where, mask)
    template = entry.settings.get("data")
    settings = entry.settings | {"suite": path.as_posix()}
    project_with(name, settings)  # What cannot be added is refused before the data is read.
    if os.path.lexists(path):
        raise UsageError(f"{path} is already there. Give the dataset another name: --dataset ID")
    if (root := project_root()) != Path.cwd():
        screen.warn(f"this starts a project within that of {root}; to add to that, run init there")

    with screen.progress_bar() as progress:
        made = learning.suggest(found.batches, reading, progress=progress, options=run_options)
        made.notes += found.notes
        result = result_document(made, path)
        summaries, fault = [], None
        try:
            summaries = summaries_of(found.batches, result["text"], run_options, progress)
        except DqgateError as error:
            fault = error
    done = f"added {name} to {PROJECT}" if PROJECT.exists() else f"wrote {PROJECT}"
    write_both(name, settings, path, result["text"])
    # The store comes last, since the dqgate.yaml that was just written says where it is.
    if fault := fault or _keep(name, summaries, store, ledger):
        summaries = []
        screen.warn(
            f"no summary was kept, so monitoring starts without a history: {mask(str(fault))}. "
            f"The dataset is ready all the same, and `dqgate backfill` can give it one"
        )

    flags = "".join(f" {shlex.quote(word)}" for word in CommandHints(store, bool(ledger)).flags)
    command = mask(next_command(data, found, name, entry, run_options.where)) + flags
    if template is None:
        screen.warn(
            f"no one path can be written for this data, so set `data` for {name} in {PROJECT}"
        )
    if entry.unset_variable:
        screen.warn(
            f"{PROJECT} is to hold no password, so set the environment variable "
            f"{entry.unset_variable} to the database's URL"
        )
    if json:
        added = {"project": str(PROJECT), "dataset": name, "data": template, "next": command}
        screen.show_json(result | added | {"summaries": len(summaries)})
        return
    for note in found.notes:
        screen.warn(note)
    screen.show(f"{done}\n{summary_line(result)}")
    if summaries:
        screen.show(f"kept a summary of {counted(len(summaries), 'partition')}, for monitoring")
    screen.show("\nRead the suite, then gate a batch:")
    screen.show(f"  {printable(command)}")
    if template:
        screen.show(f"Or gate each dataset of the project; this one reads {printable(template)}:")
        screen.show(f"  dqgate run --all --as-of {entry.day or TODAY}{printable(flags)}")


def _keep(
    dataset: str, summaries: "list[Summary]", store: str | None, ledger: str | None
) -> DqgateError | None:
    """Writes the summaries to the ledger, and returns the error if that fails."""
    if not summaries:
        return None
    try:
        options.gate(store, ledger).keep_summaries(dataset, summaries)
    except DqgateError as error:
        return error
    return None
