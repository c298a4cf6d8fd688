"""What the operator and the sensor do alike inside a task."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from jinja2 import TemplateNotFound

from dqgate.errors import Blocked, UsageError
from dqgate.integrations.project_folder import PathLike, inside

try:
    from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
except ImportError:  # before Airflow 3.2
    from airflow.exceptions import AirflowFailException, AirflowSkipException

__all__ = [
    "CONTRACT_KEY",
    "DATA_URI_KEY",
    "AirflowFailException",
    "AirflowSkipException",
    "PathLike",
    "partition_time",
    "query_text",
    "time_of",
    "working_in",
]

CONTRACT_KEY = "contract"
DATA_URI_KEY = "data_uri"
_STATEMENT = re.compile(r"(?i)\b(select|from)\s")


def time_of(context: Mapping[str, Any]) -> datetime:
    """Returns the time of a DAG run: its partition's, its logical date, or when it was due."""
    # Runs that an asset, the API or a person starts have no logical date.
    moment: datetime = (
        partition_time(context) or context.get("logical_date") or context["dag_run"].run_after
    )
    return moment


def partition_time(context: Mapping[str, Any]) -> datetime | None:
    """Returns the start of a partitioned run's period, in the zone in which its key is written."""
    instant: datetime | None = context.get("partition_date")
    zone = getattr(getattr(context.get("dag"), "timetable", None), "timezone", None)
    if instant and zone:
        # Airflow gives it in UTC, where midnight in Tokyo is still the day before.
        return instant.astimezone(ZoneInfo(zone) if isinstance(zone, str) else zone)
    try:
        return datetime.fromisoformat(context.get("partition_key") or "")
    except ValueError:
        return instant


def query_text(query: Any, dag: Any) -> Any:
    """Returns the text of the `.sql` file that `query` names, or else `query` itself.

    Airflow's `template_ext` would do this for every field, a gated function's arguments too.
    """
    if not isinstance(query, str) or not query.endswith(".sql") or _STATEMENT.search(query):
        return query
    if "{{" in query:  # The lint sees the name before it is rendered.
        return query
    environment = dag.get_template_env()
    try:
        return environment.loader.get_source(environment, query)[0]
    except TemplateNotFound:
        raise UsageError(
            f"query names the file {query}, which is neither beside the DAG "
            "nor on its template_searchpath"
        ) from None


@contextmanager
def working_in(project: PathLike | None) -> Iterator[None]:
    """Enters the project's folder. An error that a retry cannot mend fails the task for good."""
    try:
        with inside(project):
            yield
    except (Blocked, UsageError) as error:
        raise AirflowFailException(str(error)) from None
