"""Requests that end on time, and errors that hold neither the token nor the URL."""

import json
import time
from typing import Any, Self

import httpx

from dqgate.errors import UsageError
from dqgate.gate.notify.certificates import ssl_context
from dqgate.gate.notify.deadline import DeadlinePassed, within_deadline
from dqgate.gate.notify.destination import Undelivered
from dqgate.gate.settings.project import Endpoint
from dqgate.gate.settings.variables import expanded
from dqgate.suite.resolve import PROJECT_FILE
from dqgate.wording import clipped, printable

_MOST_BYTES = 20_000_000
_OUTAGE_STATUSES = (401, 429, 502, 503, 504)
_INVALID_BODY_STATUSES = (400, 409, 413, 422)
_HINTS = {
    401: "check the token",
    403: "the token lacks a permission",
    429: "too many requests",
}


class RequestRefused(Undelivered):
    """The service itself said no, in JSON. A proxy's error page is never taken for that."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message, outage=status in _OUTAGE_STATUSES)
        self.status = status
        self.is_final = status in _INVALID_BODY_STATUSES  # the same request would be refused again


class Server:
    """Each request takes at most the endpoint's timeout, and all of them at most `seconds`."""

    def __init__(self, endpoint: Endpoint, seconds: float) -> None:
        self._timeout = endpoint.timeout
        self._deadline = time.monotonic() + seconds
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

    def request(self, method: str, url: str, body: Any = None, **headers: str) -> Any:
        """Returns the answer's JSON, or None where it has none. Raises `Undelivered`."""
        status, content = self._in_time(method, url, body, headers)
        try:
            answer = json.loads(content)
        except (ValueError, RecursionError):
            answer = None
        is_page = content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        if 200 <= status < 300 and not is_page:
            return answer
        fault = f"HTTP {status}"
        if status in _HINTS:
            fault += f", {_HINTS[status]}"
        if is_page or 300 <= status < 400:
            fault += " with a web page or a redirect in place of the API's answer"
            raise Undelivered(fault, outage=status < 400 or status in _OUTAGE_STATUSES)
        if not isinstance(answer, dict):
            raise Undelivered(fault, outage=status in _OUTAGE_STATUSES)
        # What a server says of a login may quote any part of it.
        if status != 401 and isinstance(said := answer.get("message"), str):
            for secret in filter(None, [self._token, *self._token.split("."), self.url]):
                said = said.replace(secret, "***")
            fault += f": {clipped(printable(said), 200)}"
        raise RequestRefused(status, fault)

    def _in_time(
        self, method: str, url: str, body: Any, headers: dict[str, str]
    ) -> tuple[int, bytes]:
        """Returns the answer's status and content, within the time that is left."""
        seconds = min(self._timeout, self._deadline - time.monotonic())
        try:
            return within_deadline(seconds, lambda: self._exchange(method, url, body, headers))
        except (DeadlinePassed, httpx.TimeoutException):
            raise Undelivered(f"not done in {self._timeout:g} s", outage=True) from None
        except Exception as error:  # Its message may hold the URL.
            raise Undelivered(type(error).__name__, outage=True) from None

    def _exchange(
        self, method: str, url: str, body: Any, headers: dict[str, str]
    ) -> tuple[int, bytes]:
        self._client = self._client or httpx.Client(timeout=self._timeout, verify=ssl_context())
        kind = "application/json-patch+json" if method == "PATCH" else "application/json"
        headers = {"Accept": "application/json", "Content-Type": kind, **headers}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        sent = None if body is None else json.dumps(body)
        content = bytearray()
        with self._client.stream(method, url, content=sent, headers=headers) as reply:
            for piece in reply.iter_bytes():
                content += piece
                if len(content) > _MOST_BYTES:
                    raise OverflowError
            return reply.status_code, bytes(content)
