"""Many verdicts on one page: a table of all, and then each report."""

from collections.abc import Sequence

from dqgate.reports import phrases
from dqgate.reports.html import template_environment
from dqgate.reports.pipeline import model


def render(entries: Sequence[model.Entry]) -> str:
    page = template_environment().get_template("pipeline.html")
    return page.render(
        entries=model.worst_first(entries),
        overall=model.overall(entries),
        extent=model.extent(entries),
        totals=model.totals(entries),
        skipped=model.all_skipped_critical(entries),
        size=phrases.size,
    )
