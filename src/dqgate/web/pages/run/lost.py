"""`/runs/GATE_ID/lost`: all the values that a check lost, by the page or as a file."""

from dataclasses import dataclass
from itertools import groupby

from fastapi import APIRouter, Request, Response

from dqgate.columns import overlaps
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.runs.history import LedgerHistory
from dqgate.gate.views.lost_values import LISTED, LostValues, lost_values, reported_losses
from dqgate.gate.views.missing_days import missing_days
from dqgate.gate.views.sensitive_columns import Marks, current_marks
from dqgate.reports.model import CheckResult, Report
from dqgate.reports.phrases import row_text
from dqgate.suite.model import Suite
from dqgate.web.lookups import Refused, context_of, record_of
from dqgate.web.masking import report_to_show
from dqgate.web.pages.rendering import Pager, page
from dqgate.web.pages.run.downloads import as_csv, attachment_header
from dqgate.web.pages.run.value_html import value_html
from dqgate.wording import counted

_VALUES_ON_A_PAGE = 300

router = APIRouter()


@dataclass(frozen=True)
class _Listing:
    """One check of a run, and what it lost."""

    run: Record
    check: CheckResult  # as the masked report has it
    column: str
    by: tuple[str, ...]
    lost: LostValues | None  # None where nothing was compared, or no value may be shown
    is_sensitive: bool = False

    @property
    def noun(self) -> str:
        return LISTED[self.check.type].noun


def _listing(request: Request, gate_id: str, name: str) -> _Listing:
    context = context_of(request)
    run = record_of(request, gate_id)
    kept = Evidence(context.store, run)
    stored = kept.report()
    checks = {check.name: check for check in report_to_show(context, run, stored).checks}
    if not name:
        raise Refused(400, "the parameter `check` takes the name of a check")
    if name not in checks or checks[name].type not in LISTED:
        raise Refused(404, "this run has no `coverage_drop` or `no_gaps` check of that name")
    check = checks[name]
    suite = kept.suite()
    spec = next(spec for spec in suite.checks if spec.name == name)
    [column, *_] = spec.params.needs()
    by = tuple(spec.by or ())
    # Masking for a later mark takes away all details but some counts, or else only the cause.
    is_withheld = stored[name].details.keys() - check.details.keys() - {"concentration"}
    if is_withheld or _is_marked(context, run, suite, stored, [column, *by]):
        return _Listing(run, check, column, by, None, is_sensitive=True)
    if not check.details:  # It was skipped, or could not run.
        return _Listing(run, check, column, by, None)
    if check.type == "no_gaps":
        return _Listing(run, check, column, by, missing_days(context, run, check))
    history = LedgerHistory(context, run.dataset, run.part, run.partition.time)
    return _Listing(run, check, column, by, lost_values(context, run, spec, check, history))


def _is_marked(
    context: GateContext, run: Record, suite: Suite, report: Report, columns: list[str]
) -> bool:
    """Returns whether the run's suite or the current one may mark any of these columns."""
    current = current_marks(context, run.dataset)
    if current is None:
        return True
    marks = (Marks.of(suite) | current).as_read_by(suite, report.options.get("column", {}))
    return any(overlaps(column, marks.names) for column in columns)


@router.get("/runs/{gate_id}/lost")
def lost(request: Request, gate_id: str, check: str = "") -> Response:
    listing = _listing(request, gate_id, check)
    found = listing.lost or LostValues([])
    lines = found.lines()
    pager = Pager(request, "page", _VALUES_ON_A_PAGE, len(lines))
    sections = []
    for _, group in groupby(
        lines[pager.skip : pager.skip + pager.size], lambda line: line[0].group
    ):
        losses, values = zip(*group, strict=True)
        title = row_text(dict(zip(listing.by, losses[0].group, strict=True)))
        sections.append((title, losses[0], list(map(value_html, values))))
    named = listing.check.details.get("baseline", {}).get("gate_id", "")
    with context_of(request).ledger.reading() as transaction:
        baselines = transaction.runs.with_ids([named])
    return page(
        request,
        "lost.html",
        listing=listing,
        run=listing.run,
        baseline=baselines[0] if baselines else None,
        in_failed_groups=[loss.count for loss in found.losses if loss.failed],
        in_other_groups=[loss.count for loss in found.losses if not loss.failed],
        sections=sections,
        pager=pager,
    )


@router.get("/runs/{gate_id}/lost.csv")
def download_lost(request: Request, gate_id: str, check: str = "") -> Response:
    listing = _listing(request, gate_id, check)
    if listing.lost is None:
        raise Refused(409, "there is no list: the check compared no values, or they are sensitive")
    if reason := listing.lost.why_incomplete:  # A short file would pass for the whole list.
        raise Refused(409, f"the full list is not known: {reason}")
    rows = [(*loss.group, value) for loss, value in listing.lost.lines()]
    content = as_csv([*listing.by, listing.column], rows)
    headers = attachment_header(listing.run, f"{listing.noun.replace(' ', '-')}s.csv")
    return Response(content, media_type="text/csv", headers=headers)


def lost_values_label(check: CheckResult) -> str | None:
    """Returns the text of a link to a check's lost values or missing days, if it names any."""
    losses = reported_losses(check) if check.type in LISTED else []
    if not losses:
        return None
    noun = LISTED[check.type].noun
    if check.details.get("groups_failed", 0) > len(losses):  # The report lacks some counts.
        return f"All {noun}s"
    count = sum(loss.count for loss in losses)
    return f"All {counted(count, noun)}" if count > 1 else f"The {noun}"
