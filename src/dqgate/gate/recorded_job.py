"""Opens the job of a recorded run again: its own suite and clock, on the bytes that it checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dqgate.evaluation.earlier_refs import with_batch_reading
from dqgate.evaluation.job import Job
from dqgate.evaluation.marked_ref import MarkedRef
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.progress import Progress, quiet
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.context import GateContext
from dqgate.gate.evidence import files
from dqgate.gate.evidence.compared_with import is_copy_role, reopened
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.layout import Layout
from dqgate.gate.ledger.records import COMPARED_WITH, Record
from dqgate.sources.base import Source


@contextmanager
def job_of(context: GateContext, gate_id: str, progress: Progress = quiet) -> Iterator[Job]:
    """Yields the whole job, which can be evaluated again."""
    kept = Evidence(context.store, context.ledger.run(gate_id))
    inputs = kept.json(files.INPUTS)
    with TemporaryDirectory(prefix="dqgate-") as scratch:
        found = {role: kept.data(Path(scratch), role) for role in inputs["inputs"]}
        batch = found.pop("")
        refs: dict[str, Any] = {
            role: data for role, data in found.items() if not is_copy_role(role)
        }
        earlier = inputs.get(COMPARED_WITH, {})
        refs |= reopened(context, earlier, found, Path(scratch))
        job = _job(kept, batch, refs, progress)
        yield with_batch_reading(job, (name for name in earlier if earlier[name]["read_as_batch"]))


@contextmanager
def job_on_the_batch(context: GateContext, run: Record) -> Iterator[Job]:
    """Yields a job that can only read the batch. Its refs have no rows, so none can be missing."""
    kept = Evidence(context.store, run)
    inputs = kept.json(files.INPUTS)
    roles = [*inputs["inputs"], *inputs.get(COMPARED_WITH, {})]
    refs: dict[str, Any] = {role: [{}] for role in roles if role and not is_copy_role(role)}
    with TemporaryDirectory(prefix="dqgate-") as scratch:
        yield _job(kept, kept.data(Path(scratch)), refs, quiet)


def _job(kept: Evidence, batch: Source, refs: dict[str, Any], progress: Progress) -> Job:
    inputs = kept.json(files.INPUTS)
    for name, marks in inputs.get(files.REF_MARKS, {}).items():
        refs[name] = MarkedRef(refs[name], marks)
    reported = kept.report().options
    options = RunOptions(
        ref=refs,
        now=inputs["now"],
        read=reported.get("read"),
        column=reported.get("column"),
        constant=reported.get("constant"),
        where=reported.get("where"),
    )
    partition = kept.run.partition
    return prepare_job(
        batch,
        kept.json(files.SUITE),
        options,
        as_of=partition.day,
        as_of_time=partition.time,
        periods=Layout.recorded_in(kept.run.settings).periods,
        part=partition.part or None,
        progress=progress,
    )
