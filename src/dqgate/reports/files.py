"""Writes a report to a file, in the format that its suffix names."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from dqgate.errors import RunError, UsageError
from dqgate.reports.model import Report

ReportFiles = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_SUFFIXES = (".json", ".html", ".md", ".xml")


class RecordedRun(Protocol):
    """What a report shows of the gate's run."""

    @property
    def may_flow(self) -> bool: ...
    @property
    def decisions(self) -> Sequence[object]: ...
    @property
    def remarks(self) -> Sequence[str]: ...
    @property
    def waiver_ids(self) -> Sequence[str]: ...


def output_path(
    name: str | os.PathLike[str], suffixes: Iterable[str], inputs: Iterable[Path] = ()
) -> Path:
    """Returns the path to write. Raises `UsageError` for a wrong suffix, or for an input.

    Call it first, so that a wrong name is refused before any work is done.
    """
    path = Path(name)
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    if path.exists() and any(path.samefile(other) for other in inputs):
        raise UsageError(f"{path} is an input; writing there would destroy it")
    if "_delta_log" in path.resolve().parts:
        raise UsageError(f"{path} lies in the log of a Delta table; a file there would damage it")
    return path


def report_paths(names: ReportFiles | None, inputs: Iterable[Path] = ()) -> list[Path]:
    """Returns the path of each report that a call asks for, which may be none, one or several."""
    if names is None:
        return []
    listed = [names] if isinstance(names, str | os.PathLike) else names
    protected = list(inputs)
    return [output_path(name, _SUFFIXES, protected) for name in listed]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary file to write, which replaces the path only once it is whole."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_report(report: Report, path: Path, run: RecordedRun | None = None) -> None:
    """Writes the report. All formats but JSON also show what was decided on its `run`."""
    write_text(path, _rendered(report, path.suffix.lower(), run))


def _rendered(report: Report, suffix: str, run: RecordedRun | None) -> str:
    # Each renderer is imported only when it is asked for, since Jinja is slow to import.
    if suffix == ".html":
        from dqgate.reports import html

        return html.render(report, run)
    if suffix == ".md":
        from dqgate.reports import markdown

        remarks = [] if run is None else [*map(str, run.decisions), *run.remarks]
        return markdown.render(report, remarks)
    if suffix == ".xml":
        from dqgate.reports import junit

        return junit.render(report, run is not None and run.may_flow and bool(run.waiver_ids))
    return report.to_json() + "\n"
