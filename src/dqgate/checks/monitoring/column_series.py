"""Turns the summaries of a dataset's partitions into the series that `monitor` judges."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from dqgate.checks.column_names import calendar_part
from dqgate.checks.monitoring import series
from dqgate.checks.monitoring.categories import category_series
from dqgate.checks.monitoring.column_summaries import ColumnSummaries, distinct_series
from dqgate.checks.monitoring.number_series import number_series
from dqgate.checks.monitoring.series import FALL, RISE, Series, typical
from dqgate.checks.monitoring.summary import SHAPES, Summary
from dqgate.columns import loose
from dqgate.statistics.levels import Array, Partition

_KINDS = {"number": "numbers", "text": "text", "boolean": "true or false", "time": "dates"}
_FEW_WORDS = 10  # distinct values, up to which a text with spaces is a fixed list
_NONE: Summary = {}
_NO_SHAPES = dict.fromkeys(SHAPES, 0)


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
            yield series.share(name, "missing", ColumnSummaries(name, found)["missing"], rows)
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
    column = ColumnSummaries(name, [one if one.get("kind") == kind else _NONE for one in summaries])
    if kind == "number":
        yield from number_series(column, days)
    elif kind == "text":
        yield from _of_text(column, partitions)
    elif kind == "time":
        yield from _of_times(column, days)
    else:
        yield series.share(name, "true", column["true"], column["count"], allowance=1.2)


def _of_text(column: ColumnSummaries, partitions: Sequence[Partition]) -> Iterator[Series]:
    name, rows = column.name, column["count"]
    yield from distinct_series(column)
    # A summary leaves out the shapes that no row has.
    of_shapes = [_NO_SHAPES | one["shapes"] if one else _NONE for one in column.summaries]
    shapes = ColumnSummaries(name, of_shapes)
    # A title or a name may hold anything now and then, which a code does not.
    is_free_text = typical(shapes["space"]) > 0 and typical(column["distinct"]) > _FEW_WORDS
    for shape, (_, words) in SHAPES.items():
        allowance = 1.6 if is_free_text and shape != "padded" else 1
        yield series.share(
            name, words, shapes[shape], rows, allowance=allowance, is_text_shape=True
        )
    if column.is_label and _names_its_partition(column):
        return
    spread = max(typical(column["longest"] - column["shortest"]) / 4, 0.05)
    error = column.sampling_error(spread)
    yield series.amount(
        name, "mean length", column["length"], rows, linear_below=1, noise=error, allowance=1.3
    )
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


def _names_its_partition(column: ColumnSummaries) -> bool:
    """Returns whether a text with one value at a time is bound to change, as `2026-03` is."""
    earlier = [one for one in column.summaries[:-1] if one]
    has_changed = len({one["digests"] for one in earlier if one["distinct"] == 1}) > 2
    has_digit = all("digit" in one["shapes"] for one in earlier)
    return has_changed or has_digit or bool(calendar_part(column.name))


def _of_times(column: ColumnSummaries, days: Sequence[date | None]) -> Iterator[Series]:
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

    for edge in (numbers(month), numbers(month + np.timedelta64(1, "M")) - 1):
        if np.mean(times[:-1] == edge[:-1]) > 0.8:
            return edge
    fixed = np.full(len(times), typical(times))
    has_dates = np.isfinite(numbers(own)[:-1]).sum() > 2
    return fixed if has_dates and usual_step(fixed) < usual_step(numbers(own)) / 2 else numbers(own)
