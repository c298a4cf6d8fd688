"""The text of `dqgate status`. Partitions in a row that say the same share a line."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from dqgate.cli import screen
from dqgate.gate.views.absences import DUE, MISSING
from dqgate.gate.views.status import PartitionStatus, time_order
from dqgate.gate.views.waivers import Waiver
from dqgate.periods import when_text
from dqgate.wording import clipped, counted, printable, some

_MOST_DAYS_LISTED = 5  # more missing days in a row share one line
_MOST_PERIODS_LISTED = 2  # more periods in a row that are alike share one line

Lines = list[PartitionStatus]


def table(lines: Lines, lists_each_run: bool) -> list[str]:
    """Returns the text lines of one dataset.

    Without `lists_each_run`, periods that were released share a line, except for the newest.
    """
    part_width = max(len(line.part or "") for line in lines)
    newest = max((time_order(line) for line in lines if line.gate_id), default=None)
    slots = [list(own) for _, own in groupby(lines, key=time_order)]  # each date's or period's

    def shape(slot: Lines) -> object:
        """Returns a value that is equal for dates or periods that may share a line."""
        if not any(line.gate_id for line in slot):
            return DUE if slot[0].state == DUE else MISSING
        is_plain = all(_is_plainly_released(line) or not line.gate_id for line in slot)
        if lists_each_run or not (is_plain and slot[0].as_of_time) or time_order(slot[0]) == newest:
            return time_order(slot[0])
        return [(line.part, line.state) for line in slot]

    stretches = [one for _, alike in groupby(slots, key=shape) for one in _stretches(list(alike))]
    return [
        _own_row(stretch[0], part_width) if len(stretch) == 1 else _shared_row(stretch)
        for stretch in stretches
    ]


def waiver_line(waiver: Waiver) -> str:
    state = " (lapsed, as the check has changed)" if waiver.state == "lapsed" else ""
    who = f"by {waiver.by}: {clipped(waiver.reason, 80)}"
    return printable(f"  waiver {waiver.waiver_id}{state}  {waiver.scope}  {who}")


def _is_plainly_released(line: PartitionStatus) -> bool:
    is_whole = line.current_gate_id == line.gate_id and not line.rows_held
    return line.state == "released" and is_whole and not (line.stale or line.target_lags)


def _stretches(slots: list[Lines]) -> Iterator[Lines]:
    """Yields the lines that share each line of text, for dates or periods that are alike."""
    lines = [line for slot in slots for line in slot]
    if any(line.as_of_time for line in lines):
        is_long = len(slots) > _MOST_PERIODS_LISTED
    else:
        is_long = sum(slot[0].state == MISSING for slot in slots) > _MOST_DAYS_LISTED
    shared: Lines = []
    if is_long:
        for state in ("released", MISSING, DUE):
            if alike := [line for line in lines if line.state == state]:
                yield alike
                shared += alike
    # A closed day among the missing ones needs no line of its own.
    end = max(map(time_order, shared), default=("", ""))
    yield from ([line] for line in lines if time_order(line) > end)


def _when(line: PartitionStatus) -> str:
    return str(when_text(line.as_of_date, line.as_of_time))


def _shared_row(lines: Lines) -> str:
    """Returns one line for partitions that all have the same state."""
    slots = {time_order(line) for line in lines}
    units = Counter("period" if time else "day" for _, time in sorted(slots))
    facts = [" and ".join(counted(count, unit) for unit, count in units.items())]
    if parts := list(dict.fromkeys(line.part for line in lines if line.part)):
        facts[0] += f" of {some(parts)}"
    if warned := [line for line in lines if line.quality_status == "WARN"]:
        checks = dict.fromkeys(name for line in warned for name in line.failed_checks)
        facts.append(f"WARN in {counted(len(warned), 'run')}: {printable(some(list(checks)))}")
    state = _state(lines[0].state)
    return f"  {_when(lines[0])} to {_when(lines[-1])}  {state} ({'; '.join(facts)})"


def _own_row(line: PartitionStatus, part_width: int) -> str:
    """Returns a partition's line, which leads with the run that consumers get, if there is one."""
    name = _when(line)
    if part_width:
        name += " " + (line.part or "").ljust(part_width)
    status = line.current_quality_status or line.quality_status
    state = line.current_state or line.state
    padding = " " * (len("quarantined") - len(state))  # Colour codes take no room.
    cells = [name, _verdict(status), _state(state) + padding, _what_consumers_get(line)]
    cells += map(printable, _facts(line))
    return "  " + "  ".join(filter(None, cells)).rstrip()


def _verdict(status: str | None) -> str:
    return screen.painter()((status or "-").ljust(4), status or "")


def _state(state: str) -> str:
    return screen.painter()(state, "FAIL" if state == MISSING else "")


def _what_consumers_get(line: PartitionStatus) -> str:
    """Returns a cell that says so where the newest run's state does not, or an empty text."""
    if line.target_lags:
        alert = screen.painter()("TARGET OUT OF DATE", "FAIL")
        if not line.current_gate_id:
            return f"{alert}: it may still hold blocked data"
        words = f"{alert}: consumers should get {line.current_gate_id}"
    else:
        words = f"consumers get {line.current_gate_id}"
    if line.current_state:
        return f"{words}; newest run: {_verdict(line.quality_status)} {line.state}"
    return words if line.target_lags else ""


def _facts(line: PartitionStatus) -> list[str]:
    """Returns the cells that follow a partition's state."""
    if not line.gate_id:
        if not line.due:
            return []
        return [f"by {line.due}" if line.state == "due" else f"was due {line.due}"]
    size = "not read" if line.row_count is None else counted(line.row_count, "row")
    facts = [line.gate_id, f"{size:>12}", some(line.failed_checks)]
    if made := line.decision:
        waived = f"waived ({', '.join(line.waiver_ids)}) " if made.waiver_id else ""
        facts.append(f"{waived}by {made.by}: {clipped(made.reason, 80)}")
    if line.rows_held:
        fate = "awaiting a decision" if line.held_state == "held" else line.held_state
        facts.append(f"{counted(line.rows_held, 'row')} held in {line.held_gate_id}, {fate}")
    if line.stale:
        facts.append(f"stale: {clipped(str(line.stale_reason), 120)}")
    return list(filter(None, facts))
