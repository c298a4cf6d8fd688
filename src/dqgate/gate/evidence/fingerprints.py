"""What tells an identical rerun, which inherits a decision, from any other."""

import hashlib
import json

from dqgate.engines.base import QueryError
from dqgate.errors import RunError
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.tables import cause_of
from dqgate.reports.model import Report

# What tells two failures apart. The rest of a check's details may vary with the clock.
_BINDING = ("violations", "evaluated", "groups_failed", "baseline_value", "missing", "extra")
_PRIME = 2**31 - 1  # so that the sum of four billion hashes fits 64 bits


def checksum(evaluation: Evaluation, job: Job) -> list[int] | None:
    """Of all rows, in any order. Counts alone would let other bad data inherit an approval."""
    if (measurer := evaluation.measurer) is None:
        return None
    cells = ", ".join(column.written for column in measurer.table.layout if not column.stand_in)
    select = f"SELECT count(*), sum(hash({cells}) % {_PRIME}) {measurer.rows('TRUE')}"
    try:
        return [int(total or 0) for total in measurer.engine.fetch(select).rows[0]]
    except QueryError as error:
        cause = cause_of(error, job)
        raise RunError(f"cannot take the table's checksum: {cause}") from None


def fingerprint(content: dict[str, str], report: Report) -> str:
    """Equal for identical reruns: the same bytes and refs, read and failing the same way."""
    reading = [report.options.get(name) for name in ("column", "constant", "where")]
    failures = [
        [
            check.name,
            check.severity,
            check.message if check.type == "matches_contract" else check.outcome,
            check.details.get("newest", check.details.get("value")),
            *(check.details.get(name) for name in _BINDING),
        ]
        for check in report.failures
    ]
    bound = json.dumps([content, report.suite_hash, reading, failures], sort_keys=True)
    return hashlib.sha256(bound.encode()).hexdigest()
