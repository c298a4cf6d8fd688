"""Proposes the values that an `allowed_values` check has met in data that was let through."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from dqgate.authoring.flow_style import flow
from dqgate.authoring.open_dataset import opened, reading_job
from dqgate.authoring.revise.draft import Change, Draft
from dqgate.authoring.revise.recent_runs import Failure, RecentRuns, described
from dqgate.authoring.suggest.partitions import reading_suite
from dqgate.checks.builtin.domain import AllowedValues
from dqgate.columns import loose
from dqgate.errors import DqgateError
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import literals
from dqgate.suite.model import CheckSpec

_MOST_VALUES = 20  # More new ones than this look like a fault, or like a set that is not closed.
_LONGEST_VALUE = 60  # A sample cuts a longer value short.


def add_categories(
    draft: Draft,
    check: CheckSpec,
    failures: Sequence[Failure],
    refusals: Sequence[Failure],
    runs: RecentRuns,
    reading: Mapping[str, Any],
) -> bool:
    """Adds the new values to the check's list. Returns whether there were any.

    A value counts once a person has approved it, or once it has come in two partitions.
    """
    assert isinstance(check.params, AllowedValues)
    column, allowed = check.params.column, check.params.values
    sightings: dict[str, list[Failure]] = {}
    for failure in failures:
        found = _sampled(failure, column)
        if not check.where and failure.details.get("violations", 0) > len(found):
            found |= _in_data(failure, check.params, runs, reading)
        for value in found:
            sightings.setdefault(value, []).append(failure)
    # Another spelling of a listed value is a fault in the data, and not a category.
    known = {value.strip().casefold() for value in allowed}
    refused = set().union(*(_sampled(refusal, column) for refusal in refusals))
    values = sorted(
        value
        for value, seen_in in sightings.items()
        if value.strip().casefold() not in known
        and len(value) <= _LONGEST_VALUE
        and (
            any(one.was_approved for one in seen_in) or (len(seen_in) > 1 and value not in refused)
        )
    )
    if not 0 < len(values) <= _MOST_VALUES:
        return False
    evidence = described([one for one in failures if any(one in sightings[v] for v in values)])
    with draft.changing(Change("new_values", check.name, f"allow {flow(values)}", evidence)):
        draft.extend_in_check(check.name, ["params", "values"], values)
    return True


def _sampled(failure: Failure, column: str) -> set[str]:
    """Returns the column's values in the few bad rows that a report shows."""
    return {
        str(value)
        for row in failure.details.get("samples", ())
        for name, value in row.items()
        if loose(name) == loose(column) and value not in (None, HIDDEN)
    }


def _in_data(
    failure: Failure, check: AllowedValues, runs: RecentRuns, reading: Mapping[str, Any]
) -> set[str]:
    """Returns the texts that the check does not allow, if the run's data can be read again."""
    if batch := runs.batch(failure.run):
        with suppress(DqgateError), opened(reading_job(batch.data, reading_suite(reading))) as data:
            for column in data.table.layout:
                is_listed = loose(column.name) == loose(check.column) and column.type == "text"
                if is_listed and not column.sensitive:
                    rows = f"{data.table.name} WHERE {column.sql} NOT IN ({literals(check.values)})"
                    select = f"SELECT DISTINCT {column.sql} FROM {rows} LIMIT {_MOST_VALUES + 1}"
                    return {value for (value,) in data.engine.fetch(select).rows}
    return set()
