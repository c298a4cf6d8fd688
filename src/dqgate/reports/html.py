"""Pages in one file each: no script, no outside request, and every value escaped."""

import re
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dqgate.periods import when_text
from dqgate.reports import charts, phrases
from dqgate.reports.content import CheckResult, ReportContent, skipped_critical
from dqgate.reports.drift.comparison import LEFT_OUT, Comparison, is_drift_report
from dqgate.reports.scorecard import check_score, means, shown
from dqgate.wording import counted, percent, printable, short


def _folder_and_name(subject: str) -> tuple[str, str]:
    """Splits off the folder of a path, which would otherwise crowd out the verdict."""
    found = re.fullmatch(r"(.*[/\\])([^/\\].*)", subject)
    return (found[1], found[2]) if found else ("", subject)


def _detail(value: Any) -> str:
    """Returns any value as text. A metric's details are the caller's own, and may be anything."""
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {_detail(item)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_detail, value))
    if isinstance(value, int | float) and not isinstance(value, bool):
        return short(value)
    return "" if value is None else str(value)


def _shown_check_score(check: CheckResult) -> float | None:
    score = check_score(check)
    return None if score is None else shown(score)


def _numeric_columns(rows: Iterable[Mapping[str, Any]]) -> set[str]:
    return {name for row in rows for name, value in row.items() if type(value) in (int, float)}


def _linked(days: list[charts.DayValues], links: Any) -> list[charts.DayValues]:
    """Returns the days of a trend, each with the address of its run if there are `links`."""
    return [{**day, "url": links.date(day["date"])} for day in days] if links else days


@cache
def template_environment() -> Environment:
    """Returns the Jinja environment of these pages, with their filters."""
    environment = Environment(
        loader=PackageLoader("dqgate.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "label": phrases.label,
        "skipped_critical": skipped_critical,
        "remark": phrases.remark,
        "value": phrases.value_text,
        "score": phrases.score_text,
        "check_score": _shown_check_score,
        "shown": shown,
        "counted": counted,
        "percent": lambda share: percent(Fraction(share)),
        "short": lambda value: short(value) if isinstance(value, int | float) else value,
        "row": phrases.row_text,
        "detail": _detail,
        "prose": lambda text: " ".join(str(text).split()),
        "folder_and_name": _folder_and_name,
        "trend": charts.trend,
        "linked": _linked,
        "comparison": Comparison.of,
        "baseline_date": lambda facts: when_text(facts.get("as_of_date"), facts.get("as_of_time")),
        "age": phrases.baseline_age,
        "columns_of": phrases.column_names,
        "numeric_columns": _numeric_columns,
    }
    return environment


def render(report: ReportContent, run: Any = None) -> str:
    """Returns the report's page. `run` adds the state and the decisions of a recorded run."""
    if is_drift_report(report):
        page = template_environment().get_template("drift.html")
        return page.render(report=report, comparison=Comparison.of(report), left_out=LEFT_OUT)
    page = template_environment().get_template("report.html")
    return page.render(report=report, run=run, size=phrases.size(report))


def render_profile(profile: Mapping[str, Any]) -> str:
    return template_environment().get_template("profile.html").render(profile=profile)


def render_metrics(card: Any) -> str:
    """Returns the page of a `QualityScorecard`."""
    overall, dimensions = means((metric.dimension, metric.score) for metric in card.metrics)
    scores = {}
    for name, score in {"overall": overall, **dimensions}.items():
        scores[name] = shown(score) if score else score  # 0 and None stay as they are
    return template_environment().get_template("metrics.html").render(card=card, scores=scores)
