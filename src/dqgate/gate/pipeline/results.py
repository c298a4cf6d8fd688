"""`Runs`: what a command did with each of several datasets, periods or parts."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Self

from dqgate.errors import Blocked, DqgateError, RunError, UsageError, safe_message
from dqgate.gate.views.recorded import Run
from dqgate.periods import utc_text, when_text
from dqgate.reports.model import Report
from dqgate.reports.pipeline import terminal
from dqgate.reports.pipeline.model import Entry

# The states of a result that has no run.
ERROR = "error"
BLOCKED = "blocked"
NEVER_ARRIVED = "never arrived"
PASSED_OVER = "passed over"
NO_FILE = "no file"  # in a backfill, on a day that no cadence promises

_WORST_FIRST = (2, 3, 1, 0)  # exit codes


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """One partition's result. Where it has no verdict, `state` and `reason` say why."""

    dataset_id: str
    as_of_date: str | None = None
    as_of_time: str | None = None
    part: str | None = None
    state: str = ""  # the run's, or one of the states above; empty for `check`
    exit_code: int = 0
    reason: str = ""
    run: Run | None = None
    report: Report | None = None

    @classmethod
    def of_report(cls, report: Report) -> Self:
        return cls(
            dataset_id=str(report.dataset_id),
            as_of_date=report.as_of_date,
            as_of_time=report.as_of_time,
            part=report.part,
            exit_code=0 if report.passed else 1,
            report=report,
        )

    @classmethod
    def of_run(cls, run: Run) -> Self:
        exit_code = 0 if run.may_flow else 1
        return replace(cls.of_report(run.report), state=run.state, exit_code=exit_code, run=run)

    @classmethod
    def without_run(
        cls, dataset: str, day: date | None, time: datetime | None, part: str | None
    ) -> Self:
        return cls(
            dataset_id=dataset,
            as_of_date=day.isoformat() if day else None,
            as_of_time=utc_text(time) if time else None,
            part=part or None,
        )

    def after(self, error: Exception) -> Self:
        """Returns this as the result of a partition that ended in an error, or is blocked."""
        if _is_from_a_signal(error):
            raise error
        is_expected = isinstance(error, DqgateError)
        if not is_expected and os.environ.get("DQGATE_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        exit_code = error.exit_code if isinstance(error, DqgateError) else DqgateError.exit_code
        state = BLOCKED if isinstance(error, Blocked) else ERROR
        return replace(self, state=state, exit_code=exit_code, reason=safe_message(error))

    @property
    def may_flow(self) -> bool:
        """Whether it has data that may flow. A dataset that was passed over has none."""
        return self.report is not None and self.exit_code == 0

    def __bool__(self) -> bool:
        return self.may_flow

    @property
    def when(self) -> str | None:
        """Its date or its period's start, as `--as-of` takes it."""
        return when_text(self.as_of_date, self.as_of_time)

    @property
    def subject(self) -> str:
        return " ".join(filter(None, [self.dataset_id, self.when, self.part]))

    def to_dict(self) -> dict[str, Any]:
        """Returns what the command prints for this partition with `--json`."""
        if self.run is not None:
            return self.run.to_dict()
        if self.report is not None:
            return self.report.to_dict()
        fields = {
            "dataset_id": self.dataset_id,
            "as_of_date": self.as_of_date,
            "as_of_time": self.as_of_time,
            "part": self.part,
            "state": self.state,
            "may_flow": False,
            "reason": self.reason or None,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def entry(self) -> Entry:
        """Returns it as the screen and the reports of several datasets take it."""
        run = self.run
        reason = NO_FILE if self.state == NO_FILE else self.reason
        if run is not None and run.stale_reason:
            reason = run.stale_reason
        return Entry(
            dataset=self.dataset_id,
            subject=self.subject,
            report=self.report,
            state=PASSED_OVER if self.state == NO_FILE else self.state,
            exit_code=self.exit_code,
            gate_id=run.gate_id if run is not None else None,
            reason=reason,
            stale=run is not None and run.stale,
            is_waived=run is not None and run.may_flow and bool(run.waiver_ids),
            has_held_rows=run is not None and bool(run.held_gate_id),
            remarks=[*map(str, run.decisions), *run.remarks] if run is not None else (),
            commands=run.commands if run is not None else {},
            document=self.to_dict(),
        )


@dataclass(frozen=True)
class Runs:
    """The results of a call that took several datasets, periods or parts, in their order."""

    results: list[RunResult]

    @property
    def runs(self) -> list[Run]:
        """The recorded runs among the results."""
        return [result.run for result in self.results if result.run is not None]

    @property
    def exit_code(self) -> int:
        """The first of 2, 3, 1 and 0 that occurred."""
        codes = {0, *(result.exit_code for result in self.results)}
        return next(code for code in _WORST_FIRST if code in codes)

    @property
    def may_flow(self) -> bool:
        """Whether nothing is blocked, missing or in error."""
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.may_flow

    def __iter__(self) -> Iterator[RunResult]:
        return iter(self.results)

    def __str__(self) -> str:
        return self.text()

    def text(self, width: int = 100, colour: bool = False) -> str:
        return terminal.render([result.entry() for result in self], width=width, colour=colour)

    def raise_if_blocked(self) -> None:
        """Raises `UsageError`, `RunError` or `Blocked`, as the exit code says."""
        errors = {2: UsageError, 3: RunError, 1: Blocked}
        if self.exit_code:
            raise errors[self.exit_code](str(self))

    def to_dict(self) -> dict[str, Any]:
        """Returns what the command prints with `--json`."""
        return {"runs": [result.to_dict() for result in self]}


def _is_from_a_signal(error: BaseException | None) -> bool:
    """Returns whether a library has turned Ctrl-C or SIGTERM into this error."""
    while error is not None:
        if isinstance(error, KeyboardInterrupt | SystemExit):
            return True
        error = error.__context__
    return False
