"""Facts about a check type that evaluation, the gate and `prove` act on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dqgate.checks.by_period import BatchPeriod

MAIN_MEASURE = "rows"
# These tell two failures apart. A check's other details may vary with the clock.
_APPROVAL_DETAILS = (
    "violations",
    "evaluated",
    "groups_failed",
    "baseline_value",
    "missing",
    "extra",
)


@dataclass(frozen=True)
class TypeTraits:
    """A check type's `type_traits`. The defaults are safe for any type."""

    # The name of the measure that counts each row in scope at most once. Rows that it does not
    # evaluate are reported as passed over, and the search for a root cause starts from it.
    row_measure: str | None = MAIN_MEASURE
    # The columns that it needs are a key, so the samples of every check show them.
    identifies_rows: bool = False
    # It fails the rows that have no value in the one column that it needs.
    reports_missing_values: bool = False
    # Each of its measures is named after a column, and fails that column's unreadable values.
    reports_unreadable_values: bool = False
    # It remembers the distinct values of its `column` under "names", and lists the lost ones.
    tracks_distinct_values: bool = False
    # The columns that it needs must equal those of its ref, so they are sensitive if the ref's are.
    compares_with_ref: bool = False
    # It compares each `key` with earlier partitions, or a held key with its last published values.
    compares_with_last_published: bool = False
    # It can fail for the batch's size, age or columns, and then no row is at fault.
    judges_whole_batch: bool = False
    # It fails when another check ends in an error.
    judges_other_checks: bool = False
    # It runs a whole SELECT of the suite's, which may read any row and column.
    runs_a_query: bool = False
    # It learns its limits from many earlier batches, and is skipped while there are few.
    learns_from_history: bool = False
    # For a batch of a period, it returns the starts of the earlier periods that the check looks at
    # besides the newest, such as the same hour yesterday.
    further_periods: Callable[[BatchPeriod], Iterable[datetime]] | None = None
    # Its message and details hold counts, and never a value of the data.
    gives_only_counts: bool = False
    # Its message and details may hold values of any column that was not sensitive when it ran.
    quotes_any_column: bool = False
    # Its message and details name the source's headers, and never a value below them.
    names_headers: bool = False
    # The details that must be equal for a rerun to inherit an approval. Stored fingerprints are
    # made of them, so a change to those of a released type ends its approvals.
    approval_details: tuple[str, ...] = _APPROVAL_DETAILS

    def approval_facts(self, details: Mapping[str, Any]) -> list[Any]:
        """Returns what an approval of a failure with these details is bound to."""
        # Beside a `newest`, the `value` may be its age, which grows between identical reruns.
        measured = details["newest"] if "newest" in details else details.get("value")
        return [measured, *(details.get(name) for name in self.approval_details)]
