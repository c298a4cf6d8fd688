"""Grants a waiver for `dqgate waive`, and ends one for `dqgate revoke`."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePath

from dqgate.checks.base import Skip
from dqgate.checks.builtin.guards import GUARDS, ValidValues
from dqgate.engines.base import QueryError
from dqgate.errors import DqgateError, RunError, UsageError
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.export.waived_rows import rows_within
from dqgate.evaluation.masking.errors import WITHHELD, may_quote_data
from dqgate.evaluation.parsing import parse_date, parse_row_filter, time_in
from dqgate.gate import recovery
from dqgate.gate.commands.people import name_of, reason_of, require_approver
from dqgate.gate.commit import Committer
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.check_definition import definition_of
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.waiver_files import WaiverFiles
from dqgate.gate.ledger.records import (
    GATE_GUARDS,
    HELD_GUARD,
    FailedCheck,
    Record,
    recordable,
    timestamp,
)
from dqgate.gate.ledger.waiver import WaiverRecord, new_waiver_id
from dqgate.gate.notify.incidents import Notifier
from dqgate.gate.partition import dataset_id, day_of
from dqgate.gate.recorded_job import job_of
from dqgate.gate.views.sensitive_columns import Marks, current_marks
from dqgate.gate.views.waivers import is_secret
from dqgate.suite.model import CheckSpec, Suite, checks_to_run
from dqgate.wording import closest

_NEVER_WAIVED = {*GATE_GUARDS, HELD_GUARD, *(guard.type for guard in GUARDS)} - {ValidValues.type}

log = logging.getLogger("dqgate")


@dataclass(frozen=True, kw_only=True)
class WaiverRequest:
    """The arguments of `waive`, as the caller gave them."""

    dataset: str
    check: str
    until: date | str
    reason: str
    start: date | str | None = None
    where: str | None = None
    by: str | None = None


@dataclass(frozen=True)
class WaiverTerms:
    """What a person has to know of a dataset before granting a waiver."""

    checks: list[str]  # the names of those that can be waived
    is_suite_edited: bool  # since the newest run
    digest: str  # It changes with the suite, and with each waiver that is granted.


def grant(committer: Committer, asked: WaiverRequest) -> str:
    """Records a waiver, and returns its id. Raises `UsageError` for one that cannot be granted."""
    context = committer.context
    dataset = dataset_id(asked.dataset)
    reason = reason_of(asked.reason)
    by = name_of(asked.by)
    condition = None if asked.where is None else recordable(asked.where, "--where")
    context.require_dataset(dataset)
    run = _newest_run(context, dataset)
    settings = context.project.review_settings(dataset, run.settings if run else None)
    require_approver(settings, dataset, by)
    first, last = _dates(asked, run)
    if run and asked.start is None:
        _warn_of_early_start(context, run)
    suite = _suite_of_later_runs(context, dataset, run)
    check = _waivable(suite, asked.check, condition)
    marks = current_marks(context, dataset) if run else Marks.of(suite)
    is_condition_secret = condition is not None and is_secret(condition, marks)
    if condition and run:
        _try_condition(context, run, condition, is_condition_secret)
    waiver = WaiverRecord(
        waiver_id=new_waiver_id(),
        dataset=dataset,
        check_name=check.name,
        definition=definition_of(check, suite),
        condition=condition,
        is_condition_secret=is_condition_secret,
        first_date=first.isoformat(),
        last_date=last.isoformat(),
        by=by,
        at=timestamp(),
        reason=reason,
        settings=settings,
    )
    _record(committer, waiver)
    return waiver.waiver_id


def can_be_waived(failure: FailedCheck) -> bool:
    """Returns whether a failure blocks its run, and is of a kind that a waiver can cover."""
    is_blocking = failure["severity"] == "CRITICAL" and failure["outcome"] == "failed"
    return is_blocking and failure["type"] not in _NEVER_WAIVED


def waiver_terms(context: GateContext, dataset: str) -> WaiverTerms:
    """Returns what a waiver that is granted now would be granted against."""
    run = _newest_run(context, dataset)
    suite = _suite_of_later_runs(context, dataset, run)
    earlier = []
    if context.ledger.exists():
        with context.ledger.reading() as transaction:
            earlier = [one.waiver_id for one in transaction.waivers.of(dataset)]
    return WaiverTerms(
        checks=_waivable_names(suite),
        is_suite_edited=bool(run and run.template_hash != suite.template_hash),
        digest=hashlib.sha256(repr((suite.hash, earlier)).encode()).hexdigest()[:32],
    )


def revoke_waiver(committer: Committer, waiver_id: str, reason: str | None, by: str | None) -> None:
    """Ends a waiver. The runs that it has released stay released."""
    context = committer.context
    files = WaiverFiles(context.store)
    reason = reason_of(reason)
    by = name_of(by)
    waiver = context.ledger.waiver(waiver_id)
    recovery.repair(committer, waiver.dataset)
    waiver = replace(waiver, revoked_by=by, revoked_at=timestamp(), revoked_reason=reason)
    with context.ledger.writing() as transaction:
        require_unrevoked(transaction.waivers.get(waiver_id))
        files.write_revocation(waiver)  # It comes first, so that a crash can only end the waiver.
        transaction.waivers.save_revocation(waiver)
        Notifier(context.project, committer.hints).announce_waiver(transaction, waiver)


def require_unrevoked(waiver: WaiverRecord) -> None:
    if waiver.revoked_at:
        raise UsageError(f"{waiver.waiver_id} is already revoked by {waiver.revoked_by}")


def _record(committer: Committer, waiver: WaiverRecord) -> None:
    context = committer.context
    files = WaiverFiles(context.store)
    recovery.prepare_store(context)
    files.write(waiver)
    with context.ledger.writing() as transaction:
        transaction.waivers.add(waiver)
        Notifier(context.project, committer.hints).announce_waiver(transaction, waiver)
    try:
        files.mark_granted(waiver)
    except RunError as error:  # The ledger has committed, and this failure cannot undo that.
        log.warning("the store's journal lacks waiver %s: %s", waiver.waiver_id, error)


def _newest_run(context: GateContext, dataset: str) -> Record | None:
    if not context.ledger.exists():
        return None
    with context.ledger.reading() as transaction:
        has_runs = dataset in transaction.partitions.datasets()
        return transaction.runs.newest(dataset) if has_runs else None


def _dates(asked: WaiverRequest, newest: Record | None) -> tuple[date, date]:
    """Returns the first and the last as-of date that the waiver covers."""
    for flag, value in (("--from", asked.start), ("--until", asked.until)):
        if time_in(value):
            raise UsageError(f"a waiver covers whole dates, so leave the time out of {flag}")
    last = parse_date(asked.until, "--until")
    if asked.start is not None:
        first = parse_date(asked.start, "--from")
        if first > last:
            raise UsageError(f"--from {first} is after --until {last}")
        return first, last
    if newest is None:
        raise UsageError(
            f"{asked.dataset} has no run yet, so say where the waiver starts: --from DATE"
        )
    if newest.partition.day > last:
        raise UsageError(
            f"--until {last} is before the newest run's date, {newest.partition.day}, at which a "
            "waiver starts by default. For earlier dates, give --from"
        )
    return newest.partition.day, last


def _warn_of_early_start(context: GateContext, newest: Record) -> None:
    """Warns where the run that a waiver starts with was a rerun of an earlier date."""
    with context.ledger.reading() as transaction:
        _, last = transaction.listings.date_range(newest.dataset)
    if last and day_of(last) > newest.partition.day:
        log.warning(
            "the waiver starts on %s, the date that was run last, although there is data up to %s. "
            "To start later, revoke it and give --from",
            newest.partition.day,
            day_of(last),
        )


def _suite_of_later_runs(context: GateContext, dataset: str, newest: Record | None) -> Suite:
    """Returns the newest run's suite, or the project's where that is an edited version of it."""
    project = context.project
    if newest is None:
        return Suite.load(project.suite_of(dataset)).with_vars(project.dataset(dataset).vars)
    evidence = Evidence(context.store, newest)
    with suppress(UsageError):  # The project names no suite, or none that loads.
        own = Suite.load(project.suite_of(dataset))
        is_same_file = PurePath(own.origin).name == PurePath(evidence.report().suite).name
        if is_same_file and own.template_hash != newest.template_hash:
            return own.with_vars(project.dataset(dataset).vars)
    return evidence.suite()


def _waivable_names(suite: Suite) -> list[str]:
    return [check.name for check in checks_to_run(suite) if check.type not in _NEVER_WAIVED]


def _waivable(suite: Suite, name: str, condition: str | None) -> CheckSpec:
    """Returns the check of this name. Raises `UsageError` unless it can be waived so."""
    checks = {check.name: check for check in checks_to_run(suite)}
    check = checks.get(name)
    if name in _NEVER_WAIVED or (check and check.type in _NEVER_WAIVED):
        raise UsageError(f"{name} is a guard, and of the guards only valid_values can be waived")
    if check is None:
        hint = closest(str(name), _waivable_names(suite))
        raise UsageError(f"the dataset's suite has no check {name!r}. {hint}")
    if check.type == ValidValues.type and condition is None:
        raise UsageError(f"{name} can be waived only in some rows. Say which with --where")
    # The checks that take a tolerance are those that count their violations.
    if condition is not None and "tolerance" not in check.params.options:
        raise UsageError(f"{name} judges no single row, so its waiver takes no --where")
    if (check.severity or check.params.severity) == "WARNING" and check.critical_above is None:
        log.warning("%s is a WARNING and blocks no data, so this waiver changes nothing", name)
    return check


def _try_condition(context: GateContext, run: Record, condition: str, is_sensitive: bool) -> None:
    """Refuses a condition that does not fit the newest run's data, where that can be read."""
    parsed = parse_row_filter(condition)
    fault = matching = None
    with suppress(DqgateError), job_of(context, run.gate_id) as job:
        with evaluate(replace(job, also_read=(parsed,))) as evaluation:
            total = evaluation.report.summary.row_count
            try:
                matching = rows_within(evaluation, parsed) if total else None
            except (LookupError, Skip) as error:
                fault = str(error)
            except QueryError as error:
                # A column may have been marked as sensitive since, which the run's job cannot know.
                hides = is_sensitive and may_quote_data(error)
                fault = f"it could not be evaluated; {WITHHELD}" if hides else cause_of(error, job)
        if matching == 0 or (matching == total and matching and matching > 1):
            share = "every" if matching else "no"
            log.warning("--where is true of %s row of the newest run, %s", share, run.gate_id)
    if fault:
        raise UsageError(f"--where does not fit the newest run, {run.gate_id}: {fault}")
