"""Writes a report to a file, in the format that its suffix names."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from dqgate.errors import RunError, UsageError
from dqgate.reports.model import Report

ReportFiles = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_RENDERERS = {".html": "html", ".md": "markdown", ".xml": "junit"}


def output_path(
    name: str | os.PathLike[str], suffixes: Iterable[str], inputs: Iterable[Path] = ()
) -> Path:
    """Refuses a wrong name before any work is done."""
    path = Path(name)
    if path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the name must end in one of {', '.join(suffixes)}")
    if path.exists() and any(path.samefile(other) for other in inputs):
        raise UsageError(f"{path} is an input; writing there would destroy it")
    return path


def report_paths(names: ReportFiles | None, inputs: Iterable[Path] = ()) -> list[Path]:
    """Returns the path of each report that a call asks for, which may be none, one or several."""
    if names is None:
        return []
    listed = [names] if isinstance(names, str | os.PathLike) else names
    protected = list(inputs)
    return [output_path(name, [".json", *_RENDERERS], protected) for name in listed]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the path's place only once it is whole."""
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


def write_report(report: Report, path: Path, run: object = None) -> None:
    """A page also shows the state and the decisions of `run`."""
    if not (name := _RENDERERS.get(path.suffix.lower())):
        return write_text(path, report.to_json() + "\n")
    render = import_module(f"dqgate.reports.{name}").render
    return write_text(path, render(report, run) if name == "html" else render(report))
