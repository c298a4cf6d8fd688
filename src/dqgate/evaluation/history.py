"""What is kept of a batch so that later ones can be held against it."""

import hashlib
import json
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Protocol

from dqgate.checks.base import HistoryCheck, Past
from dqgate.checks.builtin.custom import SqlCheck
from dqgate.columns import loose
from dqgate.evaluation.accounting import Unaccounted
from dqgate.evaluation.exposure import measures_a_secret
from dqgate.evaluation.measuring import Group, Measurer
from dqgate.evaluation.planning import Plan
from dqgate.reports.model import plain
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec

Memory = dict[str, Any]  # one check's summary of each group, under the group as JSON
FAILED = "failed"  # in a memory: the groups that failed, by the name of each check that shares it


@dataclass(frozen=True)
class Earlier:
    past: Past  # whose memory is of all the groups
    facts: dict[str, Any]  # for the report, where this is the baseline
    failed_groups: Collection[Group] | None = None  # None: all of them, where the check failed

    def by_group(self) -> dict[Group, Past]:
        failed = self.failed_groups
        return {
            group: replace(
                self.past,
                memory=kept,
                failed=self.past.failed if failed is None else group in failed,
            )
            for group, kept in groups_in(self.past.memory).items()
        }


def groups_in(memory: Memory) -> dict[Group, Any]:
    """As tuples, in which 1 and 1.0 are one group."""
    return {tuple(json.loads(key)): kept for key, kept in memory.items() if key != FAILED}


def failed_groups(memory: Memory, name: str) -> set[Group] | None:
    """Under the check's name or, where it had another then, under any."""
    if not (by_name := memory.get(FAILED)):
        return None
    lists = [by_name[name]] if name in by_name else by_name.values()
    return {tuple(group) for groups in lists for group in groups}


class History(Protocol):
    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        """Newest first. With `last_passed`, those in which it failed do not count to its depth."""

    def data(self, earlier: Earlier) -> AbstractContextManager[Source]:
        """The rows that were checked then. Raises `DqgateError` where they are gone."""


def memory_key(check: CheckSpec) -> str:
    """Stays the same while a check is renamed or retuned, and changes with what it measures."""
    assert isinstance(check.params, HistoryCheck)
    content = json.dumps([check.type, check.params.subject(), check.where, check.by])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def same_measure(check: CheckSpec, other: CheckSpec) -> bool:
    """Returns whether two history checks differ at most in the spelling of SQL and columns."""
    return check.type == other.type and _normal_form(check) == _normal_form(other)


def _normal_form(check: CheckSpec) -> list[Any]:
    assert isinstance(check.params, HistoryCheck)
    subject = check.params.subject()
    if isinstance(check.params, SqlCheck):
        subject = _normal_sql(check.params.sql)
    elif isinstance(subject, list):
        columns = check.params.needs()
        subject = [loose(item) if item in list(columns) else item for item in subject]
    return [subject, check.where and _normal_sql(check.where), [*map(loose, check.by or ())]]


def _normal_sql(text: str) -> Any:
    """Returns a syntax tree without brackets, quotes or letter case, to compare with another."""
    import sqlglot
    from sqlglot import exp

    root = exp.Tuple(expressions=[sqlglot.parse_one(text, read="duckdb")])
    for brackets in list(root.find_all(exp.Paren)):
        brackets.replace(brackets.this)
    for name in list(root.find_all(exp.Identifier)):
        name.replace(exp.to_identifier(loose(name.name), quoted=True))
    return root


def remember(plan: Plan, measurer: Measurer) -> Memory:
    check = plan.spec.params
    assert isinstance(check, HistoryCheck)
    if any(column.sensitive for column in plan.scope.by):
        raise LookupError("history cannot be kept by a sensitive column")
    if measures_a_secret(plan):
        raise LookupError("what it measures is of a sensitive column, and would be stored")
    sizes = plan.groups(measurer)
    groups: list[Group] = list(sizes) if plan.scope.by else [()]
    memory = {
        json.dumps(plan.scope.labels(group)): plain(
            check.remember(
                plan.values(measurer, group), replace(plan.context, rows=sizes.get(group, 0))
            )
        )
        for group in groups
    }
    if len(groups_in(memory)) != len(groups):
        raise Unaccounted("history cannot tell two of its groups apart")
    return memory


def earlier_day(
    day: date,
    memory: Memory,
    check: CheckSpec,
    as_of: date | None,
    failed: bool,
    forgiven: bool = False,
) -> Earlier:
    """`failed` stands in where the memory does not say which groups did."""
    groups = set() if forgiven else failed_groups(memory, check.name)
    age = (as_of - day).days if as_of else None
    past = Past(memory, f"on {day}", day, age or 0, failed if groups is None else bool(groups))
    return Earlier(past, {"as_of_date": day.isoformat(), "age_days": age}, groups)
