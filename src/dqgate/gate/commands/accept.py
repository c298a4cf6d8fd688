"""`dqgate accept`: records that an alarm was expected. It changes no verdict and no state."""

from dataclasses import dataclass

from dqgate.errors import UsageError
from dqgate.gate import acceptances
from dqgate.gate.acceptances import Alarm
from dqgate.gate.commands.people import name_of, reason_of, require_approver
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.acceptance import Acceptance
from dqgate.gate.ledger.records import REFUSED, Record, timestamp
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.views.recorded import Run
from dqgate.reports.model import Report
from dqgate.wording import closest, some

_NO_ALARM = {"passed": "it passed", "skipped": "it was skipped", "error": "it could not run"}


@dataclass(frozen=True, kw_only=True)
class AcceptanceRequest:
    """Which alarm a person accepts, and why. `by` defaults to the login."""

    gate_id: str
    check: str
    reason: str | None
    by: str | None = None
    new_baseline: bool = False


@dataclass(frozen=True)
class Accepted:
    """The outcome of a request."""

    run: Run
    acceptance: Acceptance  # the one that now holds, which may be an earlier one
    is_new: bool


def accept(context: GateContext, asked: AcceptanceRequest) -> bool:
    """Records the acceptance on the run, and on the partition's other runs of the same data.

    Returns false where the alarm was accepted already. Raises `UsageError`.
    """
    acceptance = Acceptance(
        gate_id=asked.gate_id,
        check=asked.check,
        new_baseline=bool(asked.new_baseline),
        reason=reason_of(asked.reason),
        by=name_of(asked.by),
        at=timestamp(),
    )
    run = context.ledger.run(asked.gate_id)
    settings = context.project.review_settings(run.dataset, run.settings)
    require_approver(settings, run.dataset, acceptance.by)
    report = Evidence(context.store, run).report()
    with context.ledger.writing() as transaction:
        run = transaction.runs.get(run.gate_id)  # Somebody may have rejected it meanwhile.
        alarm = _alarm(transaction, run, report, asked.check)
        if run.state in REFUSED:
            raise UsageError(f"{run.gate_id} is {run.state}, so no check learns from it")
        is_new = acceptances.record(transaction, alarm, acceptance)
        for other in acceptances.with_same_data(run, transaction.runs.of_partition(run.partition)):
            if other.state not in REFUSED:
                acceptances.carry_over(transaction, run, other)
        _require_an_effect(transaction, run, alarm)
    return is_new


def open_alarms(context: GateContext, run: Record) -> list[str]:
    """Returns the checks whose alarms in this run nobody has accepted yet."""
    if not run.failed_checks or run.state in (*REFUSED, "superseded"):
        return []
    with context.ledger.reading() as transaction:
        alarms = acceptances.alarms_of(transaction, run)
        accepted = {one.check for one in transaction.acceptances.on(run.gate_id)} if alarms else ()
    return [check for check in alarms if check not in accepted]


def _alarm(transaction: Transaction, run: Record, report: Report, check: str) -> Alarm:
    """Returns the check's alarm. Raises `UsageError` with the reason why there is none."""
    alarms = acceptances.alarms_of(transaction, run)
    if check in alarms:
        return alarms[check]
    result = next((one for one in report.checks if one.name == check), None)
    others = f" These can be accepted: {some(list(alarms), 10)}" if alarms else ""
    if result is None:
        hint = others or f" {closest(str(check), [one.name for one in report.checks])}"
        raise UsageError(f"run {run.gate_id} has no check {check!r}.{hint}".strip())
    if not acceptances.learns_from_history(result.type):
        raise UsageError(
            f"{check} is of the type {result.type}. Only a check that learns from history, such as "
            "anomaly or monitor, has alarms to accept; for others see `approve` and `waive`."
            f"{others}"
        )
    why = _NO_ALARM.get(result.outcome, "it had nothing to judge")
    raise UsageError(f"{check} raised no alarm in run {run.gate_id}: {why}.{others}")


def _require_an_effect(transaction: Transaction, run: Record, alarm: Alarm) -> None:
    """Raises `UsageError` unless the acceptance has reached a run that later runs look at."""
    state = transaction.partitions.state(run.partition)
    assert state  # The run has finished.
    standing = [one for one in (state.latest, state.current) if one and one.state not in REFUSED]
    # A delivery whose rows are held comes to stand for its date once it is approved.
    if run.state == "held" or run in standing:
        return
    same = {one.gate_id for one in acceptances.with_same_data(run, standing)}
    if not any(key == alarm.key for key, _ in transaction.acceptances.with_keys(same)):
        raise UsageError(
            f"no check learns from {run.gate_id} any more: the newer run of {run.partition} is "
            f"{state.latest.gate_id}"
        )
