"""How a ref is read."""

from dqgate.columns import loose
from dqgate.evaluation.job import Job
from dqgate.evaluation.marked_ref import reading_with
from dqgate.suite.reading import ColumnSpec, Reading, ReadOptions


def ref_reading(job: Job, name: str) -> Reading:
    """Returns how to read a ref: as the suite says, and with the marks of its own dataset."""
    reading = _as_the_suite_says(job, name)
    columns = dict(reading.columns)
    for column, mark in reading_with(job.ref_marks.get(name, {})).columns.items():
        if own := columns.get(column):
            mark = own.model_copy(update={"sensitive": True}).replacing(mark)
        columns[column] = mark
    return Reading.model_construct(read=reading.read, columns=columns)


def _as_the_suite_says(job: Job, name: str) -> Reading:
    """Returns the ref's entry in the suite's `refs`, with the batch's types and marks."""
    columns = _shared_columns(job, name)
    declared = {key.lower(): reading for key, reading in job.suite.refs.items()}.get(name)
    if declared is None:
        read = ReadOptions.model_construct(missing=job.reading.read.missing)
        return Reading.model_construct(read=read, columns=columns)
    for column, spec in declared.columns.items():
        shared = columns.get(column)
        if shared and shared.sensitive:  # A ref cannot take a mark away.
            spec = spec.model_copy(update={"sensitive": True}).replacing(shared)
        columns[column] = spec
    return Reading.model_construct(read=declared.read, columns=columns)


def _shared_columns(job: Job, name: str) -> dict[str, ColumnSpec]:
    """Returns the batch's declared columns that the ref needs, and the sensitive ones.

    A ref is another file, so it shares what a column means, but not a constant or a path's value.
    """
    needed = set(map(loose, job.ref_needs(name)))
    columns = {}
    for column, spec in job.reading.columns.items():
        is_needed = loose(column) in needed
        if is_needed or spec.sensitive:
            columns[column] = ColumnSpec.model_construct(
                type=spec.type if is_needed else None,
                epoch=spec.epoch if is_needed else None,
                sources=(column, *(spec.sources or ())),
                sensitive=spec.sensitive,
            ).replacing(spec)
    return columns
