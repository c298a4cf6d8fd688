"""Checks of which columns there are."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from dqgate.checks.base import Check, Context, Skip, Verdict
from dqgate.checks.hints import ProofContext, ProofHints
from dqgate.checks.mutations import (
    DropColumns,
)
from dqgate.checks.params import Names
from dqgate.checks.traits import TypeTraits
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
    type_traits = TypeTraits(judges_whole_batch=True, names_headers=True)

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
        absent, partly_absent = self._missing(context)
        details = {"missing": absent + [label for label, _ in partly_absent]}
        messages = [f"no column {some(absent, 8)}"] if absent else []
        messages += [f"no column {label} in {some(files, 2)}" for label, files in partly_absent]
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
        message = "; ".join(messages)
        if absent:
            message = batch.with_advice(message)
        return Verdict(not violations, message, {"violations": violations, **details})

    def _missing(self, context: Context) -> tuple[list[str], list[tuple[str, list[str]]]]:
        """Returns the required columns that no file has, and those that some lack, with these."""
        absent = []
        partly_absent = []
        for names in self.required:
            label = " or ".join(names)
            known = (context[name] for name in names if name in context.batch.columns)
            found = [column for column in known if not column.stand_in]
            if not found:
                absent.append(label)
            elif files := set.intersection(*(set(column.absent_from) for column in found)):
                partly_absent.append((label, sorted(files)))
        return absent, partly_absent

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([DropColumns(names) for names in self.required], suits_a_sample=True)
