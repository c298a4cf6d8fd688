"""The gate as a task of Prefect 3."""

from dqgate.errors import UsageError

try:
    from prefect import __version__ as _prefect_version
    from prefect import task as _task  # noqa: F401
except ImportError as error:
    if error.name != "prefect":
        raise
    raise UsageError("the Prefect task needs an extra: pip install 'dqgate[prefect]'") from None

if _prefect_version.startswith(("1.", "2.")):
    raise UsageError(
        f"this needs Prefect 3, and Prefect {_prefect_version} is installed. There, "
        "call dqgate.Gate().run(...).raise_if_blocked() in an ordinary task"
    )

from dqgate.integrations.prefect.gate_task import quality_gate

__all__ = ["quality_gate"]
