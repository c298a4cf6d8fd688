"""Keeps some bad rows of a database table with its run, for `keep_rows`, and reads them back."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dqgate.columns import loose
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.job import Job
from dqgate.gate.evidence.files import KEPT_ROWS, Evidence
from dqgate.gate.views.bad_row_pages import FILES, BadRows, store_bad_rows
from dqgate.gate.views.row_faults import Fault
from dqgate.gate.views.sensitive_columns import Marks
from dqgate.sources.base import Source
from dqgate.sources.files import FileSource

_DESCRIPTION = "description.json"


def save_bad_rows(evaluation: Evaluation, job: Job, most: int, folder: Path) -> Source | None:
    """Writes so many bad rows to `folder`, unmasked, and returns the files if there are any."""
    rows = store_bad_rows(evaluation, job, Marks(), held=None, most=most, keeps_values=True)
    if not rows.places[None]:
        return None
    shutil.copytree(rows.folder.name, folder)
    description = {
        "format": 1,
        "zone": rows.zone,
        "columns": rows.columns,
        "own_columns": rows.own_columns,
        "numeric": sorted(rows.numeric),
        "masked": rows.masked,
        "places": [[check, lines.start, lines.stop] for check, lines in rows.places.items()],
        "unrun": rows.unrun,
        "is_cut": rows.is_cut,
        "faults": rows.faults,
        "key": rows.key,
        "undecided": rows.undecided,
    }
    (folder / _DESCRIPTION).write_text(json.dumps(description))
    return FileSource.of_paths("the bad rows", [folder / name for name in (*FILES, _DESCRIPTION)])


def kept_rows(evidence: Evidence) -> BadRows:
    """Returns the rows that a run has kept, with their values. Raises `Blocked` for damage."""
    folder = TemporaryDirectory(prefix="dqgate-rows-")
    with TemporaryDirectory(prefix="dqgate-") as scratch:
        data = evidence.data(Path(scratch), KEPT_ROWS)
        for file in data.files:
            shutil.copyfile(data.at(file), Path(folder.name, file.name))
    saved = json.loads(Path(folder.name, _DESCRIPTION).read_text())
    return BadRows(
        folder,
        saved["zone"],
        columns=saved["columns"],
        own_columns=saved["own_columns"],
        numeric=set(saved["numeric"]),
        masked=saved["masked"],
        marked_later=[],
        places={check: range(start, stop) for check, start, stop in saved["places"]},
        unrun=saved["unrun"],
        faults=[Fault(*fault) for fault in saved.get("faults", ())],
        key=saved.get("key", []),
        undecided=saved.get("undecided", []),
        is_cut=saved["is_cut"],
    )


def masked_kept_rows(evidence: Evidence, current: Marks) -> BadRows:
    """Returns the same rows, masked for the run's own suite and for the dataset's current one."""
    rows = kept_rows(evidence)
    if not rows.faults:
        rows = rows.with_a_fault_for_each_check(evidence.run.failed_check_names)
    suite = evidence.suite()
    marked_later = current.beyond(Marks.of(suite))
    masked = set(rows.masked)
    if marked_later:
        own = rows.columns[: rows.own_columns]
        names = current.as_read_by(suite, evidence.report().options.get("column", {})).names
        # A mark that matches no column may be of any, and the other tables are no longer at hand.
        is_found = all(loose(name) in map(loose, own) for name in marked_later)
        masked.update(name for name in own if loose(name) in names or not is_found)
        masked.update(rows.columns[rows.own_columns :])
    hidden = {position for position, name in enumerate(rows.columns) if name in masked}
    return replace(
        rows,
        masked=[name for name in rows.columns if name in masked],
        marked_later=marked_later,
        numeric=rows.numeric - hidden,
        hidden_on_reading=frozenset(hidden),
    )
