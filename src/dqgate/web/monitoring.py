"""The health route, and metrics in Prometheus's text format."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from dqgate.errors import DqgateError
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import start_of
from dqgate.gate.views.absences import MISSING
from dqgate.gate.views.status import PartitionStatus, status, time_order
from dqgate.web.api import BEARER
from dqgate.web.documents import Health, errors
from dqgate.web.guard import HEALTH
from dqgate.web.lookups import Refused, context_of

_VERDICTS = ("PASS", "WARN", "FAIL")  # best first
_GAUGES = {
    "status": "1 for the worst verdict on the dataset's newest date or period, and else 0.",
    "quarantined": "Partitions that await a decision.",
    "held_rows": "Rows that were held back from published data, and await a decision.",
    "waivers": "Waivers in force.",
    "stale": "Partitions whose data is built on data that has been replaced.",
    "missing_dates": "Dates from the newest run's on with data that was due and never arrived.",
    "missing_partitions": "The dates, periods and parts that never arrived on those dates.",
    "run_age_seconds": "Time since the last run of the newest date or period finished.",
    "released_age_seconds": "Time since the newest released date (in UTC) or period began.",
}
Sample = tuple[str, str, float]  # a gauge, its labels besides the dataset, and its value

log = logging.getLogger("dqgate")
router = APIRouter()


@router.head(HEALTH, include_in_schema=False)  # FastAPI adds none, and many probes send it
@router.get(HEALTH, responses=errors(503))
def health(request: Request) -> Health:
    """Whether the ledger answers. It needs no token."""
    ledger = context_of(request).ledger
    try:
        if ledger.exists():
            with ledger.reading():
                pass
    except DqgateError as error:  # Anyone may call this, so the cause goes only to the log.
        log.error("%s", error)
        raise Refused(503, "the ledger cannot be read") from None
    return Health(status="ok")


@router.get(
    "/metrics",
    dependencies=[BEARER],
    response_class=PlainTextResponse,
    responses=errors(400, 401, 503),
)
def metrics(request: Request) -> PlainTextResponse:
    """Status and age per dataset, for Prometheus."""
    lines = {
        name: [f"# HELP dqgate_dataset_{name} {meaning}", f"# TYPE dqgate_dataset_{name} gauge"]
        for name, meaning in _GAUGES.items()
    }
    for dataset, (name, labels, value) in _samples(context_of(request)):
        # No character of a dataset's id needs escaping.
        lines[name].append(f'dqgate_dataset_{name}{{dataset="{dataset}"{labels}}} {value:.0f}')
    text = "".join(f"{line}\n" for gauge in lines.values() for line in gauge)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


def _samples(context: GateContext) -> list[tuple[str, Sample]]:
    """Returns the value of each gauge, each with its dataset."""
    now = datetime.now(UTC)
    by_dataset: dict[str, list[PartitionStatus]] = {name: [] for name in context.project.datasets}
    for line in status(context, None, 1, now):
        by_dataset.setdefault(line.dataset_id, []).append(line)
    found = [(name, sample) for name, lines in by_dataset.items() for sample in _counts(lines)]
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            for name in by_dataset:
                found += [(name, sample) for sample in _ages(transaction, name, now)]
    return found


def _counts(lines: list[PartitionStatus]) -> Iterator[Sample]:
    newest = max((time_order(line) for line in lines if line.quality_status), default=None)
    verdicts = [
        one.quality_status for one in lines if time_order(one) == newest and one.quality_status
    ]
    worst = max(verdicts, key=_VERDICTS.index, default=None)
    for verdict in _VERDICTS:
        yield "status", f',status="{verdict}"', verdict == worst
    yield "quarantined", "", sum(line.state == "quarantined" for line in lines)
    yield "held_rows", "", sum(line.rows_held for line in lines if line.held_state == "held")
    yield "waivers", "", sum(one.state == "in force" for line in lines for one in line.waivers)
    yield "stale", "", sum(line.stale for line in lines)
    missing = [line.as_of_date for line in lines if line.state == MISSING]
    yield "missing_dates", "", len(set(missing))
    yield "missing_partitions", "", len(missing)


def _ages(transaction: Transaction, dataset: str, now: datetime) -> Iterator[Sample]:
    if finished_at := transaction.partitions.newest_date_finished_at(dataset):
        yield "run_age_seconds", "", (now - datetime.fromisoformat(finished_at)).total_seconds()
    if released := transaction.partitions.newest_released_date(dataset):
        yield "released_age_seconds", "", (now - start_of(released)).total_seconds()
