"""Runs an HTTP request within a deadline, and keeps its URL out of the logs."""

import logging
import threading
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

Result = TypeVar("Result")

_IS_SENDING = ContextVar("sending", default=False)  # Apprise carries it into its own threads.

# These libraries log the URL of each request, and a URL may be a secret.
for _library in ("httpx", "apprise", "urllib3.connectionpool"):
    logging.getLogger(_library).addFilter(lambda _: not _IS_SENDING.get())


class DeadlinePassed(Exception):
    """The request did not end in time."""


def within_deadline(seconds: float, request: Callable[[], Result]) -> Result:
    """Returns what the request returns, or raises what it raises, or raises `DeadlinePassed`.

    The request runs in a thread, which is abandoned at the deadline. A socket's timeout would not
    do, since it limits neither a DNS lookup nor an answer that comes byte by byte.
    """
    results: list[Result] = []
    errors: list[Exception] = []

    def work() -> None:
        _IS_SENDING.set(True)
        try:
            results.append(request())
        except Exception as error:
            errors.append(error)

    if seconds > 0:
        thread = threading.Thread(target=work, name="dqgate-request", daemon=True)
        thread.start()
        thread.join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise DeadlinePassed
    return results[0]
