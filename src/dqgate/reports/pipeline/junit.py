"""Many verdicts as JUnit XML, with a test suite for each."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement

from dqgate.reports import junit
from dqgate.reports.pipeline.model import Entry
from dqgate.wording import printable

_GATE_CASE = "dqgate: may flow"  # the test case for what no check says


def render(entries: Sequence[Entry]) -> str:
    # A CI server keeps one of the tests that share a name, so a period that passed could hide one
    # that failed. Entries that would share their tests' names are told apart by their subject.
    uses = Counter(map(_usual_class_name, entries))
    suites = []
    for entry in entries:
        class_name = _usual_class_name(entry)
        if uses[class_name] > 1:
            class_name = junit.as_class_name(entry.subject)
        suites.append(_test_suite(entry, class_name))
    return junit.document(suites)


def _usual_class_name(entry: Entry) -> str:
    if entry.report is None:
        return junit.as_class_name(entry.dataset)
    return junit.class_name_of(entry.report)


def _test_suite(entry: Entry, class_name: str) -> Element:
    cases = (
        [] if entry.report is None else junit.check_cases(entry.report, class_name, entry.is_waived)
    )
    reason = " ".join(entry.remarks) if entry.is_waived and not entry.reason else entry.reason
    message = printable(": ".join(filter(None, [entry.standing, reason])))
    tag = _gate_tag(entry)
    if tag or entry.stale or entry.is_waived:
        case = Element("testcase", name=_GATE_CASE, classname=class_name)
        if tag:
            SubElement(case, tag, message=message).text = message
        else:
            SubElement(case, "system-out").text = message
        cases.append(case)
    created_at = None if entry.report is None else entry.report.created_at
    return junit.suite_of(entry.subject, cases, created_at)


def _gate_tag(entry: Entry) -> str | None:
    """Returns the element for an outcome that the checks do not show, or None."""
    if entry.label == "SKIP":
        return "skipped"
    if entry.report is None or entry.label == "ERROR":
        return "error"
    return "failure" if entry.label == "BLOCKED" else None
