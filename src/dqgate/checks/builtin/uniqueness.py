"""Checks for repeated rows."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from dqgate.checks.base import COUNTED, Check, Context, Verdict
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.checks.measures import Measure, Repeats
from dqgate.checks.mutations import (
    RepeatRows,
)
from dqgate.checks.params import Names
from dqgate.checks.traits import MAIN_MEASURE, TypeTraits
from dqgate.columns import Need
from dqgate.wording import rows_have


class UniqueKey(Check):
    """No two rows have the same key.

    Violations are rows minus distinct keys, with missing parts equal. Samples and exports hold
    every row of a repeated key, since nothing says which of them is right.
    """

    type = "unique_key"
    dimension = "uniqueness"
    options = COUNTED
    type_traits = TypeTraits(identifies_rows=True, gives_only_counts=True)

    key: Names = Field(description="One column, or several.")

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.key, Need.ANY)

    def measures(self, context: Context) -> Mapping[str, Measure]:
        return {MAIN_MEASURE: Repeats(tuple(context[name] for name in self.key))}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        counts = values[MAIN_MEASURE]
        key = ", ".join(name for name in self.key if not context[name].stand_in)
        return Verdict.counted(counts, f"{rows_have(counts.violations)} a repeated key ({key})")

    def reveals(self, context: Context) -> bool:
        return False

    def proof_hints(self, context: ProofContext) -> ProofHints:
        tolerated = context.tolerance if isinstance(context.tolerance, int) else 0
        return ProofHints(
            [RepeatRows(to_exceed=tolerated)],
            suits_a_sample=True,
            few_rows_suffice=True,
            violations_are_a_share=True,
        )
