"""Reads the parameters that a dataset's pages share, and refuses wrong ones."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Self

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.layout import Layout, present_layout
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.partition import as_of_text, label_of, last_as_of_text, time_of
from dqgate.gate.views.series import Series, series
from dqgate.web.lookups import Refused, reading_if_recorded
from dqgate.web.pages.parameters import valid_part

_DATES_CHARTED = (30, 90, 365)  # The first is the default, and the form offers all.
_PERIODS_CHARTED = (72, 168, 720)
_MOST_CHARTED = 1_000
_LONGEST_TIME = 40


def part_to_chart(context: GateContext, dataset: str, text: str) -> str:
    """Returns the part that was asked for, or else the first of the newest date."""
    part = valid_part(text)
    with reading_if_recorded(context) as transaction:
        if not part:
            newest = transaction.standings.newest(dataset, 0, 1) if transaction else []
            return newest[0].part if newest else ""
        has_runs = transaction and transaction.standings.as_ofs_after(dataset, part, "", 1)
    if not has_runs and part not in context.project.dataset(dataset).parts:
        raise Refused(404, "this dataset has no part of that name")
    return part


@dataclass(frozen=True)
class When:
    """A date, or one period of it."""

    day: date
    period: str | None  # its `as_of`
    layout: Layout  # as the date was run, or else as it is now

    @classmethod
    def parse(cls, context: GateContext, dataset: str, text: str, parameter: str) -> Self:
        flag = f"the parameter `{parameter}`"
        if len(text) > _LONGEST_TIME:
            raise Refused(400, f"{flag} takes a date such as 2026-02-12")
        layout = present_layout(context, dataset)
        try:
            day = layout.day_of(text.strip(), flag)
            layout = _recorded_layout(context, dataset, day) or layout
            period = layout.as_of_text(text.strip(), flag) if layout.periods else None
            return cls(layout.day_of(text.strip(), flag), period, layout)
        except UsageError as error:
            raise Refused(400, str(error)) from None

    @property
    def first(self) -> str:
        """The first `as_of` that it stands for."""
        return self.period or as_of_text(self.day)

    @property
    def last(self) -> str:
        return self.period or last_as_of_text(self.day)


def _recorded_layout(context: GateContext, dataset: str, day: date) -> Layout | None:
    """Returns the layout of a date's last run, if it has one."""
    span = as_of_text(day), last_as_of_text(day)
    with reading_if_recorded(context) as transaction:
        runs = transaction.listings.arrivals(dataset, *span, False) if transaction else []
    if not runs:
        return None
    return Layout.recorded_in(max(runs, key=lambda run: run.number).settings)


@dataclass(frozen=True)
class ChartRange:
    """The parameters `to` and `last`: where the charts end, and how many points they have."""

    to: When | None
    size: int
    usual_sizes: tuple[int, ...]

    @classmethod
    def parse(cls, context: GateContext, dataset: str, to: str, last: str) -> Self:
        end = When.parse(context, dataset, to, "to") if to.strip() else None
        with reading_if_recorded(context) as transaction:
            newest = transaction.listings.date_range(dataset)[1] if transaction else None
        sizes = _PERIODS_CHARTED if newest and time_of(newest) else _DATES_CHARTED
        usual = cls(end, sizes[0], sizes)
        if not last:
            return usual
        if not (last.isdecimal() and len(last) < 10 and 0 < int(last) <= _MOST_CHARTED):
            raise Refused(400, f"the parameter `last` takes a number from 1 to {_MOST_CHARTED:,}")
        return replace(usual, size=int(last))

    @property
    def last_day(self) -> date:
        return self.to.day if self.to else date.max

    @property
    def sizes(self) -> list[int]:
        """The sizes that the form offers."""
        return sorted({*self.usual_sizes, self.size})

    @property
    def parameters(self) -> dict[str, str]:
        """The parameters that ask for this range, where they differ from the default."""
        to = label_of(self.to.first) if self.to else ""
        return {"to": to, "last": "" if self.size == self.usual_sizes[0] else str(self.size)}

    def older(self, shown: Series) -> dict[str, str] | None:
        """Returns the parameters of the range before this one, if that has a run."""
        return self.parameters | {"to": label_of(shown.older)} if shown.older else None

    def newer(self, shown: Series) -> dict[str, str] | None:
        if not shown.later:
            return None
        is_newest = len(shown.later) <= self.size
        return self.parameters | {"to": "" if is_newest else label_of(shown.later[self.size - 1])}

    def read(
        self, context: GateContext, transaction: Transaction, dataset: str, part: str, now: datetime
    ) -> Series:
        last = self.to.last if self.to else last_as_of_text(date.max)
        settings = context.project.dataset(dataset)
        return series(transaction, dataset, settings, part, last, self.size, now)
