"""Says in plain words what each check of a recorded run demands, without a sensitive value."""

from collections.abc import Iterable, Mapping
from typing import Any

from dqgate.checks.bounds import Bounds
from dqgate.checks.registry import is_built_in
from dqgate.columns import overlaps
from dqgate.errors import DqgateError
from dqgate.evaluation.marked_ref import reading_with
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import INPUTS, REF_MARKS, Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.views.sensitive_columns import Marks, current_marks
from dqgate.reports.phrases import HIDDEN, value_text
from dqgate.suite.model import CheckSpec, Suite, checks_to_run
from dqgate.suite_sql import SuiteSql
from dqgate.web.masking import report_to_show
from dqgate.wording import counted, some

# A sentence takes the parameters that it names. Any others follow it as `name: value`.
_SENTENCES = {
    "allowed_values": "{column} must be one of: {values}",
    "anomaly": "{sql} must lie in the band that earlier partitions predict",
    "change_from_previous": (
        "For each {key}, {column} must be within {max_change} of its previous value"
    ),
    "close_between_low_high": "{close} must lie from {low} to {high}",
    "close_positive": "{column} must be above {min}",
    "condition": "Each row must satisfy: {sql}",
    "coverage_drop": "The number of distinct {column} must not fall by more than {max_drop}",
    "distribution_drift": "{column} must be distributed as in the baseline",
    "freshness": "The newest {column} must be at most {max_age} old",
    "metric": "{sql} must be {bounds}",
    "no_gaps": "No open day may be missing between the first {column} and the last",
    "not_in_future": "{column} must not lie in the future",
    "not_null": "{column} must have a value",
    "partition_matches": "{column} must be of the batch's own date or period",
    "period_labels": "{period} must fit {date} in the company's fiscal year",
    "query": "This query must return no row: {sql}",
    "range": "{column} must be {bounds}",
    "reconcile": "The rows must equal those of {to}, paired by {key}",
    "reference": "{column} must be found in {to}",
    "row_count": "The number of rows must be {bounds}",
    "schema_required_columns": "These columns must be there: {required}",
    "step_change": (
        "In the order of {order_by}, {column} must be within {max_change} of the row before"
    ),
    "unchanged": "For each {key}, {columns} must not stay the same in {partitions} partitions",
    "unique_key": "No two rows may have the same {key}",
    "valid_values": "Each value must be readable as its column's type",
}
_BOUNDS = ("min", "max", "above", "below")
# Of the built-in types' parameters, only these can hold a value of the data.
_MAY_HOLD_A_VALUE = (*_BOUNDS, "bounds", "values", "regex", "sql")
_MOST_VALUES = 30


def rule_of(context: GateContext, record: Record, check_name: str) -> str | None:
    """Returns the rule of one check, as `rules_of` does, or None if it is not known."""
    return rules_of(context, record).get(check_name)


def rules_of(context: GateContext, record: Record) -> dict[str, str]:
    """Returns the rule of each check in the run's own suite, by name, as plain text.

    It is empty where the suite or the report cannot be loaded. A rule has line breaks only if its
    SQL has a comment.
    """
    kept = Evidence(context.store, record)
    try:
        suite = kept.suite()
        secrets = _Secrets(context, kept, suite)
    except DqgateError:
        return {}
    return {spec.name: _rule(spec, secrets) for spec in checks_to_run(suite)}


