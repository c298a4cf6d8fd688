"""Checks the keywords that an integration passes on to the gate."""

import inspect
from collections.abc import Iterable

from dqgate.errors import UsageError
from dqgate.gate.gate import Gate
from dqgate.wording import closest


def require_known(caller: str, keywords: Iterable[str], own: Iterable[str]) -> None:
    """Raises `UsageError` for a keyword that is neither the caller's `own` nor of `Gate.run`."""
    of_the_gate = [name for name in inspect.signature(Gate.run).parameters if name != "self"]
    known = [*of_the_gate, *own]
    for name in keywords:
        if name not in known:
            raise UsageError(f"{caller} has no keyword {name!r}. {closest(name, known)}")
