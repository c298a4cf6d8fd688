"""`backfill`: runs the past batches of one dataset or of several, oldest first."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from dqgate.engines.registry import without_secrets
from dqgate.errors import NoSuchData, UsageError
from dqgate.evaluation.parsing import parse_date
from dqgate.evaluation.path_templates import has_placeholder
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.context import GateContext
from dqgate.gate.layout import Layout, is_run_by_day
from dqgate.gate.partition import dataset_id
from dqgate.gate.pipeline.batches import paths_in, require_divided
from dqgate.gate.pipeline.report_files import CombinedReports
from dqgate.gate.pipeline.results import (
    NEVER_ARRIVED,
    NO_FILE,
    PASSED_OVER,
    RunResult,
    Runs,
)
from dqgate.gate.pipeline.selection import Selection
from dqgate.gate.pipeline.variables import options_by_dataset
from dqgate.gate.runs import stated_time
from dqgate.gate.runs.backfill import PastBatch, PastBatches, Span
from dqgate.gate.runs.outdated import outdated_partitions
from dqgate.gate.runs.request import RunArguments
from dqgate.gate.service import GateService
from dqgate.gate.settings.options import with_dataset_data
from dqgate.gate.views.recorded import Run
from dqgate.suite.model import Suite, SuiteLike

log = logging.getLogger("dqgate")


@dataclass(frozen=True, kw_only=True)
class Backfill:
    """The arguments of `backfill`."""

    selection: Selection
    pattern: Any
    suite: SuiteLike | None
    start: date | str | None
    end: date | str | None
    outdated: bool
    arguments: RunArguments
    options: RunOptions


def is_by_day(context: GateContext, asked: Backfill) -> bool:
    """Returns whether the call is of one dataset, with one batch for each day."""
    if asked.selection.is_several:
        return False
    layout = Layout.of(context.project.dataset(asked.selection.only or ""))
    return not layout.periods and (asked.arguments.part is not None or not layout.parts)


def runs_by_day(gate: GateService, asked: Backfill) -> dict[date, Run | None]:
    """Runs one dataset's days, and returns the run of each. Each day writes its own reports."""
    names = asked.arguments.report
    if names and not all(map(has_placeholder, paths_in(names))):
        log.warning("each day of a backfill overwrites the report of the day before")
    return {parse_date(str(result.as_of_date)): result.run for result in backfill(gate, asked)}


def all_runs(gate: GateService, asked: Backfill) -> Runs:
    """Runs each batch, and returns all results. The reports cover them all."""
    reports = CombinedReports(gate.context, asked.arguments.report)
    asked = replace(asked, arguments=replace(asked.arguments, report=None))
    return reports.written(Runs(list(backfill(gate, asked))))


def backfill(gate: GateService, asked: Backfill) -> Iterator[RunResult]:
    """Runs each batch, and yields its result.

    An error ends a dataset's backfill, since its later batches would be judged with a gap in their
    history. Of one dataset it is raised, and of several it is that dataset's last result.
    """
    _require_valid(asked)
    selection = asked.selection
    unreachable: set[str] = set()
    if not selection.is_several:
        yield from _results_of(gate, asked, str(selection.only), unreachable)
        return
    project = gate.context.project
    datasets = selection.datasets(project)
    for dataset, own in options_by_dataset(project, datasets, asked.suite, asked.options).items():
        try:
            yield from _results_of(gate, replace(asked, options=own), dataset, unreachable)
        except Exception as error:
            yield RunResult(dataset_id=dataset).after(error)


def _require_valid(asked: Backfill) -> None:
    arguments = asked.arguments
    options = asked.options
    for name, value in (("as_of", arguments.as_of), ("now", options.now)):
        if value is not None:
            raise UsageError(f"backfill sets {name} for each day itself; leave it out")
    if not (asked.selection.is_several or asked.selection.only):
        raise UsageError("say which dataset: --dataset ID, --tag TAG or --all")
    if not asked.outdated and None in (asked.start, asked.end):
        raise UsageError("say which days: --from DATE --to DATE, or --outdated")
    asked.selection.refuse_for_several(
        {"a path": asked.pattern, "--table": options.table, "--query": options.query}
        | {"--baseline": options.baseline, "--publish-to": arguments.publish_to}
        | {"a contract": arguments.contract}
    )


