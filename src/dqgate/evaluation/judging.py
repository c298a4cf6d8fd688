"""From a check's measures to its result: groups, tolerance, and what nothing to judge means."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from dqgate.checks.base import HistoryCheck, Skip, Verdict
from dqgate.checks.measures import EVERY_ROW, Counts, Repeats, Rows, of_nothing
from dqgate.checks.params import exceeds
from dqgate.evaluation import exposure
from dqgate.evaluation.history import Earlier, Memory, groups_in
from dqgate.evaluation.measuring import Group, Measurer
from dqgate.evaluation.planning import Plan
from dqgate.evaluation.scanning import Scope
from dqgate.reports.model import CheckResult, Outcome, plain
from dqgate.reports.phrases import HIDDEN, row_text, value_text
from dqgate.suite.model import CheckSpec
from dqgate.wording import counted, percent, some

_MOST_GROUPS_SHOWN = 10
_MOST_GROUPS_SAMPLED = 1000
_BULKY = ("trend", "bins")  # with `by`, only the first failing group keeps its chart


@dataclass(frozen=True)
class Ruling:
    """A verdict on one group, with the suite's tolerance applied."""

    verdict: Verdict
    critical: bool = False


@dataclass(frozen=True)
class Judged:
    result: CheckResult
    failing: tuple[Group, ...] = ()
    rowless: bool = False  # whether a group failed without a counted violation


