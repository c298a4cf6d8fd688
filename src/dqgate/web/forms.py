"""A posted form: whose it is, what was typed, and where it may lead."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Self
from urllib.parse import parse_qsl, quote, unquote_plus

from fastapi import Depends, Request

from dqgate.errors import UsageError
from dqgate.gate.ledger.records import recordable
from dqgate.web.access import secrets_equal
from dqgate.web.lookups import Refused

# A POST to one of these pages only shows the page with the fields filled in, and never decides.
_PAGES_WITH_FORMS = re.compile(r"/(runs/[0-9a-f]{1,32}|queue|waivers/new|waivers/w[0-9a-f]{8})")
# A browser takes //host and /\host for another site, and ignores tabs and line breaks in between.
_LOCAL_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
_NOT_CARRIED = ("csrf", "token", "after_sign_in")


@dataclass(frozen=True)
class FormFields:
    """The fields of a form, in their order. A name may repeat."""

    fields: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    is_utf8: bool = True  # A form that is not can be shown again, but not recorded.

    @classmethod
    def parse(cls, body: bytes) -> Self:
        try:
            return cls(tuple(parse_qsl(body.decode(), keep_blank_values=True, errors="strict")))
        except UnicodeDecodeError:
            return cls(tuple(parse_qsl(body.decode(errors="replace"))), is_utf8=False)

    @classmethod
    def reason_only(cls, start_of_body: bytes) -> Self:
        """Returns what arrived of the reason in a form that was cut off."""
        return cls((("reason", cls.parse(start_of_body).reason),))

    def get(self, name: str) -> str:
        """Returns a field's text, or "" if the form lacks it."""
        return next((value for key, value in self.fields if key == name), "")

    def words(self, name: str) -> list[str]:
        """Returns the distinct words in all fields of a name. One checkbox may hold several."""
        texts = (value for key, value in self.fields if key == name)
        return list(dict.fromkeys(word for text in texts for word in text.split()))

    @property
    def reason(self) -> str:
        return self.get("reason").replace("\r\n", "\n")

    def checked_reason(self) -> str:
        """Returns the reason as it goes on the record, or refuses the request."""
        if not self.is_utf8:
            raise Refused(400, "the form is not in UTF-8")
        try:
            return recordable(self.reason, "the reason")
        except UsageError as error:
            raise Refused(422, str(error)) from None

    @property
    def back(self) -> str | None:
        """The page that held the form, if it is one to which the fields can safely be posted."""
        address = local_address(self.get("back"))
        if address and _PAGES_WITH_FORMS.fullmatch(re.split("[?#]", address)[0]):
            return address
        return None

    @property
    def back_to_queue(self) -> str | None:
        """The address of the queue with its filters, if the form was sent from there."""
        return self.back if self.back and self.back.startswith("/queue") else None

    @property
    def carried(self) -> list[tuple[str, str]]:
        """The fields that are taken along to a sign-in, and back to the form's page."""
        if not (self.reason or self.back):
            return []
        return [(name, value) for name, value in self.fields if name not in _NOT_CARRIED]


def form_of(request: Request) -> FormFields:
    """Returns the form that the guard has read. A request without a body has an empty one."""
    return getattr(request.state, "form", FormFields())


PostedForm = Annotated[FormFields, Depends(form_of)]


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
