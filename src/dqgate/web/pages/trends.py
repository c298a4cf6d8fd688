"""A dataset's rows, coverage and score over time."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from dqgate.errors import Blocked
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.reports.model import Report
from dqgate.statistics.bands import FEWEST, Point, expected_bands

_FALSE_ALARM_RATE = 0.01
_MOST_CACHED = 20_000
Days = list[dict[str, Any]]


class Figures(NamedTuple):
    """The numbers of one report that are charted."""

    score: float | None
    coverage: int | None
    covered_before: int | None  # in its baseline
    baseline: str | None  # the date of that


# The figures of the reports that were read, by gate id, for each store.
_CACHE: WeakKeyDictionary[GateContext, dict[str, Figures]] = WeakKeyDictionary()


class Trends(NamedTuple):
    charts: dict[str, Days]
    damaged: list[str]  # the runs whose reports are missing or altered


def figures_in(report: Report) -> Figures:
    measured = (c.details for c in report.checks if c.type == "coverage_drop")
    found = next((details for details in measured if "value" in details), {})
    baseline = found.get("baseline", {}).get("as_of_date")
    score = report.scorecard.get("overall")
    return Figures(score, found.get("value"), found.get("baseline_value"), baseline)


def _figures(context: GateContext, gate_ids: list[str]) -> dict[str, Figures]:
    """Returns the figures of these runs. A report never changes, so each is read only once."""
    read = _CACHE.setdefault(context, {})
    found = {gate_id: known for gate_id in gate_ids if (known := read.get(gate_id))}
    if unread := [gate_id for gate_id in gate_ids if gate_id not in found]:
        with context.ledger.reading() as transaction:
            records = transaction.runs.with_ids(unread)
        for record in records:
            with suppress(Blocked):
                found[record.gate_id] = figures_in(Evidence(context.store, record).report())
        if len(read) > _MOST_CACHED:
            read.clear()
        read |= found
    return found


def trends(context: GateContext, runs: Sequence[Any]) -> Trends:
    """Returns a chart each for the rows, the coverage and the score of these runs."""
    found = _figures(context, [run.gate_id for run in runs])
    figures = {run.as_of: found[run.gate_id] for run in runs if run.gate_id in found}
    # A first day is compared with nothing, so only the next day's report has its coverage.
    coverage = {one.baseline: one.covered_before for one in figures.values()}
    coverage |= {day: one.coverage for day, one in figures.items() if one.coverage is not None}
    values: dict[str, dict[Any, Any]] = {
        "Rows": {run.as_of: run.row_count for run in runs},
        "Coverage": coverage,
        "Score": {day: one.score for day, one in figures.items()},
    }
    charts = {}
    for name, by_day in values.items():
        points = tuple(
            Point(date.fromisoformat(run.as_of), by_day[run.as_of], run.status == "FAIL")
            for run in runs
            if by_day.get(run.as_of) is not None
        )
        charts[name] = _with_bands(points, 100 if name == "Score" else float("inf"))
    return Trends(charts, [run.gate_id for run in runs if run.as_of not in figures])


@lru_cache(maxsize=1_000)
def _with_bands(points: tuple[Point, ...], most: float) -> Days:
    """Returns the chart's days, each with its expected range once there are enough of them."""
    days: Days = [{"date": point.day.isoformat(), "value": point.value} for point in points]
    if sum(not point.alarmed for point in points[:-1]) >= FEWEST:
        bands = expected_bands(points[:-1], points[-1].day, _FALSE_ALARM_RATE)
        for day, band in zip(days, bands, strict=True):
            day |= {"low": min(max(band.low, 0), most), "high": min(band.high, most)}
    return days
