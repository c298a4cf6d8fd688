"""What `anomaly` and `monitor` share: a band, and the alarms that turn out to be a weekday's."""

from collections.abc import Set
from datetime import date, timedelta
from typing import NamedTuple

_NEW_WEEKDAY = 4  # alarms in a row on one weekday


class Band(NamedTuple):
    low: float
    expected: float
    high: float


def weekly_alarms(alarmed: Set[date], partitions: int) -> set[date]:
    """Returns the alarms that one weekday has raised week after week, among so many partitions.

    They count as sound, or a weekday that was once taken for an outlier would alarm for ever.
    """
    if len(alarmed) > partitions / 3:
        return set()
    streaks = ({day - timedelta(weeks=n) for n in range(_NEW_WEEKDAY)} for day in alarmed)
    return {day for streak in streaks if streak <= alarmed for day in streak}
