"""For a project's own tests. It needs no test framework."""

import os
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from dqgate.api import CheckRequest
from dqgate.authoring.prove.proving import prove
from dqgate.errors import Blocked
from dqgate.evaluation.run_options import RunOptions, ShowQuery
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
    read: Mapping[str, Any] | None = None,
    column: Mapping[str, str] | None = None,
    constant: Mapping[str, Any] | None = None,
    var: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
    where: str | None = None,
    table: str | None = None,
    query: str | None = None,
    timeout: float | None = None,
    max_bytes: str | int | None = None,
    memory_limit: str | None = None,
    threads: int | None = None,
    explain: bool | ShowQuery = False,
    dataset: str | None = None,
    store: str | os.PathLike[str] | None = None,
    ledger: str | None = None,
) -> dict[str, Any]:
    """`dqgate prove` as an assertion. It returns what `--json` prints.

    Raises `AssertionError`, with the whole report, where a check was not shown to fail, less than
    `min` of the realistic faults were caught, or the data is not healthy to begin with.
    """
    options = RunOptions(
        ref=ref,
        read=read,
        column=column,
        constant=constant,
        var=var,
        now=now,
        where=where,
        table=table,
        query=query,
        timeout=timeout,
        max_bytes=max_bytes,
        memory_limit=memory_limit,
        threads=threads,
        explain=explain,
    )
    request = CheckRequest(
        data=data,
        suite=suite,
        options=options,
        as_of=as_of,
        dataset=dataset,
        part=None,
        store=store,
        ledger=ledger,
    )
    __tracebackhide__ = True  # pytest then points at the caller's line
    try:
        proof = prove(request, seed, min)
    except Blocked as error:
        raise AssertionError(str(error)) from None
    if not proof.passed:
        raise AssertionError(proof.to_text())
    return proof.to_dict()
