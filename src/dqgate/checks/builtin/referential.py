"""Checks against another table."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from dqgate import expr
from dqgate.checks.base import COUNTED, Check, Context, RowCheck, Verdict
from dqgate.checks.exact import Operand
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.checks.key_lookup import ENDS, OURS, THEIRS, KeyLookup, paired, view_of
from dqgate.checks.measures import Counterpart, Counts, Measure, Query, Rows
from dqgate.checks.mutations import (
    LoseRows,
    RepeatRows,
)
from dqgate.checks.pairs import Pair, all_equal, is_within, or_false
from dqgate.checks.params import Name, Names, Within
from dqgate.checks.traits import TypeTraits
from dqgate.columns import NUMERIC, Need, Relation
from dqgate.expr import Expr
from dqgate.sql import INTERNAL, quote
from dqgate.wording import closest, counted

_COPY_NUMBER = expr.Name(f"{INTERNAL}copy", "integer")  # of a row, among those with its key


def _copy_number(table: Relation, key: Sequence[str], others: Sequence[str]) -> Expr:
    """Returns a row's number among the rows with its key, in the order of the other columns."""
    keys = tuple(expr.value(table.columns[name]) for name in key)
    order = tuple(expr.value(table.columns[name]) for name in (*key, *others))
    return expr.Window(expr.call("row_number", type="integer"), keys, order)


def _has_partner(other: KeyLookup) -> Expr:
    """Returns whether the other side has a row for this one. A third copy needs a third there."""
    copies = expr.call("coalesce", other.copies, 0, type="integer")
    return expr.compare(_COPY_NUMBER, "<=", copies)


class Reference(RowCheck):
    """Each value is found in a column of another table.

    A row with a missing part is passed over. Numbers and dates are compared by value where both
    sides have them, and everything else as written. A timestamp meets a date by its day.
    """

    type = "reference"
    dimension = "consistency"

    column: Names = Field(description="One column, or several.")
    to: Name = Field(description="The name of a `--ref`.")
    to_column: Names | None = Field(None, description="Its columns; by default, the same names.")

    @model_validator(mode="after")
    def _equally_many(self) -> Self:
        if self.to_column and len(self.to_column) != len(self.column):
            raise ValueError("column and to_column must name equally many columns")
        return self

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.column, Need.ANY)

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        return {self.to.lower(): dict.fromkeys(self.to_column or self.column, Need.ANY)}

    def holds(self, context: Context) -> Expr:
        pairs = paired(context, self.column, self.to, self.to_column or self.column)
        other = context.refs[self.to.lower()]
        exists = f"EXISTS (SELECT 1 FROM {other.name} AS {THEIRS} WHERE {all_equal(pairs)})"
        found = expr.raw_sql(exists, *(ours for ours, _ in pairs), type="boolean")
        return expr.only_if(expr.all_present(context[name] for name in self.column), found)

    def fault(self, context: Context) -> str:
        return f"{', '.join(self.column)} not found in {self.to}"

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints(suits_a_sample=True)


