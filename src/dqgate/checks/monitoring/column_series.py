"""Turns the summaries of a dataset's partitions into the series that `monitor` judges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from dqgate.checks.column_names import calendar_part, is_named_as_id
from dqgate.checks.column_statistics import MOST_DISTINCT
from dqgate.checks.monitoring import series
from dqgate.checks.monitoring.categories import category_series
from dqgate.checks.monitoring.series import EITHER, FALL, RISE, Series, typical
from dqgate.checks.monitoring.summary import SHAPES, Summary
from dqgate.columns import loose
from dqgate.statistics.levels import Array, Partition

_KINDS = {"number": "numbers", "text": "text", "boolean": "true or false", "time": "dates"}
_EXTREMES = {"min": "minimum", "max": "maximum"}
# A column that has always had half as many distinct values in so many rows never has just one.
_VARIED = 10
_DAYS_IN_A_YEAR = 366
# A partition may hold the rows of last month or of next week, and so their year or month.
_DAYS_AROUND = {"year": (-100, 0, 7), "month": (-31, -15, 0, 7), "day": (0,)}
_NONE: Summary = {}
_NO_SHAPES = dict.fromkeys(SHAPES, 0)


@dataclass(frozen=True)
class _Column:
    """One column's summaries. That of a partition is empty if it has nothing to compare."""

    name: str
    summaries: Sequence[Summary]

    def __getitem__(self, field: str) -> Array:
        return np.array([summary.get(field) for summary in self.summaries], dtype=float)

    @property
    def is_label(self) -> bool:
        """Whether it usually has one value in a partition, as a month or a load's id has."""
        return typical(self["distinct"]) == 1

    def sampling_error(self, spread: float) -> float:
        """Returns the error of a mean, but at least a hundredth of the spread."""
        return spread * max(max(typical(self["count"]), 1) ** -0.5, 0.01)


def all_series(
    summaries: Sequence[Summary], days: Sequence[date | None], partitions: Sequence[Partition]
) -> Iterator[Series]:
    """Yields the series to judge, beginning with the number of rows. The batch comes last."""
    rows = np.array([summary["rows"] for summary in summaries], dtype=float)
    yield series.count(None, "rows", rows)
    by_name = [{loose(name): one for name, one in own["columns"].items()} for own in summaries]
    names = {loose(name): name for own in summaries for name in own["columns"]}
    for key, name in names.items():
        found = [columns.get(key, _NONE) for columns in by_name]
        if found[-1]:
            yield series.share(name, "missing", _Column(name, found)["missing"], rows)
            unreadable = [one.get("unreadable", 0) if one else None for one in found]
            yield series.share(name, "unreadable", np.array(unreadable, dtype=float), rows)
            yield from _of_values(name, found, days, partitions)
        else:
            first = next(at for at, one in enumerate(found) if one)
            is_absent = [None if at < first else not one for at, one in enumerate(found)]
            yield series.flag(name, "is absent", is_absent)


def _of_values(
    name: str,
    summaries: Sequence[Summary],
    days: Sequence[date | None],
    partitions: Sequence[Partition],
) -> Iterator[Series]:
    kind = summaries[-1]["kind"]
    if kind not in _KINDS:
        return
    is_kind = [one["kind"] == kind if one.get("kind") in _KINDS else None for one in summaries]
    yield series.flag(name, f"now holds {_KINDS[kind]}", is_kind)
    column = _Column(name, [one if one.get("kind") == kind else _NONE for one in summaries])
    if kind == "number":
        yield from _of_numbers(column, days)
    elif kind == "text":
        yield from _of_text(column, partitions)
    elif kind == "time":
        yield from _of_times(column, days)
    else:
        yield series.share(name, "true", column["true"], column["count"], allowance=1.2)


def _distinct(column: _Column, most: float = np.inf) -> Iterator[Series]:
    """Yields the repeats of a column whose values mostly differ, and else its distinct values."""
    rows = column["count"]
    distinct = np.where(column["distinct"] < most, column["distinct"], np.nan)
    if typical(distinct / rows) > 0.5:
        repeats = rows - distinct
        yield series.share(column.name, "repeating a value", repeats, rows, tolerates_strays=True)
    else:
        yield series.count(column.name, "distinct values", distinct, rows)
    earlier = column["distinct"][:-1][rows[:-1] >= _VARIED]
    if len(earlier) and earlier.min() >= _VARIED / 2:
        is_stuck = np.where(rows >= _VARIED, distinct == 1, np.nan)
        yield series.flag(column.name, "has the same value in every row", is_stuck)


def _of_numbers(column: _Column, days: Sequence[date | None]) -> Iterator[Series]:
    name, rows = column.name, column["count"]
    yield series.share(name, "negative", column["negative"], rows)
    fractions = rows - column["whole"]
    yield series.share(
        name, "with a fraction", fractions, rows, allowance=1.5, tolerates_strays=True
    )
    if column.is_label and (of_its_date := _part_of_own_date(column, days)):
        yield of_its_date
        return
    # A column that comes near 0, as a temperature does, may hit it by chance.
    is_clear_of_zero = typical(column["min"]) >= 1 and typical(fractions) == 0
    yield series.share(name, "zero", column["zero"], rows, allowance=1 if is_clear_of_zero else 1.3)
    if _follows_calendar(column):
        yield _order_of_magnitude(column, "max", noise=0.45, direction=RISE)
        return
    yield from _distinct(column, MOST_DISTINCT)
    if is_named_as_id(name) or _counts_up(column):
        yield from (_order_of_magnitude(column, field, noise=0.2) for field in _EXTREMES)
    else:
        yield from _of_amounts(column)


