"""What a caller asks of every query of a run: a time limit, and to be shown its SQL."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from dqgate.errors import RunError

_T = TypeVar("_T")


@dataclass
class Deadline:
    seconds: float | None = None  # for all queries together
    _started: float = field(default_factory=time.monotonic)

    def left(self) -> float | None:
        """Raises `RunError` once the time is up."""
        if self.seconds is None:
            return None
        if (left := self._started + self.seconds - time.monotonic()) <= 0:
            raise self.expired()
        return left

    def expired(self) -> RunError:
        return RunError(f"timed out after {self.seconds:g} s; allow more with --timeout")

    def run(self, work: Callable[[], _T], interrupt: Callable[[], object]) -> _T:
        """Works in another thread, so that this one sees Ctrl-C and the time limit at once."""
        left, done = self.left(), threading.Event()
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
            if not done.wait(left and min(left, threading.TIMEOUT_MAX)):
                raise self.expired()
        finally:
            while worker.ident and not done.is_set():  # again and again, as it may not have begun
                interrupt()
                done.wait(0.02)
        if errors:
            raise errors.pop()
        return results.pop()

    @contextmanager
    def limiting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """Calls `interrupt` from another thread when the time is up."""
        if (left := self.left()) is None:
            yield
            return
        done = threading.Event()

        def wait() -> None:
            pause = left
            while not done.wait(pause):  # again and again, as a query may not have begun
                interrupt()
                pause = 0.05

        (waiter := threading.Thread(target=wait, daemon=True)).start()
        try:
            yield
        except Exception:
            self.left()
            raise
        finally:
            done.set()
            waiter.join()
