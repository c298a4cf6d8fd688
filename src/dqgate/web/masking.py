"""Masks in a recorded run what its dataset's suite has marked as sensitive since.

A report on record is never edited, so the site shows a masked copy. The data may be gone, and so
the copy goes by the names in the report and by the run's suite.
"""

from dataclasses import replace
from typing import Any

from dqgate.checks.base import RowCheck
from dqgate.checks.registry import is_built_in
from dqgate.columns import EVERY_COLUMN, loose, overlaps
from dqgate.errors import Blocked, DqgateError
from dqgate.evaluation.diagnosis.segments import IN_FILE
from dqgate.evaluation.masking.reports import with_mask
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import UPSTREAM_GUARD, Record
from dqgate.gate.views.recorded import Run
from dqgate.gate.views.sensitive_columns import UNKNOWN_MARKS, Marks, current_marks
from dqgate.reports.model import CheckResult, Report
from dqgate.reports.phrases import HIDDEN
from dqgate.sources.inference.sensitivity import looks_like_a_value, marked_names
from dqgate.suite.model import CheckSpec, Suite
from dqgate.suite_sql import parse
from dqgate.suite_sql.exposure import Exposure
from dqgate.suite_sql.lineage.outputs import Output, stored
from dqgate.wording import some

_WITHHELD = "what it found is withheld, as it may hold sensitive data"
_COUNTS = ("violations", "evaluated", "passed_over", "groups_total", "groups_failed")


def masked_run(context: GateContext, run: Run) -> Run:
    report = report_to_show(context, context.ledger.run(run.gate_id), run.report)
    return replace(run, report=report, contract=contract_to_show(run.contract, report))


def masked_messages(context: GateContext, gate_id: str) -> dict[str, str]:
    """Returns the message of each of a run's failed checks, as its masked report has it."""
    record = context.ledger.run(gate_id)
    try:
        report = report_to_show(context, record, Evidence(context.store, record).report())
    except Blocked as damage:
        return dict.fromkeys(record.failed_check_names, str(damage))
    # The guard's message has the upstream's state, which may have changed since.
    return {
        check.name: ("At the time, " if check.type == UPSTREAM_GUARD else "") + check.message
        for check in report.failures
    }


def contract_to_show(contract: dict[str, Any], shown: Report) -> dict[str, Any]:
    """Returns the contract, without its row filter if the masked report hides that."""
    return contract | {"where": HIDDEN} if shown.options.get("where") == HIDDEN else contract


def report_to_show(context: GateContext, record: Record, report: Report) -> Report:
    """Returns the report, masked for the current suite. A warning in it says so."""
    current = current_marks(context, record.dataset)
    kept = Evidence(context.store, record)
    if current is None:
        return _without_any_value(report, UNKNOWN_MARKS)
    if not current:
        return report
    try:
        suite = kept.suite()
        files = kept.content().files
    except DqgateError:
        return _without_any_value(report, "the run's own suite cannot be loaded")
    own = Marks.of(suite)
    later = current.beyond(own)
    if not later and own and _was_masked_by_name_only(report, suite):
        later = [*own.columns, *own.in_refs]
    if not later:
        return report
    marks = (own | current).as_read_by(suite, report.options.get("column", {}))
    masker = _Masker(report, suite, marks, several_files=len(files) > 1)
    paths = marks.path_mask(kept, masker.in_doubt)
    warning = f"Masked here, as the dataset's suite now marks as sensitive: {some(later, 10)}"
    return replace(
        with_mask(masker.report(), paths),
        warnings=[*map(paths, report.warnings), f"{warning}. The stored report is unchanged"],
    )


def _was_masked_by_name_only(report: Report, suite: Suite) -> bool:
    """Returns whether the report is from a dqgate that did not trace values, and may show one."""
    if report.duckdb_version is not None:  # That field came with the tracing.
        return False
    pieces = filter(None, (spec.params.sql_from_suite() for spec in suite.checks))
    lacks_a_mark = any(note.startswith("the sensitive column") for note in report.notes)
    return lacks_a_mark or any(sql.parsed.has_subquery for sql in pieces)


def _without_any_value(report: Report, reason: str) -> Report:
    return replace(
        report,
        checks=list(map(_withheld, report.checks)),
        source=HIDDEN,
        options=dict.fromkeys(report.options, HIDDEN),
        notes=[],
        warnings=[f"No value is shown: {reason}"],
    )


def _withheld(check: CheckResult) -> CheckResult:
    counts = {name: check.details[name] for name in _COUNTS if name in check.details}
    return replace(check, message="" if check.passed else _WITHHELD, details=counts)


