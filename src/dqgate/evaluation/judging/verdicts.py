"""Judges each group of a check, and applies the suite's tolerance."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from dqgate.checks.base import EarlierSummary, HistoryCheck, Skip, Verdict
from dqgate.checks.measures import EVERY_ROW, Counts, Repeats, Rows, of_nothing
from dqgate.checks.params import exceeds
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.history import Earlier, Memory, groups_in, is_passed_over
from dqgate.evaluation.judging.coverage import Coverage
from dqgate.evaluation.judging.results import Judgement, Ruling, combine
from dqgate.evaluation.measurements import Measurements
from dqgate.plan.scope import Group
from dqgate.reports.model import plain
from dqgate.reports.phrases import value_text
from dqgate.suite.model import CheckSpec
from dqgate.wording import counted, percent, some

_MOST_GROUPS_SAMPLED = 1000


def require_judgeable(check: BoundCheck, results: Measurements) -> None:
    """Raises the error from binding the check, or `Skip` if an `if_present` column has no value."""
    if check.error:
        raise check.error
    for name, request in check.presence_rules().items():
        if not results.violations(request):
            raise Skip(f"no value of {name}")


def judge(check: BoundCheck, results: Measurements, coverage: Coverage) -> Judgement:
    """Judges a check that needs no history. Raises `Skip` where there is nothing to judge."""
    rows_in_scope = results.rows(check.scope.where)
    nothing = "no rows in scope" if results.rows() else "no rows"
    if not rows_in_scope and not check.spec.params.judges_no_rows:
        raise Skip(nothing)
    sizes = results[EVERY_ROW, check.scope]
    values_in = check.values_by_group(results)

    def ruling(group: Group) -> Ruling:
        rows = sizes[group].evaluated if rows_in_scope else 0
        verdict = check.spec.params.judge(values_in(group), replace(check.context, rows=rows))
        evaluated_nothing = verdict.passed and verdict.counts == Counts(0, 0)
        if not evaluated_nothing:
            return _with_tolerance(check.spec, verdict)
        if not rows:
            raise Skip(nothing)
        if other := coverage.covering_check(check, group):
            raise Skip(f"no row to evaluate; see {other}")
        message = f"none of {counted(rows, 'row')} could be evaluated: each lacks a readable value"
        return Ruling(replace(verdict, passed=False, message=message))

    groups: Iterable[Group] = [(None,) * len(check.scope.by)]
    if rows_in_scope:
        groups = (group for group, _ in check.groups(results))
    judgement = combine(check, _rulings(groups, ruling), _MOST_GROUPS_SAMPLED)
    details = judgement.result.details
    if "evaluated" in details and _counts_rows(check):
        details["passed_over"] = max(rows_in_scope - details["evaluated"], 0)
    return judgement


def judge_against_history(check: BoundCheck, current: Memory, earlier: list[Earlier]) -> Judgement:
    """Judges a history check. Each of the baseline's groups is judged, so a lost one is seen."""
    params = check.spec.params
    assert isinstance(params, HistoryCheck)
    if not earlier:
        raise Skip("no baseline")
    present = groups_in(current)
    pasts, baselines = _history_by_group(check.spec, earlier, present)
    looks_further = check.context.as_of_time and params.type_traits.further_periods
    most_batches = None if looks_further else params.depth
    no_values = {name: of_nothing(measure) for name, measure in check.measures.items()}

    def ruling(group: Group) -> Ruling:
        if group in present:
            summary = present[group]
        else:
            summary = plain(params.remember(no_values, check.context))
        verdict = params.compare(summary, pasts[group][:most_batches], check.context)
        critical = _is_critical(check.spec, verdict.counts)
        passed = verdict.passed and not critical
        message = "" if passed and not params.remarks_on_a_pass else verdict.message
        return Ruling(Verdict(passed, message, verdict.details), critical)

    judgement = combine(check, _rulings(baselines, ruling))
    result = judgement.result
    first_group = next(iter(judgement.failing or baselines))
    compared_with = params.baseline_index(pasts[first_group][:most_batches])
    result.details["baseline"] = baselines[first_group][compared_with]
    new = [", ".join(map(value_text, group)) for group in present if group not in baselines]
    if new:
        result.details["groups_new"] = len(new)
        remarks = filter(None, [result.message, f"new, and so not judged: {some(new)}"])
        result = replace(result, message="; ".join(remarks))
    return replace(judgement, result=result)


def _history_by_group(
    spec: CheckSpec, earlier: list[Earlier], present: dict[Group, Any]
) -> tuple[dict[Group, list[EarlierSummary]], dict[Group, list[dict[str, Any]]]]:
    """Returns each group's earlier summaries, and for the groups to judge the facts of each one.

    Those are the groups that are present, and those that the batch's baseline or a later batch had.
    """

    def counts_as_baseline(past: EarlierSummary) -> bool:
        return not is_passed_over(past, spec)

    usable = (index for index, batch in enumerate(earlier) if counts_as_baseline(batch.past))
    baseline_index = next(usable, len(earlier))
    pasts = defaultdict(list)
    baselines: dict[Group, list[dict[str, Any]]] = {}
    for index, batch in enumerate(earlier):
        for group, past in batch.by_group().items():
            if counts_as_baseline(past):
                pasts[group].append(past)
                if index <= baseline_index or group in present or group in baselines:
                    baselines.setdefault(group, []).append(batch.facts)
    return pasts, baselines


def _counts_rows(check: BoundCheck) -> bool:
    return isinstance(check.row_measure, Rows | Repeats)


def _rulings(
    groups: Iterable[Group], ruling: Callable[[Group], Ruling]
) -> Iterator[tuple[Group, Ruling]]:
    """Yields the ruling on each group. Raises `Skip` only if every group is skipped."""
    first_skip = None
    any_judged = False
    for group in groups:
        try:
            yield group, ruling(group)
            any_judged = True
        except Skip as skip:
            first_skip = first_skip or skip
    if not any_judged:
        raise first_skip or Skip("no baseline")


def _is_critical(spec: CheckSpec, counts: Counts | None) -> bool:
    limit = spec.critical_above
    return counts is not None and limit is not None and exceeds(*counts, limit)


def _with_tolerance(spec: CheckSpec, verdict: Verdict) -> Ruling:
    """Holds a verdict's violations against `tolerance` and `critical_above`."""
    counts = verdict.counts
    if counts is None or not counts.violations:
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
