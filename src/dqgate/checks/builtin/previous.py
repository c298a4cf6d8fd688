"""Checks of each key against its rows in the partitions before the batch."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from dqgate import expr
from dqgate.checks.base import Context, RowCheck, Skip, Verdict
from dqgate.checks.exact import Operand
from dqgate.checks.held_keys import last_published_table, outdated_table
from dqgate.checks.key_lookup import ENDS, OURS, THEIRS, KeyLookup, paired
from dqgate.checks.measures import Counterpart, Measure, Rows
from dqgate.checks.pairs import all_equal, is_within, or_false
from dqgate.checks.params import Distance, Name, Names
from dqgate.checks.previous_tables import PREVIOUS, previous_table
from dqgate.checks.traits import MAIN_MEASURE, TypeTraits
from dqgate.columns import NUMERIC, Need
from dqgate.expr import Expr
from dqgate.sql import INTERNAL
from dqgate.wording import counted, rows_have

_MOST_IN_A_ROW = 30  # Each is read and joined for every run.
_HOLDS = expr.Name(f"{INTERNAL}holds", "boolean")


class _ByKey(RowCheck):
    """The base of the checks that pair each row with the earlier rows of its key."""

    severity = "WARNING"
    type_traits = TypeTraits(compares_with_last_published=True)

    key: Names = Field(description="The columns that pair the rows, such as `symbol`.")

    def _lookup(self, context: Context, table: str, suffix: object) -> KeyLookup:
        keys = paired(context, self.key, table, self.key)
        return KeyLookup(context.refs[table], THEIRS, keys, suffix=f"_{suffix}")

    def _lookups(self, context: Context, steps: int) -> dict[str, KeyLookup]:
        """Returns a lookup in an earlier partition, and in any table of its held keys, by name."""
        table = previous_table(steps)
        lookups = {table: self._lookup(context, table, steps)}
        if (of_held_keys := last_published_table(table, self)) in context.refs:
            lookups[of_held_keys] = self._lookup(context, of_held_keys, f"{steps}_held")
        return lookups

    def _measures(
        self,
        context: Context,
        holds: Expr,
        is_known: Expr,
        lookups: list[KeyLookup],
        counterparts: tuple[Counterpart, ...] = (),
    ) -> Mapping[str, Measure]:
        """Returns the rule for the complete rows of known keys, and counts of the other rows."""
        is_complete = expr.all_present(context[name] for name in self.needs())
        joins = " ".join(lookup.sql() for lookup in lookups)
        joined = expr.raw_sql(joins, *(ours for one in lookups for ours in one.outer_keys))
        helpers = ((_HOLDS.sql, expr.only_if(expr.all_of([is_complete, is_known]), holds)),)
        is_new = expr.all_of([is_complete, expr.not_(is_known)])
        return {
            MAIN_MEASURE: Rows(_HOLDS, helpers, lookup=joined, counterparts=counterparts),
            # No row breaks these two. They count the rows that they evaluate.
            "new": Rows(expr.only_if(is_new, expr.TRUE), helpers, lookup=joined),
            "complete": Rows(expr.only_if(is_complete, expr.TRUE)),
        }

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        counts = values[MAIN_MEASURE]
        new = values["new"].evaluated
        if values["complete"].evaluated and not counts.evaluated:
            raise Skip(f"no row has an earlier value; {rows_have(new)} a new key")
        if counts.violations:
            message = f"{rows_have(counts.violations)} {self.fault(context)}"
        else:
            message = f"{rows_have(new)} a new key" if new else ""
        return Verdict(not counts.violations, message, {"new_keys": new}, counts)


class ChangeFromPrevious(_ByKey):
    """No key's value is more than `max_change` from its value in the previous partition.

    A row is passed over if its key is new, which `new_keys` counts, or if either value is missing.
    With a share, any move away from 0 is a jump. Where the previous partition repeats a key, the
    value must be near both the least and the greatest. Samples show both values. A key whose
    rows were held is compared with its last published value.
    """

    type = "change_from_previous"
    dimension = "consistency"

    column: Name = Field(description="The number.")
    max_change: Distance = Field(description="An amount, or a share of the previous value.")

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.key, Need.ANY) | {self.column: Need.NUMBER}

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        return {PREVIOUS: self.needs()}

    def measures(self, context: Context) -> Mapping[str, Measure]:
        by_table = self._lookups(context, 1)
        lookups = list(by_table.values())
        is_known = _has_key(lookups)
        comparisons = [self._comparison(context, *item) for item in by_table.items()]
        holds = _of_first_with_key(lookups, [rule for rule, _ in comparisons])
        shown = _of_first_with_key(lookups, [value for _, value in comparisons])
        if outdated_table(self) in context.refs:
            lookups.append(outdated := self._lookup(context, outdated_table(self), "outdated"))
            holds = expr.if_else(_has_key([outdated]), expr.FALSE, holds)
        is_marked = context.refs[PREVIOUS].columns[self.column].sensitive
        counterpart = Counterpart(PREVIOUS, context[self.column], shown, is_marked)
        return self._measures(context, holds, is_known, lookups, (counterpart,))

    def _comparison(self, context: Context, table: str, lookup: KeyLookup) -> tuple[Expr, Expr]:
        """Returns the rule for a row against a table, and the table's value to show beside it."""
        column = context[self.column]
        before = context.refs[table].columns.get(self.column)
        if before is None or before.type not in NUMERIC:
            raise LookupError(f"{PREVIOUS} has no column {self.column} of numbers")
        least, greatest = (lookup.aggregate(end, expr.value(before, THEIRS)) for end in ENDS)
        near_least, near_greatest = (
            is_within(
                Operand.of(column, OURS),
                Operand(end, before.sql_type),
                self.max_change,
                context.batch.capabilities,
            )
            for end in (least, greatest)
        )
        is_near = expr.all_of([or_false(near_least), or_false(near_greatest)])
        holds = expr.only_if(expr.is_not_null(least), is_near)
        # Of several previous values, one that the row is too far from is shown.
        return holds, expr.if_else(or_false(near_least), greatest, least)

    def fault(self, context: Context) -> str:
        fault = f"{self.column} more than {self.max_change} from its previous value"
        if outdated_table(self) in context.refs:
            fault += (
                ", or a held key whose earlier days have changed since "
                "(`backfill --outdated` judges those days again)"
            )
        return fault


