"""Says of each bad row which of its cells are at fault, and whether a violation is excused."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from dqgate import expr
from dqgate.checks.measures import Repeats, Rows, ViolationMeasure
from dqgate.checks.registry import is_built_in
from dqgate.columns import Column
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export.row_set import NUMBERED, ROW, RowSet, differs_flag, measure_flag
from dqgate.evaluation.export.tracing import Tracer
from dqgate.evaluation.export.waived_rows import bound_condition
from dqgate.evaluation.judging.results import Judgement
from dqgate.expr import Expr
from dqgate.sql import all_of
from dqgate.suite_sql import SuiteSql

FaultKind = Literal["broken", "waived", "tolerated"]  # from the worst to the mildest
# These parameters of built-in checks pair or order the rows, so their cells are not at fault.
_LOCATING_PARAMETERS = ("key", "order_by", "company")
_MOST_LOCATING_COLUMNS = 4


class FaultRule(NamedTuple):
    """One way in which a row can violate a check."""

    check: str
    kind: FaultKind
    cells: list[str]  # the SQL of the exported columns that are at fault; none if it is not known
    sql: str  # true of the rows of `NUMBERED` and `BAD` that have this fault


class FaultFinder:
    """Lists the faults of a batch's bad rows.

    `waived` has the conditions of the waivers that cover some rows, by the name of their check.
    """

    def __init__(
        self, evaluation: Evaluation, found: RowSet, waived: Mapping[str, Sequence[SuiteSql]]
    ) -> None:
        assert evaluation.measurer
        self._evaluation = evaluation
        self._batch = evaluation.measurer.table
        self._has_all_rows = evaluation.measurer.engine.capabilities.keeps_row_order
        self._found = found
        self._waived = waived
        self._checks = {check.name: check for check in evaluation.judgements}

    def rules(self) -> Iterator[FaultRule]:
        for position, trace in enumerate(self._found.traces):
            check = self._checks[trace.check]
            kinds = self._kinds(check)
            for index, name in enumerate(trace.measures):
                for cells, is_at_fault in self._cells(check, name):
                    for kind, applies in kinds[name].items():
                        sql = all_of([measure_flag(position, index), is_at_fault, applies])
                        yield FaultRule(check.name, kind, cells, sql)

    def undecided(self) -> list[str]:
        """Returns the failed checks that may tolerate some groups, where it is not known which."""
        return [
            check.name
            for check, judgement in self._evaluation.judgements.items()
            if _may_tolerate_groups(check, judgement) and not self._knows_failing_groups(judgement)
        ]

    def key(self) -> list[str]:
        """Returns the SQL of the cells by which a person finds a row, as far as the suite says.

        Those are a unique key, or else the columns by which its checks group, pair or order rows.
        """
        checks = [check for check in self._checks.values() if not check.error]
        for check in checks:
            if check.spec.params.type_traits.identifies_rows:
                return self._exported(check.columns)
        locating = [c for one in checks for c in (*one.scope.by, *self._locating_columns(one))]
        return self._exported(locating[:_MOST_LOCATING_COLUMNS])

    def _kinds(self, check: BoundCheck) -> dict[str, dict[FaultKind, str]]:
        """Returns for each measure of a check the SQL that tells its rows of each kind."""
        judgement = self._evaluation.judgements[check]
        if judgement.result.passed:
            return {name: {"tolerated": "TRUE"} for name in check.measures}
        kinds: dict[str, dict[FaultKind, str]] = {n: {"broken": "TRUE"} for n in check.measures}
        for kind, is_excused in self._excuses(check, judgement):
            left = Tracer(self._evaluation, NUMBERED, verify=()).trace(check, judgement, is_excused)
            for name, rows in zip(left.measures, left.rows, strict=True):
                is_left = f"{ROW} IN (SELECT {ROW} {rows})"
                was_broken = kinds[name]["broken"]
                kinds[name][kind] = all_of([was_broken, f"NOT ({is_left})"])
                kinds[name]["broken"] = all_of([was_broken, is_left])
        return kinds

    def _excuses(self, check: BoundCheck, judgement: Judgement) -> Iterator[tuple[FaultKind, Expr]]:
        """Yields the conditions under which a row does not count against a failed check."""
        if conditions := self._waived.get(check.name):
            yield "waived", expr.any_of(bound_condition(check.context, one) for one in conditions)
        if _may_tolerate_groups(check, judgement) and self._knows_failing_groups(judgement):
            is_failing = expr.any_of(map(check.scope.is_in, judgement.failing))
            yield "tolerated", expr.not_(is_failing)

    def _knows_failing_groups(self, judgement: Judgement) -> bool:
        are_all_listed = len(judgement.failing) == judgement.result.details["groups_failed"]
        return self._has_all_rows and are_all_listed

    def _cells(self, check: BoundCheck, name: str) -> Iterator[tuple[list[str], str]]:
        """Yields sets of cells that a measure blames, each with SQL for when it does."""
        measure = check.measures[name]
        assert isinstance(measure, ViolationMeasure)
        if not (isinstance(measure, Rows) and measure.counterparts):
            yield self._exported(self._blamed_columns(check, name, measure)), "TRUE"
            return
        yield [], "TRUE"  # The row violates the check, whichever of its pairs differ.
        for other in self._found.counterparts:
            if any(other.counterpart is one for one in measure.counterparts):
                pair = [*self._exported([other.counterpart.column]), other.sql]
                yield pair, differs_flag(other.sql)

    def _blamed_columns(
        self, check: BoundCheck, name: str, measure: ViolationMeasure
    ) -> Sequence[Column]:
        params = check.spec.params
        if isinstance(measure, Repeats):
            return measure.key
        if params.type_traits.reports_unreadable_values:
            return [column for column in self._batch.layout if column.name == name]
        if params.type_traits.compares_with_ref:  # The other table lacks the row's key.
            return [check.context[key] for key in getattr(params, "key", ())]
        if measure is not check.row_measure or not isinstance(measure, Rows):
            return []
        if params.sql_from_suite():  # A name in a subquery may be a column of another table.
            return [check.context[column] for column in params.needs()]
        locating = self._locating_columns(check)
        return [column for column in check.columns if column not in locating] or check.columns

    def _locating_columns(self, check: BoundCheck) -> list[Column]:
        names: list[str] = []
        for parameter in _LOCATING_PARAMETERS if is_built_in(check.spec.type) else ():
            value = getattr(check.spec.params, parameter, ())
            names += [value] if isinstance(value, str) else value
        return [self._batch.columns[name] for name in names if name in self._batch.columns]

    def _exported(self, columns: Sequence[Column]) -> list[str]:
        """Returns the SQL of the cells that hold these columns. A record holds its fields."""
        names = {self._batch.headers.get(c.parent) if c.parent else c.name for c in columns}
        return [c.written for c in self._batch.layout if c.name in names and not c.stand_in]


def _may_tolerate_groups(check: BoundCheck, judgement: Judgement) -> bool:
    """Returns whether a check failed in some groups, while others may be within its tolerance."""
    details = judgement.result.details
    some_failed = 0 < details.get("groups_failed", 0) < details.get("groups_total", 0)
    return some_failed and bool(check.spec.tolerance)
