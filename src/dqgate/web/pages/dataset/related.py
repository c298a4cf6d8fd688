"""The datasets that one is built on, and those that are built on it."""

from collections import defaultdict, deque
from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple

from fastapi import Request

from dqgate.gate.ledger.queries.standings import Standing
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.views.overview import Strip, strip
from dqgate.web.lookups import context_of
from dqgate.web.pages.rendering import Pager

_ON_A_PAGE = 5
STALE_SHOWN = 3  # of each dataset


class Relative(NamedTuple):
    days: Strip
    through: str | None  # the dataset in between, where the dependency is not direct
    stale: list[Standing]  # the newest, and one more if there are others


class Relatives(NamedTuple):
    shown: list[Relative]
    pager: Pager


class Related(NamedTuple):
    upstream: Relatives
    downstream: Relatives
    own_stale: list[Standing]


def related(
    request: Request,
    transaction: Transaction | None,
    dataset: str,
    length: int,
    now: datetime,
    until: date,
) -> Related:
    """Returns the dependencies that dqgate.yaml declares or that any run has had."""
    project = context_of(request).project
    pairs = {(name, other) for name in project.datasets for other in project.upstreams_of(name)}
    pairs.update(transaction.listings.dependencies() if transaction else ())
    built_on_others = {name for name, _ in pairs}

    def stale_in(name: str) -> list[Standing]:
        # This reads all the dataset's current runs, so it is left out where none can be stale.
        if not transaction or name not in built_on_others:
            return []
        return transaction.standings.stale(name, STALE_SHOWN + 1)

    def page_of(key: str, steps: Iterable[tuple[str, str]]) -> Relatives:
        reached = list(_reached_from(dataset, steps).items())
        pager = Pager(request, key, _ON_A_PAGE, len(reached))
        shown = []
        for name, through in reached[pager.skip : pager.skip + pager.size]:
            days = strip(transaction, name, project.dataset(name), length, now, until)
            shown.append(Relative(days, through, stale_in(name)))
        return Relatives(shown, pager)

    upstream = page_of("upstream", pairs)
    downstream = page_of("downstream", ((other, name) for name, other in pairs))
    return Related(upstream, downstream, stale_in(dataset))


def _reached_from(start: str, steps: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    """Returns what the steps lead to, nearest first, each with the dataset before it if any."""
    following = defaultdict(list)
    for source, target in sorted(steps):
        following[source].append(target)
    reached: dict[str, str | None] = {}
    pending = deque([start])
    while pending:
        source = pending.popleft()
        for target in following[source]:
            if target != start and target not in reached:
                reached[target] = None if source == start else source
                pending.append(target)
    return reached
