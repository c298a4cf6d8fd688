"""What a route looks up from its request, and the error with which it refuses one."""

from contextlib import AbstractContextManager, nullcontext

from fastapi import Request
from starlette.exceptions import HTTPException

from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Record, UnknownRun
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.service import GateService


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


def reading_if_recorded(context: GateContext) -> AbstractContextManager[Transaction | None]:
    """Opens a transaction, or yields None where opening one would create the ledger."""
    return context.ledger.reading() if context.ledger.exists() else nullcontext()
