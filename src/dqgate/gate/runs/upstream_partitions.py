"""Which partitions of an upstream dataset a batch depends on."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self

from dqgate.gate.context import GateContext
from dqgate.gate.layout import Layout, expected_partitions, present_layout
from dqgate.gate.partition import PartitionKey, as_of_text, day_of, last_as_of_text, time_of
from dqgate.gate.settings.dataset import Upstream
from dqgate.periods import Period

_INSTANT = timedelta(microseconds=1)
_LONGEST_AGE = timedelta(days=36_500)  # A longer one could reach before the first year.


@dataclass(frozen=True)
class Extent:
    """The date of a dependant's batch, and its period where that is shorter than a day."""

    day: date
    period: Period | None

    @classmethod
    def of(cls, day: date, start: datetime | None, layout: Layout) -> Self:
        if start is None or layout.periods is None:
            return cls(day, None)
        return cls(day, layout.periods.holding(start, "--as-of"))


def required_partitions(
    context: GateContext, upstream: Upstream, extent: Extent, stated: Collection[PartitionKey] = ()
) -> list[PartitionKey]:
    """Returns the partitions that must be released, or none if there is none within `max_age`.

    Within `max_age`, the newest of the `stated` partitions is taken before any other.
    """
    name = upstream.dataset
    if upstream.oldest is None:
        return _overlapping(context, name, extent)
    first, last = _window(present_layout(context, name), extent, min(upstream.oldest, _LONGEST_AGE))
    newest = max((one.as_of for one in stated if first <= one.as_of <= last), default=None)
    if newest is None and context.ledger.exists():
        with context.ledger.reading() as transaction:
            newest = transaction.dependencies.newest_as_of(name, first, last)
    if newest is None:
        return []
    return expected_partitions(context, name, time_of(newest) or day_of(newest))


def _overlapping(context: GateContext, dataset: str, extent: Extent) -> list[PartitionKey]:
    """Returns all partitions of the date, or only the periods that overlap the extent's own."""
    period = extent.period
    layout = present_layout(context, dataset)
    if period is None or layout.periods is None:
        return expected_partitions(context, dataset, extent.day)
    # In the upstream's time zone, the period may be of another date, or of two.
    days = sorted({layout.day_of(period.start), layout.day_of(period.end - _INSTANT)})
    found = [one for day in days for one in expected_partitions(context, dataset, day)]
    begun = [one.time for one in found if one.time and one.time <= period.start]
    first = max(begun, default=period.start)
    return [one for one in found if one.time is None or first <= one.time < period.end]


def _window(layout: Layout, extent: Extent, max_age: timedelta) -> tuple[str, str]:
    """Returns the first and the last `as_of` of the upstream that are within `max_age`."""
    if layout.periods is None:
        return as_of_text(extent.day - timedelta(days=max_age.days)), last_as_of_text(extent.day)
    if extent.period:
        start = extent.period.start
        last = str(layout.as_of_text(extent.period.end - _INSTANT))
    else:
        start = datetime.combine(extent.day, time.min, layout.periods.zone).astimezone(UTC)
        last = last_as_of_text(extent.day)
    return str(layout.as_of_text(start - max_age)), last
