"""Checks of which columns there are."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from dqgate.checks.base import Check, Context, Skip, Verdict
from dqgate.checks.params import Names
from dqgate.columns import Need
from dqgate.wording import some


class RequiredColumns(Check):
    """Each required column is there, in every file of the batch.

    A column counts as present even when all its values are missing.
    """

    type = "schema_required_columns"
    dimension = "completeness"
    options = frozenset()
    judges_no_rows = True

    required: tuple[Names, ...] = Field(
        min_length=1, description="The columns. An inner list means any one of these."
    )
    allow_extra: bool = Field(
        True, description="If false, a column that is neither required nor declared fails."
    )

    def mentions(self) -> Mapping[str, Need]:
        return {name: Need.NAME for names in self.required for name in names}

    def judge(self, values: Mapping[str, Any], context: Context) -> Verdict:
        batch = context.batch
        if not batch.headers and not context.rows:
            raise Skip("no rows")
        absent, faults = [], []
        for names in self.required:
            found = [c for name in names if (c := batch.columns.get(name)) and not c.stand_in]
            label = " or ".join(names)
            if not found:
                absent.append(label)
            elif files := sorted(set.intersection(*(set(c.absent_from) for c in found))):
                faults.append((label, f"no column {label} in {some(files, 2)}"))
        messages = [f"no column {some(absent, 8)}"] * bool(absent) + [text for _, text in faults]
        details = {"missing": absent + [label for label, _ in faults]}
        if not self.allow_extra:
            known = {context[name].name for name in self.mentions() if name in batch.columns}
            known |= batch.declared
            details["extra"] = [h for h, name in batch.headers.items() if name not in known]
            if details["extra"]:
                messages.append(f"unexpected column {some(details['extra'], 8)}")
        if absent and not batch.has_secrets:
            details["columns"] = list(batch.headers)[:50]
            messages.append(f"the data has {some(list(batch.headers), 10)}")
        violations = len(details["missing"]) + len(details.get("extra", ()))
        return Verdict(not violations, "; ".join(messages), {"violations": violations, **details})
