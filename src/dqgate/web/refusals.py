"""Turns an error into a response: JSON for programs, and a page for people."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from dqgate.errors import DqgateError
from dqgate.web.forms import form_of, page_after_sign_in
from dqgate.web.pages.rendering import page, status_of
from dqgate.wording import clipped, printable

_STATUS_BY_EXIT_CODE = {1: 409, 2: 400, 3: 503}
_ROUTES_FOR_PROGRAMS = {"api", "metrics", "health"}
EXPECTED_ERRORS = (HTTPException, RequestValidationError, DqgateError)


def refusal(request: Request, error: Exception) -> Response:
    """Returns the response for an error."""
    status, message = _status_and_message(error)
    message = "\n".join(map(printable, message.split("\n")))
    if is_for_programs(request):
        response: Response = JSONResponse({"error": message}, status)
    else:
        status = status_of(error) if isinstance(error, DqgateError) else status
        response = _error_page(request, status, message)
    response.headers.update(getattr(error, "headers", None) or {})
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def is_for_programs(request: Request) -> bool:
    _, _, path = request.scope["path"].partition("/")
    first_segment, _, _ = path.partition("/")
    return first_segment in _ROUTES_FOR_PROGRAMS


def _error_page(request: Request, status: int, message: str) -> Response:
    """Returns an error's page, with what was typed into a refused form, and the way on."""
    identity = getattr(request.state, "identity", None)
    form = form_of(request)
    needs_sign_in = status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS)
    is_viewer = bool(identity and not identity.may_decide)
    # A token cannot give a proxy's user another role, since the proxy's header comes first.
    may_change_token = bool(identity and identity.may_sign_out)
    needs_reviewer = status == HTTPStatus.FORBIDDEN and is_viewer and may_change_token
    takes_tokens = request.app.state.access.takes_tokens
    return page(
        request,
        "error.html",
        status,
        title="Sign in" if needs_sign_in else HTTPStatus(status).phrase.capitalize(),
        message=message,
        form=form,
        may_be_recorded=status >= 500 and getattr(request.state, "reached_route", False),
        asks_for_token=takes_tokens and (needs_sign_in or needs_reviewer),
        after_sign_in=page_after_sign_in(request, form),
        offers_return=not is_viewer,
    )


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