def _order_of_magnitude(
    column: _Column, field: str, noise: float, direction: int = EITHER
) -> Series:
    """Returns an extreme that departs only where it changes severalfold."""
    return Series(
        column=column.name,
        statistic=_EXTREMES[field],
        values=column[field],
        linear_below=1,
        noise=noise,
        allowance=1.3,
        direction=direction,
    )


def _of_amounts(column: _Column) -> Iterator[Series]:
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
    for field, words in _EXTREMES.items():
        yield series.amount(
            name,
            words,
            column[field],
            rows,
            linear_below=size,
            noise=spread / 5,
            least=spread / 10,
            allowance=1.5,
        )


def _part_of_own_date(column: _Column, days: Sequence[date | None]) -> Series | None:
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


def _follows_calendar(column: _Column) -> bool:
    """Returns whether a column is a part of a date that has few values at a time, as a week is.

    One that counts up will start again, at the turn of the year if not before.
    """
    is_named = calendar_part(column.name) not in (None, "hour", "minute")
    is_counter = (
        column.is_label and typical(column["max"]) <= _DAYS_IN_A_YEAR and _counts_up(column)
    )
    return is_counter or (is_named and typical(column["distinct"]) <= 2)


def _counts_up(column: _Column) -> bool:
    """Returns whether each partition's whole numbers have begun where the last one's ended."""
    lows, highs = column["min"][:-1], column["max"][:-1]
    is_whole = typical(column["whole"] / column["count"]) == 1
    has_risen = (lows[1:] > lows[:-1]).any()
    return bool(is_whole and has_risen and np.mean(lows[1:] < highs[:-1]) <= 0.1)


def _of_text(column: _Column, partitions: Sequence[Partition]) -> Iterator[Series]:
    name, rows = column.name, column["count"]
    yield from _distinct(column)
    shapes = _Column(name, [one and _NO_SHAPES | one["shapes"] for one in column.summaries])
    # A title or a name may start with anything now and then, which a code does not.
    is_free_text = typical(shapes["space"]) > 0 and typical(column["distinct"] / rows) > 0.2
    for shape, (_, words) in SHAPES.items():
        allowance = 1.6 if is_free_text and shape != "padded" else 1
        yield series.share(name, words, shapes[shape], rows, allowance=allowance, is_of_form=True)
    if column.is_label and _names_its_partition(column):
        return
    spread = max(typical(column["longest"] - column["shortest"]) / 4, 0.05)
    error = column.sampling_error(spread)
    yield series.amount(name, "mean length", column["length"], rows, linear_below=1, noise=error)
    step = max(spread / 2, 0.5)
    for field, direction in (("shortest", FALL), ("longest", RISE)):
        yield series.amount(
            name,
            f"{field} length",
            column[field],
            rows,
            linear_below=1,
            noise=step,
            least=0.3 * step,
            direction=direction,
        )
    yield from category_series(name, column.summaries, partitions)


def _names_its_partition(column: _Column) -> bool:
    """Returns whether a text with one value at a time is bound to change, as `2026-03` is."""
    earlier = [one for one in column.summaries[:-1] if one]
    has_changed = len({one["digests"] for one in earlier if one["distinct"] == 1}) > 2
    has_digit = all("digit" in one["shapes"] for one in earlier)
    return has_changed or has_digit or bool(calendar_part(column.name))


def _of_times(column: _Column, days: Sequence[date | None]) -> Iterator[Series]:
    """Yields the earliest and the latest time, each counted from the date that it moves with."""
    span = typical(column["max"] - column["min"])
    # A change of the clock moves a time by an hour, and a holiday the ends of a week by a day.
    noise = max(0.02 * span, 0.3 if span >= 2 else 0.015)
    for field, words in (("min", "earliest"), ("max", "latest")):
        times = column[field]
        origin = _origin(times, days)
        yield Series(
            column=column.name,
            statistic=words,
            values=times - origin,
            unit="days",
            origin=origin[-1],
            noise=noise,
            allowance=1.1,
        )


def _origin(times: Array, days: Sequence[date | None]) -> Array:
    """Returns the dates that the times move with, as days since 1970.

    Those are the partitions' dates, or the first or last of their months. A time that stays where
    it is, as the first date of a file with all of history does, is counted from its usual value.
    """
    own = np.array(days, dtype="datetime64[D]")
    month = own.astype("datetime64[M]")

    def numbers(dates: Array) -> Array:
        return np.where(np.isnat(dates), np.nan, dates.astype("datetime64[D]").astype(float))

    def usual_step(origin: Array) -> float:
        return typical(np.abs(np.diff(times - origin)))

    for edge in (numbers(month), numbers(month + 1) - 1):
        if np.mean(times[:-1] == edge[:-1]) > 0.8:
            return edge
    fixed = np.full(len(times), typical(times))
    has_dates = np.isfinite(numbers(own)[:-1]).sum() > 2
    return fixed if has_dates and usual_step(fixed) < usual_step(numbers(own)) / 2 else numbers(own)
