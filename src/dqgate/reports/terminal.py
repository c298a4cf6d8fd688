"""The verdict on one screen: failures first, then the next command to type."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from dqgate.reports.model import CheckResult, Report, skipped_critical
from dqgate.reports.phrases import cause, label, remark, sample_lines, size, suite_used
from dqgate.wording import clipped, counted, printable, some

SCREEN_LINES = 24
_MOST_SAMPLES = 3
_MOST_NOTES = 6
_COLOURS = {"FAIL": "1;31", "ERROR": "1;31", "WARN": "1;33", "PASS": "1;32", "dim": "2"}
Paint = Callable[[str, str], str]


def painter(colour: bool) -> Paint:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if colour and style in _COLOURS else text

    return paint


def render(
    report: Report,
    *,
    state: str = "",
    remarks: Iterable[str] = (),
    commands: Mapping[str, str] | None = None,
    width: int = 100,
    colour: bool = False,
) -> str:
    """`commands` are what to type next, each under a few words on what it does."""
    paint = painter(colour)
    facts = report.subject, size(report), state, skipped_critical(report)
    title = "  ".join(printable(fact) for fact in facts if fact)
    head = [f"{paint(report.status, report.status)}  {title}", ""]
    foot = [
        line
        for text in (*_remarks(report), *remarks)
        for line in _wrapped(text, "  ", "    ", width)
    ]
    if commands:
        pad = max(map(len, commands))
        foot += ["", *(f"  {what:<{pad}}   {printable(line)}" for what, line in commands.items())]
    failures = _together(report.failures)
    for samples in range(_MOST_SAMPLES, 0, -1):
        body = [
            line for group in failures for line in _failure(group, failures, samples, width, paint)
        ]
        if len(head + body + foot) < SCREEN_LINES:
            break
    return "\n".join(head + body + foot)


def _together(failures: list[CheckResult]) -> list[list[CheckResult]]:
    """Errors with one cause share a line, after the failures that may explain them."""
    errors = _by_message(check for check in failures if check.outcome == "error")
    failed = [[check] for check in failures if check.outcome == "failed"]
    if any(check.type == "readable" for check in failures):
        return [group for group in failed if group[0].type == "readable"]
    return failed + list(errors.values())


def _by_message(checks: Iterable[CheckResult]) -> dict[str, list[CheckResult]]:
    groups = defaultdict(list)
    for check in checks:
        groups[check.message].append(check)
    return groups


def _wrapped(text: str, first: str, later: str, width: int) -> list[str]:
    return textwrap.wrap(
        printable(text),
        max(width, len(first) + 30),
        initial_indent=first,
        subsequent_indent=later,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _failure(
    group: list[CheckResult],
    groups: list[list[CheckResult]],
    samples: int,
    width: int,
    paint: Paint,
) -> list[str]:
    check, word = group[0], label(group[0])
    pad = min(max(len(other[0].name) for other in groups), 24)
    also = f" (also {some([other.name for other in group[1:]])})" if group[1:] else ""
    start = f"  {word:<5} {printable(check.name):<{pad}}  "
    lines = _wrapped((check.message or check.outcome) + also, start, " " * 10, width)
    lines[0] = lines[0].replace(word, paint(word, word), 1)
    lines += _wrapped(cause(check), " " * 10, " " * 10, width)
    rows = (
        clipped(" " * 10 + printable(row), max(width, 160)) for row in sample_lines(check)[:samples]
    )
    return lines + [paint(row, "dim") for row in rows]


def _remarks(report: Report) -> list[str]:
    passed = [check for check in report.checks if check.outcome == "passed"]
    skipped = _by_message(check for check in report.checks if check.outcome == "skipped")
    lines = [f"{counted(len(passed), 'check')} passed. Suite {suite_used(report)}."]
    if (score := report.scorecard.get("overall")) is not None:
        lines[0] += f" Score {score:g}{', of those that ran' if skipped_critical(report) else ''}."
    if report.summary.row_count is None:
        lines = [f"No other check could run. Suite {suite_used(report)}."]
    if noted := [f"{check.name} ({remark(check)})" for check in passed if remark(check)]:
        lines.append(f"Passed with remarks: {some(noted, 1 if report.failures else 4)}.")
    if skipped:
        reasons = [
            f"{some([c.name for c in checks], 2)} ({why})" for why, checks in skipped.items()
        ]
        lines.append(f"Skipped: {some(reasons, 4)}.")
    if report.notes:
        notes = report.notes[:_MOST_NOTES]
        if more := len(report.notes) - len(notes):
            notes.append(f"and {more:,} more, which --json shows")
        lines.append(f"Note: {'; '.join(notes)}.")
    return lines + [f"Warning: {warning}." for warning in report.warnings]