def _results_of(
    gate: GateService, asked: Backfill, dataset: str, unreachable: set[str]
) -> Iterator[RunResult]:
    project = gate.context.project
    settings = project.dataset(dataset_id(dataset))
    layout = Layout.of(settings)
    part = asked.arguments.part
    span = Span.of(layout, asked.start, asked.end)
    if not layout.periods:
        stated_time.warn_if_given(asked.start)
        stated_time.warn_if_given(asked.end)
    if asked.outdated:
        gate.repair(dataset)
        # A dataset with nothing to do needs neither its data nor its suite.
        if next(outdated_partitions(gate.context, dataset, span, part), None) is None:
            return

    suite = Suite.load(asked.suite or project.suite_of(dataset))
    data, options = with_dataset_data(project, dataset, asked.pattern, asked.options)
    patterns = paths_in(data)
    if asked.selection.may_pass_over(dataset):
        require_divided(layout, patterns, options, part)
    past = PastBatches(patterns, suite, settings, options)
    if asked.outdated:
        batches = _outdated(gate.context, dataset, past, layout, span, part)
    else:
        listed = list(past.within(span, part))
        if not any(batch.data for batch in listed):
            is_expected = not settings.schedule or any(batch.expected for batch in listed)
            yield _without_any_data(asked, dataset, patterns, is_expected)
            return
        batches = _without_whole_dates(gate.context, dataset, listed)

    for batch in batches:
        if not batch.data:
            yield _without_data(dataset, batch, asked.outdated)
            continue
        own = replace(asked.arguments, dataset=dataset, as_of=batch.time or batch.as_of)
        own = replace(own, part=batch.part)
        run = gate.run_next(batch.data, suite, own, replace(options, now=batch.now), unreachable)
        yield RunResult.of_run(run)


def _outdated(
    context: GateContext,
    dataset: str,
    past: PastBatches,
    layout: Layout,
    span: Span,
    part: str | None,
) -> Iterator[PastBatch]:
    for partition in outdated_partitions(context, dataset, span, part):
        if partition.as_of not in layout.as_of_texts(partition.day):
            log.warning(
                "%s is outdated, but was run under another cadence; run it by itself", partition
            )
            continue
        period = None
        if layout.periods and partition.time:
            period = layout.periods.holding(partition.time)
        yield past.of(partition.day, period, partition.part or None)


def _without_whole_dates(
    context: GateContext, dataset: str, batches: list[PastBatch]
) -> Iterator[PastBatch]:
    """Yields the batches, but no period of a date that was run as a whole."""
    with_periods = sorted({batch.as_of for batch in batches if batch.period})
    whole = {day for day in with_periods if is_run_by_day(context, dataset, day)}
    for day in sorted(whole):
        log.warning("%s %s was run as a whole day, and stays as it is", dataset, day)
    return (batch for batch in batches if batch.as_of not in whole)


def _without_data(dataset: str, batch: PastBatch, is_outdated: bool) -> RunResult:
    blank = RunResult.without_run(dataset, batch.as_of, batch.time, batch.part)
    if is_outdated:
        return blank.after(NoSuchData("it is outdated, and no file is there to run again"))
    if batch.expected:
        return replace(blank, state=NEVER_ARRIVED, exit_code=1)
    return replace(blank, state=NO_FILE)


def _without_any_data(
    asked: Backfill, dataset: str, patterns: list[str], is_expected: bool
) -> RunResult:
    """Returns the result of a dataset that can be passed over. Raises `NoSuchData` for others."""
    days = f"from {asked.start} to {asked.end}"
    if is_expected or not asked.selection.may_pass_over(dataset):
        names = ", ".join(map(without_secrets, patterns))
        raise NoSuchData(f"no file matches {names} {days}")
    reason = f"its cadence expects nothing {days}, and no data arrived"
    return RunResult(dataset_id=dataset, state=PASSED_OVER, reason=reason)
