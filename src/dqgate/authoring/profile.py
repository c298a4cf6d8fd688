"""What each column holds."""

from itertools import pairwise
from typing import Any

import numpy as np

from dqgate import expr
from dqgate.authoring.open_dataset import opened
from dqgate.checks.measures import (
    EVERY_ROW,
    Aggregate,
    Measure,
    Ranges,
    Rows,
    TopValues,
    of_nothing,
)
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.paths import path_mask
from dqgate.evaluation.measuring import Measurer
from dqgate.plan.scope import Scope
from dqgate.reports.model import plain
from dqgate.statistics.distributions import Numbers
from dqgate.wording import clipped

PROFILE_FORMAT = 1
QUANTILES = {"p01": 0.01, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p99": 0.99}
_BINS = 12
_TOP = 5


def profile(job: Job) -> dict[str, Any]:
    """Returns the document that `dqgate profile --json` prints."""
    with opened(job) as measurer:
        headers = {name: header for header, name in measurer.table.headers.items()}
        columns = [column for column in measurer.table.layout if not column.stand_in]
        values = _measured(measurer, {column: _measures(column) for column in columns}, job)
        rows = measurer[EVERY_ROW, Scope()][()].evaluated
        made = {column: _described(column, values[column], rows) for column in columns}
        # The fences of outliers come from the quartiles, so counting them takes a second scan.
        fences = {
            c: {"inside": _inside(c, facts)} for c, facts in made.items() if "fences" in facts
        }
        for column, counts in _measured(measurer, fences, job).items():
            made[column]["outliers"] = counts["inside"].violations
        mask = path_mask(job, [measurer.table])
        return {
            "profile_format": PROFILE_FORMAT,
            "source": mask(job.data.label),
            "row_count": rows,
            "columns": [{"name": headers.get(c.name, c.name), **plain(made[c])} for c in columns],
            "notes": list(map(mask, measurer.table.notes)),
        }


def _measured(
    measurer: Measurer, wanted: dict[Column, dict[str, Measure]], job: Job
) -> dict[Column, dict[str, Any]]:
    every = [EVERY_ROW, *(measure for own in wanted.values() for measure in own.values())]
    measurer.measure([(measure, Scope()) for measure in every], job.progress)
    return {
        column: {name: measurer[m, Scope()].get((), of_nothing(m)) for name, m in own.items()}
        for column, own in wanted.items()
    }


def _measures(column: Column) -> dict[str, Measure]:
    value = expr.text(column) if column.type == "other" else expr.value(column)
    readable = Rows(expr.all_readable([column]))
    measures: dict[str, Measure] = {"top": TopValues(value), "readable": readable}
    if column.sensitive:
        return measures
    if column.type in (*NUMERIC, *TEMPORAL):
        for end in ("min", "max"):
            measures[end] = Aggregate(expr.aggregate(end, value, type=value.type))
    if column.type in NUMERIC:
        measures["mean"] = Aggregate(expr.aggregate("avg", value, type="number"))
        measures["ranges"] = Ranges(value)
    return measures


def _described(column: Column, values: dict[str, Any], rows: int) -> dict[str, Any]:
    top = values["top"]
    unreadable = values["readable"].violations
    facts = {
        "type": "unknown" if column.void else column.type_name,
        "missing": rows - top.rows - unreadable,
        "unreadable": unreadable,
        "distinct": top.distinct,
    }
    if column.sensitive:
        return facts | {"sensitive": True}
    facts["top_values"] = [
        {"value": clipped(value, 200) if isinstance(value, str) else value, "count": count}
        for value, count in top.counts[:_TOP]
    ]
    facts |= {name: values[name] for name in ("min", "max", "mean") if values.get(name) is not None}
    if values.get("ranges"):
        facts |= _distribution(Numbers.of_ranges(values["ranges"]), column.type == "integer")
    return facts


def _distribution(numbers: Numbers, whole: bool) -> dict[str, Any]:
    quantiles = {name: numbers.quantile(share) for name, share in QUANTILES.items()}
    reach = 1.5 * (quantiles["p75"] - quantiles["p25"])
    # The bars span p01 to p99, or one outlier would leave all else in one bar.
    low, high = quantiles["p01"], quantiles["p99"]
    bins = min(_BINS, round(high - low) + 1) if whole or low == high else _BINS
    edges = 2 * np.linspace(low / 2, high / 2, bins + 1)  # In halves, no width overflows.
    reached = np.rint(numbers.size * np.array([0, *numbers.share_up_to(edges[1:-1], False), 1]))
    shape: dict[str, Any] = {
        "quantiles": quantiles,
        "rank_error": numbers.error,
        "histogram": [
            {"low": start, "high": end, "count": int(count)}
            for (start, end), count in zip(pairwise(edges.tolist()), np.diff(reached), strict=True)
        ],
    }
    # Where half of the values are equal, all the others would be outliers.
    if 0 < reach < 1e307:
        shape["fences"] = [quantiles["p25"] - reach, quantiles["p75"] + reach]
    return shape


def _inside(column: Column, facts: dict[str, Any]) -> Measure:
    """Returns the rule that a value lies between the fences, and so is no outlier."""
    low, high = facts["fences"]
    value = expr.value(column)
    return Rows(expr.all_of([expr.compare(value, ">=", low), expr.compare(value, "<=", high)]))
