"""Says in a report which earlier partitions its checks were judged against."""

from dataclasses import replace

from dqgate.checks.previous_tables import PREVIOUS
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.earlier_data import span_of
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging.results import Judgement


def with_earlier_named(check: BoundCheck, judgement: Judgement, job: Job) -> Judgement:
    """Adds the partitions that a check read to its details, and any gap to its message."""
    result = judgement.result
    read = [job.earlier_refs[name] for name in check.spec.refs() if name in job.earlier_refs]
    if not read or result.outcome not in ("passed", "failed"):
        return judgement
    read.sort(key=lambda table: table.count)
    partitions = [one for table in read for one in table.partitions]
    details = result.details | {"compared_with": list(dict.fromkeys(p.when for p in partitions))}
    message = result.message
    if gap := partitions[-1].gap:  # The oldest partition's gap holds those of the others.
        remark = f"judged against {span_of(partitions)}, as {gap}"
        message = f"{message}; {remark}" if message else remark
    return replace(judgement, result=replace(result, message=message, details=details))


def notes_on_earlier(job: Job) -> list[str]:
    """Returns a note on what `previous` is, and on each ref of earlier partitions."""
    notes = []
    for name, table in job.earlier_refs.items():
        if not table.partitions:
            continue
        if table.read_as is None:
            notes.append(f"the ref {name} is {table.label}")
        elif name == PREVIOUS:
            [partition] = table.partitions
            run = f" (run {partition.gate_id})" if partition.gate_id else ""
            notes.append(f"previous is {partition.when}{run}")
    return notes
