"""An error as JSON for programs, and as a page for people."""

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from dqgate.web import pages


class Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def refusal(request: Request, status: int, message: str) -> Response:
    if request.scope["path"].split("/")[1:2] in (["api"], ["metrics"], ["health"]):
        response: Response = JSONResponse({"error": message}, status)
    else:
        response = pages.error_page(request, status, message)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
