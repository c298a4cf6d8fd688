"""The gate as blocking asset checks of Dagster."""

from dqgate.errors import UsageError

try:
    from dagster import multi_asset_check as _multi_asset_check  # noqa: F401
except ImportError as error:
    if error.name != "dagster":
        raise
    raise UsageError("the Dagster checks need an extra: pip install 'dqgate[dagster]'") from None

from dqgate.integrations.dagster.checks import quality_checks
from dqgate.integrations.dagster.consumers import require

__all__ = ["quality_checks", "require"]
