"""The checks that a dataset has now, by the report of its newest run."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from dqgate.errors import Blocked
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.queries.standings import Standing
from dqgate.reports import phrases

_MOST_REPORTS_TRIED = 5


class ListedChecks(NamedTuple):
    run: Standing
    labels: dict[str, str]  # PASS, WARN, FAIL, SKIP or ERROR, by name, the failures first


def listed_checks(context: GateContext, oldest_first: Sequence[Standing]) -> ListedChecks | None:
    """Returns the checks of the newest of these runs whose report is not damaged."""
    for run in reversed(oldest_first[-_MOST_REPORTS_TRIED:]):
        with suppress(Blocked):
            report = Evidence(context.store, context.ledger.run(run.gate_id)).report()
            ordered = [*report.failures, *(check for check in report.checks if check.passed)]
            return ListedChecks(run, {check.name: phrases.label(check) for check in ordered})
    return None
