"""Hashes that identify a run's data and failures. A rerun with equal ones inherits a decision."""

import hashlib
import json

from dqgate.checks.registry import traits_of
from dqgate.engines.base import QueryError
from dqgate.errors import RunError
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.job import Job
from dqgate.gate.ledger.records import UPSTREAM_GUARD
from dqgate.reports.model import Report

# These guards measure nothing, so their messages tell their failures apart.
_GUARDS_BY_MESSAGE = ("matches_contract", UPSTREAM_GUARD)
_PRIME = 2**31 - 1  # so that the sum of four billion hashes fits 64 bits


def checksum(evaluation: Evaluation, job: Job, by_position: bool = False) -> list[int] | None:
    """Returns the count and a hash of a table's rows, in any order, or None if it is unreadable.

    Counts alone would let other bad data inherit an approval. Spark's hash covers the columns'
    names in SQL, which depend on the suite unless they are named `by_position`.
    """
    if (measurer := evaluation.measurer) is None:
        return None
    cells = [column.written for column in measurer.table.layout if not column.stand_in]
    rows = measurer.table.name
    if by_position:
        renamed = {f"c{position}": cell for position, cell in enumerate(cells)}
        listed = ", ".join(f"{cell} AS {name}" for name, cell in renamed.items())
        cells, rows = list(renamed), f"(SELECT {listed} FROM {rows}) AS renamed"
    select = f"SELECT count(*), sum(hash({', '.join(cells)}) % {_PRIME}) FROM {rows}"
    try:
        return [int(total or 0) for total in measurer.engine.fetch(select).rows[0]]
    except QueryError as error:
        cause = cause_of(error, job)
        raise RunError(f"cannot take the table's checksum: {cause}") from None


def fingerprint(content: dict[str, str], report: Report) -> str:
    """Returns a hash that is equal for the same bytes and refs, read and failing the same way."""
    reading = [report.options.get(name) for name in ("column", "constant", "where")]
    if "read" in report.options:  # Without `--read`, a run keeps the hash that approvals bind to.
        reading.append(report.options["read"])
    failures = [
        [
            check.name,
            check.severity,
            check.message if check.type in _GUARDS_BY_MESSAGE else check.outcome,
            *traits_of(check.type).approval_facts(check.details),
        ]
        for check in report.failures
    ]
    facts = json.dumps([content, report.suite_hash, reading, failures], sort_keys=True)
    return hashlib.sha256(facts.encode()).hexdigest()
