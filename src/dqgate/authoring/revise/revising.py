"""Finds the suite file of a dataset, and makes the changes that its recent runs call for."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from dqgate.authoring.revise.draft import Change, Draft
from dqgate.authoring.revise.loosening import keeps_failing, loosen
from dqgate.authoring.revise.new_categories import add_categories
from dqgate.authoring.revise.new_columns import add_new_columns
from dqgate.authoring.revise.recent_runs import RecentRuns
from dqgate.authoring.suggest.observing import observe
from dqgate.authoring.suggest.recorded import marked_columns, reading_of_run
from dqgate.authoring.suggest.rules import DEFAULT_FALSE_ALARMS, monitor_rule
from dqgate.checks.builtin.monitor import Monitor
from dqgate.columns import loose, overlaps
from dqgate.errors import DqgateError, UsageError
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.context import GateContext
from dqgate.gate.partition import dataset_id, part_id
from dqgate.gate.views.sensitive_columns import current_marks
from dqgate.suite.model import CheckSpec
from dqgate.suite.resolve import SuiteFile, find

_SCHEMA_TYPES = ("schema_required_columns", "schema_drift")


class NoSuiteFile(Exception):
    """The dataset has no suite file that can be edited. The message says why."""

    def __init__(self, reason: str, path: Path | None = None) -> None:
        super().__init__(reason)
        self.path = path  # of the suite, if it is a file all the same


@dataclass(frozen=True)
class Revision:
    """A suite with the proposed changes, and the size of the history that they rest on."""

    draft: Draft
    partitions: int
    rows: int


def revise(
    context: GateContext,
    dataset: str,
    part: str | None,
    last: int,
    scratch: Path,
    *,
    sensitive: Sequence[str],
    false_alarms: float,
    options: RunOptions,
    progress: Progress,
) -> Revision:
    """Returns the dataset's suite with what its `last` partitions suggest. Raises `NoSuiteFile`."""
    dataset = dataset_id(dataset)
    runs = None
    if context.ledger.exists():
        runs = RecentRuns.of(context, dataset, part_id(part), last, scratch)
    file = _suite_file(context, dataset, runs)
    if not runs or not runs.flowing:
        raise NoSuiteFile("none of the newest partitions was released", file.path)
    try:
        draft = Draft(file)
    except (DqgateError, UnicodeError):
        reason = f"{file.label} does not load, for a reason that `dqgate lint` gives"
        raise NoSuiteFile(reason, file.path) from None
    marks = current_marks(context, dataset)
    marked = marked_columns(marks)
    reading = reading_of_run(runs.flowing[-1], draft.suite, [*marked, *sensitive])
    secrets = {loose(name) for name, spec in reading["columns"].items() if spec.get("sensitive")}

    if sensitive and (newest := runs.batch(runs.flowing[-1].run)):
        observe([newest], reading, options, progress)  # It refuses a misspelled name.
    _revise_checks(draft, runs, reading, secrets | marks.names if marks is not None else None)
    try:
        add_new_columns(draft, runs, reading, options, progress)
    except UsageError as error:
        draft.notes.append(f"New columns were not looked for: {error}")
    for name in sensitive:
        _mark_as_sensitive(draft, name)
    for check in draft.suite.checks:
        if check.type == "allowed_values" and _reads_any(check, secrets):
            draft.notes.append(f"{check.name} lists values of a sensitive column, for all to read")
    _add_monitor(draft, false_alarms)
    if draft.changes:
        _raise_version(draft, context, dataset)
    rows = sum(kept.run.row_count or 0 for kept in runs.flowing)
    return Revision(draft, len(runs.flowing), rows)


def _suite_file(context: GateContext, dataset: str, runs: RecentRuns | None) -> SuiteFile:
    """Returns the suite that the project names, or else the file that the newest run used."""
    try:
        if context.project.dataset(dataset).suite:
            file = find(context.project.suite_of(dataset))
        elif runs and runs.flowing:
            file = find(runs.flowing[-1].report().suite)
        else:
            raise NoSuiteFile("none of the newest partitions was released")
    except DqgateError:
        raise NoSuiteFile("the dataset's suite is not a file here") from None
    if file.is_built_in:
        raise NoSuiteFile(f"{file.label} is built in")
    return file


