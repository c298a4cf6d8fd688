"""`/runs/GATE_ID/changes`: what a run changed against the run that it replaced."""

from typing import Any

from fastapi import APIRouter, Request, Response

from dqgate.errors import Blocked, DqgateError
from dqgate.evaluation.changes.row_changes import KINDS, Kind, RowChanges
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.changed_reports import differing, outcome_changes, suite_changes
from dqgate.gate.views.changed_rows import ChangeCache
from dqgate.gate.views.replaced_runs import replaced_run
from dqgate.gate.views.sensitive_columns import Marks, current_marks
from dqgate.suite.model import Suite
from dqgate.web.lookups import Refused, context_of, record_of
from dqgate.web.masking import report_to_show
from dqgate.web.pages.rendering import Pager, page
from dqgate.web.pages.run.value_html import value_html
from dqgate.wording import counted

_ROWS_ON_A_PAGE = 50
_RERUNS_SHOWN = 20

router = APIRouter()


@router.get("/runs/{gate_id}/changes")
def changes(
    request: Request, gate_id: str, against: str = "", rows: str = "", column: str = ""
) -> Response:
    context = context_of(request)
    new = record_of(request, gate_id)
    if rows and rows not in KINDS:
        raise Refused(400, f"the parameter `rows` takes one of {', '.join(KINDS)}")
    with context.ledger.reading() as transaction:
        replaced = replaced_run(transaction, new)
        reruns = transaction.listings.reruns(new.partition, _RERUNS_SHOWN)
    old = record_of(request, against) if against else replaced
    if old and (old.partition != new.partition or old.gate_id == new.gate_id):
        raise Refused(400, f"the parameter `against` takes another run of {new.partition}")
    shown = {gate_id, old.gate_id if old else None}
    values: dict[str, Any] = {
        "run": new,
        "old": old,
        "is_replaced": old == replaced,
        "against": against,
        "others": [other for other in reruns if other.gate_id not in shown],
    }
    if old:
        values |= _of_reports(context, old, new) | _of_rows(request, old, new, rows, column)
    return page(request, "changes.html", **values)


def _of_reports(context: GateContext, old: Record, new: Record) -> dict[str, Any]:
    """Returns the template's values that come from the evidence of the two runs."""
    kept = [Evidence(context.store, run) for run in (old, new)]
    try:
        stored = [one.report() for one in kept]
        suites = [one.json(SUITE) for one in kept]
    except Blocked as damage:
        return {"damage": str(damage)}
    shown = [
        report_to_show(context, one.run, report) for one, report in zip(kept, stored, strict=True)
    ]
    return {
        "damage": None,
        "outcomes": outcome_changes(*shown),
        "shows_messages": _masks_cover_both(context, new.dataset, suites),
        "suite": suite_changes(*suites) if old.suite_hash != new.suite_hash else None,
        "options": differing(stored[0].options, stored[1].options),
    }


def _masks_cover_both(context: GateContext, dataset: str, suites: list[Any]) -> bool:
    """Returns whether each report, masked for today's suite, also hides what the other's marks."""
    current = current_marks(context, dataset) or Marks()
    try:
        old, new = (Marks.of(Suite.load(suite)) for suite in suites)
    except DqgateError:
        return False
    return not old.beyond(new | current) and not new.beyond(old | current)


def _of_rows(request: Request, old: Record, new: Record, rows: str, column: str) -> dict[str, Any]:
    """Returns the template's values for the rows, or the reason why they cannot be compared."""
    cache: ChangeCache = request.app.state.changes
    try:
        stored = cache.between(old, new)
    except Blocked as reason:
        return {"found": None, "why_no_rows": str(reason)}
    found = stored.found
    position = _position_of(column, found, rows)
    kind = _kind_to_show("changed" if column else rows, found)
    total = found.counts[kind] if position is None else found.columns[position].changed
    pager = Pager(request, "page", _ROWS_ON_A_PAGE, total)
    listed = stored.page(kind, position, pager.skip, pager.size)
    return {
        "found": found,
        "summary": _summary(found),
        "kind": kind,
        "column": column,
        "pager": pager,
        "rows": listed,
        "order": _column_order(found, kind),
        "value_html": value_html,
    }


def _kind_to_show(wanted: str, found: RowChanges) -> Kind:
    """Returns the kind that is asked for, or else the first of which there are rows."""
    return max(KINDS, key=lambda kind: (kind == wanted, found.counts[kind] > 0))


def _position_of(column: str, found: RowChanges, rows: str) -> int | None:
    if not column:
        return None
    if rows not in ("", "changed"):
        raise Refused(400, "the parameter `column` goes only with the changed rows")
    names = [one.name for one in found.columns]
    if column not in names:
        raise Refused(404, "the two runs share no column of that name")
    return names.index(column)


def _column_order(found: RowChanges, kind: Kind) -> list[int]:
    """Returns the columns' positions. Changed ones follow the key, so that they are in sight."""
    columns = found.columns
    if kind != "changed":
        return list(range(len(columns)))
    return sorted(
        range(len(columns)), key=lambda n: (not columns[n].is_key, not columns[n].changed)
    )


def _summary(found: RowChanges) -> str:
    """Returns the counts of rows as a sentence."""
    if not found.columns:
        return "The two runs share no column, so no row can be compared."
    phrases = [
        f"{counted(count, 'row')} {'was' if count == 1 else 'were'} {kind}"
        for kind, count in found.counts.items()
        if count
    ]
    within = (
        " in the columns that both have" if found.added_columns or found.removed_columns else ""
    )
    if not phrases:
        return f"No row has changed{within}."
    return f"{', '.join(phrases)}, and {found.unchanged:,} stayed the same{within}."
