"""Combines the rulings on a check's groups into its one result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dqgate.checks.base import Verdict
from dqgate.checks.measures import Counts
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.exposure import reveals
from dqgate.evaluation.group_labels import labels_of
from dqgate.plan.scope import Group
from dqgate.reports.model import CheckResult, Outcome, plain
from dqgate.reports.phrases import HIDDEN, row_text
from dqgate.suite.model import CheckSpec
from dqgate.wording import counted

_MOST_GROUPS_SHOWN = 10
_CHART_DETAILS = (
    "trend",
    "trend_of",
    "bins",
)  # With `by`, only the first failing group keeps these.


@dataclass(frozen=True)
class Ruling:
    """A verdict on one group, with the suite's tolerance applied."""

    verdict: Verdict
    critical: bool = False


@dataclass(frozen=True)
class Judgement:
    """A check's result, and what the later stages need to know of it."""

    result: CheckResult
    failing: tuple[Group, ...] = ()
    fails_without_rows: bool = False  # whether it fails for something that is of no one row


def check_result(
    spec: CheckSpec, outcome: Outcome, message: str = "", details: Mapping[str, Any] | None = None
) -> CheckResult:
    return CheckResult(
        name=spec.name,
        type=spec.type,
        severity=spec.severity or spec.params.severity,
        passed=outcome in ("passed", "skipped"),
        outcome=outcome,
        message=message,
        details=plain(details or {}),
        dimension=spec.dimension or spec.params.dimension,
        description=spec.description,
    )


def combine(
    check: BoundCheck, rulings: Iterable[tuple[Group, Ruling]], most_kept: int | None = None
) -> Judgement:
    """Returns the check's one result. It names at most `most_kept` failing groups of a severity."""
    tally = _Tally(most_kept)
    is_sensitive = reveals(check)
    for group, ruling in rulings:
        if is_sensitive:
            ruling = _without_values(ruling)
        tally.add(group, ruling)
    if check.scope.by:
        message, details = _over_groups(check, tally)
    else:  # Without `by` there was just the one ruling.
        message = ruling.verdict.message
        details = _details(ruling.verdict)
    result = check_result(check.spec, "failed" if tally.failed else "passed", message, details)
    if tally.any_critical:
        result = replace(result, severity="CRITICAL")
    return Judgement(result, tuple(tally.failing), tally.fails_without_rows)


@dataclass
class _Tally:
    """The sum of the rulings on a check's groups, which may be too many to keep."""

    most_kept: int | None
    groups: int = 0
    failed: int = 0
    counts: Counts | None = None
    any_critical: bool = False
    fails_without_rows: bool = False
    critical: dict[Group, Ruling] = field(default_factory=dict)  # the first critical failures
    others: dict[Group, Ruling] = field(default_factory=dict)  # the first of the other failures

    def add(self, group: Group, ruling: Ruling) -> None:
        counts = ruling.verdict.counts
        self.groups += 1
        self.any_critical |= ruling.critical
        if counts:
            violations, evaluated = self.counts or Counts(0, 0)
            self.counts = Counts(violations + counts.violations, evaluated + counts.evaluated)
        if not ruling.verdict.passed:
            self.failed += 1
            self.fails_without_rows |= not (counts and counts.violations)
            kept = self.critical if ruling.critical else self.others
            if self.most_kept is None or len(kept) < self.most_kept:
                kept[group] = ruling

    @property
    def failing(self) -> dict[Group, Ruling]:
        return self.critical | self.others


def _details(verdict: Verdict) -> dict[str, Any]:
    counts = verdict.counts._asdict() if verdict.counts else {}
    return {**counts, **verdict.details}


def _without_values(ruling: Ruling) -> Ruling:
    """Returns the ruling with its counts, and without its message and details."""
    verdict = ruling.verdict
    message = "" if verdict.passed else "failed; what it found is of a sensitive column"
    return replace(ruling, verdict=Verdict(verdict.passed, message, {}, verdict.counts))


def _over_groups(check: BoundCheck, tally: _Tally) -> tuple[str, dict[str, Any]]:
    """Returns the message and the details of a check with `by`."""
    details: dict[str, Any] = tally.counts._asdict() if tally.counts else {}
    details |= {"groups_total": tally.groups, "groups_failed": tally.failed}
    shown = list(tally.failing.items())[:_MOST_GROUPS_SHOWN]
    if not shown:
        tolerated = details.get("violations")
        message = f"{counted(tolerated, 'violation')} within the tolerance" if tolerated else ""
        return message, details
    details["groups"] = [_group_details(check, group, ruling.verdict) for group, ruling in shown]
    _, first_ruling = shown[0]
    for name in ("value", *_CHART_DETAILS):
        if name in first_ruling.verdict.details:
            details[name] = first_ruling.verdict.details[name]
    first = details["groups"][0]
    share = f"{tally.failed:,} of {counted(tally.groups, 'group')}"
    return f"in {share}; {row_text(first['group'])}: {first['message']}", details


def _group_details(check: BoundCheck, group: Group, verdict: Verdict) -> dict[str, Any]:
    labelled = zip(check.scope.by, labels_of(group, check.scope), strict=True)
    labels = {column.name: HIDDEN if column.sensitive else label for column, label in labelled}
    own = {name: value for name, value in _details(verdict).items() if name not in _CHART_DETAILS}
    return {"group": labels, "message": verdict.message, **own}
