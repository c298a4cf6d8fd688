"""What one check found in each of several runs, as far as the site may show it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from dqgate.errors import Blocked, DqgateError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.sensitive_columns import Marks, current_marks
from dqgate.reports import phrases
from dqgate.reports.model import CheckResult, Report
from dqgate.suite.model import Suite
from dqgate.web.lookups import records_of
from dqgate.web.masking import report_to_show
from dqgate.web.pages.dataset.check_measures import Measure, measure_of

_MOST_CACHED = 20_000


class Finding(NamedTuple):
    """One check's result in one run."""

    label: str  # PASS, WARN, FAIL, SKIP or ERROR, or "" where the report does not list the check
    message: str = ""
    measure: Measure | None = None
    has_bad_rows: bool = False


class _Cache(NamedTuple):
    marks: Marks | None  # the sensitive columns for which the findings were masked
    findings: dict[tuple[str, str], Finding]  # by gate id and check


# For each store and dataset. A report never changes, but what may be shown of it does.
_CACHES: WeakKeyDictionary[GateContext, dict[str, _Cache]] = WeakKeyDictionary()


def findings(
    context: GateContext, dataset: str, check: str, gate_ids: Sequence[str]
) -> dict[str, Finding]:
    """Returns the check's finding in each of these runs, unless its report is damaged."""
    if not gate_ids:
        return {}
    caches = _CACHES.setdefault(context, {})
    marks = current_marks(context, dataset)
    cache = caches.get(dataset)
    if cache is None or cache.marks != marks:
        cache = caches[dataset] = _Cache(marks, {})
    found = {one: known for one in gate_ids if (known := cache.findings.get((one, check)))}
    if unread := [gate_id for gate_id in gate_ids if gate_id not in found]:
        read = _read(context, check, unread)
        if sum(len(one.findings) for one in list(caches.values())) > _MOST_CACHED:
            caches.clear()
        # If the marks have changed meanwhile, some of these were masked for other ones.
        elif current_marks(context, dataset) == marks:
            cache.findings.update({(gate_id, check): one for gate_id, one in read.items()})
        found |= read
    return found


def result_to_show(context: GateContext, record: Record, check: str) -> CheckResult | None:
    """Returns a check's masked result, unless the run's report lacks it or is damaged."""
    try:
        return _result_in(_masked_report(context, record), check)
    except Blocked:
        return None


def _masked_report(context: GateContext, record: Record) -> Report:
    return report_to_show(context, record, Evidence(context.store, record).report())


def _result_in(report: Report, check: str) -> CheckResult | None:
    return next((one for one in report.checks if one.name == check), None)


def _read(context: GateContext, check: str, gate_ids: list[str]) -> dict[str, Finding]:
    records = records_of(context, gate_ids)
    one_of_each_suite = {record.suite_hash: record for record in records}
    suites = {key: _suite_of(context, record) for key, record in one_of_each_suite.items()}
    found = {}
    for record in records:
        with suppress(Blocked):
            found[record.gate_id] = _finding(context, record, check, suites[record.suite_hash])
    return found


def _suite_of(context: GateContext, record: Record) -> Suite | None:
    try:
        return Evidence(context.store, record).suite()
    except DqgateError:
        return None


def _finding(context: GateContext, record: Record, check: str, suite: Suite | None) -> Finding:
    report = _masked_report(context, record)
    result = _result_in(report, check)
    if result is None:
        return Finding("")
    # A limit may be the value of a variable that the report hides.
    has_secret_limits = _hides_a_variable(report.options.get("var", {}))
    measure = measure_of(result, None if has_secret_limits else suite)
    has_samples = result.outcome == "failed" and bool(result.details.get("samples"))
    has_bad_rows = has_samples and record.has_rows_to_show
    return Finding(phrases.label(result), phrases.remark(result), measure, has_bad_rows)


def _hides_a_variable(variables: Any) -> bool:
    values = variables.values() if isinstance(variables, Mapping) else [variables]
    return phrases.HIDDEN in values
