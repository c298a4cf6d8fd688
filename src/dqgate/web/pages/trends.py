"""A dataset's rows, coverage and score over time."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from dqgate.errors import Blocked, DqgateError
from dqgate.evaluation.history import groups_in, memory_key
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import MEASURES, Evidence
from dqgate.gate.partition import day_of
from dqgate.gate.views.day_cells import Cell
from dqgate.gate.views.series import Series, Slot
from dqgate.reports.model import Report
from dqgate.statistics.bands import FEWEST, Point, expected_bands
from dqgate.web.lookups import records_of

# Why a point has no value.
DAMAGED = "report damaged"
NOT_MEASURED = "not measured"

_FALSE_ALARM_RATE = 0.01
_MOST_CACHED = 20_000
Days = list[dict[str, Any]]


class Figures(NamedTuple):
    """The numbers of one report that are charted."""

    score: float | None
    coverage: int | None
    covered_before: int | None  # in its baseline


# The figures of the reports that were read, by gate id, for each store.
_CACHE: WeakKeyDictionary[GateContext, dict[str, Figures]] = WeakKeyDictionary()


class Trends(NamedTuple):
    charts: dict[str, Days]  # A chart is empty if no date has a value.
    damaged: list[str]  # the runs whose reports are missing or altered


def figures_in(report: Report) -> Figures:
    measured = (c.details for c in report.checks if c.type == "coverage_drop")
    # With `by`, the value is only that of one group.
    found = next((one for one in measured if "value" in one and "groups_total" not in one), {})
    return Figures(report.scorecard.get("overall"), found.get("value"), found.get("baseline_value"))


def _figures(context: GateContext, gate_ids: list[str]) -> dict[str, Figures]:
    """Returns the figures of these runs. A report never changes, so each is read only once."""
    cached = _CACHE.setdefault(context, {})
    found = {gate_id: known for gate_id in gate_ids if (known := cached.get(gate_id))}
    if unread := [gate_id for gate_id in gate_ids if gate_id not in found]:
        for record in records_of(context, unread):
            with suppress(Blocked):
                found[record.gate_id] = _figures_of(Evidence(context.store, record))
        if len(cached) > _MOST_CACHED:
            cached.clear()
        cached |= found
    return found


def _figures_of(kept: Evidence) -> Figures:
    report = kept.report()
    figures = figures_in(report)
    skipped = (check.type for check in report.checks if check.outcome == "skipped")
    if figures.coverage is None and "coverage_drop" in skipped:
        return figures._replace(coverage=_remembered_coverage(kept))
    return figures


def _remembered_coverage(kept: Evidence) -> int | None:
    """Returns the count that a run kept for later ones. Without a baseline, its report has none."""
    try:
        suite = kept.suite()
        memories = kept.json(MEASURES).get("history", {})
    except DqgateError:
        return None
    for spec in suite.checks:
        if spec.enabled and spec.type == "coverage_drop" and not spec.by:
            of_whole_batch = groups_in(memories.get(memory_key(spec), {})).get(())
            return int(of_whole_batch["count"]) if of_whole_batch else None
    return None


def chart_point(slot: Slot, value: float | None, why_none: str = "") -> dict[str, Any]:
    """Returns a chart's point, with a link to its run, and a note unless that simply passed."""
    if not slot.run:
        return {"date": slot.when, "value": None, "note": slot.absence}
    point = {"date": slot.when, "value": value, "url": f"/runs/{slot.run.gate_id}"}
    if slot.run.row_count is None:
        return point | {"value": None, "note": "unreadable"}
    if value is None:
        return point | {"note": why_none}
    kind = Cell.of(slot.run).kind
    return point if kind == "pass" else point | {"note": kind}


def trends(context: GateContext, series: Series) -> Trends:
    """Returns a chart each for the rows, the coverage and the score."""
    found = _figures(context, [run.gate_id for run in series.runs])
    damaged = [run.gate_id for run in series.runs if run.gate_id not in found]
    values: dict[str, dict[str, Any]] = {
        "Rows": {run.gate_id: run.row_count for run in series.runs},
        "Coverage": {gate_id: one.coverage for gate_id, one in found.items()},
        "Score": {gate_id: one.score for gate_id, one in found.items()},
    }
    charts = {
        name: _chart(series, by_run, 100 if name == "Score" else float("inf"))
        for name, by_run in values.items()
    }
    return Trends(charts, damaged)


def _chart(series: Series, by_run: Mapping[str, float | None], most: float) -> Days:
    days = []
    points = []
    for slot in series.slots:
        run = slot.run
        value = by_run.get(run.gate_id) if run else None
        why_none = NOT_MEASURED if run and run.gate_id in by_run else DAMAGED
        days.append(chart_point(slot, value, why_none))
        if run and value is not None:
            points.append(Point(day_of(slot.as_of), value, run.status == "FAIL"))
    if not points:
        return []
    if series.by_period:  # Periods span too few days to show what is usual at each time of day.
        return days
    banded = {day["date"]: day for day in _with_bands(tuple(points), most)}
    return [day | banded.get(day["date"], {}) for day in days]


@lru_cache(maxsize=1_000)
def _with_bands(points: tuple[Point, ...], most: float) -> Days:
    """Returns the chart's days, each with its expected range once there are enough of them."""
    days: Days = [{"date": point.day.isoformat(), "value": point.value} for point in points]
    if sum(not point.alarmed for point in points[:-1]) >= FEWEST:
        bands = expected_bands(points[:-1], points[-1].day, _FALSE_ALARM_RATE)
        for day, band in zip(days, bands, strict=True):
            day |= {"low": min(max(band.low, 0), most), "high": min(band.high, most)}
    return days
