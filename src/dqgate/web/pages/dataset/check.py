"""The page `/datasets/ID/check`: what one check has found on each date."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from dqgate.checks.builtin.guards import GUARDS
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.acceptance import Acceptance
from dqgate.gate.ledger.queries.run_search import RunFilter, RunLine
from dqgate.gate.ledger.records import GATE_GUARDS, HELD_GUARD, Record
from dqgate.gate.ledger.transaction import MOST_PARAMETERS
from dqgate.gate.views.day_cells import Cell
from dqgate.gate.views.run_list import run_list
from dqgate.gate.views.series import Series, Slot
from dqgate.gate.views.waivers import waivers_of
from dqgate.reports.model import CheckResult
from dqgate.web.lookups import Refused, context_of, reading_if_recorded, require_dataset
from dqgate.web.pages.dataset.check_results import Finding, findings, result_to_show
from dqgate.web.pages.dataset.parameters import ChartRange, part_to_chart
from dqgate.web.pages.rendering import Pager, page
from dqgate.web.pages.trends import DAMAGED, NOT_MEASURED, Days, chart_point
from dqgate.web.rules import rule_of

_DATES_ON_A_PAGE = 30
# A report lists these only where they fail.
_GUARDS = {*(guard.type for guard in GUARDS), *GATE_GUARDS, HELD_GUARD}
_NOTES = {"": "not checked", "SKIP": "skipped", "ERROR": "could not run"}
_RERUN = "A rerun. Consumers get the earlier run."
_DELIVERY = "As delivered. Consumers get it without the held rows."

router = APIRouter()


class _Line(NamedTuple):
    """A line of the table: a run, or a date without one."""

    as_of: str
    cell: Cell
    finding: Finding | None = None  # None without a run, and where its report is damaged
    was_read: bool = False
    aside: str = ""  # why it is listed, where consumers get another run of its date


class _Newest(NamedTuple):
    """The check in the newest run whose report lists it."""

    result: CheckResult | None
    rule: str | None


class _ChartedStatistic(NamedTuple):
    run: Record
    result: CheckResult


@router.get("/datasets/{dataset}/check")
def check(
    request: Request, dataset: str, name: str = "", part: str = "", to: str = "", last: str = ""
) -> Response:
    context = context_of(request)
    require_dataset(context, dataset)
    if not name:
        raise Refused(400, "the parameter `name` takes the name of a check")
    now = datetime.now(UTC)
    part = part_to_chart(context, dataset, part)
    charted = ChartRange.parse(context, dataset, to, last)
    with reading_if_recorded(context) as transaction:
        if not (transaction and transaction.listings.date_range(dataset)[1]):
            raise Refused(404, "this dataset has no run yet, and so no check has a history")
        series = charted.read(context, transaction, dataset, part, now)
    lines = _lines(context, series, name)
    listing = [line for line in lines if line.finding and line.finding.label]
    has_damage = any(line.cell.gate_id and not line.finding for line in lines)
    is_known = bool(listing) or has_damage or name in _GUARDS
    pager = Pager(request, "dates", _DATES_ON_A_PAGE, len(lines))
    newest = _newest(context, listing, name)
    learned = _values_learned_from(newest.result) if newest else {}
    measure, points = _chart(series, lines, learned)
    return page(
        request,
        "dataset_check.html",
        200 if is_known or not lines else 404,
        name=dataset,
        check=name,
        part=part,
        charted=charted,
        series=series,
        is_known=is_known,
        is_guard=name in _GUARDS,
        last_failure=None if is_known else _last_failure(context, dataset, name),
        newest=newest,
        statistic=_charted_statistic(context, listing, name),
        measure=measure,
        points=points,
        failed=len({line.as_of for line in lines if _has_failed(line)}),
        lines=lines[pager.skip : pager.skip + pager.size],
        pager=pager,
        accepted=_acceptances(context, lines, name),
        waivers=[one for one in waivers_of(context, dataset, now) if one.check == name],
    )


def _lines(context: GateContext, series: Series, name: str) -> list[_Line]:
    """Returns the lines of the table, newest first."""
    lines = []
    for as_of, run, absence in reversed(series.slots):
        if not run:
            lines.append(_Line(as_of, Cell(as_of, absence)))
            continue
        cell = Cell.of(run)
        if cell.newer_run_waits:
            newer = Cell(as_of, "quarantined", run.newer_gate_id)
            lines.append(_Line(as_of, newer, None, run.newer_row_count is not None, _RERUN))
        if run.held_state:
            delivery = Cell(as_of, run.held_state, run.held_gate_id)
            lines.append(_Line(as_of, delivery, None, True, _DELIVERY))
        lines.append(_Line(as_of, cell, None, run.row_count is not None))
    gate_ids = [line.cell.gate_id for line in lines if line.cell.gate_id]
    found = findings(context, series.dataset, name, gate_ids)
    return [line._replace(finding=found.get(line.cell.gate_id or "")) for line in lines]


def _has_failed(line: _Line) -> bool:
    label = line.finding.label if line.finding else ""
    return label in ("FAIL", "WARN") or (label == "ERROR" and line.was_read)


def _values_learned_from(result: CheckResult | None) -> dict[str, float]:
    """Returns an `anomaly` check's earlier values by date, which a skipped result does not have."""
    if not result or result.type != "anomaly" or "groups_total" in result.details:
        return {}
    return {point["date"]: point["value"] for point in result.details.get("trend", ())}


