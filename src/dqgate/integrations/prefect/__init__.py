"""The gate as a task of Prefect 3."""

from dqgate.errors import UsageError

try:
    from prefect import task as _task  # noqa: F401
except ImportError as error:
    if error.name != "prefect":
        raise
    raise UsageError("the Prefect task needs an extra: pip install 'dqgate[prefect]'") from None

from dqgate.integrations.prefect.gate_task import quality_gate

__all__ = ["quality_gate"]
