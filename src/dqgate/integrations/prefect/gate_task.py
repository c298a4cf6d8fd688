"""`quality_gate`: the Prefect task that runs the gate."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.logging import get_run_logger
from prefect.runtime import flow_run

from dqgate.errors import RunError, UsageError
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.gate import PathLike, Run
from dqgate.gate.pipeline.results import RunResult, Runs
from dqgate.gate.pipeline.running import run_selected
from dqgate.gate.pipeline.selection import Selection
from dqgate.gate.runs.request import RunArguments
from dqgate.gate.service import GateService
from dqgate.integrations.keywords import require_known
from dqgate.integrations.prefect.announcing import announce
from dqgate.integrations.prefect.review import Review
from dqgate.integrations.prefect.timing import default_as_of
from dqgate.suite.model import SuiteLike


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
    data: Any = ...,  # None is no default, since an earlier task may return it by mistake.
    suite: SuiteLike | None = None,
    *,
    dataset: str | None = None,
    as_of: date | str | None = None,
    review: timedelta | float | None = None,
    store: PathLike | None = None,
    ledger: str | None = None,
    **keywords: Any,
) -> Run | Any:
    """Runs the gate, and raises `Blocked` unless the data may flow.

    It returns what `Gate.run` does, and takes its keywords. `data` and `suite` default to the
    dataset's in `dqgate.yaml`, and `as_of` to the flow run's scheduled start. With `review`, a FAIL
    pauses the flow for that long (in seconds, if a number) to await a decision. Where rows are
    held, the `Run` is that of the other rows, which consumers get from `Gate.require`.
    """
    require_known("quality_gate", keywords, ["review", "store", "ledger"])
    if data is None:
        raise UsageError(
            "data is None, as when the task before it returned nothing. To check the dataset's "
            "`data` in dqgate.yaml, leave the argument out"
        )
    data = None if data is ... else data
    seconds = None if review is None else _review_seconds(review)
    gate = GateService(store, ledger)
    options, others = RunOptions.split(keywords)
    selection = Selection.of(dataset, others.pop("tag", None), others.pop("all", False))
    others["run_id"] = others.get("run_id") or flow_run.id
    arguments = RunArguments(as_of=as_of, **others)
    if as_of is None and not selection.is_several:
        arguments = replace(
            arguments, as_of=default_as_of(gate.context, dataset, arguments.contract)
        )
    made = run_selected(gate, selection, data, suite, arguments, options)
    for run in made.runs if isinstance(made, Runs) else [made]:
        announce(run)
        _warn_of_shared_partition(gate, run)
    if seconds and isinstance(made, Runs):
        made = _reviewed_in_turn(gate, made, seconds, data)
    elif seconds and isinstance(made, Run) and made.state == "quarantined":
        made = Review(gate, made, seconds).wait_for_decision(data)
    made.raise_if_blocked()
    return made


def _reviewed_in_turn(gate: GateService, made: Runs, seconds: float, data: Any) -> Runs:
    """Awaits a decision on each quarantined run, within one deadline, while all may yet flow."""
    if any(result.exit_code and result.state != "quarantined" for result in made):
        return made
    deadline = time.monotonic() + seconds
    for run in made.runs:
        if run.state == "quarantined":
            review = Review(gate, run, max(0, deadline - time.monotonic()))
            if not review.wait_for_decision(data).may_flow:
                break
    # A run that was released before the wait may have been revoked during it.
    return Runs(
        [one if one.run is None else RunResult.of_run(_as_decided(gate, one.run)) for one in made]
    )


def _as_decided(gate: GateService, run: Run) -> Run:
    """Returns the run as it stands now, or its whole delivery if a person has approved that."""
    if run.held_gate_id and (delivery := gate.show(run.held_gate_id)).may_flow:
        return delivery
    return gate.show(run.gate_id)


def _warn_of_shared_partition(gate: GateService, run: Run) -> None:
    """Warns where a loop or `.map` without `part` has recorded several batches as one."""
    # The run is on record by now, and a retry of the task would repeat it.
    with suppress(RunError):
        ledger = gate.context.ledger
        own = ledger.run(run.held_gate_id or run.gate_id)
        with ledger.reading() as transaction:
            siblings = transaction.runs.of_partition(own.partition, run_id=own.run_id)
        # A remainder differs from its delivery, and is no batch of its own.
        deliveries = (other for other in siblings if not other.held_gate_id)
        if any(other.content_hash != own.content_hash for other in deliveries):
            get_run_logger().warning(
                "This flow run has gated different data as %s, where only the last verdict "
                "counts. Unless one replaces the other, give each batch its own part",
                own.partition,
            )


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
