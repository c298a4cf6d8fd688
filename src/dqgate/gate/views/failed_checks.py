"""Which checks count as failed in a run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from dqgate.gate.ledger.queries.standings import Standing
from dqgate.gate.ledger.records import FailedCheck


def failed_names(failed_checks: Sequence[FailedCheck], row_count: int | None) -> list[str]:
    """Returns the checks that a run failed. Unreadable data fails none that it kept from running.

    These are the checks that the run's report lists under "What failed".
    """
    return [
        check["name"]
        for check in failed_checks
        if row_count is not None
        or (check["outcome"] == "failed" and check["type"] != "all_checks_ran")
    ]


def partitions_by_failure(partitions: Iterable[Standing]) -> dict[str, list[Standing]]:
    """Returns the partitions in which each check failed, the commonest failure first.

    A partition counts by the run that consumers get, by the delivery of which that is the
    remainder, and by a newer run that awaits a decision.
    """
    found = defaultdict(list)
    for one in partitions:
        names = failed_names(one.failed_checks, one.row_count)
        names += [check["name"] for check in one.held_failed_checks or ()]
        if one.newer_state == "quarantined":
            names += failed_names(one.newer_failed_checks or [], one.newer_row_count)
        for name in dict.fromkeys(names):
            found[name].append(one)
    return dict(sorted(found.items(), key=lambda item: -len(item[1])))
