"""The verdict on one screen: failures first, then the next command to type."""

import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from dqgate.reports.content import CheckResult, ReportContent, skipped_critical
from dqgate.reports.phrases import cause, label, remark, sample_lines, size, suite_used
from dqgate.wording import clipped, counted, printable, some

SCREEN_LINES = 24
_MOST_SAMPLES = 3
_MOST_NOTES = 6
_WIDEST_NAME = 24  # a longer name of a check does not push the other messages to the right
_INDENT = " " * 10  # of the lines that continue a failure
_COLOURS = {"FAIL": "1;31", "ERROR": "1;31", "WARN": "1;33", "PASS": "1;32", "dim": "2"}
Paint = Callable[[str, str], str]  # takes a text and a key of `_COLOURS`


def painter(colour: bool) -> Paint:
    """Returns a function that colours text for a terminal, or that leaves it as it is."""

    def paint(text: str, style: str) -> str:
        return f"\x1b[{_COLOURS[style]}m{text}\x1b[0m" if colour and style in _COLOURS else text

    return paint


def render(
    report: ReportContent,
    *,
    state: str = "",
    remarks: Iterable[str] = (),
    commands: Mapping[str, str] | None = None,
    width: int = 100,
    colour: bool = False,
) -> str:
    """Returns the report as a terminal shows it.

    `state` goes into the first line and `remarks` under the failures. `commands` are what to type
    next, each keyed by a few words on what it does.
    """
    paint = painter(colour)
    facts = report.subject, size(report), state, skipped_critical(report)
    title = "  ".join(printable(fact) for fact in facts if fact)
    head = [f"{paint(report.status, report.status)}  {title}", ""]
    foot = []
    for text in (*_remarks(report), *remarks):
        foot += wrapped(text, "  ", "    ", width)
    if commands:
        pad = max(map(len, commands))
        foot += ["", *(f"  {what:<{pad}}   {printable(line)}" for what, line in commands.items())]

    groups = grouped_failures(report.failures)
    name_width = min(max((len(group[0].name) for group in groups), default=0), _WIDEST_NAME)
    # Show as many samples of each failure as fit on the screen, and at least one.
    for samples in range(_MOST_SAMPLES, 0, -1):
        body = []
        for group in groups:
            body += _failure_lines(group, name_width, samples, width, paint)
        if len(head + body + foot) < SCREEN_LINES:
            break
    return "\n".join(head + body + foot)


def grouped_failures(failures: list[CheckResult]) -> list[list[CheckResult]]:
    """Returns the failures to show, in groups that share a line.

    Errors with one message form a group, and come after the failures that may explain them. Where
    the data cannot be read, only that is shown.
    """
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


def wrapped(text: str, first: str, later: str, width: int) -> list[str]:
    """Returns the text in lines. `first` starts the first line, and `later` each other one."""
    return textwrap.wrap(
        printable(text),
        max(width, len(first) + 30),
        initial_indent=first,
        subsequent_indent=later,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _failure_lines(
    group: list[CheckResult], name_width: int, samples: int, width: int, paint: Paint
) -> list[str]:
    """Returns the message, the cause and the samples of a group's first check."""
    check, *others = group
    word = label(check)
    message = check.message or check.outcome
    if others:
        message += f" (also {some([other.name for other in others])})"
    start = f"  {word:<5} {printable(check.name):<{name_width}}  "
    lines = wrapped(message, start, _INDENT, width)
    lines[0] = lines[0].replace(word, paint(word, word), 1)
    lines += wrapped(cause(check), _INDENT, _INDENT, width)
    for row in sample_lines(check)[:samples]:
        lines.append(paint(clipped(_INDENT + printable(row), max(width, 160)), "dim"))
    return lines


def _remarks(report: ReportContent) -> list[str]:
    """Returns the sentences under the failures: what passed or was skipped, notes and warnings."""
    passed = [check for check in report.checks if check.outcome == "passed"]
    lines = [_totals(report, len(passed))]
    # Tolerated rows are there every day, so other remarks come first.
    passed.sort(key=lambda check: "violations" in check.details)
    with_remarks = [f"{check.name} ({remark(check)})" for check in passed if remark(check)]
    if with_remarks:
        lines.append(f"Passed with remarks: {some(with_remarks, 1 if report.failures else 4)}.")
    skipped = _by_message(check for check in report.checks if check.outcome == "skipped")
    if skipped:
        reasons = [
            f"{some([check.name for check in checks], 2)} ({reason})"
            for reason, checks in skipped.items()
        ]
        lines.append(f"Skipped: {some(reasons, 4)}.")
    if report.notes:
        notes = report.notes[:_MOST_NOTES]
        if len(report.notes) > _MOST_NOTES:
            notes.append(f"and {len(report.notes) - _MOST_NOTES:,} more, which --json shows")
        lines.append(f"Note: {'; '.join(notes)}.")
    return lines + [f"Warning: {warning}." for warning in report.warnings]


def _totals(report: ReportContent, passed: int) -> str:
    if report.summary.row_count is None:
        return f"No other check could run. Suite {suite_used(report)}."
    text = f"{counted(passed, 'check')} passed. Suite {suite_used(report)}."
    score = report.scorecard.get("overall")
    if score is None:
        return text
    caveat = ", of those that ran" if skipped_critical(report) else ""
    return f"{text} Score {score:g}{caveat}."
