"""Requests that end on time, and errors that hold neither the token nor the URL."""

import json
import ssl
import time
from functools import cache
from typing import Any, Self

import httpx

from dqgate.errors import UsageError
from dqgate.gate.notify.channels import Undelivered, unlogged
from dqgate.gate.settings.project import Endpoint, expanded
from dqgate.suite.resolve import PROJECT_FILE
from dqgate.wording import clipped, printable

_MOST_BYTES = 20_000_000
_OF_THE_WHOLE_SERVER = (401, 429, 502, 503, 504)
_OF_THE_BODY = (400, 409, 413, 422)
_HINTS = {
    401: "check the token",
    403: "the token lacks a permission",
    429: "too many requests",
}


@cache
def _trusted() -> ssl.SSLContext:
    """Loading the certificates takes longer than a request."""
    return httpx.create_ssl_context()


class Refused(Undelivered):
    """The service itself said no, in JSON. A proxy's error page is never taken for that."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message, outage=status in _OF_THE_WHOLE_SERVER)
        self.status = status
        self.is_final = status in _OF_THE_BODY  # the same request would be refused again


class Server:
    """Each request takes at most the endpoint's timeout, and all of them at most `seconds`."""

    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        self._timeout, self._deadline = endpoint.timeout, time.monotonic() + seconds
        self._token = expanded(endpoint.token or "").strip()
        self.url = expanded(endpoint.url).strip()
        if not self.url.startswith(("http://", "https://")):
            raise UsageError(f"a url in {PROJECT_FILE} must start with http:// or https://")
        if not all("!" <= character <= "~" for character in self._token):
            raise UsageError(f"a token in {PROJECT_FILE} has a character that no token has")
        self._client: httpx.Client | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.close()

    def ask(self, method: str, url: str, body: Any = None, **headers: str) -> Any:
        """The answer's JSON, or None where it has none. Raises `Undelivered`."""
        status, content = self._in_time(method, url, body, headers)
        try:
            answer = json.loads(content)
        except (ValueError, RecursionError):
            answer = None
        is_page = content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        if 200 <= status < 300 and not is_page:
            return answer
        fault = f"HTTP {status}" + (f", {_HINTS[status]}" if status in _HINTS else "")
        if is_page or 300 <= status < 400:
            fault += " with a web page or a redirect in place of the API's answer"
            raise Undelivered(fault, outage=status < 400 or status in _OF_THE_WHOLE_SERVER)
        if not isinstance(answer, dict):
            raise Undelivered(fault, outage=status in _OF_THE_WHOLE_SERVER)
        # What a server says of a login may quote any part of it.
        if status != 401 and isinstance(said := answer.get("message"), str):
            for secret in filter(None, [self._token, *self._token.split("."), self.url]):
                said = said.replace(secret, "***")
            fault += f": {clipped(printable(said), 200)}"
        raise Refused(status, fault)

    def _in_time(
        self, method: str, url: str, body: Any, headers: dict[str, str]
    ) -> tuple[int, bytes]:
        """In a thread, since a socket's timeout bounds neither DNS nor an answer drop by drop."""
        seconds = min(self._timeout, self._deadline - time.monotonic())
        outcome: list[tuple[int, bytes] | Exception] = []

        def request() -> None:
            try:
                outcome.append(self._exchange(method, url, body, headers))
            except Exception as error:
                outcome.append(error)

        if seconds > 0:
            unlogged(request, seconds)
        if not outcome or isinstance(outcome[0], httpx.TimeoutException):
            raise Undelivered(f"not done in {self._timeout:g} s", outage=True)
        if isinstance(outcome[0], Exception):  # its message may hold the URL
            raise Undelivered(type(outcome[0]).__name__, outage=True)
        return outcome[0]

    def _exchange(
        self, method: str, url: str, body: Any, headers: dict[str, str]
    ) -> tuple[int, bytes]:
        self._client = self._client or httpx.Client(timeout=self._timeout, verify=_trusted())
        kind = "application/json-patch+json" if method == "PATCH" else "application/json"
        headers = {"Accept": "application/json", "Content-Type": kind, **headers}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        sent, content = None if body is None else json.dumps(body), bytearray()
        with self._client.stream(method, url, content=sent, headers=headers) as reply:
            for piece in reply.iter_bytes():
                content += piece
                if len(content) > _MOST_BYTES:
                    raise OverflowError
            return reply.status_code, bytes(content)
