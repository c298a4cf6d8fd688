"""What every request passes before it reaches a route."""

import logging
import os
import re
import traceback
from collections.abc import Callable
from urllib.parse import parse_qs, urlsplit

from fastapi import Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dqgate.errors import UsageError
from dqgate.web.access import SESSION_SECONDS, Access, Identity, host_name, secrets_equal
from dqgate.web.lookups import Refused
from dqgate.web.pages.rendering import style_hash
from dqgate.web.refusals import refusal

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
_RUN_PAGE = re.compile(r"/runs/([0-9a-f]{1,32})")
_RETURN_SECONDS = 900  # for how long a sign-in leads back to the run that was asked for
_SIGN_IN = "Open your sign-in link, or send a token in the header `Authorization: Bearer TOKEN`."

log = logging.getLogger("dqgate")


class Guard:
    """Middleware that checks the host, the caller and the form, and adds security headers."""

    def __init__(self, app: ASGIApp, access: Access, base_url: str | None) -> None:
        self.app = app
        self.access = access
        public = urlsplit(base_url or "")
        self.hosts = {*_LOOPBACK, public.hostname, *map(host_name, access.hosts)} - {None}
        self.https_host = public.hostname if public.scheme == "https" else None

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
        cookie = self._cookie_for_host(request)
        if reads and scope["path"] == "/" and "token" in request.query_params:
            return await self._sign_in(request, cookie)(scope, receive, send)
        try:
            identity = request.state.identity = self._identify(request, cookie)
        except Refused as error:
            linked = _RUN_PAGE.fullmatch(scope["path"])
            if not (reads and linked):
                raise
            # A cookie remembers the run, so that signing in leads back to it.
            response = refusal(request, error)
            response.set_cookie(f"{cookie}_run", linked[1], _RETURN_SECONDS, httponly=True)
            return await response(scope, receive, send)
        if not reads:
            if not identity.may_decide:
                raise Refused(403, f"{identity.name} is a viewer, and may not decide.")
            body = await _body_of(request)
            _require_own_form(identity, body)
            receive = _replaying(body, receive)
        return await self.app(scope, receive, send)

    def _cookie_for_host(self, request: Request) -> str:
        """Refuses an unknown host, and returns the name of the session's cookie.

        The name has the port, so that two servers on one host keep their sessions apart.
        """
        host = request.headers.get("host", "")
        if host_name(host) not in self.hosts:
            raise Refused(400, "This server does not go by that name. Start it with --allow-host.")
        port = host.rpartition(":")[2]
        return f"dqgate_session_{port}" if port.isdecimal() else "dqgate_session"

    def _sign_in(self, request: Request, cookie: str) -> Response:
        """Exchanges the token in a sign-in link for a session's cookie."""
        # A + in a token that was pasted into the link arrives as a space.
        token = request.query_params["token"].strip().replace(" ", "+")
        if not self._look_up(self.access.by_token, token):
            raise Refused(401, f"That token is not valid. {_SIGN_IN}")
        linked = _RUN_PAGE.fullmatch(f"/runs/{request.cookies.get(f'{cookie}_run', '')}")
        response = RedirectResponse(linked[0] if linked else "/", 303)
        if linked:
            response.delete_cookie(f"{cookie}_run")
        session = self.access.session_for(token)
        secure = host_name(request.headers["host"]) == self.https_host
        # The cookie is lax, so that the link in a notice opens signed in.
        response.set_cookie(
            cookie, session, SESSION_SECONDS, httponly=True, samesite="lax", secure=secure
        )
        return response

    def _identify(self, request: Request, cookie: str) -> Identity:
        """Returns the caller, by a bearer token, a proxy's header or a session's cookie."""
        access = self.access
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        bearer = scheme.lower() == "bearer"
        identity = None
        if bearer:
            identity = self._look_up(access.by_token, token.strip())
        # A proxy may pass on a bearer token of its own.
        if not identity and access.user_header and request.client:
            names = map(_as_utf8, request.headers.getlist(access.user_header))
            identity = access.by_proxy(request.client.host, list(names))
        if not (identity or bearer) and cookie in request.cookies:
            identity = self._look_up(access.by_session, request.cookies[cookie])
        if not identity:
            raise Refused(401, f"That token is not valid. {_SIGN_IN}" if bearer else _SIGN_IN)
        return identity

    @staticmethod
    def _look_up(look_up: Callable[[str], Identity | None], secret: str) -> Identity | None:
        try:
            return look_up(secret)
        except UsageError as error:
            log.error("%s", error)
            raise Refused(503, "The server cannot read its tokens. Its log says why.") from None


def _as_utf8(header: str) -> str:
    try:
        return header.encode("latin-1").decode()
    except UnicodeError:
        return header


async def _body_of(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > LARGEST_BODY:
            raise Refused(413, f"A request may hold at most {LARGEST_BODY // 1024} KiB.")
    return body


def _require_own_form(identity: Identity, body: bytes) -> None:
    """Refuses a form that lacks the caller's CSRF token.

    A caller with a bearer token needs none, since a browser never sends such a token by itself.
    """
    if identity.csrf:
        sent = parse_qs(body.decode("latin-1")).get("csrf", [""])[0]
        if not secrets_equal(sent, identity.csrf):
            raise Refused(
                403,
                "This form is out of date, or came from another site. Reload the page and try "
                "again. A program needs a bearer token.",
            )


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Returns a `receive` that gives the application the body that was already read."""
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
