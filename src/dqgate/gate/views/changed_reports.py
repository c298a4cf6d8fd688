"""Compares what is on record of two runs: their checks' outcomes, and their suites."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from dqgate.reports.model import CheckResult, Report
from dqgate.reports.phrases import label


class OutcomeChange(NamedTuple):
    """A check whose outcome changed. A side is None where that run did not have the check."""

    name: str
    old: CheckResult | None
    new: CheckResult | None


@dataclass(frozen=True)
class SuiteChanges:
    """The names of what differs. The definitions are left out, as they may hold values."""

    added: list[str]
    removed: list[str]
    redefined: list[str]
    settings: list[str]  # such as `columns` or `read`


def outcome_changes(old: Report, new: Report) -> list[OutcomeChange]:
    """Returns the checks whose outcome differs, with those that fail now first.

    A check that only one run had counts only if it did not pass.
    """
    before = {check.name: check for check in old.checks}
    after = {check.name: check for check in new.checks}
    changes = []
    for name in after | before:
        sides = [side[name] for side in (before, after) if name in side]
        differs = len(set(map(label, sides))) > 1 if len(sides) == 2 else not sides[0].passed
        if differs:
            changes.append(OutcomeChange(name, before.get(name), after.get(name)))
    return sorted(changes, key=lambda change: change.new is None or change.new.passed)


def suite_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> SuiteChanges:
    """Compares two suites as their runs have stored them."""
    before = {check["name"]: check for check in old["checks"]}
    after = {check["name"]: check for check in new["checks"]}
    return SuiteChanges(
        added=[name for name in after if name not in before],
        removed=[name for name in before if name not in after],
        redefined=[name for name in differing(before, after) if name in before and name in after],
        settings=[name for name in differing(old, new) if name not in ("checks", "suite_version")],
    )


def differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Returns the keys under which two mappings differ."""
    return [name for name in {**old, **new} if old.get(name) != new.get(name)]
