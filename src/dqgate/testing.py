"""For a project's own tests. It needs no test framework."""

import os
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from dqgate.authoring.prove.proving import prove
from dqgate.errors import Blocked
from dqgate.suite.model import SuiteLike

__all__ = ["assert_proven"]


def assert_proven(
    data: Any,
    suite: SuiteLike | None = None,
    *,
    seed: int = 0,
    min: float | str = 0,
    as_of: date | str | None = None,
    ref: Mapping[str, Any] | None = None,
    column: Mapping[str, str] | None = None,
    constant: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
    where: str | None = None,
    table: str | None = None,
    query: str | None = None,
    timeout: float | None = None,
    dataset: str | None = None,
    store: str | os.PathLike[str] | None = None,
    ledger: str | None = None,
) -> dict[str, Any]:
    """`dqgate prove` as an assertion. It returns what `--json` prints.

    Raises `AssertionError`, with the whole report, where a check was not shown to fail, less than
    `min` of the realistic faults were caught, or the data is not healthy to begin with.
    """
    keywords = dict(locals())
    __tracebackhide__ = True  # pytest then points at the caller's line
    try:
        proof = prove(**keywords)
    except Blocked as error:
        raise AssertionError(str(error)) from None
    if not proof.passed:
        raise AssertionError(proof.to_text())
    return proof.to_dict()
