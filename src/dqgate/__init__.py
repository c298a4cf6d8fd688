"""A data quality gate: check each batch against a YAML suite, and stop failed data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dqgate.errors import Blocked, DqgateError, RunError, SuiteError, UsageError
from dqgate.version import __version__

if TYPE_CHECKING:
    from dqgate.api import check
    from dqgate.gate.audit.entries import Audit, AuditEntry
    from dqgate.gate.commands.decide import PlannedChange
    from dqgate.gate.gate import Gate, Run
    from dqgate.gate.ledger.acceptance import Acceptance
    from dqgate.gate.ledger.records import Decision
    from dqgate.gate.pipeline.results import RunResult, Runs
    from dqgate.gate.views.status import PartitionStatus
    from dqgate.gate.views.waivers import Waiver
    from dqgate.reports.model import CheckResult, Report
    from dqgate.sources.table import Table
    from dqgate.suite.model import Suite

__all__ = [
    "Acceptance",
    "Audit",
    "AuditEntry",
    "Blocked",
    "CheckResult",
    "Decision",
    "DqgateError",
    "Gate",
    "PartitionStatus",
    "PlannedChange",
    "Report",
    "Run",
    "RunError",
    "RunResult",
    "Runs",
    "Suite",
    "SuiteError",
    "Table",
    "UsageError",
    "Waiver",
    "__version__",
    "check",
]

# Loaded on first use, so that importing dqgate costs a DAG file next to nothing.
_HOMES = {
    "check": "dqgate.api",
    "Gate": "dqgate.gate.gate",
    "Run": "dqgate.gate.gate",
    "RunResult": "dqgate.gate.pipeline.results",
    "Runs": "dqgate.gate.pipeline.results",
    "Acceptance": "dqgate.gate.ledger.acceptance",
    "Decision": "dqgate.gate.ledger.records",
    "PartitionStatus": "dqgate.gate.views.status",
    "PlannedChange": "dqgate.gate.commands.decide",
    "Waiver": "dqgate.gate.views.waivers",
    "Audit": "dqgate.gate.audit.entries",
    "AuditEntry": "dqgate.gate.audit.entries",
    "CheckResult": "dqgate.reports.model",
    "Report": "dqgate.reports.model",
    "Table": "dqgate.sources.table",
    "Suite": "dqgate.suite.model",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dqgate' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
