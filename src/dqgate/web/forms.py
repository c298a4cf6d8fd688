"""A posted form as the guard sees it: whose it is, what was typed, and where it may lead."""

import re
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, quote, unquote_plus

from fastapi import Request

from dqgate.web.access import secrets_equal
from dqgate.web.lookups import Refused

# A POST to one of these pages only shows the page with the fields filled in, and never decides.
_PAGES_WITH_FORMS = re.compile(r"/(runs/[0-9a-f]{1,32}|queue|waivers(/new|/w[0-9a-f]{8})?)?")
# A browser takes //host and /\host for another site, and ignores tabs and line breaks in between.
_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
_NOT_CARRIED = ("csrf", "token", "after_sign_in")


@dataclass(frozen=True)
class FormFields:
    """The fields of a form, in their order. A name may repeat."""

    fields: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @classmethod
    def parse(cls, body: bytes) -> Self:
        return cls(tuple(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)))

    @classmethod
    def reason_only(cls, start_of_body: bytes) -> Self:
        """Returns what arrived of the reason in a form that was cut off."""
        return cls((("reason", cls.parse(start_of_body).reason),))

    def get(self, name: str) -> str:
        return next((value for key, value in self.fields if key == name), "")

    @property
    def reason(self) -> str:
        return self.get("reason")

    @property
    def back(self) -> str | None:
        """The page that held the form, if it is one to which the fields can safely be posted."""
        address = local_address(self.get("back"))
        if address and _PAGES_WITH_FORMS.fullmatch(re.split("[?#]", address)[0]):
            return address
        return None

    @property
    def carried(self) -> list[tuple[str, str]]:
        """The fields that are taken along to a sign-in, and back to the form's page."""
        if not (self.reason or self.back):
            return []
        return [(name, value) for name, value in self.fields if name not in _NOT_CARRIED]


def local_address(text: str) -> str | None:
    """Returns an address on this site without any token in its query, or None for any other."""
    if not _LOCAL_ADDRESS.fullmatch(text):
        return None
    path, _, query = text.partition("?")
    pairs = [pair for pair in query.split("&") if unquote_plus(pair.partition("=")[0]) != "token"]
    query = "&".join(pairs)
    return f"{path}?{query}" if query else path


def page_after_sign_in(request: Request, form: FormFields) -> str:
    """Returns the page to which a sign-in leads: the one that was asked for, or the overview."""
    if request.method not in ("GET", "HEAD"):
        return local_address(form.get("after_sign_in")) or "/"
    query = quote(request.scope["query_string"], safe="%&=+")
    return local_address(f"{quote(request.scope['path'])}?{query}") or "/"


def is_from_another_site(request: Request) -> bool:
    """Returns whether the browser says that a page of another origin made this request."""
    return request.headers.get("sec-fetch-site") in ("cross-site", "same-site")


def require_own_form(request: Request, csrf: str) -> None:
    """Refuses a form that another site sent, or that lacks the caller's CSRF token."""
    if is_from_another_site(request) or not secrets_equal(request.state.form.get("csrf"), csrf):
        raise Refused(
            403,
            "This form is out of date, or came from another site. Open its page again. "
            "A program needs a bearer token.",
        )
