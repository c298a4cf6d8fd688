"""`/sign-in`, `/?token=` and `/sign-out`, which the guard answers before it knows the caller."""

import re
from urllib.parse import SplitResult

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from dqgate.web.access import host_name
from dqgate.web.callers import Callers, cookie_name, session_of
from dqgate.web.forms import FormFields, is_from_another_site, page_after_sign_in, require_own_form
from dqgate.web.lookups import Refused
from dqgate.web.pages.rendering import page
from dqgate.web.sessions import SESSION_SECONDS

_RUN_PAGE = re.compile(r"/runs/([0-9a-f]{1,32})")
_RETURN_SECONDS = 900  # for how long a sign-in link leads back to the run that was asked for


class SignIn:
    """Starts and ends sessions. `public` is the site's `base_url`, whose parts may be empty."""

    def __init__(self, callers: Callers, public: SplitResult) -> None:
        self._callers = callers
        self._access = callers.access
        self._public = public

    def answer(self, request: Request) -> Response | None:
        """Returns the response to a request to sign in or out, and None for any other."""
        match request.method, request.scope["path"]:
            case "GET" | "HEAD", "/" if "token" in request.query_params:
                return self._by_link(request)
            case "GET" | "HEAD", "/sign-in":
                return self._form_page(request)
            case "POST", "/sign-in":
                return self._by_form(request)
            case "POST", "/sign-out":
                return self._sign_out(request)
        return None

    def remember_run(self, request: Request, response: Response) -> None:
        """Notes in a cookie which run's page was refused, so that a sign-in link leads back."""
        linked = _RUN_PAGE.fullmatch(request.scope["path"])
        if linked and request.method in ("GET", "HEAD"):
            response.set_cookie(_run_cookie(request), linked[1], _RETURN_SECONDS, httponly=True)

    def _form_page(self, request: Request) -> Response:
        try:
            self._callers.identify(request)
        except Refused as error:
            if error.status_code != 401:
                raise
            return page(
                request,
                "sign_in.html",
                title="Signed out" if "out" in request.query_params else "Sign in",
                message=error.detail,
                asks_for_token=self._access.takes_tokens,
            )
        return RedirectResponse("/", 303)

    def _by_link(self, request: Request) -> Response:
        # A + in a token that was pasted into the link arrives as a space.
        session = self._start(request, request.query_params["token"].strip().replace(" ", "+"))
        linked = _RUN_PAGE.fullmatch(f"/runs/{request.cookies.get(_run_cookie(request), '')}")
        response = RedirectResponse(linked[0] if linked else "/", 303)
        return self._with_cookie(request, response, session)

    def _by_form(self, request: Request) -> Response:
        self._require_own_page(request)
        form: FormFields = request.state.form
        _, _, token = form.get("token").rpartition("/?token=")  # A whole link may be pasted.
        session = self._start(request, token.strip())
        if not form.carried:
            redirect = RedirectResponse(page_after_sign_in(request, form), 303)
            return self._with_cookie(request, redirect, session)
        request.state.identity = self._access.by_session(session)
        response = page(request, "signed_in.html", form=form)
        return self._with_cookie(request, response, session)

    def _sign_out(self, request: Request) -> Response:
        """Ends the request's session. This works even while the tokens cannot be read."""
        self._require_own_page(request)
        session = session_of(request)
        if owner := self._access.sessions.owner_of(session):
            require_own_form(request, self._access.csrf_for(owner))
            if not self._access.sessions.end(session):
                raise Refused(
                    503,
                    "You are signed out, but the server could not save that, so a restart may "
                    "bring the session back. Its log says which file to delete.",
                )
        response = RedirectResponse("/sign-in?out", 303)
        if session:
            response.delete_cookie(cookie_name(request), secure=self._is_https(request))
        return response

    def _start(self, request: Request, token: str) -> str:
        """Exchanges a token for a session, which replaces the one that the browser has."""
        self._callers.by_token(request, token)
        self._access.sessions.end(session_of(request))
        return self._access.session_for(token)

    def _with_cookie(self, request: Request, response: Response, session: str) -> Response:
        if _run_cookie(request) in request.cookies:
            response.delete_cookie(_run_cookie(request))
        response.set_cookie(
            cookie_name(request),
            session,
            SESSION_SECONDS,
            httponly=True,
            samesite="lax",  # The link in a notice then opens signed in.
            secure=self._is_https(request),
        )
        return response

    def _is_https(self, request: Request) -> bool:
        is_public_host = host_name(request.headers["host"]) == self._public.hostname
        return is_public_host and self._public.scheme == "https"

    def _require_own_page(self, request: Request) -> None:
        """Refuses another site's form, which could sign a visitor in under someone else's name.

        Before a sign-in there is no CSRF token. A browser sends `Sec-Fetch-Site` only to HTTPS and
        loopback addresses, and elsewhere `Origin` shows whose page it was.
        """
        headers = request.headers
        if "sec-fetch-site" in headers or "origin" not in headers:
            is_own = not is_from_another_site(request)
        else:
            _, _, origin = headers["origin"].lower().partition("://")
            own = {headers["host"].lower(), self._public.netloc.lower()} - {""}
            is_own = origin in own
        if not is_own:
            raise Refused(403, "This form came from another site. Open this site, and try again.")


def _run_cookie(request: Request) -> str:
    return f"{cookie_name(request)}_run"
