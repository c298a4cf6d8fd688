"""What the checks and `require` do alike inside a step."""

from collections.abc import Iterator
from contextlib import contextmanager

from dagster import Failure

from dqgate.errors import DqgateError, RunError
from dqgate.integrations.project_folder import PathLike, inside


@contextmanager
def working_in(project: PathLike | None) -> Iterator[None]:
    """Enters the project's folder. An error fails the step, for good unless a retry may mend it."""
    try:
        with inside(project):
            yield
    except DqgateError as error:
        raise Failure(str(error), allow_retries=isinstance(error, RunError)) from None
