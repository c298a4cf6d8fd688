"""The health route, and metrics in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from sqlalchemy import func, select
from sqlalchemy.engine import Connection

from dqgate.errors import DqgateError
from dqgate.gate.context import GateContext, log
from dqgate.gate.ledger.records import CURRENT, LATEST
from dqgate.gate.ledger.tables import partitions, runs
from dqgate.gate.views.status import MISSING, PartitionStatus, status
from dqgate.web.api import BEARER
from dqgate.web.documents import Health, errors
from dqgate.web.guard import HEALTH
from dqgate.web.lookups import Refused, gate_of

_VERDICTS = ("PASS", "WARN", "FAIL")
_GAUGES = {
    "status": "1 for the worst verdict on the dataset's newest date, and 0 for the others.",
    "quarantined": "Partitions that await a decision.",
    "missing_dates": "Dates after the newest run's that were due and never arrived.",
    "run_age_seconds": "Time since the last run of the newest date finished.",
    "released_age_seconds": "Time since the newest date with released data began, in UTC.",
}
Sample = tuple[str, str, float]  # a gauge, its labels besides the dataset, and its value

router = APIRouter()


@router.head(HEALTH, include_in_schema=False)  # FastAPI adds none, and many probes send it
@router.get(HEALTH, responses=errors(503))
def health(request: Request) -> Health:
    """Whether the ledger answers. It needs no token."""
    ledger = gate_of(request)._site.ledger
    try:
        if ledger.exists():
            with ledger.reading():
                pass
    except DqgateError as error:  # anyone may call, so the cause is for the log alone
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
    for dataset, (name, labels, value) in _samples(gate_of(request)._site):
        # No character of a dataset's id needs escaping.
        lines[name].append(f'dqgate_dataset_{name}{{dataset="{dataset}"{labels}}} {value:.0f}')
    text = "".join(f"{line}\n" for gauge in lines.values() for line in gauge)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


def _samples(site: GateContext) -> list[tuple[str, Sample]]:
    now = datetime.now(UTC)
    shown = defaultdict[str, list[PartitionStatus]](list, {n: [] for n in site.project.datasets})
    for line in status(site, None, 1, now):
        shown[line.dataset_id].append(line)
    found = [(name, sample) for name, lines in shown.items() for sample in _counts(lines)]
    if site.ledger.exists():
        with site.ledger.reading() as connection:
            found += [(name, sample) for name in shown for sample in _ages(connection, name, now)]
    return found


def _counts(lines: list[PartitionStatus]) -> Iterator[Sample]:
    judged = [(x.as_of_date, _VERDICTS.index(x.quality_status)) for x in lines if x.quality_status]
    for rank, verdict in enumerate(_VERDICTS):
        yield "status", f',status="{verdict}"', bool(judged) and max(judged)[1] == rank
    yield "quarantined", "", sum(line.state == "quarantined" for line in lines)
    yield "missing_dates", "", sum(line.state == MISSING for line in lines)


def _ages(connection: Connection, dataset: str, now: datetime) -> Iterator[Sample]:
    own = partitions.c.dataset == dataset
    newest = connection.scalar(select(func.max(partitions.c.as_of)).where(own))
    finished = connection.scalar(
        select(func.max(runs.c.finished_at))
        .select_from(LATEST)
        .where(own, partitions.c.as_of == newest)
    )
    released = connection.scalar(
        select(partitions.c.as_of)
        .select_from(CURRENT)
        .where(own, ~runs.c.closed_day)
        .order_by(partitions.c.as_of.desc())
        .limit(1)
    )
    for name, moment in (("run_age_seconds", finished), ("released_age_seconds", released)):
        if moment:
            since = datetime.fromisoformat(moment).replace(tzinfo=UTC)
            yield name, "", (now - since).total_seconds()
