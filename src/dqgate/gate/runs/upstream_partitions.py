"""Which partitions of an upstream dataset a batch depends on."""

from collections.abc import Collection
from datetime import UTC, datetime, time, timedelta

from dqgate.gate.context import GateContext
from dqgate.gate.layout import Layout, expected_partitions, present_layout
from dqgate.gate.partition import PartitionKey, as_of_text, day_of, last_as_of_text, time_of
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.settings.dataset import Upstream

_INSTANT = timedelta(microseconds=1)
_LONGEST_AGE = timedelta(days=36_500)  # A longer one could reach before the first year.


def required_partitions(
    context: GateContext,
    upstream: Upstream,
    batch: BatchTime,
    stated: Collection[PartitionKey] = (),
) -> list[PartitionKey]:
    """Returns the partitions that must be released, or none if there is none within `max_age`.

    Within `max_age`, the newest of the `stated` partitions is taken before any other.
    """
    name = upstream.dataset
    if upstream.oldest is None:
        return _overlapping(context, name, batch)
    first, last = _window(present_layout(context, name), batch, min(upstream.oldest, _LONGEST_AGE))
    newest = max((one.as_of for one in stated if first <= one.as_of <= last), default=None)
    if newest is None and context.ledger.exists():
        with context.ledger.reading() as transaction:
            newest = transaction.dependencies.newest_as_of(name, first, last)
    if newest is None:
        return []
    # As without `max_age`, a whole date is built on all periods of a date.
    start = time_of(newest) if batch.period else None
    return expected_partitions(context, name, start or day_of(newest))


def _overlapping(context: GateContext, dataset: str, batch: BatchTime) -> list[PartitionKey]:
    """Returns all partitions of the date, or only the periods that overlap the batch's own."""
    period = batch.period
    layout = present_layout(context, dataset)
    if period is None or layout.periods is None:
        return expected_partitions(context, dataset, batch.day)
    # In the upstream's time zone, the period may be of another date, or of two.
    days = sorted({layout.day_of(period.start), layout.day_of(period.end - _INSTANT)})
    found = [one for day in days for one in expected_partitions(context, dataset, day)]
    begun = [one.time for one in found if one.time and one.time <= period.start]
    first = max(begun, default=period.start)
    return [one for one in found if one.time is None or first <= one.time < period.end]


def _window(layout: Layout, batch: BatchTime, max_age: timedelta) -> tuple[str, str]:
    """Returns the first and the last `as_of` of the upstream that are within `max_age`."""
    if layout.periods is None:
        return as_of_text(batch.day - timedelta(days=max_age.days)), last_as_of_text(batch.day)
    if batch.period:
        start = batch.period.start
        last = str(layout.as_of_text(batch.period.end - _INSTANT))
    else:
        start = datetime.combine(batch.day, time.min, layout.periods.zone).astimezone(UTC)
        last = last_as_of_text(batch.day)
    return str(layout.as_of_text(start - max_age)), last
