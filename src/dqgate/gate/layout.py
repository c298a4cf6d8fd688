"""Which partitions a date of a dataset has: its periods, and the parts expected in each.

A run records its dataset's layout. So a date keeps the layout that it was run with when the
settings change, and a consumer who has the store but no `dqgate.yaml` is still told of a gap.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Self
from zoneinfo import ZoneInfo

from dqgate.errors import UsageError
from dqgate.evaluation.parsing import parse_date, time_in
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import REFUSED
from dqgate.gate.partition import PartitionKey, as_of_text, dataset_id, last_as_of_text, part_id
from dqgate.gate.settings.dataset import Dataset
from dqgate.periods import Periods
from dqgate.wording import some

SETTING = "layout"  # its key in a run's recorded settings


@dataclass(frozen=True)
class Layout:
    """How a dataset's dates are divided. By default a date is one partition."""

    periods: Periods | None = None  # where the cadence is shorter than a day
    parts: tuple[str, ...] = ()  # each is expected in each period

    @classmethod
    def of(cls, settings: Dataset) -> Self:
        schedule = settings.schedule
        return cls(schedule.periods if schedule else None, settings.parts)

    @classmethod
    def recorded_in(cls, run_settings: dict[str, Any]) -> Self:
        kept = run_settings.get(SETTING, {})
        periods = None
        if "minutes" in kept:
            periods = Periods(kept["minutes"], ZoneInfo(kept["timezone"]))
        return cls(periods, tuple(kept.get("parts", ())))

    def to_settings(self) -> dict[str, Any]:
        """Returns what a run adds to its recorded settings, which is nothing by default."""
        kept: dict[str, Any] = {}
        if self.periods:
            kept |= {"minutes": self.periods.minutes, "timezone": self.periods.zone.key}
        if self.parts:
            kept["parts"] = list(self.parts)
        return {SETTING: kept} if kept else {}

    def as_of_texts(self, day: date) -> list[str]:
        """Returns the `as_of` of each period of a date, oldest first, or that of the whole date."""
        if not self.periods:
            return [as_of_text(day)]
        return [as_of_text(day, period.start) for period in self.periods.of_day(day)]

    def as_of_text(self, as_of: date | str, flag: str = "--as-of") -> str | None:
        """Returns the `as_of` that a date or time names, or None for a date that has periods."""
        if not self.periods:
            return as_of_text(parse_date(as_of, flag))
        moment = time_in(as_of)
        if moment is None:
            return None
        period = self.periods.holding(moment, flag)
        return as_of_text(period.day, period.start)

    def day_of(self, as_of: date | str, flag: str = "--as-of") -> date:
        """Returns the date to which a date or a time belongs."""
        moment = time_in(as_of)
        if self.periods and moment:
            return self.periods.holding(moment, flag).day
        return parse_date(as_of, flag)


@dataclass(frozen=True)
class Span:
    """The first and the last `as_of` text of `--from` and `--to`."""

    first: str
    last: str

    @classmethod
    def of(cls, layout: Layout, start: date | str | None, end: date | str | None) -> "Span":
        """A date stands for all of its periods, and None for no limit. Raises `UsageError`."""
        start = date.min if start is None else start
        end = date.max if end is None else end
        first = layout.as_of_text(start, "--from") or as_of_text(layout.day_of(start, "--from"))
        last = layout.as_of_text(end, "--to") if layout.periods else None
        span = cls(first, last or last_as_of_text(layout.day_of(end, "--to")))
        if span.first > span.last:
            raise UsageError(f"--from {start} is after --to {end}")
        return span

    def __contains__(self, as_of: str) -> bool:
        return self.first <= as_of <= self.last


def present_layout(context: GateContext, dataset: str) -> Layout:
    """Returns the layout in `dqgate.yaml`, or that of the newest date if the file lacks it."""
    if dataset in context.project.datasets or not context.ledger.exists():
        return Layout.of(context.project.dataset(dataset))
    with context.ledger.reading() as transaction:
        return Layout.recorded_in(transaction.layouts.of_newest_date(dataset) or {})


def partition_to_run(
    context: GateContext,
    dataset: str | None,
    as_of: date | str | None,
    part: str | None,
    layout: Layout,
) -> tuple[PartitionKey, Layout]:
    """Returns the partition that a new run is of under the present layout, and its own layout."""
    name, as_of = _required(dataset, as_of)
    text = layout.as_of_text(as_of)
    if text is None:
        day = parse_date(as_of)
        # A date from before the dataset had periods can still be run again as a whole.
        if not is_run_by_day(context, name, day):
            raise _needs_a_time(name, day)
        text, layout = _recorded_layouts(context, name, day).popitem()
    return PartitionKey(name, text, part_id(part)), layout