def _chart(series: Series, lines: list[_Line], learned: dict[str, float]) -> tuple[str, Days]:
    """Returns the name of what the check measured last, and its value on each date."""
    own = {line.as_of: line.finding for line in lines if not line.aside}
    measures = (finding.measure for finding in own.values() if finding)
    newest = next(filter(None, measures), None)
    if not newest:
        return "", []
    points = []
    for slot in series.slots:
        finding = own[slot.as_of]
        point = _point(slot, finding, newest.name)
        if finding and finding.label == "SKIP":
            point["value"] = learned.get(point["date"])
        points.append(point)
    return newest.name, points


def _point(slot: Slot, finding: Finding | None, charted: str) -> dict[str, Any]:
    if not finding:
        return chart_point(slot, None, DAMAGED)
    measure = finding.measure
    if not measure or measure.name != charted:
        return chart_point(slot, None, _NOTES.get(finding.label, NOT_MEASURED))
    point = chart_point(slot, measure.value) | {"low": measure.low, "high": measure.high}
    # The note is the check's own outcome, as that of the whole run would be mistaken for it.
    return point | {"note": "" if finding.label == "PASS" else finding.label}


def _newest(context: GateContext, listing: list[_Line], name: str) -> _Newest | None:
    """Returns the check's result and rule in the newest run whose report lists it."""
    if not listing:
        return None
    record = context.ledger.run(str(listing[0].cell.gate_id))
    result = result_to_show(context, record, name)
    return _Newest(result, rule_of(context, record, name))


def _charted_statistic(
    context: GateContext, listing: list[_Line], name: str
) -> _ChartedStatistic | None:
    """Returns the last alarm's run and result, if the check charted one of its many statistics."""
    line = next(filter(_has_failed, listing), None) or next(iter(listing), None)
    if not line:
        return None
    record = context.ledger.run(str(line.cell.gate_id))
    result = result_to_show(context, record, name)
    if not (result and result.details.get("trend_of") and result.details.get("trend")):
        return None
    return _ChartedStatistic(record, result)


def _last_failure(context: GateContext, dataset: str, name: str) -> RunLine | None:
    """Returns the last run that failed a check, which may have left the suite since."""
    with context.ledger.reading() as transaction:
        found = run_list(transaction, RunFilter(dataset, check=name), None, 1).lines
    return found[0] if found else None


def _acceptances(
    context: GateContext, lines: list[_Line], name: str
) -> dict[str, list[Acceptance]]:
    """Returns the check's accepted alarms, by gate id."""
    alarms = [line.cell.gate_id for line in lines if line.cell.gate_id and _has_failed(line)]
    found = defaultdict(list)
    with context.ledger.reading() as transaction:
        for start in range(0, len(alarms), MOST_PARAMETERS):
            for _, one in transaction.acceptances.with_keys(
                alarms[start : start + MOST_PARAMETERS]
            ):
                if one.check == name:
                    found[one.gate_id].append(one)
    return dict(found)
