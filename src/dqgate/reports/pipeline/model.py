"""What became of each partition of a command, and the order in which all renderings list them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dqgate.reports.model import Report, skipped_critical
from dqgate.wording import counted, some

PASSED_OVER = "passed over"
# Each label, worst first, with its words in the totals and the verdict whose colour it has.
_LABELS = {
    "FAIL": ("failed", "FAIL"),
    "ERROR": ("in error", "ERROR"),
    "BLOCKED": ("blocked", "FAIL"),
    "MISSING": ("never arrived", "FAIL"),
    "WARN": ("with warnings", "WARN"),
    "STALE": ("stale", "WARN"),
    "PASS": ("passed", "PASS"),
    "SKIP": (PASSED_OVER, "SKIP"),
}
_FAILURES = ("FAIL", "ERROR", "BLOCKED", "MISSING")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What became of one partition of one dataset."""

    dataset: str
    subject: str  # such as "events 2026-02-12T08:00Z us"
    report: Report | None
    # A run's state, or "" for a check. Without a report it is "error", "blocked", "never arrived"
    # or "passed over".
    state: str
    exit_code: int
    gate_id: str | None = None
    reason: str = ""  # why there is no report, or why the data is blocked or stale
    stale: bool = False
    is_waived: bool = False
    has_held_rows: bool = False
    remarks: Sequence[str] = ()  # the decisions on the run, and what is waived or held of it
    commands: Mapping[str, str] = field(default_factory=dict)  # what to type next
    document: Mapping[str, Any]  # the entry as `--json` prints it

    @property
    def label(self) -> str:
        """Returns the word for the outcome. Without a report it is never PASS."""
        if self.exit_code > 1:
            return "ERROR"
        if self.report is None:
            if self.state == PASSED_OVER and self.exit_code == 0:
                return "SKIP"
            return {"blocked": "BLOCKED", "never arrived": "MISSING"}.get(self.state, "ERROR")
        if self.exit_code == 1:
            return "BLOCKED" if self.report.passed else "FAIL"
        if self.report.status != "PASS":  # A failed run that was approved may flow, too.
            return "WARN"
        return "STALE" if self.stale else "PASS"

    @property
    def tone(self) -> str:
        """Returns the verdict whose colour the label has."""
        return _LABELS[self.label][1]

    @property
    def is_failure(self) -> bool:
        return self.label in _FAILURES

    @property
    def standing(self) -> str:
        """Returns the state, and that the run is waived or stale if it is."""
        marks = {"waived": self.is_waived, "stale": self.stale}
        return ", ".join(filter(None, [self.state, *(word for word in marks if marks[word])]))

    @property
    def failed_checks(self) -> list[str]:
        """Returns the names of the failed checks. Unreadable data fails only `readable`."""
        failures = [] if self.report is None else self.report.failures
        unreadable = [check for check in failures if check.type == "readable"]
        return [check.name for check in unreadable or failures]

    @property
    def finding(self) -> str:
        """Returns the failed checks and the reason in one phrase, or ""."""
        return "; ".join(filter(None, [some(self.failed_checks, 5), self.reason]))


def worst_first(entries: Iterable[Entry]) -> list[Entry]:
    """Returns the entries by their label. Those of one label keep their order."""
    order = list(_LABELS)
    return sorted(entries, key=lambda entry: order.index(entry.label))


def overall(entries: Sequence[Entry]) -> str:
    """Returns the word for all entries together. It is SKIP where nothing was judged."""
    labels = {entry.label for entry in entries}
    if "ERROR" in labels:
        return "ERROR"
    if labels.intersection(_FAILURES):
        return "FAIL"
    if labels & {"WARN", "STALE"}:
        return "WARN"
    return "PASS" if "PASS" in labels else "SKIP"


def extent(entries: Sequence[Entry]) -> str:
    """Returns what the entries cover, such as "5 datasets" or "48 partitions of events"."""
    datasets = list(dict.fromkeys(entry.dataset for entry in entries))
    if len(datasets) == len(entries):
        return counted(len(datasets), "dataset")
    of_what = datasets[0] if len(datasets) == 1 else counted(len(datasets), "dataset")
    return f"{counted(len(entries), 'partition')} of {of_what}"


def totals(entries: Sequence[Entry]) -> str:
    """Returns how many entries have each label, such as "1 failed, 4 passed"."""
    counts = Counter(entry.label for entry in worst_first(entries))
    return ", ".join(f"{count:,} {_LABELS[label][0]}" for label, count in counts.items())


def all_skipped_critical(entries: Sequence[Entry]) -> str:
    """Returns a phrase that names the skipped CRITICAL checks and their datasets, or ""."""
    datasets: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in entries:
        if entry.report is None or not skipped_critical(entry.report):
            continue
        for check in entry.report.checks:
            if check.outcome == "skipped" and check.severity == "CRITICAL":
                datasets[check.name][entry.dataset] = None
    named = [f"{name} ({some(list(where))})" for name, where in datasets.items()]
    return f"skipped CRITICAL: {some(named, 10)}" if named else ""
