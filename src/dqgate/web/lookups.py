"""What a route looks up from its request, and the error with which it refuses one."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from fastapi import Request
from starlette.exceptions import HTTPException

from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Record, UnknownRun
from dqgate.gate.ledger.transaction import MOST_PARAMETERS, Transaction
from dqgate.gate.ledger.waiver import UnknownWaiver
from dqgate.gate.service import GateService
from dqgate.gate.views.waivers import Waiver, waiver_with_id


class Refused(HTTPException):
    """A request is refused with this HTTP status and message."""


def gate_of(request: Request) -> GateService:
    gate: GateService = request.app.state.gate
    return gate


def context_of(request: Request) -> GateContext:
    return gate_of(request).context


def record_of(request: Request, gate_id: str) -> Record:
    """Returns the run with this id, or refuses the request with 404."""
    try:
        return context_of(request).ledger.run(gate_id)
    except UnknownRun as error:
        raise Refused(404, str(error)) from None


def records_of(context: GateContext, gate_ids: Sequence[str]) -> list[Record]:
    """Returns the finished runs with these ids, which may be more than one query takes."""
    records = []
    with context.ledger.reading() as transaction:
        for start in range(0, len(gate_ids), MOST_PARAMETERS):
            records += transaction.runs.with_ids(gate_ids[start : start + MOST_PARAMETERS])
    return records


def waiver_of(request: Request, waiver_id: str) -> Waiver:
    """Returns the waiver with this id, or refuses the request with 404."""
    try:
        return waiver_with_id(context_of(request), waiver_id)
    except UnknownWaiver as error:
        raise Refused(404, str(error)) from None


def require_dataset(context: GateContext, dataset: str) -> None:
    """Refuses the request with 404 unless the project or the ledger has this dataset."""
    if not context.has_dataset(dataset):
        raise Refused(404, "this store has no dataset of that name")


def dataset_names(context: GateContext) -> list[str]:
    """Returns the datasets of the project and of the ledger, in alphabetical order."""
    with reading_if_recorded(context) as transaction:
        recorded = transaction.partitions.datasets() if transaction else []
    return sorted({*context.project.datasets, *recorded}, key=lambda name: (name.casefold(), name))


def reading_if_recorded(context: GateContext) -> AbstractContextManager[Transaction | None]:
    """Opens a transaction, or yields None where opening one would create the ledger."""
    return context.ledger.reading() if context.ledger.exists() else nullcontext()
