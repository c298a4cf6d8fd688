"""Carries the result of a form, with the gate's warnings, to the page that follows it."""

import logging
import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from dqgate.web.pages.links import url

RESULT = "result"  # the query parameter that names one
_MOST_KEPT = 1_000


@dataclass(frozen=True)
class Result:
    """What a form did. The page itself shows from the ledger where things stand."""

    done: str = ""
    warnings: list[str] = field(default_factory=list)
    failure: str = ""


_results: OrderedDict[str, Result] = OrderedDict()


def redirect_with(result: Result, address: str) -> Response:
    """Redirects to a page of the site, which then shows the result."""
    if result == Result():
        return RedirectResponse(address, 303)
    key = secrets.token_hex(8)
    _results[key] = result
    if len(_results) > _MOST_KEPT:
        _results.popitem(last=False)
    parts = urlsplit(address)
    parameters = dict(parse_qsl(parts.query)) | {RESULT: key}
    return RedirectResponse(url(parts.path, **parameters), 303)


def take_result(request: Request) -> Result | None:
    """Returns the result that the address names. It is shown once, so it cannot go out of date."""
    return _results.pop(request.query_params.get(RESULT, ""), None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Yields a list of the warnings that the gate logs in this thread, as a command prints them."""
    found: list[str] = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread and record.getMessage() not in found:
                found.append(record.getMessage())

    log = logging.getLogger("dqgate")
    collector = Collector(logging.WARNING)
    log.addHandler(collector)
    try:
        yield found
    finally:
        log.removeHandler(collector)
