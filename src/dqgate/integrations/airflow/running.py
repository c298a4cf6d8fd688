"""What the operator and the sensor do alike inside a task."""

import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from dqgate.errors import Blocked, UsageError

try:
    from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
except ImportError:  # before Airflow 3.2
    from airflow.exceptions import AirflowFailException, AirflowSkipException

__all__ = ["CONTRACT_KEY", "AirflowFailException", "AirflowSkipException", "date_of", "working_in"]

CONTRACT_KEY = "contract"
PathLike = str | os.PathLike[str]


def date_of(as_of: date | str | None, context: Mapping[str, Any]) -> date | str:
    """Runs that an asset, the API or a person starts have no logical date."""
    if as_of is not None:
        return as_of
    day: date = (context.get("logical_date") or context["dag_run"].run_after).date()
    return day


@contextmanager
def working_in(project: PathLike | None) -> Iterator[None]:
    """Fails the task for good where a retry cannot help. Other errors keep their retries."""
    try:
        if project is not None and not Path(project).is_dir():
            raise UsageError(f"project must be a folder, and {project} is none")
        with chdir(project or "."):
            yield
    except (Blocked, UsageError) as error:
        raise AirflowFailException(str(error)) from None