class _Masker:
    """Masks the marked columns in a report's options, messages, details and samples."""

    def __init__(self, report: Report, suite: Suite, marks: Marks, several_files: bool) -> None:
        self._report = report
        self._marks = marks
        self._secret = marks.names
        self._specs = {spec.name: spec for spec in suite.checks}
        # The name of a value from another table, such as `vendor2.close`, goes with its column.
        self._compared = {
            loose(f"{table}.{column}"): loose(column)
            for spec in suite.checks
            for table, columns in spec.params.refs().items()
            for column in columns
        }
        seen = set()
        for check in report.checks:
            seen |= {loose(name) for row in check.details.get("samples", ()) for name in row}
            if check.outcome in ("passed", "failed") and check.name in self._specs:
                seen |= set(map(loose, self._specs[check.name].needs()))
        every_mark = [*marks.columns.items(), *marks.in_refs.items()]
        all_seen = all(seen & marked_names({name: spec}) for name, spec in every_mark)
        # Unless the report shows that every file had each marked column, it may be under any name.
        self.in_doubt = several_files or not all_seen

    def report(self) -> Report:
        options = dict(self._report.options)
        where = options.get("where", HIDDEN)
        if where != HIDDEN and any(map(self._is_masked, parse(where, "condition").needs)):
            options["where"] = HIDDEN
        if "constant" in options:
            options["constant"] = self._row(options["constant"])
        if "var" in options:  # The report does not say which columns a variable has met.
            options["var"] = dict.fromkeys(options["var"], HIDDEN)
        checks = list(map(self._check, self._report.checks))
        return replace(self._report, checks=checks, options=options)

    def _is_masked(self, name: str) -> bool:
        column = self._column_of(name)
        is_unnamed = column not in self._marks.named
        is_marked = overlaps(name, self._secret) or overlaps(column, self._secret)
        return is_marked or (self.in_doubt and is_unnamed)

    def _column_of(self, name: str) -> str:
        """Returns the loose name of the column that a name in a report stands for."""
        return self._compared.get(loose(name), loose(name))

    def _check(self, check: CheckResult) -> CheckResult:
        spec = self._specs.get(check.name)
        shown = _withheld(check) if self._may_quote_a_secret(check, spec) else check
        details = dict(shown.details)
        cause = details.get("concentration")
        if cause and (cause["column"] == IN_FILE or self._is_masked(cause["column"])):
            del details["concentration"]
        if samples := check.details.get("samples"):
            details["samples"] = self._samples(samples, check, spec)
        return replace(shown, details=details)

    def _may_quote_a_secret(self, check: CheckResult, spec: CheckSpec | None) -> bool:
        """Returns whether a check's message or details may, apart from its samples and cause."""
        if check.outcome == "error" or check.type == "readable":
            return True
        if spec is None:  # The suite does not list it, so it is a guard.
            return False
        if not is_built_in(check.type) or any(map(self._is_masked, spec.by or ())):
            return True
        if spec.params.type_traits.quotes_any_column:
            return True
        if spec.params.type_traits.names_headers:
            return self.in_doubt
        if isinstance(spec.params, RowCheck) or spec.params.type_traits.gives_only_counts:
            return False
        if sql := spec.params.sql_from_suite():
            return self._exposure(spec, f"SELECT {sql.text}\nFROM data", []).has_secrets
        return any(map(self._is_masked, spec.params.needs()))

    def _samples(
        self, samples: list[dict[str, Any]], check: CheckResult, spec: CheckSpec | None
    ) -> list[dict[str, Any]]:
        if spec is None or (is_built_in(check.type) and not spec.params.type_traits.runs_a_query):
            return list(map(self._row, samples))
        names = list(samples[0])
        sql = spec.params.sql_from_suite()
        select = sql.text if sql else "FROM unknown"
        harmless = [name for name in names if loose(name) in self._marks.named | self._secret]
        columns = self._exposure(spec, select, names).columns(names, harmless)
        return [
            {
                name: HIDDEN if is_masked and value is not None else value
                for (name, is_masked), value in zip(columns, row.values(), strict=False)
            }
            for row in samples
        ]

    def _row(self, row: dict[str, Any]) -> dict[str, Any]:
        """Returns a row with its values masked, and also a column's name that may be a value."""
        has_a_header = any(loose(name) in self._marks.named for name in row)
        shown = {}
        for place, (name, value) in enumerate(row.items()):
            if not self._is_masked(name):
                shown[name] = value
                continue
            is_marked = self._column_of(name) in self._secret
            is_name = is_marked or (has_a_header and not looks_like_a_value(name))
            shown[name if is_name else f"column{place}"] = None if value is None else HIDDEN
        return shown

    def _exposure(self, spec: CheckSpec, select: str, returned: list[str]) -> Exposure:
        """Traces SQL over tables of which only some columns are known, and not their order."""
        marked = [*self._marks.columns, *self._marks.in_refs]
        used = {*spec.needs(), *spec.mentions(), *returned, *marked} - {EVERY_COLUMN}
        names = {name.lower() for name in used}
        tables = {
            table: [Output(many=True), *(stored(table, n) for n in names), Output(many=True)]
            for table in ("data", *spec.refs())
        }
        secrets = [(table, name) for table in tables for name in names if self._is_masked(name)]
        return Exposure(select, tables, secrets)
