"""Pages in one file each: no script, no outside request, and every value escaped."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dqgate.reports import charts, phrases
from dqgate.reports.model import Report
from dqgate.reports.scorecard import check_score, means, shown
from dqgate.wording import counted, percent, printable, short


@cache
def _environment() -> Environment:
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
        "remark": phrases.remark,
        "value": phrases.value_text,
        "score": phrases.score_text,
        "check_score": lambda check: None if (s := check_score(check)) is None else shown(s),
        "shown": shown,
        "counted": counted,
        "percent": lambda share: percent(Fraction(share)),
        "short": lambda value: short(value) if isinstance(value, int | float) else value,
        "trend": charts.trend,
        "columns_of": lambda rows: list(dict.fromkeys(name for row in rows for name in row)),
    }
    return environment


def render(report: Report, run: Any = None) -> str:
    """`run` adds the state and the decisions of a recorded run."""
    page = _environment().get_template("report.html")
    return page.render(report=report, run=run, size=phrases.size(report))


def render_profile(profile: Mapping[str, Any]) -> str:
    return _environment().get_template("profile.html").render(profile=profile)


def render_metrics(card: Any) -> str:
    overall, dimensions = means((metric.dimension, metric.score) for metric in card.metrics)
    scores = {name: s and shown(s) for name, s in {"overall": overall, **dimensions}.items()}
    return _environment().get_template("metrics.html").render(card=card, scores=scores)
