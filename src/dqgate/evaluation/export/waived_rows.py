"""Judges a failed check again, without the violations in the rows that a waiver covers."""

from collections.abc import Collection, Iterable, Mapping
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
        if batch.has_secrets:  # A value that was typed in double quotes is taken for a name.
            raise LookupError("the data lacks a column that it names. Text takes single quotes")
        hint = closest(absent[0], batch.headers)
        raise LookupError(f"the data has no column {some(absent)}. {hint}".rstrip(". "))
    # In a file without the column, `symbol IS NULL` would be true of every row.
    if lacking := [name for name in condition.needs if context[name].absent_from]:
        raise LookupError(f"one of the files has no column {some(lacking)}")
    # An unreadable value is NULL in SQL, but a waiver of missing values is not meant for it.
    readable = expr.all_readable(context[name] for name in condition.needs)
    return expr.all_of([readable, from_suite(condition, context)])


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


def measure_together(measurer: Measurer, check: BoundCheck, conditions: Iterable[Expr]) -> None:
    """Takes in shared scans what `covered_violations` would take in a scan for each condition."""
    rules = [measure for measure in check.measures.values() if isinstance(measure, Rows)]
    broken = [rule for rule in rules if measurer.results.violations((rule, check.scope))]
    measurer.measure(_within(rule, check.scope, one) for one in conditions for rule in broken)


def total_of(covered: Covered) -> int:
    return sum(sum(by_group.values()) for by_group in covered.values())


def needed_conditions(
    measurer: Measurer, check: BoundCheck, conditions: Mapping[str, Expr], idle: Collection[str]
) -> dict[str, Expr]:
    """Returns the conditions without those of the `idle` ones that add nothing to the others.

    One that covers no violation by itself may still have some of a repeated key's rows.
    """

    def total(chosen: Mapping[str, Expr]) -> int:
        if not chosen:
            return 0
        return total_of(covered_violations(measurer, check, expr.any_of(chosen.values())))

    def without(chosen: Mapping[str, Expr], names: Collection[str]) -> dict[str, Expr]:
        return {name: condition for name, condition in chosen.items() if name not in names}

    needed = dict(conditions)
    if not idle:
        return needed
    whole = total(needed)
    if total(without(needed, idle)) == whole:
        return without(needed, idle)
    for name in idle:
        if total(without(needed, [name])) == whole:
            del needed[name]
    return needed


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
    if isinstance(measure, Query):
        return {(): _covered_by_query(measurer, check, measure, condition)}
    request = _within(measure, check.scope, condition)
    measurer.measure([request])
    return {group: c.violations for group, c in measurer[request].items() if c.violations}


def _within(measure: Measure, scope: Scope, condition: Expr) -> tuple[Measure, Scope]:
    """Returns the request that counts a measure's violations in the rows of a condition."""
    is_within = expr.is_true(condition)
    if isinstance(measure, Rows):
        holds = expr.only_if(is_within, expr.as_expr(measure.holds))
        return replace(measure, holds=holds, only=None), scope
    # A key that also has a row outside keeps at least one violation.
    return measure, replace(scope, where=expr.all_of([scope.where, is_within]))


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
