"""Finds the rows that fail the same check partition after partition, which a waiver could cover."""

import re
from contextlib import suppress
from typing import Any

from dqgate.checks.params import as_moment
from dqgate.columns import loose
from dqgate.errors import DqgateError, UsageError
from dqgate.evaluation.parsing import parse_row_filter
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.sensitive_columns import current_marks
from dqgate.gate.views.waivers import is_secret
from dqgate.reports.model import CheckResult
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import literal, literals, quote
from dqgate.suite.model import CheckSpec, checks_to_run

_IN_A_ROW = 3  # partitions
_LONGEST_VALUE = 100  # A sample cuts a long value short.
Sample = dict[str, Any]


def recurring_failures(context: GateContext, run: Record) -> dict[str, str]:
    """Returns a condition for the rows that fail a check here and in the partitions just before.

    It goes by the samples in their reports, so it finds only a few rows for each check.
    """
    if run.unjudged:
        return {}
    with context.ledger.reading() as transaction:
        runs = [run, *transaction.runs.of_earlier_partitions(run.partition, _IN_A_ROW - 1)]
        waivers = transaction.waivers.of(run.dataset)
    names = set.intersection(*(_critical_names(one) for one in runs))
    if len(runs) < _IN_A_ROW or not names:
        return {}
    granted = {
        (one.check_name, one.condition)
        for one in waivers
        if one.at > run.finished_at and not one.revoked_at
    }
    with suppress(DqgateError):  # Without the evidence, nothing is offered.
        found = _conditions(context, runs, names)
        marks = current_marks(context, run.dataset) if found else None
        return {
            name: condition
            for name, condition in found.items()
            if (name, condition) not in granted and not is_secret(condition, marks)
        }
    return {}


def _critical_names(run: Record) -> set[str]:
    return {check["name"] for check in run.failed_checks if check["severity"] == "CRITICAL"}


def _conditions(context: GateContext, runs: list[Record], names: set[str]) -> dict[str, str]:
    reports = [Evidence(context.store, run).report() for run in runs]
    checks = checks_to_run(Evidence(context.store, runs[0]).suite())
    found = {}
    for check in checks:
        if check.name in names and "tolerance" in check.params.options:
            samples = [_all_bad_rows(report[check.name], check) for report in reports]
            if all(samples) and (condition := _condition(samples, _key_of(check, checks, samples))):
                found[check.name] = condition
    return found


def _all_bad_rows(result: CheckResult, check: CheckSpec) -> list[Sample]:
    """Returns a result's samples if they show all of its bad rows, and else nothing."""
    samples: list[Sample] = result.details.get("samples", [])
    shown = len(samples)
    if check.params.type_traits.identifies_rows:  # The first row of a key is no violation.
        shown -= len({repr([row.get(name) for name in check.params.needs()]) for row in samples})
    return samples if shown == result.details.get("violations") else []


def _key_of(check: CheckSpec, checks: list[CheckSpec], samples: list[list[Sample]]) -> list[str]:
    """Returns the columns that tell rows apart: the suite's key, or the samples' first column."""
    first = samples[0][0]
    for one in checks:
        if one.params.type_traits.identifies_rows:
            key = set(map(loose, one.params.needs()))
            return [name for name in first if loose(name) in key]
    judged = set(map(loose, check.params.needs()))
    return [name for name in first if loose(name) not in judged][:2] or list(first)[:1]


def _condition(samples: list[list[Sample]], key: list[str]) -> str | None:
    """Returns SQL for the rows that all the partitions' samples show, if they are the same."""
    rows = [row for of_partition in samples for row in of_partition]
    # A date or a time in the key names the partition, and not the row.
    columns = [name for name in key if not all(_is_a_moment(row.get(name)) for row in rows)]
    if not columns or not all(_can_be_written(row.get(name)) for row in rows for name in columns):
        return None
    own, *earlier = ({tuple(row[name] for name in columns) for row in one} for one in samples)
    if any(other != own for other in earlier):
        return None
    names = list(map(_in_sql, columns))
    values = sorted(own, key=repr)
    if len(names) == 1 and len(values) > 1:
        return f"{names[0]} IN ({literals(value for (value,) in values)})"
    each_row = (
        " AND ".join(f"{name} = {literal(value)}" for name, value in zip(names, row, strict=True))
        for row in values
    )
    return " OR ".join(each_row)


def _in_sql(name: str) -> str:
    """Returns a column's name in SQL, with quotes only where it needs them."""
    with suppress(UsageError):  # It is a keyword.
        if re.fullmatch(r"[A-Za-z]\w*", name) and name in parse_row_filter(f"{name} = 1").needs:
            return name
    return quote(name)


def _is_a_moment(value: object) -> bool:
    return isinstance(value, str) and "-" in value and as_moment(value) is not None


def _can_be_written(value: object) -> bool:
    """Returns whether a sample's value is the data's own, and can stand in a command."""
    if isinstance(value, str):
        return value != HIDDEN and value.isprintable() and len(value) <= _LONGEST_VALUE
    return isinstance(value, int)
