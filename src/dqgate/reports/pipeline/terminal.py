"""Many verdicts on one screen: failures first, each with the next command to type."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from dqgate.reports.phrases import label, size
from dqgate.reports.pipeline.model import (
    Entry,
    all_skipped_critical,
    extent,
    overall,
    totals,
    worst_first,
)
from dqgate.reports.terminal import SCREEN_LINES, grouped_failures, painter, wrapped
from dqgate.wording import clipped, printable, some

_MOST_CHECKS = 3  # whose messages are shown; the other failed checks are only named
_MOST_DATASETS = 50  # that a list of those that passed names
_WIDEST_SUBJECT = 40  # a longer subject does not push the other lines' columns to the right
_PATH_OR_NUMBER = re.compile(r"(?<!\S)\S*[/\\\d]\S*")


class _Detail(Enum):
    """How much is shown of an entry."""

    FULL = auto()  # the messages of its failed checks, its decisions and all commands
    BRIEF = auto()  # one line with its failed checks, and the first command after a failure
    ALIKE = auto()  # its subject, in a list of those with the same failed checks and kind of reason
    COUNTED = auto()  # its dataset, in a list of those with the same label


# The detail of failures, of warnings and stale runs, and of the rest. The first layout that fits
# is used. No layout counts failures, so each of them is named however many there are.
_LAYOUTS = (
    (_Detail.FULL, _Detail.FULL, _Detail.FULL),
    (_Detail.FULL, _Detail.FULL, _Detail.COUNTED),
    (_Detail.FULL, _Detail.BRIEF, _Detail.COUNTED),
    (_Detail.FULL, _Detail.ALIKE, _Detail.COUNTED),
    (_Detail.BRIEF, _Detail.ALIKE, _Detail.COUNTED),
    (_Detail.BRIEF, _Detail.COUNTED, _Detail.COUNTED),
    (_Detail.ALIKE, _Detail.ALIKE, _Detail.COUNTED),
    (_Detail.ALIKE, _Detail.COUNTED, _Detail.COUNTED),
)


def render(entries: Sequence[Entry], width: int = 100, colour: bool = False) -> str:
    """Returns all entries as a terminal shows them, in as much detail as fits on a screen."""
    paint = painter(colour)
    word = overall(entries)
    counts = ": ".join(filter(None, [extent(entries), totals(entries)]))
    title = "  ".join(filter(None, [counts, all_skipped_critical(entries)]))
    head = [f"{paint(word, word)}  {printable(title)}", ""]

    subjects = [len(printable(entry.subject)) for entry in entries]
    screen = _Screen(
        width=width,
        label_width=max((len(entry.label) for entry in entries), default=0),
        subject_width=min(max(subjects, default=0), _WIDEST_SUBJECT),
        paint=paint,
    )
    by_label = _grouped(worst_first(entries), lambda entry: entry.label)
    bodies = []
    for layout in _LAYOUTS:
        body = [line for group in by_label for line in screen.lines(group, layout)]
        bodies.append(body)
        if len(head + body) < SCREEN_LINES:
            break
    return "\n".join(head + min(bodies, key=len) + _warning_lines(entries, width)).rstrip()


@dataclass(frozen=True, kw_only=True)
class _Screen:
    """Sets entries in lines whose columns align."""

    width: int
    label_width: int
    subject_width: int
    paint: Callable[[str, str], str]

    @property
    def _indent(self) -> str:
        return " " * (self.label_width + 4)

    def lines(self, entries: list[Entry], layout: Sequence[_Detail]) -> list[str]:
        """Returns the lines of entries that have the same label."""
        of_failures, of_warnings, detail = layout
        if entries[0].is_failure:
            detail = of_failures
        elif entries[0].tone == "WARN":
            detail = of_warnings

        if detail is _Detail.COUNTED:
            return self._labelled(entries[0], _datasets(entries))
        if detail is _Detail.ALIKE:
            groups = _grouped(entries, _outcome)
            return [line for group in groups for line in self._alike(group)]
        lines_of = self._full if detail is _Detail.FULL else self._brief
        return [line for entry in entries for line in lines_of(entry)]

    def _full(self, entry: Entry) -> list[str]:
        if entry.label == "SKIP":
            return self._brief(entry)
        rows = "" if entry.report is None else size(entry.report)
        lines = [self._row(entry, entry.standing, entry.gate_id, rows)]
        for text in (entry.reason, *_check_messages(entry), *entry.remarks):
            lines += wrapped(text, self._indent, self._indent + "  ", self.width)
        return lines + self._commands(entry, len(entry.commands))

    def _brief(self, entry: Entry) -> list[str]:
        row = self._row(entry, entry.standing)
        room = self.width - len(self._indent) - self.subject_width - len(entry.standing) - 4
        finding = printable(entry.finding)
        if len(finding) <= room:
            lines = [f"{row}  {finding}".rstrip()]
        else:
            lines = [row, *wrapped(finding, self._indent, self._indent + "  ", self.width)]
        return lines + self._commands(entry, 1)

    def _alike(self, group: list[Entry]) -> list[str]:
        first = group[0]
        if len(group) == 1:
            return self._brief(first)
        count = f"{len(group):,} {'in error' if first.state == 'error' else first.standing}".strip()
        differ = any(entry.finding != first.finding for entry in group)
        heading = f"{count}, the first" if differ else count
        lines = self._labelled(first, ": ".join(filter(None, [heading, first.finding])))
        lines += wrapped(_subjects(group), self._indent, self._indent, self.width)
        return lines + self._commands(first, 1, ", for the first")

    def _row(self, entry: Entry, *facts: str | None) -> str:
        word = self.paint(entry.label, entry.tone) + " " * (self.label_width - len(entry.label))
        cells = [printable(entry.subject).ljust(self.subject_width)]
        cells += [printable(fact) for fact in facts if fact]
        return f"  {word}  {'  '.join(cells)}".rstrip()

    def _labelled(self, entry: Entry, text: str) -> list[str]:
        """Returns the text in lines, after the entry's label."""
        lines = wrapped(text, f"  {entry.label:<{self.label_width}}  ", self._indent, self.width)
        lines[0] = lines[0].replace(entry.label, self.paint(entry.label, entry.tone), 1)
        return lines

    def _commands(self, entry: Entry, most: int, suffix: str = "") -> list[str]:
        """Returns the first commands that are of use. None is wrapped, so each can be copied."""
        shown = list(entry.commands.items())
        if not (entry.is_failure or entry.has_held_rows):  # A warning may be an alarm to accept.
            shown = [(what, line) for what, line in shown if what.startswith("accept ")]
        return [printable(f"{self._indent}{what}{suffix}: {line}") for what, line in shown[:most]]


