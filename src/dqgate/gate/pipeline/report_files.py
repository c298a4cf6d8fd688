"""Writes the `--report` files that cover several datasets, periods or parts."""

import json
from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryFile

from dqgate.errors import RunError, UsageError
from dqgate.evaluation.parsing import parse_date, time_in
from dqgate.evaluation.path_templates import AS_OF, PathValues
from dqgate.gate import outputs
from dqgate.gate.context import GateContext
from dqgate.gate.pipeline.results import RunResult, Runs
from dqgate.reports.files import ReportFiles, report_paths


class CombinedReports:
    """Refuses a wrong path when it is created, so before anything is run."""

    def __init__(
        self,
        context: GateContext,
        names: ReportFiles | None,
        as_of: date | str | None = None,
        part: str | None = None,
    ) -> None:
        day = None if as_of is None else parse_date(as_of)
        if day is None and any(AS_OF.search(str(path)) for path in report_paths(names or None)):
            raise UsageError("this report is not of one date, so its name cannot have {as_of}")
        self._paths = report_paths(PathValues(day, time_in(as_of), part).fill(names or None))
        outputs.require_outside(context, self._paths)
        for path in self._paths:
            _require_no_other_json(path)
            _require_writable(path)

    def write(self, runs: Runs) -> None:
        """Writes each report. Raises `RunError`."""
        if not self._paths:
            return
        from dqgate.reports.pipeline.files import write_reports

        entries = [result.entry() for result in runs]
        for path in self._paths:
            write_reports(entries, path)

    def written(self, runs: Runs) -> Runs:
        """Writes each report, and returns the results, with one more if that failed."""
        try:
            self.write(runs)
        except RunError as error:  # The runs are recorded, so the caller must still get them.
            return Runs([*runs, RunResult(dataset_id="--report").after(error)])
        return runs


def _require_no_other_json(path: Path) -> None:
    """Refuses to replace JSON that is no report, since it may be the input of any dataset."""
    if path.suffix.lower() != ".json" or not path.is_file() or not path.stat().st_size:
        return
    with suppress(ValueError, OSError, RecursionError):
        content = json.loads(path.read_bytes())
        entries = content.get("runs", [content]) if isinstance(content, dict) else [None]
        if isinstance(entries, list) and all(map(_is_ours, entries)):
            return
    raise UsageError(f"{path} is not a report of dqgate, and may be an input; write elsewhere")


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and ("report_format" in entry or "may_flow" in entry)


def _require_writable(path: Path) -> None:
    """Raises `RunError` unless a file can be written beside this one."""
    if path.is_dir():
        raise RunError(f"cannot write {path}: Is a directory")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=path.parent):
            pass
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None
