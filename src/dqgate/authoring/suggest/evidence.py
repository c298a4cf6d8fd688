"""How much history makes a rule CRITICAL, and what tolerance a rule gets for its exceptions."""

from collections.abc import Iterable, Sequence
from statistics import median

from dqgate.authoring.suggest.model import Observations
from dqgate.wording import counted

FEWEST_VALUES = 10  # that a rule about values is learned from
WEEK = 7  # partitions, so that a weekend is no surprise
_TOLERANCES = (0.5, 1, 2, 5, 10)  # in per cent
_HEADROOM = 4  # times the worst partition


def is_ample(seen: Observations) -> bool:
    """Returns whether there is enough history for a rule that always held to stop a batch."""
    return sum(seen.rows) >= (200 if len(seen.rows) >= WEEK else 10_000)


def small_tolerance(seen: Observations) -> str | None:
    """Returns a tolerance for a stray row, or None if it would be less than one row."""
    percent = _TOLERANCES[0]
    return f"{percent}%" if median(seen.rows) * percent >= 100 else None


def tolerance_for(violations: Sequence[int], evaluated: Sequence[int]) -> str | None:
    """Returns a tolerance well above the worst partition, or None if it would say too little."""
    worst = max(bad / rows for bad, rows in zip(violations, evaluated, strict=True) if rows)
    return next((f"{one}%" for one in _TOLERANCES if one >= 100 * _HEADROOM * worst), None)


def held_in(violations: Sequence[int], evaluated: Sequence[int]) -> str:
    """Returns a rule's evidence, such as `held in all but 2 of 900 rows`."""
    exceptions = f" but {sum(violations):,} of" if any(violations) else ""
    return f"held in all{exceptions} {counted(sum(evaluated), 'row')}"


def may_be_empty(seen: Observations, names: Iterable[str]) -> bool:
    """Returns whether a sound partition may have no value in one of these columns."""
    return any(
        count < 0.7 * rows
        for name in names
        for count, rows in zip(seen.columns[name].each("count"), seen.rows, strict=True)
    )
