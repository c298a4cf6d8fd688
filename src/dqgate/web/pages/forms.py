"""Reads a posted form, and keeps two copies of one form from being carried out at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import parse_qsl
from weakref import WeakValueDictionary

from fastapi import Depends, Request

from dqgate.errors import UsageError
from dqgate.gate.ledger.records import recordable
from dqgate.web.lookups import Refused

_locks: "WeakValueDictionary[object, threading.Lock]" = WeakValueDictionary()
_finding_a_lock = threading.Lock()


@dataclass(frozen=True)
class Form:
    """The fields of a form, in their order. A request without a body has none."""

    fields: tuple[tuple[str, str], ...] = ()

    def get(self, name: str) -> str:
        """Returns a field's text, or "" if the form lacks it."""
        return dict(self.fields).get(name, "").replace("\r\n", "\n")

    def words(self, name: str) -> list[str]:
        """Returns the distinct words in all fields of a name. One checkbox may hold several."""
        texts = (text for field, text in self.fields if field == name)
        return list(dict.fromkeys(word for text in texts for word in text.split()))

    @property
    def reason(self) -> str:
        return self.get("reason")

    def checked_reason(self) -> str:
        """Returns the reason as it goes on the record, or refuses the request."""
        try:
            return recordable(self.reason, "the reason")
        except UsageError as error:
            raise Refused(422, str(error)) from None

    @property
    def queue_address(self) -> str | None:
        """The address of the queue with its filters, if the form was sent from there."""
        back = self.get("back")
        return back if back.partition("?")[0] == "/queue" else None


async def _read(request: Request) -> Form:
    body = await request.body() if request.method == "POST" else b""
    try:
        return Form(tuple(parse_qsl(body.decode(), errors="strict")))
    except ValueError:
        raise Refused(400, "the form is not in UTF-8") from None


PostedForm = Annotated[Form, Depends(_read)]


@contextmanager
def one_at_a_time(form: Form) -> Iterator[None]:
    """Makes the second request of a double click wait, so that it finds the first one's result."""
    with _finding_a_lock:
        lock = _locks.setdefault(form, threading.Lock())
    with lock:
        yield
