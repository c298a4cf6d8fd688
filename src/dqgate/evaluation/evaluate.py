"""The main path of a check: load, bind, measure, judge, explain the failures, and report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dqgate.calendars import UnknownDays
from dqgate.checks.base import Context, HistoryCheck
from dqgate.checks.builtin.guards import FIXED_GUARDS
from dqgate.checks.measures import EVERY_ROW
from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError, Unreadable
from dqgate.evaluation.bound_checks import BoundCheck, bind
from dqgate.evaluation.diagnosis.causes import add_causes
from dqgate.evaluation.diagnosis.root_cause import every_candidate
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.given_baseline import GivenBaseline
from dqgate.evaluation.history import Earlier, History, Memory
from dqgate.evaluation.job import Job
from dqgate.evaluation.judging.earlier_remarks import with_earlier_named
from dqgate.evaluation.judging.judge import EarlierBatches, Judge, error_judgement, with_objection
from dqgate.evaluation.judging.results import Judgement, check_result
from dqgate.evaluation.loading.connections import Engines
from dqgate.evaluation.loading.row_filter import require_decodable
from dqgate.evaluation.loading.tables import Tables, load
from dqgate.evaluation.masking.errors import masked_errors
from dqgate.evaluation.masking.reports import masked_report
from dqgate.evaluation.measuring import Measurer
from dqgate.evaluation.reporting import build_report, unreadable_report
from dqgate.evaluation.rows.samples import Sampler
from dqgate.plan.scope import Scope
from dqgate.reports.model import Report
from dqgate.suite.calendar import calendar_of

Judgements = dict[BoundCheck, Judgement]


@dataclass
class Evaluation:
    """A report and, for as long as the engine is open, the means to look at the rows."""

    report: Report
    local: DuckEngine  # the run's own DuckDB, which can hold tables and write files
    measurer: Measurer | None = None  # None where the data could not be read
    judgements: Judgements = field(default_factory=dict)
    memories: dict[str, Memory] = field(default_factory=dict)  # for later runs to compare with


@contextmanager
def evaluate(job: Job, history: History | None = None) -> Iterator[Evaluation]:
    """Checks the job's data. The engines stay open until the context ends."""
    with masked_errors(job), Engines(job) as engines:
        try:
            tables = load(job, engines, is_for_checks=True)
            evaluation = _evaluate(job, tables, history, engines.local)
        except Unreadable as error:
            report = masked_report(unreadable_report(job, error), job, None)
            evaluation = Evaluation(report, engines.local)
        yield evaluation


def _evaluate(job: Job, tables: Tables, history: History | None, local: DuckEngine) -> Evaluation:
    calendar = calendar_of(job.suite.calendar)
    context = Context(
        tables.batch,
        tables.refs,
        job.as_of,
        job.now,
        calendar,
        job.suite.drift_config,
        as_of_time=job.as_of_time,
        part=job.part,
        periods=job.periods,
    )
    specs = [spec for spec in job.checks if not isinstance(spec.params, FIXED_GUARDS)]
    checks = [bind(spec, context, tables.unavailable_refs) for spec in specs]

    measurer = _measure(job, tables, checks)
    rows = measurer.results.rows()
    is_closed_day = not rows and _is_closed(context)
    if is_closed_day:
        reason = "an empty batch on a closed day"
        skipped = {c: Judgement(check_result(c.spec, "skipped", reason)) for c in checks}
        judgements, memories = skipped, {}
    else:
        if job.baseline:
            history = GivenBaseline(job, tables, context)
        judge = Judge(job, checks, measurer.results, _earlier_batches(job, checks, history))
        judgements, memories = _judge(checks, judge, measurer), judge.memories

    candidates = every_candidate(checks, tables.batch, job) if job.suite.causes else []
    sampler = Sampler(measurer, checks, also_read=candidates)
    if not is_closed_day:
        _add_samples(job, judgements, sampler)
        judgements = {check: with_objection(check, one) for check, one in judgements.items()}
    judgements = {check: with_earlier_named(check, one, job) for check, one in judgements.items()}
    if job.suite.causes:
        add_causes(job, judgements, sampler, history, memories)

    results = {check.name: judgement.result for check, judgement in judgements.items()}
    report = build_report(job, results, rows, [*tables.batch.notes, *tables.notes], is_closed_day)
    report = masked_report(report, job, [tables.batch, *tables.refs.values()])
    return Evaluation(report, local, measurer, judgements, memories)


def _measure(job: Job, tables: Tables, checks: list[BoundCheck]) -> Measurer:
    """Takes every measure of the checks. Raises `Unreadable` where the data is damaged."""
    measurer = Measurer(tables.engine, tables.batch, memory=job.resources.for_results)
    requests = [request for check in checks for request in check.requests()]
    measurer.measure([(EVERY_ROW, Scope()), *requests], job.progress)
    if job.has_secrets:  # A query for samples or causes holds values of the data.
        tables.engine.explain = job.explain_withheld
    if measurer.results.has_errors:
        require_decodable(tables.engine, tables.batch, job)
    try:
        measurer.results.rows()
    except QueryError as error:
        raise RunError(
            f"cannot count the rows of {job.data.label}: {cause_of(error, job)}"
        ) from None
    return measurer


def _is_closed(context: Context) -> bool:
    """Returns whether the suite's calendar is known to be closed on the as-of date."""
    try:
        return context.as_of is not None and not context.calendar.is_open(context.as_of)
    except UnknownDays:
        return False


def _earlier_batches(job: Job, checks: list[BoundCheck], history: History | None) -> EarlierBatches:
    """Reads the history of each check that has one. An error is kept for that check alone."""
    found: dict[str, list[Earlier] | Exception] = {}
    for check in checks:
        if history and isinstance(check.spec.params, HistoryCheck) and not check.error:
            try:
                found[check.name] = history.earlier(check.spec, job.as_of)
            except RunError:
                raise
            except Exception as error:
                found[check.name] = error
    return found


def _judge(checks: list[BoundCheck], judge: Judge, measurer: Measurer) -> Judgements:
    """Judges each check. One that could evaluate no row of a group needs more measures first."""
    judgements = {check: judge.judgement(check) for check in checks}
    undecided = dict(judge.coverage.unmeasured)
    if undecided:
        measurer.measure(request for requests in undecided.values() for request in requests)
        judgements |= {check: judge.judgement(check) for check in undecided}
    return judgements


def _add_samples(job: Job, judgements: Judgements, sampler: Sampler) -> None:
    """Adds bad rows to each failed result. A check whose rows cannot be fetched ends in error."""
    for done, (check, judgement) in enumerate(list(judgements.items())):
        job.progress("fetching samples", done, len(judgements))
        if not judgement.failing:
            continue
        try:
            if rows := sampler.samples(check, judgement.failing):
                judgement.result.details["samples"] = rows
        except RunError:
            raise
        except Exception as error:
            judgements[check] = error_judgement(check, error, job)
