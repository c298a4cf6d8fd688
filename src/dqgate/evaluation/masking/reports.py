"""Masks the paths in a report."""

import json
from collections.abc import Sequence
from dataclasses import replace

from dqgate.columns import Relation
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.paths import Mask, masked_texts, path_mask
from dqgate.reports.model import Report
from dqgate.reports.phrases import HIDDEN


def masked_report(report: Report, job: Job, tables: Sequence[Relation] | None) -> Report:
    """Returns the report without the sensitive parts of paths. `tables` is None if unread."""
    if not job.has_secrets:
        return report
    return with_mask(report, path_mask(job, tables))


def with_mask(report: Report, mask: Mask) -> Report:
    """Returns the report with the mask applied wherever it may name a file."""
    checks = [
        replace(check, message=mask(check.message), details=masked_texts(check.details, mask))
        for check in report.checks
    ]
    return replace(
        report,
        checks=checks,
        source=mask(report.source),
        notes=list(map(mask, report.notes)),
        options=masked_texts(report.options, mask),
    )


def hides_an_argument(report: Report, arguments: Sequence[str]) -> bool:
    """Returns whether the report masks or leaves out a value among its command line's words."""
    is_masked = HIDDEN in json.dumps([report.source, report.options])
    # A report leaves out the constants that are sensitive.
    reported_constants = len(report.options.get("constant", ()))
    return is_masked or arguments.count("--constant") > reported_constants
