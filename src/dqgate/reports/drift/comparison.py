"""A whole batch against its baseline: which data was compared, and what moved most."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from dqgate.periods import when_text
from dqgate.reports.content import CheckResult, ReportContent
from dqgate.reports.drift.columns import ColumnChange
from dqgate.reports.drift.terms import terms_used
from dqgate.wording import counted, percent

DRIFT_SUITE = "dqgate drift"  # the `suite` in the reports of that command
LEFT_OUT = "The values of dates, sensitive columns and columns that changed type are not compared."
_TITLES = {
    "volume_change": "Rows",
    "schema_drift": "Columns",
    "null_rate_change": "Missing values",
    "valid_values": "Unreadable values",
    "not_empty": "Empty batch",
}
_WHEN_PASSED = {
    "schema_drift": "The columns and their types are as before.",
    "null_rate_change": "No column's share of missing values rose by more than the limit.",
}
_WHEN_FAILED = {
    "volume_change": "The number of rows changed by more than the limit.",
    "schema_drift": "The columns or their types changed.",
    "null_rate_change": "More values are missing.",
    "valid_values": "Some values cannot be read.",
    "not_empty": "The current data has no rows.",
}


class Batch(NamedTuple):
    """One side of a comparison, as far as the report knows it."""

    source: str | None  # None for a baseline that is an earlier run
    when: str | None
    rows: int | None

    @property
    def name(self) -> str:
        if not self.source:
            return f"the run of {self.when}"
        has_another_date = self.when and self.when not in self.source
        return f"{self.source} of {self.when}" if has_another_date else self.source

    def __str__(self) -> str:
        return self.name if self.rows is None else f"{self.name}, {counted(self.rows, 'row')}"


class BatchFinding(NamedTuple):
    """What a check of the whole batch found, in words."""

    check: CheckResult
    title: str
    text: str


def is_drift_report(report: ReportContent) -> bool:
    """Returns whether `dqgate drift` made the report, and could read the current data."""
    return report.suite == DRIFT_SUITE and report.summary.row_count is not None


@dataclass(frozen=True)
class Comparison:
    """What a report says of its batch against the baseline."""

    report: ReportContent
    columns: list[ColumnChange]  # the largest change first

    @classmethod
    def of(cls, report: ReportContent) -> "Comparison":
        columns = [
            ColumnChange(check)
            for check in report.checks
            if check.type == "distribution_drift" or "bins" in check.details
        ]
        return cls(report, sorted(columns, key=lambda column: column.rank))

    @property
    def has_charts(self) -> bool:
        return any(column.bins for column in self.columns)

    @property
    def terms(self) -> dict[str, str]:
        return terms_used(self.columns)

    @property
    def current(self) -> Batch:
        report = self.report
        return Batch(report.dataset_id or report.source, report.when, report.summary.row_count)

    @property
    def baseline(self) -> Batch | None:
        """The baseline of the first column that has one, or else of the whole batch."""
        checks = [*(column.check for column in self.columns), *self.report.checks]
        if named := next(filter(None, map(self.baseline_of, checks)), None):
            return named
        given = self.report.options.get("baseline")
        return Batch(given, None, None) if given else None

    def baseline_of(self, check: CheckResult) -> Batch | None:
        """Returns a check's baseline. Each check passes over the days on which it failed."""
        facts = check.details.get("baseline")
        if not isinstance(facts, Mapping):  # The details of a custom check may be anything.
            return None
        when = when_text(facts.get("as_of_date"), facts.get("as_of_time"))
        return Batch(facts.get("source"), when, self._rows_of(facts))

    def _rows_of(self, baseline: Mapping[str, Any]) -> int | None:
        """Returns the baseline's rows, if a `volume_change` check counted all of them."""
        for check in self.report.checks:
            details = check.details
            counts_all = details.get("value") == self.report.summary.row_count
            if check.type == "volume_change" and counts_all and details.get("baseline") == baseline:
                return details.get("baseline_value")
        return None

    @property
    def summary(self) -> str:
        """A few sentences on how many columns moved, and on the largest change."""
        compared = [column for column in self.columns if column.was_compared]
        changed = [column for column in compared if column.changed]
        total = counted(len(compared), "column")
        if changed:
            most = changed[0]
            place = f"{most.name}, for {most.group}" if most.group else most.name
            lead = "The largest change is in" if len(changed) > 1 else "The change is in"
            sentences = [
                f"The values changed in {len(changed):,} of {total}.",
                f"{lead} {place}: {most.main_change}",
            ]
        elif compared:
            sentences = [f"No column's values changed beyond the limits ({total} compared)."]
        else:
            return "No column's values could be compared."
        if unsure := sum(column.unsure for column in compared):
            sentences.append(f"For {counted(unsure, 'column')}, there are too few rows to tell.")
        if allowed := sum(column.allowed for column in compared):
            sentences.append(f"The suite allows a large change in {counted(allowed, 'column')}.")
        if left_out := len(self.columns) - len(compared):
            sentences.append(f"{counted(left_out, 'column')} could not be compared.")
        return " ".join(sentences)

    @property
    def opening(self) -> str:
        """The summary, with what changed in the batch as a whole."""
        failed = [one.check for one in self.batch_findings if one.check.outcome == "failed"]
        of_batch = [_WHEN_FAILED[check.type] for check in failed if check.type in _WHEN_FAILED]
        if any(column.changed for column in self.columns):
            return " ".join([self.summary, *of_batch])
        return " ".join([*of_batch, self.summary])

    @property
    def batch_findings(self) -> list[BatchFinding]:
        """The checks of `dqgate drift` that are of no one column, the failed ones first."""
        findings = [
            BatchFinding(check, _TITLES.get(check.type, check.name), text)
            for check in self.report.checks
            if check.type != "distribution_drift" and (text := _finding_text(check))
        ]
        return sorted(findings, key=lambda finding: finding.check.passed)


def _finding_text(check: CheckResult) -> str:
    """Returns what a check of the whole batch found, or an empty text for a guard that passed."""
    if check.outcome != "passed":
        return (
            f"{check.message}." if check.outcome == "failed" else f"Not compared: {check.message}."
        )
    if check.type != "volume_change":
        return _WHEN_PASSED.get(check.type, "")
    now, before = check.details["value"], check.details["baseline_value"]
    if now == before:
        return f"{counted(now, 'row')}, as before."
    change = f"{'up' if now > before else 'down'} {percent(abs(Fraction(now, before) - 1))}"
    return f"{counted(now, 'row')}, {change} from {before:,}, which is within the limit."
