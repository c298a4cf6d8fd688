"""The four checks that are part of every suite."""

from collections.abc import Mapping
from typing import Any

from dqgate import expr
from dqgate.checks.base import Check, Context, Verdict
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.checks.measures import Counts, Measure, Rows
from dqgate.checks.mutations import (
    LoseRows,
    MakeUnreadable,
    TruncateFile,
)
from dqgate.checks.traits import TypeTraits
from dqgate.wording import counted, some

_A_VALUE_OF = {"integer": "an integer", "boolean": "true or false"}


class Readable(Check):
    """The data parses, has no ragged row, and is not ambiguous.

    The message names the `read` option that settles it. It cannot be retuned or disabled.
    """

    type = "readable"
    options = frozenset()

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([TruncateFile()], suits_a_sample=True)


class NotEmpty(Check):
    """The batch has rows.

    An empty batch on a closed day of the suite's `calendar` skips every check instead.
    """

    type = "not_empty"
    dimension = "completeness"
    options = frozenset()
    judges_no_rows = True
    type_traits = TypeTraits(judges_whole_batch=True)

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        rows = context.rows
        return Verdict(rows > 0, "" if rows else "the batch has no rows", {"value": rows})

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([LoseRows(shares=(1,))], suits_a_sample=True)


class ValidValues(Check):
    """Each value is of its column's type, in the columns that the suite declares or reads.

    Violations are values, shown as written; a share is of the rows. Other checks pass over them.
    """

    type = "valid_values"
    options = frozenset({"where", "by", "tolerance", "critical_above"})
    type_traits = TypeTraits(
        row_measure=None, reports_unreadable_values=True, gives_only_counts=True
    )

    def measures(self, context: Context) -> Mapping[str, Measure]:
        typed = (
            column
            for column in context.batch.layout
            if column.named and expr.is_unreadable(column) != expr.FALSE
        )
        return {column.name: Rows(expr.all_readable([column])) for column in typed}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        found = {name: counts.violations for name, counts in values.items() if counts.violations}
        total = sum(found.values())
        types = {column.name: column.type_name for column in context.batch.layout}
        places = [
            f"{count:,} in {name} (not {_A_VALUE_OF.get(types[name], f'a {types[name]}')})"
            for name, count in found.items()
        ]
        message = f"{counted(total, 'unreadable value')}: {some(places)}"
        advice = (one.advice for one in context.batch.layout if one.name in found and one.advice)
        message = "; ".join([message, *list(dict.fromkeys(advice))[:2]])
        return Verdict.counted(Counts(total, context.rows), message, columns=found)

    def proof_hints(self, context: ProofContext) -> ProofHints:
        typed = (c for c in context.layout if c.named and c.type not in ("text", "other"))
        return ProofHints([MakeUnreadable(column.name) for column in typed], suits_a_sample=True)


class AllChecksRan(Check):
    """No check ended in `error`, whatever its severity. It cannot be retuned or disabled."""

    type = "all_checks_ran"
    options = frozenset()
    type_traits = TypeTraits(judges_other_checks=True, gives_only_counts=True)

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints(context.each_column_dropped(), suits_a_sample=True)


GUARDS = (Readable, NotEmpty, ValidValues, AllChecksRan)
FIXED_GUARDS = (Readable, AllChecksRan)  # judged by the run itself
