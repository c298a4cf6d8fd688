"""Keeps two copies of one form from being carried out at the same time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from dqgate.web.forms import FormFields

_locks: "WeakValueDictionary[FormFields, threading.Lock]" = WeakValueDictionary()
_finding_a_lock = threading.Lock()


@contextmanager
def one_at_a_time(form: FormFields) -> Iterator[None]:
    """Makes the second request of a double click wait, so that it finds the first one's result."""
    with _finding_a_lock:
        lock = _locks.setdefault(form, threading.Lock())
    with lock:
        yield
