"""The report as JUnit XML. A test case fails where the check would stop the data."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dqgate.reports.model import CheckResult, Report
from dqgate.reports.phrases import label, remark, sample_lines
from dqgate.wording import printable


def _tag(check: CheckResult, strict: bool) -> str | None:
    if check.outcome == "failed":
        return "failure" if check.severity == "CRITICAL" or strict else None
    return None if check.outcome == "passed" else check.outcome


def render(report: Report) -> str:
    name = printable(report.dataset_id or report.source)
    tags = [_tag(check, report.strict) for check in report.checks]
    totals = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {total: str(tags.count(tag)) for total, tag in totals.items()}
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", {"name": name, "tests": str(len(tags)), **counts})
    suite.set("timestamp", report.created_at)
    for check, tag in zip(report.checks, tags, strict=True):
        case = SubElement(suite, "testcase", name=printable(check.name), classname=name)
        message = printable(remark(check))
        text = "\n".join([f"{label(check)} {message}", *map(printable, sample_lines(check))])
        if tag:
            SubElement(case, tag, message=message).text = text
        elif message:
            SubElement(case, "system-out").text = text
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
