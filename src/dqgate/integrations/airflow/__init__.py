"""The gate in Airflow 3. DAG files are parsed again and again, so each name loads on first use."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from dqgate.errors import UsageError
from dqgate.version import __version__

if TYPE_CHECKING:
    from dqgate.integrations.airflow.decorator import quality_gate
    from dqgate.integrations.airflow.lint.finding import Finding
    from dqgate.integrations.airflow.lint.loading import lint_dag
    from dqgate.integrations.airflow.marks import mark_gate, mark_not_consumer
    from dqgate.integrations.airflow.operator import QualityGateOperator
    from dqgate.integrations.airflow.sensor import ReleaseSensor

__all__ = [
    "Finding",
    "QualityGateOperator",
    "ReleaseSensor",
    "lint_dag",
    "mark_gate",
    "mark_not_consumer",
    "quality_gate",
]

# The module that defines each public name.
_MODULES = {
    "Finding": "lint.finding",
    "QualityGateOperator": "operator",
    "ReleaseSensor": "sensor",
    "lint_dag": "lint.loading",
    "mark_gate": "marks",
    "mark_not_consumer": "marks",
    "quality_gate": "decorator",
}


def require_airflow() -> None:
    """Raises `UsageError` unless Airflow 3 is installed."""
    # A folder named airflow on the path is importable too, so look for the SDK in it.
    if find_spec("airflow") and find_spec("airflow.sdk"):
        return
    from importlib.metadata import distributions

    for installed in distributions(name="apache-airflow"):
        if installed.version.startswith(("1.", "2.")):
            raise UsageError(
                f"this needs Airflow 3, and Airflow {installed.version} is installed. There, "
                "call `dqgate run` or dqgate.Gate().run(...).raise_if_blocked() in an ordinary task"
            )
    raise UsageError("this needs Airflow 3: pip install 'dqgate[airflow]'")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_airflow()
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "dqgate",
        "name": "dqgate",
        "description": "A data quality gate that stops failed data.",
        "versions": [__version__],
        "task-decorators": [
            {"name": "quality_gate", "class-name": f"{__name__}.decorator.quality_gate"}
        ],
    }