def require_same_periods(context: GateContext, partition: PartitionKey, layout: Layout) -> None:
    """Refuses a period of a date that was divided otherwise, as that would hide its gaps."""
    if not partition.time:
        return
    dataset, day = partition.dataset, partition.day
    for as_of, recorded in _recorded_layouts(context, dataset, day).items():
        if not recorded.periods or recorded.periods == layout.periods:
            continue
        is_other = recorded.as_of_texts(day) != layout.as_of_texts(day)
        if is_other and not _is_refused(context, dataset, as_of):
            raise UsageError(
                f"{dataset} {day} has runs for periods of "
                f"{recorded.periods.minutes} minutes in {recorded.periods.zone.key}, and a date "
                "keeps its periods. Run it with that cadence and timezone, or first revoke or "
                "reject those runs"
            )


def _is_refused(context: GateContext, dataset: str, as_of: str) -> bool:
    """Returns whether each part of a period is rejected or revoked."""
    with context.ledger.reading() as transaction:
        parts = transaction.layouts.partitions_between(dataset, as_of, as_of)
        states = [transaction.partitions.state(part) for part in parts]
    return all(
        not state.current and state.latest.state in REFUSED for state in filter(None, states)
    )


def is_run_by_day(context: GateContext, dataset: str, day: date) -> bool:
    """Returns whether a date has runs, and all of them are of the whole date."""
    return list(_recorded_layouts(context, dataset, day)) == [as_of_text(day)]


def partition_to_read(
    context: GateContext, dataset: str | None, as_of: date | str | None, part: str | None
) -> PartitionKey:
    """Returns the one partition that a consumer names. A date with periods needs a time."""
    name, as_of = _required(dataset, as_of)
    layout, _ = _layout_at(context, name, as_of)
    text = layout.as_of_text(as_of)
    if text is None:
        raise _needs_a_time(name, parse_date(as_of))
    return PartitionKey(name, text, part_id(part))


def partition_of_contract(context: GateContext, contract: Mapping[str, Any]) -> PartitionKey:
    """Returns the partition that a run's contract names. Raises `UsageError`."""
    whole_date = PartitionKey.of(
        contract.get("dataset_id"), contract.get("as_of_date"), contract.get("part")
    )
    start = time_in(contract.get("as_of_time"))
    if start is None or start.tzinfo is None:
        return whole_date
    # For a daily dataset, a field of that name is the pipeline's own.
    period = as_of_text(whole_date.day, start)
    has_runs = period in _recorded_layouts(context, whole_date.dataset, whole_date.day)
    return replace(whole_date, as_of=period) if has_runs else whole_date


def expected_partitions(
    context: GateContext, dataset: str | None, as_of: date | str | None, part: str | None = None
) -> list[PartitionKey]:
    """Returns all partitions that a date or a time stands for, oldest first.

    A date stands for all of its periods. Without `part`, each period has the parts that were
    expected at its newest run.
    """
    name, as_of = _required(dataset, as_of)
    layout, recorded = _layout_at(context, name, as_of)
    named = layout.as_of_text(as_of)
    texts = [named] if named else layout.as_of_texts(parse_date(as_of))
    found = []
    for text in texts:
        expected = recorded.get(text, layout).parts or ("",)
        parts = expected if part is None else (part_id(part),)
        found += [PartitionKey(name, text, one) for one in parts]
    return found


def _layout_at(
    context: GateContext, dataset: str, as_of: date | str
) -> tuple[Layout, dict[str, Layout]]:
    """Returns the layout of a date's newest run or else the present one, and each period's."""
    present = present_layout(context, dataset)
    recorded = _recorded_layouts(context, dataset, present.day_of(as_of))
    return next(reversed(recorded.values()), present), recorded


def _recorded_layouts(context: GateContext, dataset: str, day: date) -> dict[str, Layout]:
    """Returns the layout of each `as_of` of a date that has runs. The last run's comes last."""
    if not context.ledger.exists():
        return {}
    with context.ledger.reading() as transaction:
        settings = transaction.layouts.of_date(dataset, day)
    return {as_of: Layout.recorded_in(one) for as_of, one in settings.items()}


def _required(dataset: str | None, as_of: date | str | None) -> tuple[str, date | datetime | str]:
    if dataset is None or as_of is None:
        raise UsageError("say which partition: --dataset ID --as-of DATE")
    return dataset_id(dataset), as_of


def needs_a_part(parts: tuple[str, ...]) -> UsageError:
    return UsageError(
        f"the dataset has the parts {some(parts)}. Give --part NAME, or put {{part}} in the path "
        "or $part in `where` to take them all"
    )


def _needs_a_time(dataset: str, day: date) -> UsageError:
    return UsageError(
        f"{dataset} has several periods a day, so give a time, as in --as-of {day}T09:00. "
        "`backfill` and `verify` take a whole date"
    )