class _Secrets:
    """Tells which parts of a run's checks may hold a sensitive value."""

    def __init__(self, context: GateContext, kept: Evidence, suite: Suite) -> None:
        current = current_marks(context, kept.run.dataset)
        self._are_unknown = current is None
        self._names: frozenset[str] = frozenset()
        self._by_variable: set[str] = set()  # the checks that use a masked variable
        marks = Marks.of(suite) | (current or Marks())
        for of_ref in kept.json(INPUTS).get(REF_MARKS, {}).values():
            marks |= Marks(in_refs=dict(reading_with(of_ref).columns))
        if not marks:
            return
        report = kept.report()
        # A column from a path may take a part of a sensitive value.
        from_paths = {name: spec for name, spec in suite.columns.items() if spec.from_path}
        marks |= Marks({n: s.model_copy(update={"sensitive": True}) for n, s in from_paths.items()})
        self._names = marks.as_read_by(suite, report.options.get("column", {})).names
        if "var" in report.options:
            given = report_to_show(context, kept.run, report).options["var"]
            self._by_variable = {
                spec.name
                for spec, used in suite.variables_on_data()
                if given == HIDDEN or any(given.get(name) == HIDDEN for name in used)
            }

    def in_params(self, spec: CheckSpec) -> bool:
        params = spec.params
        if self._names and not is_built_in(spec.type):  # A plugin may read any column.
            return True
        if sql := params.sql_from_suite():
            return self._in_sql(spec, sql.parsed)
        return self._in_any(spec, [*params.needs(), *params.mentions()])

    def in_where(self, spec: CheckSpec) -> bool:
        return spec.filter is not None and self._in_sql(spec, spec.filter)

    def _in_sql(self, spec: CheckSpec, sql: SuiteSql) -> bool:
        if self._names and sql.may_read_unnamed:
            return True
        return self._in_any(spec, [*sql.needs, *sql.mentions, *sql.words])

    def _in_any(self, spec: CheckSpec, columns: Iterable[str]) -> bool:
        if self._are_unknown or spec.name in self._by_variable:
            return True
        return any(overlaps(name, self._names) for name in columns)


def _rule(spec: CheckSpec, secrets: _Secrets) -> str:
    parts = [_demand(spec, secrets.in_params(spec))]
    if spec.where:
        parts.append(f"only where {HIDDEN if secrets.in_where(spec) else _sql_text(spec.where)}")
    if spec.by:
        parts.append(f"separately for each {', '.join(spec.by)}")
    if spec.tolerance:
        in_each = " in each group" if spec.by else ""
        parts.append(f"tolerating {_allowance(spec.tolerance)}{in_each}")
    if spec.critical_above is not None:
        parts.append(f"critical above {_allowance(spec.critical_above)}")
    return "; ".join(parts)


def _demand(spec: CheckSpec, is_masked: bool) -> str:
    """Returns the sentence of the check's type, with its parameters."""
    given = spec.params.model_dump(mode="json", exclude_none=True)
    texts = {name: _parameter_text(name, value) for name, value in given.items()}
    sentence = _sentence_of(spec)
    if "{bounds}" in sentence and isinstance(spec.params, Bounds):
        texts = {name: text for name, text in texts.items() if name not in _BOUNDS}
        texts["bounds"] = spec.params.expected()
    if is_masked:
        secret = _MAY_HOLD_A_VALUE if is_built_in(spec.type) else texts.keys()
        texts = {name: HIDDEN if name in secret else text for name, text in texts.items()}
    others = [
        f"{name}: {text}" for name, text in texts.items() if text and f"{{{name}}}" not in sentence
    ]
    demand = sentence.format_map(texts)
    return f"{demand} ({'; '.join(others)})" if others else demand


def _sentence_of(spec: CheckSpec) -> str:
    """Returns the template for a check's type, by default the first line of its reference."""
    if is_built_in(spec.type):
        if spec.type == "pattern":
            has_format = getattr(spec.params, "format", None)
            return "{column} must " + ("be a valid {format}" if has_format else "match {regex}")
        if spec.type in _SENTENCES:
            return _SENTENCES[spec.type]
    reference = (type(spec.params).__doc__ or "").strip() or f"The data must pass {spec.type}"
    first_line = reference.splitlines()[0].removesuffix(".").replace("`", "")
    return first_line.replace("{", "{{").replace("}", "}}")


def _parameter_text(name: str, value: Any) -> str:
    if name == "sql":
        return _sql_text(str(value))
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_parameter_text('', item)}" for key, item in value.items())
    if isinstance(value, list):
        return some(list(map(value_text if name == "values" else str, value)), _MOST_VALUES)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _sql_text(sql: str) -> str:
    """Returns SQL on one line, unless a comment would then seem to cover the rest of it."""
    if "--" in sql:
        return sql.strip() + "\n"
    return " ".join(line.strip() for line in sql.strip().splitlines())


def _allowance(limit: int | str) -> str:
    return counted(limit, "violation") if isinstance(limit, int) else f"{limit} of the rows"
