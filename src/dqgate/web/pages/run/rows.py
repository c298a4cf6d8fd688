"""`/runs/GATE_ID/rows`: the bad rows, by the page or as a file."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryFile
from typing import BinaryIO, cast

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.bad_row_pages import BadRows
from dqgate.gate.views.bad_rows import BadRowCache
from dqgate.web.lookups import Refused, context_of, record_of
from dqgate.web.pages.rendering import Pager, page
from dqgate.web.pages.run.downloads import attachment_header
from dqgate.web.pages.run.row_cells import headings_of, line_of
from dqgate.web.pages.run.row_summary import headline, summaries
from dqgate.web.rules import rules_of

_ROWS_ON_A_PAGE = 50
_CHUNK_BYTES = 1 << 18
_MEDIA_TYPES = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "jsonl": "application/jsonl",
}

router = APIRouter()


def _run_with_rows(request: Request, gate_id: str) -> Record:
    """Returns the run, or its delivery if it is a remainder, which lacks the held rows."""
    run = record_of(request, gate_id)
    return record_of(request, run.held_gate_id) if run.held_gate_id else run


def _bad_rows(request: Request, run: Record) -> BadRows:
    cache: BadRowCache = request.app.state.bad_rows
    return cache.rows_of(run)


def _chosen(run: Record, bad: BadRows, check: str) -> str | None:
    """Returns the check whose rows are asked for, or None for the rows of all."""
    if check and check not in bad.places and check not in run.failed_check_names:
        raise Refused(404, "no check of that name failed in this run")
    return check or None


@router.get("/runs/{gate_id}/rows")
def rows(request: Request, gate_id: str, check: str = "") -> Response:
    run = _run_with_rows(request, gate_id)
    bad = _bad_rows(request, run)
    chosen = _chosen(run, bad, check)
    pager = Pager(request, "page", _ROWS_ON_A_PAGE, len(bad.places.get(chosen, ())))
    headings = headings_of(bad, chosen)
    context = context_of(request)
    report = Evidence(context.store, run).report()  # Only its counts are shown.
    return page(
        request,
        "rows.html",
        run=run,
        bad=bad,
        check=chosen,
        headline=headline(run, bad),
        summaries=summaries(run, bad, chosen, report, rules_of(context, run)),
        pager=pager,
        headings=headings,
        lines=[line_of(row, headings) for row in bad.page(chosen, pager.skip, pager.size)],
    )


@router.get("/runs/{gate_id}/rows.{suffix}")
def download(request: Request, gate_id: str, suffix: str, check: str = "") -> Response:
    if suffix not in _MEDIA_TYPES:
        raise Refused(404, f"the rows come as {', '.join(_MEDIA_TYPES)}")
    run = _run_with_rows(request, gate_id)
    bad = _bad_rows(request, run)
    # The file is written whole first, so that a failure is an error and not a short file.
    with ExitStack() as stack:
        file = cast(BinaryIO, stack.enter_context(TemporaryFile()))
        bad.write(file, f".{suffix}", _chosen(run, bad, check), numbered=True)
        stack.pop_all()
    headers = attachment_header(run, f"bad-rows.{suffix}")
    headers["Content-Length"] = str(file.tell())
    return StreamingResponse(_chunks(file), media_type=_MEDIA_TYPES[suffix], headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
