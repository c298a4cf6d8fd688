"""Masks the paths, and what a database says of its data, in the messages of errors."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from dqgate.errors import DqgateError, quoted_in
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.paths import Mask, path_mask
from dqgate.sources.inference.sensitivity import marked
from dqgate.sources.path_mask import PathMask
from dqgate.storage.location import Location
from dqgate.suite.reading import Reading

WITHHELD = "the cause is withheld, as it may hold sensitive data"


@contextmanager
def masked_errors(job: Job) -> Iterator[None]:
    """Removes what may be sensitive from an error that is raised within it."""
    try:
        yield
    except DqgateError as error:
        if job.has_secrets and (quoted := quoted_in(error)):
            mask_message(error, lambda message: message.replace(quoted, WITHHELD))
        mask_message(error, path_mask(job))
        raise


@contextmanager
def masked_while_finding(readings: Sequence[Reading], given: Iterable[Any]) -> Iterator[None]:
    """Masks errors before there is a job. `given` is what the caller gave as data."""
    try:
        yield
    except DqgateError as error:
        if any(marked(reading.columns) for reading in readings):
            mask_message(error, PathMask(readings, [], _paths_in(given)))
        raise


def _paths_in(given: Iterable[Any]) -> list[Location]:
    paths = []
    for data in given:
        items = data if isinstance(data, list | tuple) else [data]
        for item in items:
            if isinstance(item, str | os.PathLike):
                paths.append(Location.of(os.fspath(item)))
    return paths


def mask_message(error: Exception, mask: Mask) -> None:
    """Applies the mask to an error's message, in place."""
    message = mask(str(error))
    if message == str(error):
        return
    error.args = (message,)
    # A traceback would print the errors that led to this one, and those are not masked.
    error.__cause__ = None
    error.__suppress_context__ = True


def may_quote_data(error: Exception) -> bool:
    """Returns whether an error's message may hold a value of the data."""
    # Even SQL that never ran can be refused for a type, and PIVOT makes types of values.
    names_a_type = re.search(r"\b(ENUM|STRUCT)\(", str(error)) is not None
    return names_a_type or bool(getattr(error, "may_quote_data", True))
