"""Calls a function on several threads, and stops at the run's time limit or on Ctrl-C."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from dqgate.engines.duckdb.engine import DuckEngine

_T = TypeVar("_T")
_MOST_THREADS = 8  # More would wait for Python's lock, and each holds a block.


class Threads:
    """As many threads as the run's engine has."""

    def __init__(self, engine: DuckEngine) -> None:
        self._count = min(engine.threads, _MOST_THREADS)
        self._deadline = engine.deadline
        self.is_stopping = threading.Event()  # A long call looks at this between its steps.

    def map(self, work: Callable[[Any], _T], items: Iterable[Any]) -> Iterator[_T]:
        """Yields the results in order. Only a few calls are ahead of the caller at any time."""
        started: deque[Future[_T]] = deque()
        self.is_stopping.clear()
        with ThreadPoolExecutor(self._count) as pool:
            try:
                for item in items:
                    started.append(pool.submit(work, item))
                    if len(started) > 2 * self._count:
                        yield self._result(started.popleft())
                while started:
                    yield self._result(started.popleft())
            finally:
                self.is_stopping.set()
                pool.shutdown(cancel_futures=True)

    def _result(self, future: Future[_T]) -> _T:
        while True:
            left = self._deadline.left()
            try:
                return future.result(None if left is None else min(left, threading.TIMEOUT_MAX))
            except TimeoutError:
                if future.done():
                    return future.result()