def result(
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


def skip_if_absent(plan: Plan, measurer: Measurer) -> None:
    if plan.obstacle:
        raise plan.obstacle
    for name, request in plan.presence().items():
        if not measurer[request][()].violations:
            raise Skip(f"no value of {name}")


def judge(plan: Plan, measurer: Measurer, spokesman_of: Callable[[Group], str | None]) -> Judged:
    """Raises `Skip`. A spokesman is a check that already reports all of a group's rows."""
    check, sizes = plan.spec.params, measurer[EVERY_ROW, plan.scope]
    in_scope = measurer[EVERY_ROW, Scope(plan.scope.where)][()].evaluated
    nothing = "no rows in scope" if measurer[EVERY_ROW, Scope()][()].evaluated else "no rows"
    if not in_scope and not check.judges_no_rows:
        raise Skip(nothing)

    def rule(group: Group) -> Ruling:
        rows = sizes[group].evaluated if in_scope else 0
        verdict = check.judge(plan.values(measurer, group), replace(plan.context, rows=rows))
        if verdict.counts != (0, 0) or not verdict.passed:
            return _tolerating(plan.spec, verdict)
        if not rows:
            raise Skip(nothing)
        if spokesman := spokesman_of(group):
            raise Skip(f"no row to evaluate; see {spokesman}")
        message = f"none of {counted(rows, 'row')} could be evaluated: each lacks a readable value"
        return Ruling(replace(verdict, passed=False, message=message))

    groups = (group for group, _ in plan.each_group(measurer))
    rulings = _rulings(groups if in_scope else [(None,) * len(plan.scope.by)], rule)
    judged = _combined(plan, rulings, _MOST_GROUPS_SAMPLED)
    details = judged.result.details
    if "evaluated" in details and _counts_rows(plan):
        details["passed_over"] = max(in_scope - details["evaluated"], 0)
    return judged


def judge_history(plan: Plan, current: Memory, earlier: list[Earlier]) -> Judged:
    """Each of the baseline's groups is judged, so one that has gone is seen."""
    check, spec = plan.spec.params, plan.spec
    assert isinstance(check, HistoryCheck)
    if not earlier:
        raise Skip("no baseline")
    empty = {name: of_nothing(measure) for name, measure in plan.measures.items()}
    present, pasts = groups_in(current), defaultdict(list)
    used: dict[Group, dict[str, Any]] = {}  # the groups to judge, each with its baseline
    lasting = spec.baseline == "last_passed"
    baseline = next((i for i, e in enumerate(earlier) if not (lasting and e.past.failed)), None)
    for index, batch in enumerate(earlier):
        for group, past in batch.by_group().items():
            if not (lasting and past.failed):
                pasts[group].append(past)
                if baseline is None or index <= baseline or group in present:
                    used.setdefault(group, batch.facts)

    def rule(group: Group) -> Ruling:
        now = present[group] if group in present else plain(check.remember(empty, plan.context))
        verdict = check.compare(now, pasts[group][: check.depth], plan.context)
        critical = _is_critical(spec, verdict.counts)
        passed = verdict.passed and not critical
        silent = passed and not check.remarks_on_a_pass
        return Ruling(Verdict(passed, "" if silent else verdict.message, verdict.details), critical)

    judged = _combined(plan, _rulings(used, rule))
    made = judged.result
    made.details["baseline"] = used[next(iter(judged.failing or used))]
    if new := [", ".join(map(value_text, group)) for group in present if group not in used]:
        made.details["groups_new"] = len(new)
        remarks = filter(None, [made.message, f"new, and so not judged: {some(new)}"])
        made = replace(made, message="; ".join(remarks))
    return replace(judged, result=made)


def _counts_rows(plan: Plan) -> bool:
    return (
        isinstance(plan.measures.get("rows"), Rows | Repeats) and plan.spec.type != "valid_values"
    )


def _rulings(
    groups: Iterable[Group], rule: Callable[[Group], Ruling]
) -> Iterator[tuple[Group, Ruling]]:
    """A check is skipped only where each of its groups is."""
    first_skip, any_judged = None, False
    for group in groups:
        try:
            yield group, rule(group)
            any_judged = True
        except Skip as skip:
            first_skip = first_skip or skip
    if not any_judged:
        raise first_skip or Skip("no baseline")


def _is_critical(spec: CheckSpec, counts: Counts | None) -> bool:
    limit = spec.critical_above
    return counts is not None and limit is not None and exceeds(*counts, limit)


def _tolerating(spec: CheckSpec, verdict: Verdict) -> Ruling:
    if (counts := verdict.counts) is None or not counts.violations:
        return Ruling(verdict)
    critical = _is_critical(spec, counts)
    facts = []
    if counts.violations <= counts.evaluated:
        facts.append(f"{percent(Fraction(*counts))} of {counts.evaluated:,}")
    if critical:
        facts.append(f"critical above {spec.critical_above}")
    elif spec.tolerance is not None:
        facts.append(f"tolerance {spec.tolerance}")
    message = f"{verdict.message} ({'; '.join(facts)})" if facts else verdict.message
    passed = not critical and not exceeds(*counts, spec.tolerance or 0)
    return Ruling(replace(verdict, passed=passed, message=message), critical)


def _details(verdict: Verdict) -> dict[str, Any]:
    return {**(verdict.counts._asdict() if verdict.counts else {}), **verdict.details}


@dataclass
class _Tally:
    """The sum of the rulings on a check's groups, which are too many to keep."""

    most_kept: int | None
    groups: int = 0
    failed: int = 0
    counts: Counts | None = None
    any_critical: bool = False
    rowless: bool = False
    critical: dict[Group, Ruling] = field(default_factory=dict)  # the first that failed so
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
            self.rowless |= not (counts and counts.violations)
            kept = self.critical if ruling.critical else self.others
            if self.most_kept is None or len(kept) < self.most_kept:
                kept[group] = ruling

    @property
    def failing(self) -> dict[Group, Ruling]:
        return self.critical | self.others


def _combined(
    plan: Plan, rulings: Iterable[tuple[Group, Ruling]], most_kept: int | None = None
) -> Judged:
    """Returns the check's one result. It names at most `most_kept` failing groups of a severity."""
    tally, reveals = _Tally(most_kept), exposure.reveals(plan)
    for group, ruling in rulings:
        ruling = _discreet(ruling) if reveals else ruling
        tally.add(group, ruling)
    if plan.scope.by:
        message, details = _over_groups(plan, tally)
    else:  # there was just the one ruling
        message, details = ruling.verdict.message, _details(ruling.verdict)
    made = result(plan.spec, "failed" if tally.failed else "passed", message, details)
    if tally.any_critical:
        made = replace(made, severity="CRITICAL")
    return Judged(made, tuple(tally.failing), tally.rowless)


def _discreet(ruling: Ruling) -> Ruling:
    verdict = ruling.verdict
    message = "" if verdict.passed else "failed; what it found is of a sensitive column"
    return replace(ruling, verdict=Verdict(verdict.passed, message, {}, verdict.counts))


def _over_groups(plan: Plan, tally: _Tally) -> tuple[str, dict[str, Any]]:
    details: dict[str, Any] = tally.counts._asdict() if tally.counts else {}
    details |= {"groups_total": tally.groups, "groups_failed": tally.failed}
    rulings = tally.failing
    failing = list(rulings)
    if not failing:
        tolerated = details.get("violations")
        return (
            f"{counted(tolerated, 'violation')} within the tolerance" if tolerated else "",
            details,
        )
    details["groups"] = [
        {
            "group": {
                column.name: HIDDEN if column.sensitive else label
                for column, label in zip(plan.scope.by, plan.scope.labels(group), strict=True)
            },
            "message": rulings[group].verdict.message,
            **{k: v for k, v in _details(rulings[group].verdict).items() if k not in _BULKY},
        }
        for group in failing[:_MOST_GROUPS_SHOWN]
    ]
    first = details["groups"][0]
    own = rulings[failing[0]].verdict.details
    details |= {name: own[name] for name in ("value", *_BULKY) if name in own}
    share = f"{tally.failed:,} of {counted(tally.groups, 'group')}"
    return f"in {share}; {row_text(first['group'])}: {first['message']}", details
