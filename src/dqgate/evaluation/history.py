"""What is kept of a batch so that later ones can be held against it."""

import hashlib
import json
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Protocol

from dqgate.checks.base import HistoryCheck, Past
from dqgate.evaluation.measuring import Group, Measurer
from dqgate.evaluation.planning import Plan
from dqgate.reports.model import plain
from dqgate.suite.model import CheckSpec

Memory = dict[str, Any]  # one check's summary of each group, under the group as JSON


@dataclass(frozen=True)
class Earlier:
    past: Past  # whose memory is of all the groups
    facts: dict[str, Any]  # for the report, where this is the baseline


class History(Protocol):
    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        """Newest first, as many as the check looks at."""


def memory_key(check: CheckSpec) -> str:
    """Stays the same while a check is renamed or retuned, and changes with what it measures."""
    assert isinstance(check.params, HistoryCheck)
    content = json.dumps([check.type, check.params.subject(), check.where, check.by])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def remember(plan: Plan, measurer: Measurer) -> Memory:
    check = plan.spec.params
    assert isinstance(check, HistoryCheck)
    if any(column.sensitive for column in plan.scope.by):
        raise LookupError("history cannot be kept by a sensitive column")
    sizes = plan.groups(measurer)
    groups: list[Group] = list(sizes) if plan.scope.by else [()]
    return {
        json.dumps(plain(group)): plain(
            check.remember(
                plan.values(measurer, group), replace(plan.context, rows=sizes.get(group, 0))
            )
        )
        for group in groups
    }
