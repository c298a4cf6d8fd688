"""One page of the runs that match a filter, for the review site."""

from typing import NamedTuple

from dqgate.gate.ledger.queries.run_search import RunFilter, RunLine
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.views.failed_checks import failed_names

# No index has a run's state or its failed checks, so a page reads at most so many runs for them.
MOST_SEARCHED = 5_000


class RunList(NamedTuple):
    lines: list[RunLine]
    next_before: int | None  # where the list or the search goes on
    is_cut_short: bool  # The page is not full, since older runs have not been searched yet.


def run_list(transaction: Transaction, sought: RunFilter, before: int | None, size: int) -> RunList:
    """Returns the newest runs that match, among those that started before a run's number."""
    search = transaction.run_search
    beyond = None
    if sought.state or sought.check is not None:
        beyond = search.first_beyond(sought, before, MOST_SEARCHED)
    lines: list[RunLine] = []
    while len(lines) <= size:
        found = search.lines(sought, before, beyond, size + 1)
        lines += [line for line in found if _has_failed(line, sought.check)]
        if len(found) <= size:
            break
        before = found[-1].number
    if len(lines) > size:
        return RunList(lines[:size], lines[size - 1].number, is_cut_short=False)
    if beyond is None:
        return RunList(lines, None, is_cut_short=False)
    return RunList(lines, beyond + 1, is_cut_short=True)


def _has_failed(line: RunLine, check: str | None) -> bool:
    return check is None or check in failed_names(line.failed_checks, line.row_count)
