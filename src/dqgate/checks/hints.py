"""What a check is told by `prove` and `backtest`, and what it can tell them. All is optional."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_CEILING, Context, Decimal
from typing import Any

from dqgate.checks.mutations import DropColumns, Mutation
from dqgate.columns import Column


@dataclass(frozen=True)
class ProofContext:
    """What a check may know of the healthy data, and of its own options in the suite."""

    today: date  # the as-of date, where there is one
    columns: Mapping[str, Column]  # those that a mutation can change, by the suite's names
    layout: Sequence[Column]  # the same columns, once each and in the source's order
    read: Sequence[Column]  # those of them that the check, its `where` or its `by` reads
    constants_read: Sequence[str]  # where it needs nothing but constants, their names
    has_where: bool
    tolerance: int | str | None
    critical_above: int | str | None

    @property
    def why_where_hides_bad_rows(self) -> str | None:
        """The `why_no_row_is_bad` of a check whose `bad_row` some value always meets."""
        return "its `where` leaves out every row that would break it" if self.has_where else None

    def each_column_dropped(self) -> list[DropColumns]:
        return [DropColumns((column.name,)) for column in self.layout]


@dataclass(frozen=True)
class ProofHints:
    """How to make a check fail. Without hints, `prove` spoils each column that the check reads."""

    # These are tried first, in this order.
    mutations: Sequence[Mutation] = ()
    # Numbers or dates, to try in each column of that kind that the check reads.
    extreme_values: Sequence[Decimal | date] = ()
    # Why no data can fail the check. One mutation is tried even so, in case the reason is wrong.
    why_it_cannot_fail: str | None = None
    # A condition, as a suite would write it, that is true of just the rows that count against the
    # check. `prove` searches for values that meet it.
    bad_row: str | None = None
    # Why the check cannot fail, should no values meet both `bad_row` and its `where`.
    why_no_row_is_bad: str | None = None
    # A bad row fails it however many good rows there are, so a sample of large data will do.
    suits_a_sample: bool = False
    # A few changed rows can fail it, so that is tried first. It is assumed of every `RowCheck`.
    few_rows_suffice: bool = False
    # Its violations never exceed what it evaluates. It is assumed of every `RowCheck`.
    violations_are_a_share: bool = False
    # It fails when its `value` is None, which does not show that it can find a fault.
    fails_without_a_value: bool = False


@dataclass(frozen=True)
class Alarms:
    """The failures of one check in a backtest."""

    details: Sequence[Mapping[str, Any]]  # of each failure, or of each group that failed
    tried: Mapping[str, Any]  # the looser parameters that were replayed last, if any

    def numbers(self, detail: str) -> list[float]:
        """Returns the values of one detail, where they are numbers."""
        values = (details.get(detail) for details in self.details)
        return [value for value in values if isinstance(value, int | float)]

    def limit_for(
        self, parameter: str, detail: str, unit: str = "", factor: int = 1
    ) -> dict[str, str]:
        """Returns `{parameter: limit}` with a limit that no `abs(factor * detail)` exceeds."""
        if not (numbers := self.numbers(detail)):
            return {}
        return {parameter: rounded_limit(factor * max(map(abs, numbers))) + unit}


def rounded_limit(number: float, direction: str = ROUND_CEILING) -> str:
    """Returns a number with three significant digits, rounded so that the number itself passes."""
    exact = Decimal(f"{number:.12g}")
    return f"{Context(prec=3, rounding=direction).plus(exact).normalize():f}"
