"""Gives each check its outcome, whatever goes wrong in judging it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dqgate.calendars import UnknownDays
from dqgate.checks.base import HistoryCheck, Skip
from dqgate.errors import RunError
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.exposure import reveals
from dqgate.evaluation.history import FAILED, Earlier, Memory, memory_key, remember
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging.accounting import account_for_rows
from dqgate.evaluation.judging.coverage import Coverage
from dqgate.evaluation.judging.results import Judgement, check_result
from dqgate.evaluation.judging.verdicts import judge, judge_against_history, require_judgeable
from dqgate.evaluation.measurements import Measurements, Unaccounted

# By the name of each history check, its earlier batches or the reason why they could not be read.
EarlierBatches = Mapping[str, list[Earlier] | Exception]


class Judge:
    """Judges the checks of one run from their measurements and their history."""

    def __init__(
        self, job: Job, checks: Sequence[BoundCheck], results: Measurements, earlier: EarlierBatches
    ) -> None:
        self._job = job
        self._results = results
        self._earlier = earlier
        self.coverage = Coverage(checks, results)
        self.memories: dict[str, Memory] = {}  # what later runs will compare with

    def judgement(self, check: BoundCheck) -> Judgement:
        """Returns the check's result. Raises only `RunError`, which ends the whole run."""
        try:
            require_judgeable(check, self._results)
            account_for_rows(check, self._results)
            if isinstance(check.spec.params, HistoryCheck):
                return self._against_history(check)
            return judge(check, self._results, self.coverage)
        except Skip as reason:
            if self._job.suite.fails_if_skipped(check.spec):
                message = f"nothing to judge ({reason}); if_skipped: fail"
                return Judgement(check_result(check.spec, "failed", message), (), True)
            return Judgement(check_result(check.spec, "skipped", str(reason)))
        except RunError:
            raise
        except Exception as error:  # Whatever it is, it is never a pass.
            return error_judgement(check, error, self._job)

    def _against_history(self, check: BoundCheck) -> Judgement:
        memory = self.memories.setdefault(memory_key(check.spec), remember(check, self._results))
        failed_groups = memory.setdefault(FAILED, {}).setdefault(check.name, [])
        earlier = self._earlier.get(check.name, [])
        if isinstance(earlier, Exception):
            raise earlier
        judgement = judge_against_history(check, memory, earlier)
        failed_groups.extend(map(list, judgement.failing))
        return judgement


def error_judgement(check: BoundCheck, error: Exception, job: Job) -> Judgement:
    """Returns the outcome `error`, with a message that holds no sensitive value."""
    is_safe_to_show = type(error) in (LookupError, UnknownDays, Unaccounted)
    if isinstance(error, UnknownDays) and not check.error and reveals(check):
        is_safe_to_show = False  # It names a day of the data.
    message = str(error) if is_safe_to_show else cause_of(error, job)
    return Judgement(check_result(check.spec, "error", message))


def with_objection(check: BoundCheck, judgement: Judgement) -> Judgement:
    """Fails a check that objects to the batch for a reason that needs no row, even if skipped."""
    result = judgement.result
    if result.outcome == "error":
        return judgement
    objection = check.spec.params.objection(check.context)
    if not objection:
        return judgement
    message = objection if result.passed else f"{objection}; {result.message}"
    failed = replace(result, passed=False, outcome="failed", message=message)
    return replace(judgement, result=failed, fails_without_rows=True)
