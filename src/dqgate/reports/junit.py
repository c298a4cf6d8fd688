"""The report as JUnit XML. A test case fails where the check would stop the data."""

import re
from pathlib import PurePath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dqgate.reports.content import CheckResult, ReportContent
from dqgate.reports.phrases import label, remark, sample_lines
from dqgate.wording import printable

_DATE = re.compile(r"(?<!\d)(19|20)\d\d([-_/.]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])(?!\d)")


def _class_name(report: ReportContent) -> str:
    """Returns a `classname` that is the same each day, and different for each kind of batch.

    CI servers follow a test over time by its class name and its name.
    """
    if report.dataset_id:
        words = [report.dataset_id, report.part]
    else:
        batch = [report.source, report.options.get("where")]
        undated = [_DATE.sub("DATE", str(word)) for word in batch if word]
        words = [PurePath(report.suite).stem, *undated]
    # Jenkins reads all before the last dot as a package. No dataset or part has a slash.
    return printable(" ".join(filter(None, words))).replace(".", "/")


def _tag(check: CheckResult, strict: bool) -> str | None:
    """Returns the element that marks a test case, or None where the case passes."""
    if check.outcome == "failed":
        return "failure" if check.severity == "CRITICAL" or strict else None
    return None if check.outcome == "passed" else check.outcome


def render(report: ReportContent) -> str:
    name = printable(report.dataset_id or report.source)
    class_name = _class_name(report)
    tags = [_tag(check, report.strict) for check in report.checks]
    totals = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {total: str(tags.count(tag)) for total, tag in totals.items()}
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", {"name": name, "tests": str(len(tags)), **counts})
    suite.set("timestamp", report.created_at)
    for check, tag in zip(report.checks, tags, strict=True):
        case = SubElement(suite, "testcase", name=printable(check.name), classname=class_name)
        message = printable(remark(check))
        text = "\n".join([f"{label(check)} {message}", *map(printable, sample_lines(check))])
        if tag:
            SubElement(case, tag, message=message).text = text
        elif message:
            SubElement(case, "system-out").text = text
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
