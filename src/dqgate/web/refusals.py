"""Turns an error into a response: JSON for programs, and a page for people."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from dqgate.errors import DqgateError
from dqgate.web import pages
from dqgate.wording import clipped, printable

_STATUS_BY_EXIT_CODE = {1: 409, 2: 400, 3: 503}
_ROUTES_FOR_PROGRAMS = {"api", "metrics", "health"}
EXPECTED_ERRORS = (HTTPException, RequestValidationError, DqgateError)


def refusal(request: Request, error: Exception) -> Response:
    """Returns the response for an error."""
    status, message = _status_and_message(error)
    message = "\n".join(map(printable, message.split("\n")))
    _, _, path = request.scope["path"].partition("/")
    first_segment, _, _ = path.partition("/")
    if first_segment in _ROUTES_FOR_PROGRAMS:
        response: Response = JSONResponse({"error": message}, status)
    else:
        status = pages.status_of(error) if isinstance(error, DqgateError) else status
        response = pages.error_page(request, status, message)
    response.headers.update(getattr(error, "headers", None) or {})
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, DqgateError):
        return _STATUS_BY_EXIT_CODE[error.exit_code], str(error)
    assert isinstance(error, RequestValidationError)
    fault = error.errors()[0]
    if fault["type"] == "json_invalid" or tuple(fault["loc"]) == ("body",):
        return 422, 'send JSON such as {"reason": "..."}, with Content-Type: application/json'
    place = clipped(".".join(map(str, fault["loc"][1:])), 100)
    return 422, f"{place}: {fault['msg'].removeprefix('Value error, ')}"
