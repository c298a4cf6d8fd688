"""`quality_gate`: the Prefect task that runs the gate."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.logging import get_run_logger
from prefect.runtime import flow_run

from dqgate.errors import RunError, UsageError
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.gate import Gate, PathLike, Run
from dqgate.gate.runs.request import RunArguments
from dqgate.gate.service import GateService
from dqgate.integrations.prefect.announcing import announce
from dqgate.integrations.prefect.review import Review
from dqgate.suite.model import SuiteLike
from dqgate.wording import closest


def _could_not_run(_task: Any, _task_run: Any, state: Any) -> bool:
    """Returns whether to retry: only after trouble such as an outage, and never a verdict."""
    return isinstance(state.result(raise_on_failure=False), RunError)


def _run_name(parameters: Mapping[str, Any]) -> str:
    return f"quality_gate {parameters.get('dataset') or ''}".strip()


@task(
    task_run_name=_run_name,
    retries=2,
    retry_delay_seconds=[10, 60],
    retry_condition_fn=_could_not_run,
    cache_policy=NO_CACHE,
    persist_result=False,  # which also voids a cache policy that `with_options` sets
)
def quality_gate(
    data: Any,
    suite: SuiteLike | None = None,
    *,
    dataset: str | None = None,
    as_of: date | str | None = None,
    review: timedelta | float | None = None,
    store: PathLike | None = None,
    ledger: str | None = None,
    **keywords: Any,
) -> Run:
    """Runs the gate, and raises `Blocked` unless the data may flow.

    With `review`, a FAIL pauses the flow for that long (in seconds, if a number) to await a
    decision. Other keywords are those of `Gate.run`.
    """
    _require_known(keywords)
    seconds = None if review is None else _review_seconds(review)
    gate = GateService(store, ledger)
    options, others = RunOptions.split(keywords)
    others["run_id"] = others.get("run_id") or flow_run.id
    run = gate.run(data, suite, RunArguments(dataset=dataset, as_of=as_of, **others), options)
    announce(run)
    _warn_of_shared_partition(gate, run)
    if seconds and run.state == "quarantined":
        run = Review(gate, run, seconds).wait_for_decision(data)
    run.raise_if_blocked()
    return run


def _warn_of_shared_partition(gate: GateService, run: Run) -> None:
    """Warns where a loop or `.map` without `part` has recorded several batches as one."""
    # The run is on record by now, and a retry of the task would repeat it.
    with suppress(RunError):
        ledger = gate.context.ledger
        own = ledger.run(run.gate_id)
        with ledger.reading() as transaction:
            siblings = transaction.runs.of_partition(own.partition, run_id=own.run_id)
        if any(other.content_hash != own.content_hash for other in siblings):
            get_run_logger().warning(
                "This flow run has gated different data as %s, where only the last verdict "
                "counts. Unless one replaces the other, give each batch its own part",
                own.partition,
            )


def _require_known(keywords: Mapping[str, Any]) -> None:
    of_the_gate = [name for name in inspect.signature(Gate.run).parameters if name != "self"]
    known = [*of_the_gate, "review", "store", "ledger"]
    for name in keywords:
        if name not in known:
            raise UsageError(f"quality_gate has no keyword {name!r}. {closest(name, known)}")


def _review_seconds(review: object) -> float:
    seconds = review.total_seconds() if isinstance(review, timedelta) else review
    longest = timedelta(days=366).total_seconds()
    if (
        isinstance(seconds, bool)
        or not isinstance(seconds, int | float)
        or not 0 < seconds <= longest
    ):
        raise UsageError("review is how long to wait, up to a year: review=timedelta(hours=4)")
    if not flow_run.id:
        raise UsageError("review pauses a flow, so call quality_gate within one")
    return seconds
