"""Arranges cells in the grids of days by periods, parts by days, and parts by periods."""

from collections.abc import Iterable, Mapping
from datetime import tzinfo
from typing import NamedTuple

from dqgate.gate.partition import day_of, time_of
from dqgate.gate.views.day_cells import Cell


class Column(NamedTuple):
    label: str
    name: str  # in full


class Row(NamedTuple):
    label: str
    cells: list[Cell | None]  # one for each column


class Grid(NamedTuple):
    columns: list[Column]
    rows: list[Row]
    has_repeated_time: bool = False


class _ClockTime(NamedTuple):
    """The start of a period on the local clock. These sort as they pass."""

    hour: int
    is_repeated: bool  # The clocks have gone back, and show this time again.
    minute: int


def _clock_time(cell: Cell, zone: tzinfo) -> _ClockTime | None:
    start = time_of(cell.as_of)
    if start is None:
        return None
    local = start.astimezone(zone)
    return _ClockTime(local.hour, bool(local.fold), local.minute)


def _column(time: _ClockTime | None, shows_minutes: bool) -> Column:
    if time is None:
        return Column("Day", "The whole day")
    name = f"{time.hour:02}:{time.minute:02}"
    label = name if shows_minutes else f"{time.hour:02}"
    if time.is_repeated:
        return Column(f"{label}*", f"{name}, after the clocks went back")
    return Column(label, name)


def by_periods(rows: Mapping[str, Iterable[Cell]], zone: tzinfo) -> Grid:
    """Returns a grid with a column for each time on the zone's clock at which a period starts."""
    placed = {label: {_clock_time(c, zone): c for c in cells} for label, cells in rows.items()}
    times = sorted({time for own in placed.values() for time in own}, key=lambda time: time or ())
    shows_minutes = any(time and time.minute for time in times)
    return Grid(
        [_column(time, shows_minutes) for time in times],
        [Row(label, [own.get(time) for time in times]) for label, own in placed.items()],
        has_repeated_time=any(time and time.is_repeated for time in times),
    )


def by_days(rows: Mapping[str, list[Cell]], days: list[Cell]) -> Grid:
    """Returns a grid with a column for each of these days."""
    columns = [Column(str(day_of(day.as_of).day), day.as_of) for day in days]
    return Grid(columns, [Row(label, list(cells)) for label, cells in rows.items()])
