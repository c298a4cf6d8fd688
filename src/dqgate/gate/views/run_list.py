"""One page of the runs that match a filter, for the review site."""

from typing import NamedTuple

from dqgate.gate.ledger.queries.run_search import RunFilter, RunLine
from dqgate.gate.ledger.transaction import MOST_PARAMETERS, Transaction
from dqgate.gate.views.failed_checks import failed_names

# No index has a run's state or its failed checks, so a page reads at most so many runs for them.
MOST_SEARCHED = 2_000


class RunList(NamedTuple):
    lines: list[RunLine]
    next_before: int | None  # where the list or the search goes on
    is_cut_short: bool  # The page is not full, since older runs have not been searched yet.


def run_list(transaction: Transaction, sought: RunFilter, before: int | None, size: int) -> RunList:
    """Returns the newest runs that match, among those that started before a run's number."""
    search = transaction.run_search
    is_selective = bool(sought.state) or sought.check is not None
    most = MOST_SEARCHED if is_selective else MOST_PARAMETERS
    candidates = search.candidates(sought, before, most + 1)
    pending = candidates[:most]
    lines: list[RunLine] = []
    batch = size + 1  # Most filters fill a page at once. The others go on in larger steps.
    while pending and len(lines) <= size:
        found = search.matching(sought, pending[:batch])
        lines += [line for line in found if _has_failed(line, sought.check)]
        pending = pending[batch:]
        batch = min(4 * batch, MOST_PARAMETERS)
    if len(lines) > size:
        return RunList(lines[:size], lines[size - 1].number, is_cut_short=False)
    if len(candidates) > most:
        return RunList(lines, candidates[most - 1], is_cut_short=True)
    return RunList(lines, None, is_cut_short=False)


def _has_failed(line: RunLine, check: str | None) -> bool:
    return check is None or check in failed_names(line.failed_checks, line.row_count)
