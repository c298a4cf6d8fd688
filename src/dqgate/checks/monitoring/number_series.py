"""The series that `monitor` judges of a column of numbers."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import partial

import numpy as np

from dqgate.checks.column_names import calendar_part, is_named_as_id
from dqgate.checks.column_statistics import MOST_DISTINCT
from dqgate.checks.monitoring import series
from dqgate.checks.monitoring.column_summaries import ColumnSummaries, distinct_series
from dqgate.checks.monitoring.series import FALL, RISE, Series, typical

_EXTREMES = {"min": "minimum", "max": "maximum"}
_DAYS_IN_A_YEAR = 366
# A partition may hold the rows of last month or of next week, and so their year or month.
_DAYS_AROUND = {"year": (-100, 0, 7), "month": (-31, -15, 0, 7), "day": (0,)}


def number_series(column: ColumnSummaries, days: Sequence[date | None]) -> Iterator[Series]:
    name, rows = column.name, column["count"]
    fractions = rows - column["whole"]
    yield series.share(
        name, "with a fraction", fractions, rows, allowance=1.5, tolerates_strays=True
    )
    if not _may_cross_zero(column):
        is_count = typical(column["min"]) >= 1 and typical(fractions) == 0
        yield series.share(name, "negative", column["negative"], rows)
        yield series.share(name, "zero", column["zero"], rows, allowance=1 if is_count else 1.3)
    if column.is_label and (of_its_date := _part_of_own_date(column, days)):
        yield of_its_date
        return
    if _follows_calendar(column):
        yield _order_of_magnitude(column, "max", noise=0.45)
        return
    yield from distinct_series(column, MOST_DISTINCT)
    if is_named_as_id(name) or _counts_up(column):
        yield from (_order_of_magnitude(column, field, noise=0.3) for field in _EXTREMES)
    else:
        yield from _of_amounts(column)


def _may_cross_zero(column: ColumnSummaries) -> bool:
    """Returns whether 0 is a value like any other, as it is for a temperature.

    Such a column moves as a whole from day to day, has come near 0, and does not crowd against it.
    """
    lows, means, highs = (column[field][:-1] for field in ("min", "mean", "max"))
    is_known = np.isfinite(lows + means)
    if not is_known.any() or column.is_whole:
        return False
    lows, means, highs = lows[is_known], means[is_known], highs[is_known]
    moves = means.std() > typical(column["spread"]) / 2
    is_crowded = np.median(means - lows) < np.median(highs - means) / 2
    return bool(moves and lows.min() < 3 * lows.std() and not is_crowded)


def _order_of_magnitude(column: ColumnSummaries, field: str, noise: float) -> Series:
    """Returns an extreme that departs only where it rises severalfold."""
    return Series(
        column=column.name,
        statistic=_EXTREMES[field],
        values=column[field],
        linear_below=1,
        noise=noise,
        allowance=1.3,
        direction=RISE,
    )


def _of_amounts(column: ColumnSummaries) -> Iterator[Series]:
    """Yields the centre, the spread and the extremes."""
    name, rows = column.name, column["count"]
    size = typical(np.maximum(np.abs(column["min"]), np.abs(column["max"])))
    spread = typical(column["spread"]) or 0.01 * size or 1.0
    size = max(size, spread)
    error = column.sampling_error(spread)
    # The mean of a column with negative values may cross 0, where a ratio says nothing.
    linear_below = size if typical(column["min"]) < 0 else spread / 10
    yield series.amount(
        name, "mean", column["mean"], rows, linear_below=linear_below, noise=error, allowance=1.5
    )
    yield series.amount(
        name, "spread", column["spread"], rows, linear_below=spread / 10, noise=error, allowance=2.2
    )
    # A count that was never above 1 may well be 2.
    step = 0.3 if column.is_whole else 0
    for field, outwards in (("min", FALL), ("max", RISE)):
        extreme = partial(
            series.amount, name, _EXTREMES[field], column[field], rows, linear_below=size
        )
        yield extreme(
            noise=max(spread / 5, step),
            least=max(spread / 10, step),
            allowance=1.5,
            direction=outwards,
        )
        # An extreme may be that of one usual row, which a sound batch can lack.
        yield extreme(noise=max(spread / 2, step), allowance=1.5, direction=-outwards)


def _part_of_own_date(column: ColumnSummaries, days: Sequence[date | None]) -> Series | None:
    """Returns whether a column differs from the part of the as-of date that it usually equals."""
    for part, window in _DAYS_AROUND.items():
        parts = [day and getattr(day, part) for day in days]
        is_equal = (column["min"] == parts) & (column["max"] == parts)
        # A constant 1 equals the month throughout January, and is no month for that.
        is_no_accident = part in ("year", calendar_part(column.name)) or len(set(parts[:-1])) > 1
        if days[-1] and is_equal[:-1].mean() > 0.8 and is_no_accident:
            near = [{getattr(day + timedelta(n), part) for n in window if day} for day in days]
            differs = [
                not {one["min"], one["max"]} <= allowed if one and allowed else None
                for one, allowed in zip(column.summaries, near, strict=True)
            ]
            return series.flag(column.name, f"is not the partition's {part}", differs)
    return None


def _follows_calendar(column: ColumnSummaries) -> bool:
    """Returns whether a column is a part of a date that has few values at a time, as a week is.

    One that counts up will start again, at the turn of the year if not before.
    """
    is_named = calendar_part(column.name) not in (None, "hour", "minute")
    is_counter = (
        column.is_label and typical(column["max"]) <= _DAYS_IN_A_YEAR and _counts_up(column)
    )
    return is_counter or (is_named and typical(column["distinct"]) <= 2)


def _counts_up(column: ColumnSummaries) -> bool:
    """Returns whether each partition's whole numbers have begun where the last one's ended."""
    lows, highs = column["min"][:-1], column["max"][:-1]
    has_risen = (lows[1:] > lows[:-1]).any()
    return bool(column.is_whole and has_risen and np.mean(lows[1:] < highs[:-1]) <= 0.1)