class Reconcile(Check):
    """The batch has the same rows as a source of truth.

    Violations are the rows that are missing, extra or different; a share is of the batch's rows
    plus the missing ones. A second copy of a row is extra, and a value that only one side has is
    a difference. `where` narrows which rows can be extra or different; a row is missing if the
    whole batch lacks it. A timestamp meets a date by its day. Samples and exported rows show the
    true values under names such as `vendor2.close`.
    """

    type = "reconcile"
    dimension = "accuracy"
    options = COUNTED - {"by"}
    judges_no_rows = True
    type_traits = TypeTraits(compares_with_ref=True, gives_only_counts=True)

    to: Name = Field(description="The name of a `--ref`.")
    key: Names = Field(description="The columns that pair the rows.")
    columns: Names | None = Field(None, description="The columns that must agree.")
    within: Within = Field(
        "0",
        description="How far numbers may differ: an amount, a share of the true value, or a list "
        "of both, of which either is enough. A mapping gives columns their own; the others must "
        "be equal.",
    )

    @model_validator(mode="after")
    def _within_is_used(self) -> Self:
        if not isinstance(self.within, str) and not self.columns:
            raise ValueError("within needs `columns`, the columns that must agree")
        for name in self.within if isinstance(self.within, Mapping) else ():
            if name not in (self.columns or ()):
                hint = closest(name, self.columns or ())
                raise ValueError(f"within names {name!r}, which is not in `columns`. {hint}")
        return self

    def needs(self) -> Mapping[str, Need]:
        # A distance for all columns is for those that hold numbers. A column's own says it does.
        if_near = Need.NUMBER if isinstance(self.within, Mapping) else Need.ORDERED
        needs = dict.fromkeys(self.key, Need.ANY)
        for name in self.columns or ():
            needs[name] = if_near if self._distances(name) else Need.ANY
        return needs

    def _distances(self, column: str) -> tuple[str, ...]:
        """Returns the distances that a column may differ by. With none, it must be equal."""
        own = self.within.get(column, "0") if isinstance(self.within, Mapping) else self.within
        if isinstance(own, tuple):
            return own
        return () if own == "0" else (own,)

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        return {self.to.lower(): self.needs()}

    def measures(self, context: Context) -> Mapping[str, Measure]:
        keys = paired(context, self.key, self.to, self.key)
        truth = KeyLookup(context.refs[self.to.lower()], THEIRS, keys)
        columns = self.columns or ()
        counterparts = tuple(self._counterpart(name, context, truth) for name in columns)
        agrees = expr.all_of(expr.not_(counterpart.differs) for counterpart in counterparts)
        # A row without a partner is counted as extra, and not also as different.
        not_different = expr.any_of([expr.not_(_has_partner(truth)), agrees])
        readable = expr.all_readable(context[name] for name in self.key)
        helpers = ((_COPY_NUMBER.sql, _copy_number(context.batch, self.key, columns)),)
        lookup = expr.raw_sql(truth.sql(), *truth.outer_keys)
        is_the_same = expr.only_if(readable, not_different)
        return {
            "different": Rows(is_the_same, helpers, lookup=lookup, counterparts=counterparts),
            "extra": Rows(expr.only_if(readable, _has_partner(truth)), helpers, lookup=lookup),
            "missing": self._missing_rows(context, keys),
        }

    def _missing_rows(self, context: Context, keys: Sequence[Pair]) -> Query:
        """Returns a query of the true rows that have no partner in the batch."""
        truth = context.refs[self.to.lower()]
        not_sensitive = [
            name
            for name in self.columns or ()
            if not (context[name].sensitive or truth.columns[name].sensitive)
        ]
        columns = {name: truth.columns[name] for name in self.key}
        for name in not_sensitive:
            columns[f"{self.to}.{context[name].name}"] = truth.columns[name]
        shown = ", ".join(f"{column.sql} AS {quote(name)}" for name, column in columns.items())
        number = _copy_number(truth, self.key, not_sensitive)
        true_rows = f"SELECT *, {number} AS {_COPY_NUMBER} FROM {truth.name}"
        batch = KeyLookup(context.batch, OURS, [(theirs, ours) for ours, theirs in keys])
        select = (
            f"SELECT {shown} FROM ({true_rows}) AS {THEIRS} {batch.sql()}"
            f" WHERE {expr.not_(_has_partner(batch))}"
        )
        # The window and the join leave the rows in an order that varies from run to run.
        return Query(select, of_batch=False, order_by=tuple(columns))

    def _counterpart(self, name: str, context: Context, truth: KeyLookup) -> Counterpart:
        """Returns a column's true value, and whether the row differs from it.

        It agrees with every true row of its key if it fits their least and their greatest value,
        and none of them is missing. A missing value agrees only where all of them are missing.
        """
        ours, theirs = paired(context, [name], self.to, [name])[0]
        column = context[name]
        fits_least, fits_greatest = (self._fits(name, end, context, truth) for end in ENDS)
        present = truth.aggregate("count", theirs)
        if_missing = expr.compare(present, "=", 0)
        if_present = expr.all_of(
            [expr.compare(present, "=", truth.copies), fits_least, fits_greatest]
        )
        agrees = expr.if_else(expr.is_null(ours), if_missing, if_present)
        differs = expr.not_(or_false(expr.any_of([expr.is_unreadable(column), agrees])))

        true_column = context.refs[self.to.lower()].columns[name]
        view = expr.text if view_of(column, true_column) is expr.text else expr.value
        least, greatest = (truth.aggregate(end, view(true_column, THEIRS)) for end in ENDS)
        # Of several true values, one that the row does not fit is shown. That may be a missing one.
        only_a_missing_one = expr.all_of([differs, or_false(fits_greatest)])
        otherwise = expr.only_if(expr.not_(only_a_missing_one), greatest)
        value = expr.if_else(or_false(fits_least), otherwise, least)
        return Counterpart(self.to, column, value, true_column.sensitive, differs)

    def _fits(self, name: str, end: str, context: Context, truth: KeyLookup) -> Expr:
        """Returns whether a value equals the `min` or the `max` of the true ones, or is near it."""
        pairs = paired(context, [name], self.to, [name])
        fits = [all_equal((ours, truth.aggregate(end, theirs)) for ours, theirs in pairs)]
        column = context[name]
        true_column = context.refs[self.to.lower()].columns[name]
        if {column.type, true_column.type} <= set(NUMERIC):
            value = Operand.of(column, OURS)
            true_value = truth.aggregate(end, expr.value(true_column, THEIRS))
            base = Operand(true_value, true_column.sql_type)
            for distance in self._distances(name):
                fits.append(is_within(value, base, distance, context.batch.capabilities))
        return expr.any_of(fits)

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        found = {kind: values[kind].violations for kind in ("missing", "extra", "different")}
        counts = Counts(sum(found.values()), values["extra"].evaluated + found["missing"])
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in found.items() if count)
        message = f"{counted(counts.violations, 'row')} at odds with {self.to}: {kinds}"
        return Verdict.counted(counts, message, **found)

    def reveals(self, context: Context) -> bool:
        return False

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([LoseRows(), RepeatRows()])