def _grouped(entries: Iterable[Entry], key: Callable[[Entry], Hashable]) -> list[list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return list(groups.values())


def _outcome(entry: Entry) -> Hashable:
    """Returns what entries share that are listed together. Paths, ids and dates may differ."""
    reason = _PATH_OR_NUMBER.sub("", entry.reason)
    words = tuple(word for word in reason.split() if word.rstrip(":,") != entry.dataset)
    return entry.standing, tuple(entry.failed_checks), words


def _check_messages(entry: Entry) -> list[str]:
    """Returns a sentence for each of the first failed checks, and one that names the others."""
    groups = [] if entry.report is None else grouped_failures(entry.report.failures)
    texts = []
    for check, *others in groups[:_MOST_CHECKS]:
        text = f"{label(check)} {check.name}: {clipped(check.message or check.outcome, 300)}"
        if others:
            text += f" (also {some([other.name for other in others])})"
        texts.append(text)
    if rest := [check.name for group in groups[_MOST_CHECKS:] for check in group]:
        texts.append(f"Also failed: {some(rest, 10)}")
    return texts


def _partition(entry: Entry) -> str:
    """Returns the subject without the dataset's name."""
    return entry.subject.removeprefix(entry.dataset).strip()


def _subjects(entries: list[Entry]) -> str:
    """Returns all subjects, without repeating a date or a dataset that they share."""
    partitions = {_partition(entry) for entry in entries}
    if len(partitions) == 1:
        return f"{', '.join(entry.dataset for entry in entries)} {partitions.pop()}".strip()
    return "; ".join(
        f"{group[0].dataset} {', '.join(map(_partition, group))}".strip()
        for group in _grouped(entries, lambda entry: entry.dataset)
    )


def _datasets(entries: list[Entry]) -> str:
    """Returns the entries' datasets, each with its number of partitions if it has several."""
    names = []
    for group in _grouped(entries, lambda entry: entry.dataset):
        facts = [f"{len(group):,} partitions"] if len(group) > 1 else []
        stale = sum(entry.stale for entry in group if entry.label != "STALE")
        if waived := sum(entry.is_waived for entry in group):
            facts.append(f"{waived:,} waived" if len(group) > 1 else "waived")
        if stale:
            facts.append(f"{stale:,} stale" if len(group) > 1 else "stale")
        names.append(group[0].dataset + (f" ({', '.join(facts)})" if facts else ""))
    return some(names, _MOST_DATASETS)


def _warning_lines(entries: Sequence[Entry], width: int) -> list[str]:
    """Returns each of the reports' warnings once, with the entries that have it."""
    subjects = defaultdict(list)
    for entry in entries:
        for warning in () if entry.report is None else entry.report.warnings:
            subjects[warning].append(entry.subject)
    lines = []
    for warning, named in subjects.items():
        lines += wrapped(f"Warning for {some(named, 2)}: {warning}.", "  ", "    ", width)
    return ["", *lines] if lines else []
