"""Turns the errors of a run into messages that hold no sensitive value."""

from dqgate.engines.base import QueryError
from dqgate.errors import Unreadable
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.errors import WITHHELD, may_quote_data
from dqgate.reports.phrases import HIDDEN
from dqgate.wording import clipped


def unreadable_message(error: Unreadable, job: Job) -> str:
    """Returns why data could not be read, with an excerpt unless that may be sensitive."""
    if error.quoted and job.has_secrets:
        return str(error).replace(error.quoted, HIDDEN)
    if error.excerpt and not job.has_secrets:
        return f"{error}. Seen: {clipped(error.excerpt, 300)}"
    return str(error)


def cause_of(error: Exception, job: Job) -> str:
    """Returns why something could not be evaluated, unless that may quote sensitive data."""
    if job.has_secrets and may_quote_data(error):
        return f"it could not be evaluated; {WITHHELD}"
    known = isinstance(error, QueryError | ValueError | TypeError)
    return clipped(str(error) if known else f"{type(error).__name__}: {error}", 300)
