"""Segments of a batch, such as the rows of one exchange, and how a report describes one."""

import os
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from dqgate import expr
from dqgate.columns import Column
from dqgate.evaluation.job import Job
from dqgate.expr import Expr, Name
from dqgate.reports.model import plain
from dqgate.reports.phrases import value_text
from dqgate.sources.inference.definition import FILE
from dqgate.statistics.concentration import Segment
from dqgate.wording import clipped, percent

MOST_CANDIDATES = 40
FILE_OF_ROW = Name(FILE, "text")
IN_FILE = "(file)"  # It stands in a report where a column's name would.


def candidate_columns(
    columns: Iterable[Column], job: Job, most: int = MOST_CANDIDATES
) -> dict[str, Expr]:
    """Returns, by name, the values that bad rows could have in common. The file is one of them."""
    usable = [
        column
        for column in columns
        if not (column.sensitive or column.stand_in or column.type in ("number", "other"))
        and not column.nested_type
    ]
    candidates = {column.name: expr.day(column) for column in usable[:most]}
    # A path may hold a sensitive value.
    if len(job.data.files) > 1 and not job.has_secrets:
        candidates[IN_FILE] = FILE_OF_ROW
    return candidates


def describe_segment(
    segment: Segment, job: Job, what: str = "", whole: str = "the rows"
) -> dict[str, Any]:
    """Returns what a check's details hold under `concentration`."""
    value = plain(segment.value)
    if isinstance(value, str):
        value = clipped(value, 200)
    if segment.column == IN_FILE:
        common_folder = os.path.commonpath(list(map(str, job.data.files)))
        value = os.path.relpath(str(segment.value), common_folder)
        in_common = f"are in the file {value}"
    elif value is None:
        in_common = f"have no {segment.column}"
    else:
        in_common = f"have {segment.column} = {value_text(value)}"
    count = "all" if segment.bad == segment.all_bad else f"{segment.bad:,} of"
    share = percent(Fraction(segment.size, segment.all_size))
    return {
        "column": segment.column,
        "value": value,
        "violations": segment.bad,
        "evaluated": segment.size,
        "message": f"{count} {segment.all_bad:,} {what}{in_common} ({share} of {whole})",
    }
