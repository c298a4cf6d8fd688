"""Tells other pages whether to link to a run's changes or its lost values. It reads no data."""

from dqgate.gate.views.replaced_runs import replaced_run
from dqgate.reports.model import CheckResult
from dqgate.wording import counted

__all__ = ["has_lost_values", "lost_values_label", "replaced_run"]


def has_lost_values(check: CheckResult) -> bool:
    """Returns whether a check of a masked report names lost values, which a page lists in full."""
    entries = check.details.get("groups", [check.details])
    return check.type == "coverage_drop" and any(entry.get("gone") for entry in entries)


def lost_values_label(check: CheckResult) -> str:
    """Returns the text of the link to them. It has no count where the report lacks some groups."""
    entries = check.details.get("groups", [check.details])
    if check.details.get("groups_failed", 0) > len(entries):
        return "All lost values"
    count = sum(entry.get("gone_count", 0) for entry in entries)
    return f"All {counted(count, 'lost value')}" if count > 1 else "The lost value"
