"""Judges a failed check again, without the violations in the rows that a waiver covers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from dqgate import expr
from dqgate.checks.base import Context, from_suite
from dqgate.checks.measures import EVERY_ROW, Counts, Measure, Query, Repeats, Rows
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.query_rows import QueryRows
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging.judge import Judge, with_objection
from dqgate.evaluation.measurements import Measurements
from dqgate.evaluation.measuring import Measurer
from dqgate.expr import Expr
from dqgate.plan.scans import QueryScan
from dqgate.plan.scope import Group, Scope
from dqgate.reports.model import CheckResult
from dqgate.suite_sql import SuiteSql
from dqgate.wording import closest, some

_LIMITING_WORDS = {"limit", "fetch"}
Covered = dict[Measure, dict[Group, int]]  # the violations of each measure, by group


def has_columns_for(evaluation: Evaluation, conditions: Iterable[SuiteSql]) -> bool:
    """Returns whether the evaluation has typed each column that the conditions read."""
    typed = evaluation.measurer.table.columns if evaluation.measurer else {}
    read = (name for condition in conditions for name in condition.needs)
    return all(name in typed and typed[name].named for name in read)


def bound_condition(context: Context, condition: SuiteSql) -> Expr:
    """Returns a waiver's condition on the batch. Raises `LookupError` or `Skip`."""
    batch = context.batch
    if absent := [name for name in condition.needs if name not in batch.columns]:
        hint = "" if batch.has_secrets else f". {closest(absent[0], batch.headers)}"
        raise LookupError(f"the data has no column {some(absent)}{hint}".rstrip("."))
    # In a file without the column, `symbol IS NULL` would be true of every row.
    if lacking := [name for name in condition.needs if context[name].absent_from]:
        raise LookupError(f"one of the files has no column {some(lacking)}")
    return from_suite(condition, context)


def rows_within(evaluation: Evaluation, condition: SuiteSql) -> int:
    """Counts the rows that meet a condition. Raises `LookupError`, `Skip` or `QueryError`."""
    assert evaluation.measurer
    context = next(iter(evaluation.judgements)).context
    where = expr.is_true(bound_condition(context, condition))
    evaluation.measurer.measure([(EVERY_ROW, Scope(where))])
    return evaluation.measurer.results.rows(where)


def covered_violations(measurer: Measurer, check: BoundCheck, condition: Expr) -> Covered:
    """Counts the violations that lie only in rows of which the condition is true.

    Raises `QueryError` where the condition cannot be evaluated.
    """
    covered: Covered = {}
    for measure in check.measures.values():
        is_counted = isinstance(measure, Rows | Repeats | Query)
        if is_counted and measurer.results.violations((measure, check.scope)):
            covered[measure] = _covered(measurer, check, measure, condition)
    return covered


def total_of(covered: Covered) -> int:
    return sum(sum(by_group.values()) for by_group in covered.values())


def is_needed(
    measurer: Measurer, check: BoundCheck, conditions: Mapping[str, Expr], name: str
) -> bool:
    """Returns whether fewer violations are covered without one that covers none by itself.

    The rows of one violation, such as a repeated key, may be spread over several conditions.
    """
    others = [condition for own, condition in conditions.items() if own != name]
    if not others:
        return False
    with_it = covered_violations(measurer, check, expr.any_of(list(conditions.values())))
    return total_of(with_it) > total_of(covered_violations(measurer, check, expr.any_of(others)))


def result_without(
    evaluation: Evaluation, job: Job, check: BoundCheck, covered: Covered
) -> CheckResult:
    """Returns the check's result if those violations were good rows. Its tolerance applies."""
    assert evaluation.measurer
    measured = evaluation.measurer.results
    results = Measurements(dict(measured.found), measured.scan_sizes)
    for measure, by_group in covered.items():
        results.found[measure, check.scope] = {
            group: Counts(counts.violations - by_group.get(group, 0), counts.evaluated)
            for group, counts in measured[measure, check.scope].items()
        }
    judgement = Judge(job, list(evaluation.judgements), results, {}).judgement(check)
    return with_objection(check, judgement).result


def _covered(
    measurer: Measurer, check: BoundCheck, measure: Measure, condition: Expr
) -> dict[Group, int]:
    scope = check.scope
    is_within = expr.is_true(condition)
    if isinstance(measure, Query):
        return {(): _covered_by_query(measurer, check, measure, condition)}
    if isinstance(measure, Rows):
        holds = expr.only_if(is_within, expr.as_expr(measure.holds))
        measure = replace(measure, holds=holds, only=None)
    else:
        # A key that also has a row outside keeps at least one violation.
        scope = replace(scope, where=expr.all_of([scope.where, is_within]))
    measurer.measure([(measure, scope)])
    return {group: c.violations for group, c in measurer[measure, scope].items() if c.violations}


def _covered_by_query(measurer: Measurer, check: BoundCheck, query: Query, condition: Expr) -> int:
    """Returns 0 unless each row of the query is known to stand for certain rows of the batch."""
    if not query.of_batch:
        return 0
    returned = QueryRows(QueryScan(query.sql, check.scope.where), measurer.engine, measurer.table)
    if not (returned.can_match() and returned.are_all_traced()):
        return 0
    # The covered rows may have used up a LIMIT, and so hide other violations.
    written = check.spec.params.sql_from_suite()
    may_be_cut_short = written is None or not _LIMITING_WORDS.isdisjoint(written.parsed.words)
    if may_be_cut_short and returned.count_on_other_rows(condition):
        return 0
    return returned.count_within(condition)
