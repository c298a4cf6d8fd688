"""The target that `dqgate.yaml` names, for commands that warn where they use another."""

from contextlib import suppress

from dqgate.errors import UsageError
from dqgate.gate.settings.project import Project
from dqgate.storage.base import Storage


def target_in_settings(project: Project, dataset: str) -> Storage | None:
    """Returns the dataset's `publish_to`, if it has one whose variables are set here."""
    with suppress(UsageError):
        if location := project.target_of(dataset):
            return Storage(location)
    return None
