"""The report as JUnit XML. A test case fails where the check would stop the data."""

import re
from pathlib import PurePath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dqgate.reports.content import CheckResult, ReportContent
from dqgate.reports.phrases import label, remark, sample_lines
from dqgate.wording import printable

_DATE = re.compile(r"(?<!\d)(19|20)\d\d([-_/.]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?!\d)")


def class_name_of(report: ReportContent) -> str:
    """Returns a `classname` that is the same each day, and different for each kind of batch.

    CI servers follow a test over time by its class name and its name.
    """
    if report.dataset_id:
        words = [report.dataset_id, report.part]
    else:
        batch = [report.source, report.options.get("where")]
        undated = [_DATE.sub("DATE", str(word)) for word in batch if word]
        words = [PurePath(report.suite).stem, *undated]
    return as_class_name(" ".join(filter(None, words)))


def as_class_name(text: str) -> str:
    # Jenkins reads all before the last dot as a package. No dataset or part has a slash.
    return printable(text).replace(".", "/")


def _tag(check: CheckResult, strict: bool) -> str | None:
    """Returns the element that marks a test case, or None where the case passes."""
    if check.outcome == "failed":
        return "failure" if check.severity == "CRITICAL" or strict else None
    return None if check.outcome == "passed" else check.outcome


def render(report: ReportContent, is_waived: bool = False) -> str:
    cases = check_cases(report, class_name_of(report), is_waived)
    return document([suite_of(report.dataset_id or report.source, cases, report.created_at)])


def check_cases(report: ReportContent, class_name: str, is_waived: bool = False) -> list[Element]:
    """Returns a `testcase` element for each check. The failures of a waived run stop no data."""
    cases = []
    for check in report.checks:
        case = Element("testcase", name=printable(check.name), classname=class_name)
        message = printable(remark(check))
        text = "\n".join([f"{label(check)} {message}", *map(printable, sample_lines(check))])
        tag = _tag(check, report.strict)
        if tag == "failure" and is_waived:
            SubElement(case, "skipped", message=f"waived: {message}").text = text
        elif tag:
            SubElement(case, tag, message=message).text = text
        elif message:
            SubElement(case, "system-out").text = text
        cases.append(case)
    return cases


def suite_of(name: str, cases: list[Element], timestamp: str | None) -> Element:
    """Returns the `testsuite` element that holds and counts the cases."""
    suite = Element("testsuite", name=printable(name), tests=str(len(cases)))
    suite.extend(cases)
    for total, tag in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    if timestamp:
        suite.set("timestamp", timestamp)
    return suite


def document(suites: list[Element]) -> str:
    """Returns the text of the XML file that holds the test suites."""
    root = Element("testsuites")
    root.extend(suites)
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
