"""Tells other pages whether to link to a run's changes or its lost values. It reads no data."""

from dqgate.gate.views.lost_values import LISTED, reported_losses
from dqgate.gate.views.replaced_runs import replaced_run
from dqgate.reports.model import CheckResult
from dqgate.wording import counted

__all__ = ["has_lost_values", "lost_values_label", "replaced_run"]


def has_lost_values(check: CheckResult) -> bool:
    """Returns whether a masked report's `coverage_drop` check names values that it lost."""
    return check.type == "coverage_drop" and bool(reported_losses(check))


def lost_values_label(check: CheckResult) -> str | None:
    """Returns the text of a link to a check's lost values or missing days, if it names any."""
    losses = reported_losses(check) if check.type in LISTED else []
    if not losses:
        return None
    noun = LISTED[check.type].noun
    if check.details.get("groups_failed", 0) > len(losses):  # The report lacks some counts.
        return f"All {noun}s"
    count = sum(loss.count for loss in losses)
    return f"All {counted(count, noun)}" if count > 1 else f"The {noun}"
