"""A dataset's rows, coverage and score over time."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from dqgate.errors import Blocked
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.partition import day_of, label_of, time_of
from dqgate.periods import when_text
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
    baseline: str | None  # the date or period of that, as `--as-of` takes it


# The figures of the reports that were read, by gate id, for each store.
_CACHE: WeakKeyDictionary[GateContext, dict[str, Figures]] = WeakKeyDictionary()


class Trends(NamedTuple):
    charts: dict[str, Days]
    damaged: list[str]  # the runs whose reports are missing or altered


def figures_in(report: Report) -> Figures:
    measured = (c.details for c in report.checks if c.type == "coverage_drop")
    found = next((details for details in measured if "value" in details), {})
    facts = found.get("baseline", {})
    baseline = when_text(facts.get("as_of_date"), facts.get("as_of_time"))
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
    by_when = {label_of(run.as_of): run for run in runs}
    figures = {when: found[run.gate_id] for when, run in by_when.items() if run.gate_id in found}
    # A first day is compared with nothing, so only the next day's report has its coverage.
    coverage = {one.baseline: one.covered_before for one in figures.values()}
    coverage |= {day: one.coverage for day, one in figures.items() if one.coverage is not None}
    values: dict[str, dict[Any, Any]] = {
        "Rows": {when: run.row_count for when, run in by_when.items()},
        "Coverage": coverage,
        "Score": {day: one.score for day, one in figures.items()},
    }
    charts = {}
    for name, by_day in values.items():
        measured = {when: run for when, run in by_when.items() if by_day.get(when) is not None}
        if any(time_of(run.as_of) for run in runs):
            # The charted periods span too few days to show what is usual at each time of day.
            charts[name] = [{"date": when, "value": by_day[when]} for when in measured]
            continue
        points = tuple(
            Point(day_of(run.as_of), by_day[when], run.status == "FAIL")
            for when, run in measured.items()
        )
        charts[name] = _with_bands(points, 100 if name == "Score" else float("inf"))
    return Trends(charts, [run.gate_id for run in runs if run.gate_id not in found])


@lru_cache(maxsize=1_000)
def _with_bands(points: tuple[Point, ...], most: float) -> Days:
    """Returns the chart's days, each with its expected range once there are enough of them."""
    days: Days = [{"date": point.day.isoformat(), "value": point.value} for point in points]
    if sum(not point.alarmed for point in points[:-1]) >= FEWEST:
        bands = expected_bands(points[:-1], points[-1].day, _FALSE_ALARM_RATE)
        for day, band in zip(days, bands, strict=True):
            day |= {"low": min(max(band.low, 0), most), "high": min(band.high, most)}
    return days
