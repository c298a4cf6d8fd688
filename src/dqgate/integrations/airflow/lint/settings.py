"""Finds what `dqgate.yaml` says of a gate's dataset, as far as a DAG file shows which that is."""

import logging
import os
from typing import Any

from dqgate.errors import UsageError
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.project import Project
from dqgate.integrations.airflow.lint.usage import argument
from dqgate.integrations.project_folder import inside

log = logging.getLogger("dqgate")


def settings_of(operator: Any) -> Dataset:
    """Returns the settings of the gate's dataset, or the defaults where they cannot be found."""
    dataset = argument(operator, "dataset") or f"{operator.dag_id}.{operator.task_id}"
    project = argument(operator, "project")
    # The folder may exist only on the workers, and the working directory then stands in for it.
    is_here = isinstance(project, str | os.PathLike) and os.path.isdir(project)  # noqa: PTH112
    try:
        with inside(project if is_here else None):
            return Project.find().dataset(str(dataset))
    except UsageError as error:
        log.warning("%s is linted without its dataset's settings: %s", operator.task_id, error)
        return Dataset.model_construct()