def _mark_as_sensitive(draft: Draft, name: str) -> None:
    columns = draft.suite.columns
    name = next((declared for declared in columns if loose(declared) == loose(name)), name)
    if name in columns and columns[name].sensitive:
        return
    spec: dict[str, Any] = {"sensitive": True}
    with draft.changing(Change("sensitive", name, "mark it as sensitive", "--sensitive")):
        if isinstance((draft.content.get("columns") or {}).get(name), dict):
            draft.set(["columns", name, "sensitive"], True)
        elif name in columns and columns[name].type:
            draft.set(["columns", name], {"type": columns[name].type, **spec})
        else:
            draft.set(["columns", name], spec)


def _revise_checks(
    draft: Draft, runs: RecentRuns, reading: Mapping[str, Any], secrets: set[str] | None
) -> None:
    """Adds categories and loosens checks. `secrets` is None if any column may be sensitive."""
    for check, definition in zip(draft.suite.checks, draft.suite.to_dict()["checks"], strict=True):
        failures = runs.failures_of(definition)
        if not failures or check.type in _SCHEMA_TYPES:
            continue
        refusals = runs.refusals_of(definition)
        is_secret = secrets is None or _reads_any(check, secrets)
        lists_values = check.type == "allowed_values" and not is_secret
        if lists_values and add_categories(draft, check, failures, refusals, runs, reading):
            continue
        if keeps_failing(failures):
            loosen(draft, check, failures, refusals, is_secret)


def _reads_any(check: CheckSpec, loose_names: set[str]) -> bool:
    return any(overlaps(name, loose_names) for name in (*check.needs(), *check.mentions()))


def _add_monitor(draft: Draft, false_alarms: float) -> None:
    """Adds `monitor`, unless the suite has it or has switched it off."""
    rule = monitor_rule(false_alarms)
    monitors = [check for check in draft.suite.checks if check.type == rule.type]
    if not monitors:
        with draft.changing(Change("monitor", rule.name, "add it", f"it {rule.evidence}")):
            draft.add_rule(rule)
    elif false_alarms not in (DEFAULT_FALSE_ALARMS, monitor_rate(draft)) and monitors[0].enabled:
        rate = rule.params["false_alarm_rate"]
        name = monitors[0].name
        with draft.changing(Change("monitor", name, f"false_alarm_rate: {rate}", "--false-alarms")):
            draft.set_in_check(name, ["params", "false_alarm_rate"], rate)


def monitor_rate(draft: Draft) -> float | None:
    """Returns the `false_alarm_rate` of the suite's `monitor`, or None if it has none."""
    checks = (check.params for check in draft.suite.checks if check.enabled)
    return next((float(one.false_alarm_rate) for one in checks if isinstance(one, Monitor)), None)


def _raise_version(draft: Draft, context: GateContext, dataset: str) -> None:
    """Gives the suite a version that no run has had, since the gate binds each to one content."""
    old = draft.suite.suite_version
    with context.ledger.reading() as transaction:
        is_used = partial(transaction.runs.with_other_suite, dataset, template_hash="")
        new = next(version for version in _versions_after(old) if not is_used(version))
    why = "the gate binds a version to one content"
    with draft.changing(Change("suite_version", "suite_version", f"{old} becomes {new}", why)):
        draft.set(["suite_version"], new)


def _versions_after(version: str) -> Iterator[str]:
    """Yields the next versions: `4` after `3`, and today after a date."""
    is_a_date = re.match(r"\d{4}-\d\d-\d\d", version)
    if is_a_date and version < (today := date.today().isoformat()):
        yield today
        version = today
    numbered = re.fullmatch(r"(.*?)(\d{1,9})", version, re.ASCII)
    if numbered and not (is_a_date and len(version) == len(is_a_date[0])):
        stem, digits = numbered.groups()
    else:
        stem, digits = f"{version}.", "1"
    for number in count(int(digits) + 1):
        yield f"{stem}{number:0{len(digits)}}"
