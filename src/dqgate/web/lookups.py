"""What a route asks of its request, and how it says no."""

from fastapi import Request
from starlette.exceptions import HTTPException

from dqgate.errors import UsageError
from dqgate.gate.gate import Gate
from dqgate.gate.ledger.records import Record


class Refused(HTTPException):
    """Takes a status and a message."""


def gate_of(request: Request) -> Gate:
    gate: Gate = request.app.state.gate
    return gate


def record_of(request: Request, gate_id: str) -> Record:
    site = gate_of(request)._site
    site.ledger.exists()  # a ledger that is too new is no missing run
    try:
        return site.record(gate_id)
    except UsageError as error:
        raise Refused(404, str(error)) from None
