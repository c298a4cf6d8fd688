"""Opens a recorded run's batch for a page, or says in plain words why it cannot."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from dqgate.errors import Blocked, DqgateError, RunError
from dqgate.evaluation.job import Job
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Record
from dqgate.gate.recorded_job import job_on_the_batch


@contextmanager
def recorded_batch(context: GateContext, run: Record) -> Iterator[Job]:
    """Yields a job on a run's batch. Raises `Blocked` with a reason that names no file or value."""
    if run.row_count is None:
        raise Blocked(f"the data of run {run.gate_id} could not be read")
    if not run.has_files:
        raise Blocked(f"run {run.gate_id} checked a table in its database, and kept no copy of it")
    with ExitStack() as stack:
        try:
            job = stack.enter_context(job_on_the_batch(context, run))
        except DqgateError as error:
            raise Blocked(_why_unavailable(run, error)) from None
        yield job


def _why_unavailable(run: Record, error: DqgateError) -> str:
    if isinstance(error, Blocked):
        return f"the store's files of run {run.gate_id} are missing or damaged"
    if run.snapshot or isinstance(error, RunError):
        return f"the data of run {run.gate_id} cannot be opened at present"
    why = "it was pruned" if run.target else "it was pruned, or never kept without a publish target"
    return (
        f"the store has no copy of the data of run {run.gate_id} ({why}), "
        "and its input has changed or is gone"
    )
