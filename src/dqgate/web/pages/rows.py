"""`/runs/GATE_ID/rows`: the bad rows, by the page or as a file."""

import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager
from tempfile import TemporaryFile
from typing import BinaryIO, cast

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from dqgate.gate.ledger.records import Record
from dqgate.gate.views.bad_row_pages import BadRows
from dqgate.gate.views.bad_rows import Shelf
from dqgate.web.lookups import Refused, context_of, record_of
from dqgate.web.pages.rendering import Pager, page

_ROWS = 50
_CHUNK = 1 << 18
_MEDIA = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "jsonl": "application/jsonl",
}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    """A server that ends by a signal runs no finalizer, and would leave rows on the disk."""
    try:
        yield
    finally:
        if shelf := getattr(app.state, "shelf", None):
            shelf.clear()


router = APIRouter(lifespan=_lifespan)
_MAKING_THE_SHELF = threading.Lock()


def _bad_rows(request: Request, run: Record) -> BadRows:
    state = request.app.state
    with _MAKING_THE_SHELF:
        shelf = state.shelf = getattr(state, "shelf", None) or Shelf(context_of(request))
    return shelf.rows_of(run)


def _chosen(run: Record, bad: BadRows, check: str) -> str | None:
    failed = [one["name"] for one in run.failed_checks]
    if check and check not in bad.places and check not in failed:
        raise Refused(404, "no check of that name failed in this run")
    return check or None


@router.get("/runs/{gate_id}/rows")
def rows(request: Request, gate_id: str, check: str = "") -> Response:
    run = record_of(request, gate_id)
    bad = _bad_rows(request, run)
    chosen = _chosen(run, bad, check)
    pager = Pager(request, "page", _ROWS, len(bad.places.get(chosen, ())))
    found = bad.page(chosen, pager.skip, pager.size)
    return page(request, "rows.html", run=run, bad=bad, check=chosen, pager=pager, rows=found)


@router.get("/runs/{gate_id}/rows.{suffix}")
def download(request: Request, gate_id: str, suffix: str, check: str = "") -> Response:
    if suffix not in _MEDIA:
        raise Refused(404, f"the rows come as {', '.join(_MEDIA)}")
    run = record_of(request, gate_id)
    bad = _bad_rows(request, run)
    # Written whole first, so that a failure is an error and not a short file.
    with ExitStack() as stack:
        file = cast(BinaryIO, stack.enter_context(TemporaryFile()))
        bad.write(file, f".{suffix}", _chosen(run, bad, check))
        stack.pop_all()
    name = f"{run.dataset}-{run.as_of}-{run.gate_id}-bad-rows.{suffix}"
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_chunks(file), media_type=_MEDIA[suffix], headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK):
            yield chunk
