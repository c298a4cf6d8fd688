"""The time limit of a run, and two ways to hold a query to it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from dqgate.errors import RunError

_T = TypeVar("_T")
# An interrupt is lost if the query has not yet begun, so it is repeated at this interval.
_SECONDS_BETWEEN_INTERRUPTS = 0.02


@dataclass
class Deadline:
    seconds: float | None = None  # for all queries together, or None for no limit
    _started: float = field(default_factory=time.monotonic)

    def left(self) -> float | None:
        """Returns the seconds that are left, if there is a limit. Raises `RunError` at none."""
        if self.seconds is None:
            return None
        left = self._started + self.seconds - time.monotonic()
        if left <= 0:
            raise self.expired()
        return left

    def expired(self) -> RunError:
        """Returns the error for a run that took too long."""
        return RunError(f"timed out after {self.seconds:g} s; allow more with --timeout")

    def run(self, work: Callable[[], _T], interrupt: Callable[[], object]) -> _T:
        """Returns the result of `work`, or calls `interrupt` at the time limit or on Ctrl-C.

        The work runs in another thread, so that this one sees either at once.
        """
        left = self.left()
        timeout = None if left is None else min(left, threading.TIMEOUT_MAX)
        done = threading.Event()
        results: list[_T] = []
        errors: list[BaseException] = []

        def attempt() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            done.set()

        worker = threading.Thread(target=attempt, daemon=True)
        try:
            worker.start()
            if not done.wait(timeout):
                raise self.expired()
        finally:
            has_started = worker.ident is not None
            while has_started and not done.is_set():
                interrupt()
                done.wait(_SECONDS_BETWEEN_INTERRUPTS)
        if errors:
            raise errors.pop()
        return results.pop()

    @contextmanager
    def limiting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Calls `interrupt` from another thread if the time runs out within the block.

        This suits a caller's connection, which may be tied to the thread that made it.
        """
        left = self.left()
        if left is None:
            yield
            return
        done = threading.Event()

        def interrupt_when_due() -> None:
            done.wait(min(left, threading.TIMEOUT_MAX))
            while not done.is_set():
                interrupt()
                done.wait(_SECONDS_BETWEEN_INTERRUPTS)

        timer = threading.Thread(target=interrupt_when_due, daemon=True)
        timer.start()
        try:
            yield
        except Exception:
            self.left()  # If the time is up, that is the cause, and is raised in its place.
            raise
        finally:
            done.set()
            timer.join()
