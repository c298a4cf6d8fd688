"""Lists in full the days that a `no_gaps` check missed, by reading the run's dates again."""

from contextlib import suppress
from dataclasses import replace

from dqgate.checks.params import exceeds
from dqgate.errors import Blocked, DqgateError
from dqgate.evaluation.bound_checks import BoundCheck
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.group_labels import labels_of
from dqgate.evaluation.measurements import Measurements
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.lost_values import Loss, LostValues, complete_losses
from dqgate.gate.views.recorded_batch import recorded_batch
from dqgate.reports.model import CheckResult


def missing_days(context: GateContext, run: Record, check: CheckResult) -> LostValues:
    """Returns all the missing days, or else those that the report names, and why that is all."""
    return complete_losses(check, lambda: _gaps(context, run, check))


def _gaps(context: GateContext, run: Record, check: CheckResult) -> list[Loss]:
    """Runs the one check again on the run's data. Raises `Blocked`."""
    # An error's own message is left out, since it is not masked for the current suite.
    with recorded_batch(context, run) as job, suppress(DqgateError):
        own = tuple(spec for spec in job.suite.checks if spec.name == check.name)
        suite = job.suite.model_copy(update={"checks": own, "causes": False})
        with evaluate(replace(job, suite=suite, refs={})) as evaluation:
            for bound, judgement in evaluation.judgements.items():
                violations = judgement.result.details.get("violations")
                if bound.name == check.name and violations == check.details["violations"]:
                    assert evaluation.measurer
                    return _by_group(bound, evaluation.measurer.results)
    raise Blocked("checking the data again does not give the report's result")


def _by_group(check: BoundCheck, results: Measurements) -> list[Loss]:
    values_in = check.values_by_group(results)
    losses = []
    for group, _ in check.groups(results):
        days = values_in(group)["days"]
        expected = set(check.context.calendar.open_days(days[0], days[-1]) if days else ())
        gaps = [day.isoformat() for day in sorted(expected.difference(days))]
        failed = bool(gaps) and exceeds(len(gaps), len(expected), check.spec.tolerance or 0)
        losses.append(Loss(tuple(labels_of(group, check.scope)), gaps, len(gaps), failed))
    return losses
