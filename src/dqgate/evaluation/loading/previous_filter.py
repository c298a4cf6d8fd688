"""Lets a row filter such as `day = $as_of` select the previous partition, and not the batch."""

from dataclasses import replace
from datetime import datetime

from dqgate.checks.params import as_moment
from dqgate.errors import Unreadable
from dqgate.evaluation.earlier_data import EarlierData
from dqgate.evaluation.job import Job
from dqgate.sources.model import RawTable
from dqgate.suite_sql import SuiteSql


def with_date_of_previous(job: Job, previous: EarlierData, raw: RawTable) -> Job:
    """Returns the job with the date and the time of the previous partition.

    A baseline has them only if it lies in folders such as `as_of_date=2026-02-11`.
    """
    [partition] = previous.partitions
    if partition.day:
        return replace(job, as_of=partition.day, as_of_time=partition.time)
    day = as_moment(max(raw.folder_dates, default=""))
    start = as_moment(max(raw.folder_times, default=""))
    return replace(
        job,
        as_of=None if isinstance(day, datetime) else day,
        as_of_time=start if isinstance(start, datetime) and start.tzinfo else None,
    )


def require_its_date(job: Job, filters: list[SuiteSql]) -> None:
    """Raises `Unreadable` if a filter needs the date of a previous partition that has none."""
    for condition in filters:
        if lacking := job.partition_values.absent_from(condition):
            raise Unreadable(
                f"--where uses ${lacking}, which is not known for the baseline. Give a baseline "
                "in a folder such as as_of_date=2026-02-11, or a --where without it"
            )
