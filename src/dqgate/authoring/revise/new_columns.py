"""Proposes to declare and require the columns that the data has gained, and their completeness."""

from collections.abc import Iterator, Mapping
from typing import Any

from dqgate.authoring.open_dataset import opened, reading_job
from dqgate.authoring.revise.draft import Change, Draft
from dqgate.authoring.revise.recent_runs import RecentRuns
from dqgate.authoring.suggest.completeness_rules import completeness_rules
from dqgate.authoring.suggest.model import Observations, Rule
from dqgate.authoring.suggest.observing import observe
from dqgate.authoring.suggest.partitions import Batch, reading_suite
from dqgate.authoring.suggest.rules import declarations
from dqgate.checks.builtin.schema import RequiredColumns
from dqgate.columns import loose
from dqgate.evaluation.masking.columns import named_by
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import RunOptions
from dqgate.suite.each_column import EACH_COLUMN
from dqgate.suite.model import Suite
from dqgate.wording import counted


def add_new_columns(
    draft: Draft,
    runs: RecentRuns,
    reading: Mapping[str, Any],
    options: RunOptions,
    progress: Progress,
) -> None:
    """Adds each column of the newest partition that the suite does not name, if it is new.

    A suite may leave out columns on purpose. So one that every partition has is new only to a
    suite that allows no extra columns.
    """
    with_rows = (runs.batch(kept.run) for kept in reversed(runs.flowing) if kept.run.row_count)
    batches = filter(None, with_rows)
    if (newest := next(batches, None)) is None:
        draft.notes.append("No partition can be read again, so new columns were not looked for")
        return
    named = named_by(draft.suite)
    # For each column, these are the partitions since its arrival, oldest first.
    since = {name: [newest] for name in _columns(newest, reading) if loose(name) not in named}
    in_all = set(since)
    while in_all and (batch := next(batches, None)):
        present = set(map(loose, _columns(batch, reading)))
        in_all = {name for name in in_all if loose(name) in present}
        for name in in_all:
            since[name].insert(0, batch)
    is_closed = any(not check.allow_extra for _, check in _schema_checks(draft.suite))
    observed: dict[int, Observations] = {}
    for name, own in since.items():
        if is_closed or name not in in_all:
            if len(own) not in observed:
                observed[len(own)] = observe(own, reading, options, progress)
            if name in observed[len(own)].columns:
                _add_column(draft, name, observed[len(own)], reading)


def _columns(batch: Batch, reading: Mapping[str, Any]) -> list[str]:
    with opened(reading_job(batch.data, reading_suite(reading))) as data:
        return [column.name for column in data.table.layout if not column.stand_in]


def _schema_checks(suite: Suite) -> Iterator[tuple[str, RequiredColumns]]:
    for check in suite.checks:
        if check.enabled and isinstance(check.params, RequiredColumns):
            yield check.name, check.params


def _add_column(draft: Draft, name: str, seen: Observations, reading: Mapping[str, Any]) -> None:
    rule = next((rule for rule in completeness_rules(seen) if name in rule.each_column), None)
    summary = "declare and require it" + (", and check that it has values" if rule else "")
    evidence = f"new in the last {counted(len(seen.rows), 'partition')}, from {seen.days[0]}"
    with draft.changing(Change("new_column", name, summary, evidence)):
        draft.set(["columns", name], declarations(seen, reading["columns"])[name])
        schemas = list(_schema_checks(draft.suite))
        if schemas:
            longest, _ = max(schemas, key=lambda schema: len(schema[1].required))
            draft.extend_in_check(longest, ["params", "required"], [name])
        else:
            params = {"required": [name]}
            draft.add_rule(Rule("columns", RequiredColumns.type, params, evidence))
        if rule:
            _add_completeness(draft, name, rule)


def _add_completeness(draft: Draft, name: str, rule: Rule) -> None:
    """Adds the column to an entry that has the same rule for other columns, or else adds one."""
    severity = "CRITICAL" if rule.critical else "WARNING"
    for entry in draft.content["checks"]:
        settings = {"severity": "CRITICAL", "tolerance": None} | entry
        columns = settings.pop(EACH_COLUMN, None)
        wanted = {"type": "not_null", "severity": severity, "tolerance": rule.tolerance}
        if isinstance(columns, list) and settings == {"name": entry["name"], **wanted}:
            draft.extend_in_check(entry["name"], [EACH_COLUMN], [name])
            return
    rule.each_column = [name]
    draft.add_rule(rule)
