"""Adds a likely cause to each failed check that has one."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from dqgate.checks.builtin.completeness import MOST_NAMES_KEPT
from dqgate.engines.base import QueryError
from dqgate.errors import DqgateError, Unreadable
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.diagnosis import lost_values
from dqgate.evaluation.diagnosis.root_cause import Proposal, SegmentSearch
from dqgate.evaluation.history import History, Memory, groups_in, memory_key
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging.results import Judgement
from dqgate.evaluation.rows.samples import Sampler
from dqgate.reports.model import CheckResult

log = logging.getLogger(__name__)


def add_causes(
    job: Job,
    judgements: Mapping[BoundCheck, Judgement],
    sampler: Sampler,
    history: History | None,
    memories: Mapping[str, Memory],
) -> None:
    """Writes `concentration` into the details of the failed checks whose bad rows gather."""
    failed = {
        check: judgement.result
        for check, judgement in judgements.items()
        if judgement.result.outcome == "failed" and not check.error
    }
    if not failed:
        return
    job.progress("looking for a cause", 0, 1)
    measurer = sampler.measurer
    causes = {}
    proposals: dict[BoundCheck, Proposal] = {}
    with _as_a_hint():
        search = SegmentSearch(measurer, sampler.cache, job)
        for check, result in failed.items():
            with _as_a_hint():
                if check.spec.params.type_traits.tracks_distinct_values:
                    causes[check] = _cause_of_loss(check, result, job, history, memories)
                elif proposal := search.propose(check):
                    proposals[check] = proposal
        # The segments of all checks are counted together, in one scan.
        measurer.measure(r for one in proposals.values() for r in one.requests.values())
    for check, proposal in proposals.items():
        with _as_a_hint():
            causes[check] = proposal.likeliest(measurer.results, job)
    for check, cause in causes.items():
        if cause:
            failed[check].details["concentration"] = cause


@contextmanager
def _as_a_hint() -> Iterator[None]:
    """Ends the block at an error, and goes on. A cause is only a hint, and must cost no verdict."""
    try:
        yield
    except (QueryError, Unreadable, DqgateError, LookupError) as error:
        # The message is not logged, as it may quote data.
        log.debug("the search for a cause ended in a %s", type(error).__name__)


def _cause_of_loss(
    check: BoundCheck,
    result: CheckResult,
    job: Job,
    history: History | None,
    memories: Mapping[str, Memory],
) -> dict[str, Any] | None:
    """Returns what the values have in common that the baseline had and the batch lacks."""
    [column, *_] = check.spec.params.needs()
    if check.scope.by or "gone" not in result.details or not history:
        return None
    earlier = history.earlier(check.spec, job.as_of)
    baseline = next((one for one in earlier if one.facts == result.details["baseline"]), None)
    if baseline is None:  # It was revoked or replaced meanwhile.
        return None
    before = baseline.by_group()[()].memory["names"]
    now = groups_in(memories[memory_key(check.spec)])[()]["names"]
    attributes: lost_values.Attributes = {}
    # The baseline's rows may be gone, and then the values alone can still tell something.
    with _as_a_hint(), history.data(baseline) as data:
        job = replace(job, data=data)
        attributes = lost_values.read_attributes(column, job, 2 * MOST_NAMES_KEPT)
    return lost_values.what_they_share(column, before, now, attributes, job)
