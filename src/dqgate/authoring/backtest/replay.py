"""Judges past days in order, each against the days before it, as the gate would have."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from dqgate.errors import NoSuchData
from dqgate.evaluation.evaluate import Evaluation, evaluate
from dqgate.evaluation.history import Earlier, earlier_day, memory_key
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.runs.backfill import PastBatch
from dqgate.gate.runs.history import to_depth
from dqgate.reports.model import Report
from dqgate.sources.base import Source
from dqgate.suite.model import CheckSpec, Suite

Reports = dict[date, Report]
# It returns a day's options. The data of their refs can be read until the stack is closed.
OptionsOfDay = Callable[[date, ExitStack], RunOptions]


@dataclass
class _ReplayedHistory:
    """The days so far. Only PASS and WARN are baselines, as nobody can approve a FAIL."""

    sound: list[tuple[date, Report, dict[str, Any]]] = field(default_factory=list)

    def add(self, day: date, evaluation: Evaluation) -> None:
        report = evaluation.report
        if report.passed and not report.summary.closed_day:
            self.sound.insert(0, (day, report, evaluation.memories))

    def earlier(self, check: CheckSpec, as_of: date | None) -> list[Earlier]:
        key = memory_key(check)
        batches = (
            earlier_day(day, memories[key], check, as_of, not report[check.name].passed)
            if key in memories
            else None
            for day, report, memories in self.sound
        )
        return to_depth(check, batches)

    def data(self, earlier: Earlier) -> AbstractContextManager[Source]:
        raise NoSuchData("a replay keeps no rows")


def replay(
    days: Sequence[PastBatch], suite: Suite, options_of: OptionsOfDay, progress: Progress
) -> Reports:
    """Returns the report of each day that has data."""
    history = _ReplayedHistory()
    reports = {}
    suite = suite.model_copy(update={"causes": False})
    for done, day in enumerate(days):
        progress("replaying", done, len(days))
        if day.data:
            with ExitStack() as stack:
                options = replace(options_of(day.as_of, stack), now=day.now)
                # The suite of --against may be from before a variable was declared.
                var = {name: v for name, v in (options.var or {}).items() if name in suite.vars}
                options = replace(options, var=var)
                job = prepare_job(day.data, suite, options, as_of=day.as_of)
                with evaluate(job, history) as evaluation:
                    history.add(day.as_of, evaluation)
                    reports[day.as_of] = evaluation.report
    return reports
