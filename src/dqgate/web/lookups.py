"""What a route asks of its request, and how it says no."""

from fastapi import Request
from starlette.exceptions import HTTPException

from dqgate.gate.gate import Gate
from dqgate.gate.ledger.records import Record, UnknownRun


class Refused(HTTPException):
    """Takes a status and a message."""


def gate_of(request: Request) -> Gate:
    gate: Gate = request.app.state.gate
    return gate


def record_of(request: Request, gate_id: str) -> Record:
    try:
        return gate_of(request)._site.record(gate_id)
    except UnknownRun as error:
        raise Refused(404, str(error)) from None