class Unchanged(_ByKey):
    """No key has the same values in `partitions` partitions in a row, the batch included.

    A row fails if all of `columns` equal those of every earlier row of its key. A row is passed
    over if it lacks one of the values, or if one of the earlier partitions lacks its key, which
    `new_keys` counts. The check is skipped until there are enough partitions. While a key's rows
    are held, it counts as keeping its last published values.
    """

    type = "unchanged"
    dimension = "timeliness"

    columns: Names = Field(description="The columns of which at least one must change.")
    partitions: int = Field(
        3, ge=2, le=_MOST_IN_A_ROW, description="How many in a row fail, at most 30."
    )

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys((*self.key, *self.columns), Need.ANY)

    def refs(self) -> Mapping[str, Mapping[str, Need]]:
        return {previous_table(steps): self.needs() for steps in range(1, self.partitions)}

    def measures(self, context: Context) -> Mapping[str, Measure]:
        lookups = []
        are_known = []
        are_equal = []
        for steps in range(1, self.partitions):
            by_table = self._lookups(context, steps)
            own = list(by_table.values())
            lookups += own
            are_known.append(_has_key(own))
            equal = [self._equals(context, *item) for item in by_table.items()]
            are_equal.append(_of_first_with_key(own, equal))
        holds = expr.not_(or_false(expr.all_of(are_equal)))
        return self._measures(context, holds, expr.all_of(are_known), lookups)

    def _equals(self, context: Context, table: str, lookup: KeyLookup) -> Expr:
        """Returns whether a row has the values of all the table's rows of its key."""
        tests = []
        for name in self.columns:
            pairs = paired(context, [name], table, [name])
            # All rows of a key equal a value if none lacks one, and both ends equal it.
            present = lookup.aggregate("count", pairs[0][1])
            ends = [(ours, lookup.aggregate(end, its)) for ours, its in pairs for end in ENDS]
            tests += [expr.compare(present, "=", lookup.copies), all_equal(ends)]
        return expr.all_of(tests)

    def fault(self, context: Context) -> str:
        in_a_row = counted(self.partitions, "partition")
        return f"the same {', '.join(self.columns)} in {in_a_row} in a row"


def _has_key(lookups: list[KeyLookup]) -> Expr:
    return expr.any_of(expr.is_not_null(lookup.copies) for lookup in lookups)


def _of_first_with_key(lookups: list[KeyLookup], values: list[Expr]) -> Expr:
    """Returns the value for a partition, or for its held keys where the partition lacks the key."""
    if len(values) == 1:
        return values[0]
    return expr.if_else(_has_key(lookups[:1]), *values)
