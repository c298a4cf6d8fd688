"""Finds out who sent a request, and limits how many wrong tokens a caller may try."""

import logging
from collections.abc import Callable

from fastapi import Request

from dqgate.errors import UsageError
from dqgate.web.access import Access, Identity
from dqgate.web.attempts import FailedAttempts, source_of
from dqgate.web.lookups import Refused
from dqgate.web.refusals import is_for_programs
from dqgate.wording import counted

log = logging.getLogger("dqgate")


def cookie_name(request: Request) -> str:
    """Returns the name of the session's cookie.

    The name has the port, so that two servers on one host keep their sessions apart.
    """
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"dqgate_session_{port}" if port.isdecimal() else "dqgate_session"


def session_of(request: Request) -> str:
    return request.cookies.get(cookie_name(request), "")


class Callers:
    """Identifies the callers of one server. Every token that they send is checked here."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._failed = FailedAttempts()

    def identify(self, request: Request) -> Identity:
        """Returns the caller, by a bearer token, a proxy's header or a session's cookie."""
        proxy_user = self._proxy_user(request)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            try:
                return self.by_token(request, token.strip())
            except Refused as error:
                # A proxy may pass on a bearer token of its own.
                if not proxy_user or error.status_code not in (401, 429):
                    raise
        identity = proxy_user or _look_up(self.access.by_session, session_of(request))
        if not identity:
            raise Refused(401, f"You are not signed in. {self.how_to_sign_in(request)}")
        return identity

    def by_token(self, request: Request, token: str) -> Identity:
        """Returns a token's holder. While the limit holds, a right token is refused too."""
        if not self.access.takes_tokens:
            raise Refused(401, self.how_to_sign_in(request))
        source = self._source(request)
        if wait := self._failed.seconds_to_wait(source, token):
            message = f"There were too many wrong tokens. Try again in {counted(wait, 'second')}."
            raise Refused(429, message, {"Retry-After": str(wait)})
        identity = _look_up(self.access.by_token, token)
        if not identity:
            self._failed.add(source, token)
            raise Refused(401, f"That token is not valid. {self.how_to_sign_in(request)}")
        return identity

    def how_to_sign_in(self, request: Request) -> str:
        if not self.access.takes_tokens:
            return (
                "This site takes no tokens. Its proxy signs people in, and named nobody for this "
                "request. Open the site at the proxy's address."
            )
        if is_for_programs(request):
            return "Send a token in the header `Authorization: Bearer TOKEN`."
        if self.access.token_is_made_at_start:
            return "Paste the link that `dqgate serve` printed when it last started, or its token."
        return "Enter your token."

    def _source(self, request: Request) -> str:
        """Returns whom a wrong token counts against: the proxy's user, or else the peer."""
        if proxy_user := self._proxy_user(request):
            return f"user {proxy_user.name}"
        return source_of(request.client.host if request.client else "")

    def _proxy_user(self, request: Request) -> Identity | None:
        if not (self.access.user_header and request.client):
            return None
        names = map(_as_utf8, request.headers.getlist(self.access.user_header))
        return self.access.by_proxy(request.client.host, list(names))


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
