"""Checks for repeated rows."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from dqgate.checks.base import COUNTED, Check, Context, Verdict
from dqgate.checks.measures import Measure, Repeats
from dqgate.checks.params import Names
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

    key: Names = Field(description="One column, or several.")

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.key, Need.ANY)

    def measures(self, context: Context) -> Mapping[str, Measure]:
        return {"rows": Repeats(tuple(context[name] for name in self.key))}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        counts = values["rows"]
        key = ", ".join(name for name in self.key if not context[name].stand_in)
        return Verdict.counted(counts, f"{rows_have(counts.violations)} a repeated key ({key})")

    def reveals(self, context: Context) -> bool:
        return False
