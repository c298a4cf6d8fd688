"""The address `/datasets/ID/date`: it leads to a date's run, or shows that date's partitions."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from dqgate.errors import UsageError
from dqgate.gate.partition import day_of, label_of, time_of
from dqgate.gate.views.absences import Absence
from dqgate.gate.views.day_cells import WORST_FIRST, Arrivals, Cell
from dqgate.web.lookups import context_of, reading_if_recorded, require_dataset
from dqgate.web.pages.dataset import grids
from dqgate.web.pages.dataset.parameters import When
from dqgate.web.pages.parameters import valid_part
from dqgate.web.pages.rendering import Pager, page

_MOST_PARTS_ON_A_PAGE = 50
_CELLS_ON_A_PAGE = 600

router = APIRouter()


@dataclass(frozen=True)
class _Partitions:
    """A page of the partitions of a date that has several."""

    counts: dict[str, int]  # of all its partitions, by kind
    parts: int
    pager: Pager
    grid: grids.Grid | None  # None where they are all of one time
    cells: list[Cell]


@router.get("/datasets/{name}/date")
def date(request: Request, name: str, when: str = "", part: str = "", find: str = "") -> Response:
    context = context_of(request)
    require_dataset(context, name)
    part = valid_part(part)
    sought = When.parse(context, name, when, "when")
    settings = context.project.dataset(name)
    cells: list[Cell] = []
    earlier = later = None
    with reading_if_recorded(context) as transaction:
        if transaction:
            standings = transaction.standings
            parts = [part] if part else None
            found = standings.outcomes_by_part(name, sought.first, sought.last, parts)
            cells += map(Cell.of, found)
            earlier = standings.as_of_before(name, part or None, sought.first)
            later = next(iter(standings.as_ofs_after(name, part or None, sought.last, 1)), None)
        absent, trouble = _absences(Arrivals(transaction, name, settings, sought.day, sought.day))
    absent = [one for one in absent if _is_sought(one, sought, part)]
    if len(cells) == 1 and not absent:
        return RedirectResponse(f"/runs/{cells[0].gate_id}", 303)

    has_runs = bool(cells)
    cells += map(Cell.of_absence, absent)
    periods = sought.layout.periods
    zone = periods.zone if periods else ZoneInfo(settings.timezone)
    return page(
        request,
        "dataset_date.html",
        name=name,
        part=part,
        when=label_of(sought.first),
        day=sought.day.isoformat(),
        zone=zone.key,
        has_cadence=bool(settings.cadence),
        has_runs=has_runs,
        absence=absent[0] if absent else None,
        trouble=trouble,
        earlier=_neighbour(earlier, sought),
        later=_neighbour(later, sought),
        find=find,
        several=_partitions(request, cells, find, zone) if cells[1:] else None,
    )


def _absences(arrivals: Arrivals) -> tuple[list[Absence], str]:
    """Returns what has no run, or else why the calendar cannot tell."""
    try:
        return list(arrivals.absences(datetime.now(UTC))), ""
    except UsageError as error:
        return [], str(error)


def _neighbour(as_of: str | None, when: When) -> str | None:
    """Returns a nearby run's date, or its period if a period was asked for."""
    if as_of is None:
        return None
    return label_of(as_of) if when.period else day_of(as_of).isoformat()


def _is_sought(absence: Absence, when: When, part: str) -> bool:
    """Returns whether an absence is of the time and the part, or of a whole that has them."""
    is_of_time = not (when.period and time_of(absence.as_of)) or absence.as_of == when.period
    return is_of_time and (not part or absence.part in ("", part))


def _partitions(request: Request, cells: list[Cell], find: str, zone: ZoneInfo) -> _Partitions:
    """Returns a page of the parts whose name contains `find`. The worst parts come first."""
    of_part = defaultdict(list)
    for cell in cells:
        of_part[cell.part].append(cell)
    text = find.strip().casefold()
    parts = [part for part in of_part if text in part.casefold()]
    parts.sort(key=lambda part: (min(cell.urgency for cell in of_part[part]), part))
    times = {cell.as_of for cell in cells}
    size = min(max(_CELLS_ON_A_PAGE // len(times), 1), _MOST_PARTS_ON_A_PAGE)
    pager = Pager(request, "parts", size, len(parts))
    shown = {part: of_part[part] for part in parts[pager.skip : pager.skip + pager.size]}
    counts = Counter(cell.kind for cell in cells)
    return _Partitions(
        counts={kind: counts[kind] for kind in WORST_FIRST if counts[kind]},
        parts=len(of_part),
        pager=pager,
        grid=grids.by_periods(shown, zone) if len(times) > 1 else None,
        cells=[cell for own in shown.values() for cell in own],
    )
