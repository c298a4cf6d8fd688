"""Templates, the style sheet, paging and error pages: what all pages share."""

import base64
import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader

from dqgate.errors import DqgateError, RunError
from dqgate.gate.partition import label_of
from dqgate.gate.views.day_cells import kind_of
from dqgate.reports.html import template_environment
from dqgate.web.lookups import Refused
from dqgate.web.pages.links import DatasetLinks, url
from dqgate.web.pages.results import take_result
from dqgate.wording import counted, some

Item = TypeVar("Item")
_PACKAGES = ("dqgate.reports", "dqgate.web")


def status_of(error: DqgateError) -> int:
    """Returns the HTTP status of a page that shows this error."""
    return 503 if isinstance(error, RunError) else 409


@dataclass
class Pager:
    """One paged list of a page. Its number is the query parameter `key`."""

    request: Request
    key: str
    size: int
    total: int | None = None
    has_next: bool = False

    def __post_init__(self) -> None:
        text = self.request.query_params.get(self.key) or "1"
        if not (text.isdecimal() and len(text) < 10 and int(text)):
            raise Refused(400, f"the parameter `{self.key}` takes the number of a page, from 1")
        # A list shrinks as runs are decided. A number beyond its end then gives its last page.
        self.number = int(text) if self.total is None else min(int(text), self.pages)
        self.skip = (self.number - 1) * self.size
        self.has_next = self.number < self.pages

    @property
    def pages(self) -> int:
        return max(math.ceil((self.total or 0) / self.size), 1)

    def fetch(self, query: Callable[[int, int], Sequence[Item]]) -> Sequence[Item]:
        """Returns this page of an uncounted list. One item more shows whether the list goes on."""
        found = query(self.skip, self.size + 1)
        self.has_next = len(found) > self.size
        return found[: self.size]

    def link(self, number: int) -> str:
        query = {**self.request.query_params, self.key: number}
        query.pop("token", None)  # A token that was pasted onto this address must not spread.
        return f"?{urlencode(query)}#{self.key}"


def _ago(moment: str) -> str:
    """Returns the time since a timestamp in its largest unit, such as "3 hours"."""
    minutes = int((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds() // 60)
    for unit, length in (("day", 1440), ("hour", 60), ("minute", 1)):
        if minutes >= length:
            return counted(minutes // length, unit)
    return "under a minute"


@cache
def _style() -> str:
    """Returns the report's style sheet, the site's own, and then those of single pages."""
    folder = files("dqgate.web") / "styles"
    of_pages = sorted(sheet.name for sheet in folder.iterdir() if sheet.name != "site.css")
    sheets = [files("dqgate.reports") / "templates" / "style.css", folder / "site.css"]
    sheets += [folder / name for name in of_pages]
    return "".join(sheet.read_text("utf-8") for sheet in sheets)


@cache
def style_hash() -> str:
    """Returns the hash by which a content security policy allows the style sheet inline."""
    return f"sha256-{base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()}"


@cache
def _environment() -> Environment:
    loader = ChoiceLoader([PackageLoader(package) for package in _PACKAGES])
    environment = template_environment().overlay(loader=loader, auto_reload=False)
    environment.filters = environment.filters | {
        "ago": _ago,
        "moment": lambda at: f"{at[:10]} {at[11:16]} UTC",
        "kind": lambda run: kind_of(run.state, run.status, run.closed_day, bool(run.stale_causes)),
        "some": some,
        "when": label_of,
    }
    version = hashlib.sha256(_style().encode()).hexdigest()[:12]
    environment.globals = environment.globals | {
        "style": _style(),
        "style_version": version,
        "url": url,
        "links_of": DatasetLinks,
    }
    return environment


def page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    identity = getattr(request.state, "identity", None)
    text = (
        _environment()
        .get_template(template)
        .render(identity=identity, result=take_result(request), **values)
    )
    return HTMLResponse(text, status)


router = APIRouter()


@router.get("/style.css")
async def style() -> Response:
    return Response(_style(), media_type="text/css")
