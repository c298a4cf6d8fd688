"""Masks the parts of a job's paths that are values of a sensitive column."""

from collections.abc import Callable, Sequence
from typing import Any

from dqgate.columns import Relation
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.columns import named_in
from dqgate.sources.path_mask import PathMask

Mask = Callable[[str], str]


def path_mask(job: Job, tables: Sequence[Relation] | None = None) -> Mask:
    """Returns a function that masks the job's paths in a text.

    `tables` is None where the data has not been read. Then, as where a table lacks a sensitive
    column, any part of a path that the suite does not name may hold that column.
    """
    if not job.has_secrets:
        return _unchanged
    in_doubt = tables is None or any(table.lacks_a_secret for table in tables)
    files = [file for source in job.sources for file in source.files]
    return PathMask(job.readings, files, named=named_in(job) if in_doubt else None)


def _unchanged(text: str) -> str:
    return text


def masked_texts(value: Any, mask: Mask) -> Any:
    """Returns a JSON value with the mask applied to each text in it."""
    if isinstance(value, dict):
        return {key: masked_texts(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [masked_texts(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value
