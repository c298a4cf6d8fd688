"""Finds the waivers of a run's date, and which of its CRITICAL failures they cover."""

from dataclasses import dataclass, field
from datetime import date, timedelta

from dqgate import expr
from dqgate.calendars import DAY, UnknownDays
from dqgate.checks.base import Skip
from dqgate.engines.base import QueryError
from dqgate.errors import UsageError
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.export import waived_rows
from dqgate.evaluation.job import Job
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.parsing import parse_row_filter
from dqgate.expr import Expr
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.check_definition import has_lapsed
from dqgate.gate.evidence.waiver_files import WaiverFiles
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.partition import PartitionKey
from dqgate.gate.refusals import Refusals
from dqgate.gate.runs.request import RunRequest
from dqgate.suite.calendar import calendar_of
from dqgate.suite_sql import SuiteSql
from dqgate.wording import counted, some

# For so long after a waiver's end, a failure of its check says that it has ended.
_END_IS_MENTIONED = timedelta(days=14)
_MOST_CLOSED_DAYS = 31  # in a row


@dataclass
class Waived:
    """What waivers make of a batch's CRITICAL failures."""

    used: list[WaiverRecord] = field(default_factory=list)
    # The checks that still fail, each with a condition that is true of the rows that are waived.
    blocking: dict[str, Expr] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)  # why a waiver did not cover a failure
    covered_in_part: list[str] = field(default_factory=list)  # a phrase for each such check

    @property
    def remarks_if_blocked(self) -> list[str]:
        """Remarks on the waivers that apply, for a batch that is blocked all the same."""
        remarks = [
            f"{phrase}, but the check fails without those too" for phrase in self.covered_in_part
        ]
        others = some(list(self.blocking))
        for waiver in self.used if self.blocking else ():
            if waiver.check_name not in self.blocking:
                remarks.append(
                    f"waiver {waiver.waiver_id} covers {waiver.check_name}, but not {others}"
                )
        return remarks


class RunWaivers:
    """A dataset's waivers as they stand when a run begins."""

    def __init__(self, context: GateContext, request: RunRequest) -> None:
        self._context = context
        self._request = request
        self._day = request.partition.day
        with context.ledger.reading() as transaction:
            recorded = transaction.waivers.of(request.partition.dataset)
        self.has_any = bool(recorded)
        begun = [waiver for waiver in recorded if waiver.first_date <= self._day.isoformat()]
        known = WaiverFiles(context.store).with_revocations(begun)
        self._begun = [waiver for waiver in known if not waiver.revoked_at]

    def choose(self, failed: list[str], refusals: Refusals) -> tuple[list[WaiverRecord], list[str]]:
        """Returns the waivers that apply to these checks, and why others of them do not."""
        chosen = []
        passed_over = {}
        for waiver in self._begun:
            has_ended_long_ago = (
                self._day - date.fromisoformat(waiver.last_date) > _END_IS_MENTIONED
            )
            if waiver.check_name not in failed or has_ended_long_ago:
                continue
            if why := self._why_not(waiver, refusals):
                passed_over[waiver.waiver_id] = waiver, why
            else:
                chosen.append(waiver)
        # A waiver that was renewed needs no mention.
        renewed = {(waiver.check_name, waiver.condition) for waiver in chosen}
        remarks = [
            _does_not_apply(waiver, why)
            for waiver, why in passed_over.values()
            if (waiver.check_name, waiver.condition) not in renewed
        ]
        return chosen, remarks

    def _why_not(self, waiver: WaiverRecord, refusals: Refusals) -> str | None:
        if not waiver.covers(self._day):
            return f"it ended on {waiver.last_date}"
        if has_lapsed(waiver, self._request.job.suite):
            return "the check has changed since it was granted"
        settings = self._context.project.review_settings(waiver.dataset, waiver.settings)
        if settings["approvers"] and waiver.by not in settings["approvers"]:
            return f"{waiver.by} is no longer among the approvers"
        if not refusals.allow(waiver):
            return refusals.reason
        return None

    def ending(self) -> list[WaiverRecord]:
        """Returns the waivers of which this is the last run, unless people have been told so."""
        untold = (waiver for waiver in self._begun if not waiver.is_end_announced)
        return [waiver for waiver in untold if self._is_last_run(waiver)]

    def _is_last_run(self, waiver: WaiverRecord) -> bool:
        if not waiver.covers(self._day):
            # Its last date had no run, so the first run after that has to tell.
            with self._context.ledger.reading() as transaction:
                return bool(transaction.waivers.releases([waiver.waiver_id]))
        partition = self._request.partition
        if partition.as_of != self._request.identity.layout.as_of_texts(self._day)[-1]:
            return False
        days_left = (date.fromisoformat(waiver.last_date) - self._day).days
        later = (self._day + DAY * days for days in range(1, min(days_left, _MOST_CLOSED_DAYS) + 1))
        return not any(self._is_expected(partition, day) for day in later)

    def _is_expected(self, partition: PartitionKey, day: date) -> bool:
        schedule = self._context.project.dataset(partition.dataset).schedule
        try:
            if schedule:
                return schedule.expects(day)
            return calendar_of(self._request.job.suite.calendar).is_open(day)
        except (UsageError, UnknownDays):  # The calendar does not know that year.
            return True


