"""What is kept of a batch so that later ones can be held against it."""

import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Any, Literal, Protocol

from dqgate.checks.base import EarlierSummary, HistoryCheck
from dqgate.columns import loose
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.exposure import measures_a_secret
from dqgate.evaluation.group_labels import labels_of
from dqgate.evaluation.measurements import Measurements, Unaccounted
from dqgate.periods import short_utc_text, utc_text
from dqgate.plan.scope import Group
from dqgate.reports.model import plain
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec

Memory = dict[str, Any]  # one check's summary of each group, under the group as JSON
Accepted = Literal["once", "new normal"]  # how a person has marked an alarm as expected
FAILED = "failed"  # in a memory: the groups that failed, by the name of each check that shares it


@dataclass(frozen=True)
class Earlier:
    """An earlier batch, as one history check remembers it."""

    past: EarlierSummary  # Its memory is of all the groups.
    facts: dict[str, Any]  # for the report, where this is the baseline
    failed_groups: Collection[Group] | None = None  # None: all of them, where the check failed

    def by_group(self) -> dict[Group, EarlierSummary]:
        """Returns each group's summary. An acceptance holds only for the groups that failed."""
        found = {}
        for group, kept in groups_in(self.past.memory).items():
            failed = self.past.failed if self.failed_groups is None else group in self.failed_groups
            accepted = self.past.accepted if failed else None
            found[group] = replace(self.past, memory=kept, failed=failed, accepted=accepted)
        return found


def is_passed_over(past: EarlierSummary, check: CheckSpec) -> bool:
    """Returns whether `baseline: last_passed` looks beyond a batch. It takes an accepted one."""
    return check.baseline == "last_passed" and past.failed and not past.accepted


def groups_in(memory: Memory) -> dict[Group, Any]:
    """Returns each group's summary. The keys are tuples, in which 1 and 1.0 are one group."""
    return {tuple(json.loads(key)): kept for key, kept in memory.items() if key != FAILED}


def checks_sharing(memory: Mapping[str, Any]) -> Collection[str]:
    """Returns the names that the checks with this memory had in its run."""
    return list(memory.get(FAILED, ()))


def failed_groups(memory: Mapping[str, Any], name: str) -> set[Group] | None:
    """Returns the groups in which the named check failed, or None if that was not stored.

    If the check had another name then, those of every check that shares the memory count.
    """
    if not (by_name := memory.get(FAILED)):
        return None
    lists = [by_name[name]] if name in by_name else by_name.values()
    return {tuple(group) for groups in lists for group in groups}


class History(Protocol):
    """Where a run finds earlier batches: the ledger, a replay, or `--baseline`."""

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        """Returns as many earlier batches as the check looks at, the newest first.

        With `last_passed`, those that it passes over do not count towards that number.
        For a period, the check's `further_periods` follow those.
        """

    def data(self, earlier: Earlier) -> AbstractContextManager[Source]:
        """Opens the rows that were checked then. Raises `DqgateError` where they are gone."""


def memory_key(check: CheckSpec) -> str:
    """Returns the key of a check's memory. It changes only with what the check measures."""
    assert isinstance(check.params, HistoryCheck)
    content = json.dumps([check.type, check.params.subject(), check.where, check.by])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def same_measure(check: CheckSpec, other: CheckSpec) -> bool:
    """Returns whether two history checks differ at most in the spelling of SQL and columns."""
    return check.type == other.type and _normal_form(check) == _normal_form(other)


def _normal_form(check: CheckSpec) -> list[Any]:
    assert isinstance(check.params, HistoryCheck)
    subject = check.params.subject()
    if written := check.params.sql_from_suite():
        subject = _normal_sql(written.text)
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


def remember(check: BoundCheck, results: Measurements) -> Memory:
    """Returns a history check's summary of each of its groups, to be stored with the run."""
    params = check.spec.params
    assert isinstance(params, HistoryCheck)
    if any(column.sensitive for column in check.scope.by):
        raise LookupError("history cannot be kept by a sensitive column")
    if measures_a_secret(check):
        raise LookupError("what it measures is of a sensitive column, and would be stored")
    sizes = dict(check.groups(results))
    groups: list[Group] = list(sizes) if check.scope.by else [()]
    values_in = check.values_by_group(results)
    memory = {}
    for group in groups:
        summary = params.remember(
            values_in(group), replace(check.context, rows=sizes.get(group, 0))
        )
        memory[json.dumps(labels_of(group, check.scope))] = plain(summary)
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
    accepted: Accepted | None = None,
) -> Earlier:
    """Returns a recorded day as history.

    `failed` says whether the check failed then, for a memory that does not list the groups. With
    `forgiven`, a person made that day the new baseline, so no group counts as failed. An alarm
    that was `accepted` says more about that day, and stays a failure.
    """
    groups = set() if forgiven and not accepted else failed_groups(memory, check.name)
    age = (as_of - day).days if as_of else None
    failed = failed if groups is None else bool(groups)
    past = EarlierSummary(memory, f"on {day}", day, age or 0, failed, accepted=accepted)
    return Earlier(past, {"as_of_date": day.isoformat(), "age_days": age}, groups)


def as_earlier_period(day: Earlier, start: datetime, as_of_time: datetime | None) -> Earlier:
    """Returns what `earlier_day` gave, for the period from `start` of that day."""
    facts = day.facts | period_facts(start, as_of_time)
    label = f"at {short_utc_text(start)}"
    past = replace(day.past, label=label, age=facts["age_days"] or 0, as_of_time=start)
    return replace(day, past=past, facts=facts)


def period_facts(start: datetime, as_of_time: datetime | None) -> dict[str, Any]:
    """Returns what a report adds about a baseline that is a period: its start and its age."""
    age = as_of_time - start if as_of_time else None
    return {
        "as_of_time": utc_text(start),
        "age_days": None if age is None else age.days,
        "age_minutes": None if age is None else age // timedelta(minutes=1),
    }
