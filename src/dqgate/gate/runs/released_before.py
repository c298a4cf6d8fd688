"""Chooses the released partitions that a batch is compared with. It reads no data.

A slot is the list of the parts of one date or period.
"""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import groupby, islice
from typing import NamedTuple

from dqgate.evaluation.earlier_data import Gap
from dqgate.gate.context import GateContext
from dqgate.gate.layout import Layout
from dqgate.gate.ledger.queries.earlier import PartitionSummary
from dqgate.gate.partition import as_of_text, day_of, label_of, last_as_of_text, time_of
from dqgate.gate.runs.batch_time import BatchTime

_PAGE = 32  # dates or periods that one query reads
# The dates of two time zones can be this far apart at one moment.
_MOST_DATES_APART = timedelta(days=2)


class Released(NamedTuple):
    """The partitions of one date or period that consumers can read."""

    partitions: list[PartitionSummary]
    gap: Gap  # what lies between it and the batch


class ReleasedBefore(NamedTuple):
    """The dates or periods that a search found before a batch."""

    released: list[Released]  # newest first
    gap: Gap  # all that was passed over

    @property
    def content_hashes(self) -> list[str | None]:
        return [one.content_hash for found in self.released for one in found.partitions]


def own_partitions_before(
    context: GateContext, dataset: str, part: str, batch: BatchTime, count: int
) -> ReleasedBefore:
    """Returns the newest partitions strictly before the batch, of its part and its length."""
    minutes = batch.periods.minutes if batch.periods and batch.start else None
    slots = (
        [summary]
        for summary in _summaries_before(context, dataset, part, as_of_text(batch.day, batch.start))
        # An hour is not compared with a whole day, which may even hold it.
        if _minutes_of(summary) == minutes
    )
    return _first_released(slots, count, all_parts=False)


def other_partitions_before(
    context: GateContext, dataset: str, batch: BatchTime, count: int
) -> ReleasedBefore:
    """Returns all parts of a dataset's newest dates or periods that end by the batch's start."""

    def is_earlier(slot: list[PartitionSummary]) -> bool:
        start, periods = time_of(slot[0].as_of), _layout_of(slot).periods
        if start and periods and batch.start:
            return periods.holding(start).end <= batch.start
        return day_of(slot[0].as_of) < batch.day

    slots = filter(is_earlier, _slots_up_to(context, dataset, batch.day))
    return _first_released(slots, count, all_parts=True)


def newest_up_to(context: GateContext, dataset: str, batch: BatchTime) -> list[PartitionSummary]:
    """Returns all parts of a dataset's newest date or period that does not begin after the batch.

    A batch of a whole date gets all periods of a date, and never some of them.
    """
    slots = _slots_up_to(context, dataset, batch.day)
    period = batch.period
    if period is None:
        return _newest_whole_date(slot for slot in slots if day_of(slot[0].as_of) <= batch.day)

    def has_begun(slot: list[PartitionSummary]) -> bool:
        start = time_of(slot[0].as_of)
        return start < period.end if start else day_of(slot[0].as_of) <= batch.day

    newest = _first_released(filter(has_begun, slots), 1, all_parts=True).released
    return newest[0].partitions if newest else []


def _newest_whole_date(slots: Iterable[list[PartitionSummary]]) -> list[PartitionSummary]:
    for day, of_day in groupby(slots, key=lambda slot: day_of(slot[0].as_of)):
        by_as_of = {slot[0].as_of: slot for slot in of_day}
        layout = _layout_of([one for slot in by_as_of.values() for one in slot])
        expected = [by_as_of.get(as_of, []) for as_of in layout.as_of_texts(day)]
        if all(slot and _is_whole(slot) for slot in expected):
            with_data = [one for slot in expected for one in slot if not one.closed_day]
            if with_data:
                return with_data
    return []


def _first_released(
    slots: Iterable[list[PartitionSummary]], count: int, all_parts: bool
) -> ReleasedBefore:
    """Returns the first `count` dates or periods that are released and are no closed days."""
    undecided: list[str] = []
    refused: list[str] = []

    def gap() -> Gap:
        return Gap(tuple(reversed(undecided)), tuple(reversed(refused)))

    def released() -> Iterator[Released]:
        for slot in slots:
            blocked = {one.latest_state for one in slot if one.content_hash is None}
            with_data = [one for one in slot if not one.closed_day]
            if blocked:
                passed_over = undecided if "quarantined" in blocked else refused
                passed_over.append(label_of(slot[0].as_of))
            elif with_data and (not all_parts or _is_whole(slot)):
                yield Released(with_data, gap())

    return ReleasedBefore(list(islice(released(), count)), gap())


def _is_whole(slot: list[PartitionSummary]) -> bool:
    """Returns whether each part that was run or is expected has a current run."""
    has_every_part = set(_layout_of(slot).parts) <= {one.part for one in slot}
    return has_every_part and all(one.content_hash for one in slot)


def _layout_of(partitions: list[PartitionSummary]) -> Layout:
    """Returns the layout that the last run of these partitions recorded."""
    return Layout.recorded_in(max(partitions, key=lambda one: one.latest_number).settings)


def _minutes_of(summary: PartitionSummary) -> int | None:
    periods = Layout.recorded_in(summary.settings).periods
    return periods.minutes if periods and time_of(summary.as_of) else None


def _slots_up_to(context: GateContext, dataset: str, day: date) -> Iterator[list[PartitionSummary]]:
    """Yields the parts of each date or period that may lie on or before a date, newest first."""
    last = min(day, date.max - _MOST_DATES_APART) + _MOST_DATES_APART
    summaries = _summaries_before(context, dataset, None, last_as_of_text(last))
    return (list(slot) for _, slot in groupby(summaries, key=lambda one: one.as_of))


def _summaries_before(
    context: GateContext, dataset: str, part: str | None, before: str
) -> Iterator[PartitionSummary]:
    """Yields the partitions before an `as_of`, newest first. It reads as far as the caller goes."""
    while context.ledger.exists():
        with context.ledger.reading() as transaction:
            page = transaction.earlier.before(dataset, part, before, _PAGE)
        if not page:
            return
        yield from page
        before = page[-1].as_of