def conditions_of(waivers: list[WaiverRecord]) -> tuple[SuiteSql, ...]:
    return tuple(parse_row_filter(waiver.condition) for waiver in waivers if waiver.condition)


def apply_waivers(
    evaluation: Evaluation, job: Job, failed: list[str], waivers: list[WaiverRecord]
) -> Waived:
    """Returns what is left of these CRITICAL failures. The report stays as it is."""
    checks = {check.name: check for check in evaluation.judgements}
    waived = Waived()
    for name in failed:
        own = [waiver for waiver in waivers if waiver.check_name == name]
        if whole := next((waiver for waiver in own if waiver.condition is None), None):
            waived.used.append(whole)
        elif own:
            _apply_to_rows(evaluation, job, checks[name], own, waived)
        else:
            waived.blocking[name] = expr.FALSE
    return waived


def _apply_to_rows(
    evaluation: Evaluation, job: Job, check: BoundCheck, waivers: list[WaiverRecord], waived: Waived
) -> None:
    """Adds to `waived` what the waivers with a condition make of one check."""
    assert evaluation.measurer
    conditions = _covering_conditions(evaluation.measurer, job, check, waivers, waived.remarks)
    used = [waiver for waiver in waivers if waiver.waiver_id in conditions]
    if not used:
        waived.blocking[check.name] = expr.FALSE
        return
    any_condition = expr.any_of(list(conditions.values()))
    covered = waived_rows.covered_violations(evaluation.measurer, check, any_condition)
    result = waived_rows.result_without(evaluation, job, check, covered)
    waived.used += used
    if result.outcome == "error" or (not result.passed and result.severity == "CRITICAL"):
        waived.blocking[check.name] = any_condition
        violations = counted(waived_rows.total_of(covered), "violation")
        ids = ", ".join(waiver.waiver_id for waiver in used)
        waived.covered_in_part.append(f"{violations} of {check.name} can be waived ({ids})")


def _covering_conditions(
    measurer: Measurer, job: Job, check: BoundCheck, waivers: list[WaiverRecord], remarks: list[str]
) -> dict[str, Expr]:
    """Returns the conditions that cover violations, by waiver id. The others get a remark."""
    by_id = {waiver.waiver_id: waiver for waiver in waivers}
    conditions = {}
    for waiver_id, waiver in by_id.items():
        try:
            parsed = parse_row_filter(str(waiver.condition))
            conditions[waiver_id] = waived_rows.bound_condition(check.context, parsed)
        except (LookupError, Skip) as error:
            remarks.append(_does_not_apply(waiver, _cause(error, waiver, job)))
    waived_rows.measure_together(measurer, check, conditions.values())
    idle = []
    for waiver_id, condition in list(conditions.items()):
        try:
            if not waived_rows.total_of(waived_rows.covered_violations(measurer, check, condition)):
                idle.append(waiver_id)
        except QueryError as error:
            del conditions[waiver_id]
            remarks.append(_does_not_apply(by_id[waiver_id], _cause(error, by_id[waiver_id], job)))
    needed = waived_rows.needed_conditions(measurer, check, conditions, idle)
    if unused := [waiver_id for waiver_id in idle if waiver_id not in needed]:
        remarks.append(
            f"no violation of {check.name} is known to lie only in the rows of "
            f"{'waiver' if len(unused) == 1 else 'the waivers'} {some(unused)}"
        )
    return needed


def _cause(error: Exception, waiver: WaiverRecord, job: Job) -> str:
    if waiver.is_condition_secret or job.has_secrets:
        return "its --where cannot be evaluated"
    cause = cause_of(error, job) if isinstance(error, QueryError) else error
    return f"its --where cannot be evaluated: {cause}"


def _does_not_apply(waiver: WaiverRecord, why: str) -> str:
    return f"waiver {waiver.waiver_id} of {waiver.check_name} does not apply: {why}"
