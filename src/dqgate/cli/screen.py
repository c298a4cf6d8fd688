"""Standard output for results, and standard error for progress."""

import io
import json
import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, BinaryIO, TextIO

from dqgate.wording import printable

_SECONDS_BEFORE_PROGRESS_BAR = 1.0


def _in_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def style() -> dict[str, Any]:
    """Returns the width and the colour setting for a report's text."""
    # Text for a log is not wrapped, so that a message stays on one line and can be searched for.
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    return {"width": width, "colour": _in_colour()}


def painter() -> Callable[[str, str], str]:
    """Returns a function that gives a text the colour of a verdict, where colour is on."""
    from dqgate.reports import terminal

    return terminal.painter(_in_colour())


def warn(text: str) -> None:
    print(f"warning: {printable(text)}", file=sys.stderr)


@cache
def show_warnings() -> None:
    """Has dqgate's log messages printed as warnings from here on."""
    import logging

    class Warner(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            warn(record.getMessage())

    logging.getLogger("dqgate").addHandler(Warner())


def show(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:  # A reader such as `head` has had enough. The exit code still holds.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def show_json(document: Any) -> None:
    show(json.dumps(document, indent=2, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function that is told of progress. Only long work on a terminal shows a bar."""
    latest: list[tuple[str, int, int]] = [("starting", 0, 1)]
    finished = threading.Event()

    def draw() -> None:
        if finished.wait(_SECONDS_BEFORE_PROGRESS_BAR) or not sys.stderr.isatty():
            return
        from rich import progress
        from rich.console import Console

        columns = (
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
        )
        console = Console(stderr=True)
        with progress.Progress(
            *columns, console=console, transient=True, redirect_stdout=False
        ) as bar:
            task = bar.add_task(latest[0][0])
            while not finished.wait(0.1):
                step, done, total = latest[0]
                bar.update(task, description=step, completed=done, total=total)

    def tell(step: str, done: int, total: int) -> None:
        latest[0] = (step, done, total)

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield tell
    finally:
        finished.set()
        drawer.join()


@contextmanager
def row_stream() -> Iterator[BinaryIO]:
    """Yields standard output for data. On a terminal, control characters are made harmless."""
    if not sys.stdout.isatty():
        with suppress(BrokenPipeError):
            yield sys.stdout.buffer
            sys.stdout.flush()
        return
    held = io.BytesIO()
    yield held
    show("\n".join(map(printable, held.getvalue().decode().rstrip("\n").split("\n"))))


@contextmanager
def text_stream() -> Iterator[TextIO]:
    """Yields standard output for lines that are harmless already. A reader may stop early."""
    with suppress(BrokenPipeError):
        yield sys.stdout
        sys.stdout.flush()
