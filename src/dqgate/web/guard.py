"""What every request passes before it reaches a route."""

import logging
import os
import traceback
from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dqgate.web.access import Access, host_name
from dqgate.web.callers import Callers
from dqgate.web.forms import FormFields, is_from_another_site, require_own_form
from dqgate.web.lookups import Refused
from dqgate.web.pages.rendering import style_hash
from dqgate.web.refusals import refusal
from dqgate.web.sign_in import SignIn

HEALTH = "/health"
LARGEST_BODY = 128 * 1024  # the longest reason fits, however it is escaped
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'self' '{style_hash()}'; "
    "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}

log = logging.getLogger("dqgate")


class Guard:
    """Middleware that checks the host, the caller and the form, and adds security headers."""

    def __init__(self, app: ASGIApp, access: Access, base_url: str | None) -> None:
        self.app = app
        public = urlsplit(base_url or "")
        self.hosts = {*_LOOPBACK, public.hostname, *map(host_name, access.hosts)} - {None}
        self.callers = Callers(access)
        self.sign_in = SignIn(self.callers, public)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request = Request(scope, receive)
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            return await self._admit(request, send_with_headers)
        except ClientDisconnect:
            return None
        except Refused as error:
            response = refusal(request, error)
        except Exception as error:  # Its message may hold data or a password.
            bug = f"a bug in dqgate ({type(error).__name__})"
            log.error("%s. Set DQGATE_DEBUG=1 for a traceback to report", bug)
            if os.environ.get("DQGATE_DEBUG"):
                traceback.print_exception(error)
            if started:  # The server drops the connection, so half a download shows as failed.
                return None
            response = refusal(request, Refused(500, bug))
        return await response(scope, receive, send_with_headers)

    async def _admit(self, request: Request, send: Send) -> None:
        """Passes the request on to the application, or raises `Refused`."""
        scope = request.scope
        receive = request.receive
        reads = request.method in ("GET", "HEAD")
        if reads and scope["path"] == HEALTH:  # A probe has no token, and calls by address.
            return await self.app(scope, receive, send)
        if not reads:  # The form is read first, so that every refusal can show what was typed.
            receive = _replaying(await _read_form(request), receive)
        if host_name(request.headers.get("host", "")) not in self.hosts:
            raise Refused(400, "This server does not go by that name. Start it with --allow-host.")
        if response := self.sign_in.answer(request):
            return await response(scope, receive, send)
        try:
            identity = request.state.identity = self.callers.identify(request)
        except Refused as error:
            response = refusal(request, error)
            self.sign_in.remember_run(request, response)
            return await response(scope, receive, send)
        if not reads:
            if not identity.may_decide:
                raise Refused(403, f"{identity.name} is a viewer, and may not decide.")
            # A bearer token needs no CSRF token, since a browser never sends one by itself.
            if identity.csrf:
                require_own_form(request, identity.csrf)
        request.state.reached_route = True
        return await self.app(scope, receive, send)


async def _read_form(request: Request) -> bytes:
    """Returns the request's body, and keeps its fields as `request.state.form`."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY:
            break
    if is_from_another_site(request):  # No page shows its text as if the user had typed it.
        request.state.form = FormFields()
    elif len(body) > LARGEST_BODY:
        request.state.form = FormFields.reason_only(body[:LARGEST_BODY])
    else:
        request.state.form = FormFields.parse(body)
    if len(body) > LARGEST_BODY:
        raise Refused(413, f"A request may hold at most {LARGEST_BODY // 1024} KiB.")
    return body


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Returns a `receive` that gives the application the body that was already read."""
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
