"""Turns the gate's results into Dagster's asset check results."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from dagster import AssetCheckResult, AssetCheckSeverity, MetadataValue, Output

from dqgate.gate.views.recorded import Run
from dqgate.reports import markdown
from dqgate.reports.model import CheckResult
from dqgate.wording import counted, printable, some

RELEASED = "dqgate_released"  # the asset check for the gate's own decision


def dagster_name(name: str) -> str:
    """Returns a name that Dagster takes. Where it had to change, a hash keeps it unique."""
    valid = re.sub("[^A-Za-z0-9_]", "_", name)
    if valid == name and name != RELEASED:
        return name
    return f"{valid}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def check_results(
    specs: Mapping[str, Any], runs: list[Run], deliveries: Mapping[str, Run]
) -> Iterator[Any]:
    """Yields the result of each check over all the runs. `specs` has them by the suite's names.

    Where rows are held, `deliveries` has the delivery's run by the gate id of its remainder.
    """
    shown = [(run, check) for run in runs for check in _checks_of(run, deliveries.get(run.gate_id))]
    for name, spec in specs.items():
        found = [(run, check) for run, check in shown if check.name == name]
        if any(check.outcome != "skipped" or not check.passed for _, check in found):
            yield _result_of(name, found, is_of_several=len(runs) > 1)
        else:
            # Dagster needs an output for each check, and shows one without a result as skipped.
            yield Output(None, output_name=spec.get_python_identifier())


def _checks_of(run: Run, delivery: Run | None) -> list[CheckResult]:
    """Returns a run's checks. One that passes only without the held rows shows that failure."""
    if delivery is None:
        return list(run.report.checks)
    failed = {check.name: check for check in delivery.report.failures}
    return [failed.get(check.name, check) if check.passed else check for check in run.report.checks]


def released_result(runs: list[Run]) -> Any:
    """Returns the result that fails unless all runs may flow, whatever the reason is."""
    metadata: dict[str, Any] = {}
    for run in runs:
        suffix = f" ({run.report.subject})" if len(runs) > 1 else ""
        metadata |= {name + suffix: value for name, value in _facts(run).items()}
    return AssetCheckResult(
        check_name=RELEASED,
        passed=all(run.may_flow for run in runs),
        severity=AssetCheckSeverity.ERROR,
        description="\n".join(map(_standing, runs)),
        metadata=metadata,
    )


def _standing(run: Run) -> str:
    """Returns a line that says where a run stands, and why."""
    report = run.report
    facts = [f"{report.subject}: {report.status}, and run {run.gate_id} is {run.standing}"]
    if run.held_gate_id:
        facts.append(_held(run))
    if report.failures:
        facts.append(f"failed: {some([check.name for check in report.failures], 10)}")
    if skipped := [check.name for check in report.checks if check.outcome == "skipped"]:
        facts.append(f"skipped: {some(skipped, 10)}")
    facts += map(str, run.decisions)
    facts += (remark.removesuffix(".") for remark in run.remarks)
    return printable("; ".join(facts))


def _held(run: Run) -> str:
    return f"{counted(run.rows_held, 'row')} held in run {run.held_gate_id}"


def _why_it_flows(run: Run, check: CheckResult) -> str | None:
    """Returns the exception, if any, by which a failed check does not stop its run."""
    if run.held_gate_id and check not in run.report.checks:
        return _held(run)
    if run.state != "approved":
        return None
    is_waived = run.waiver_ids and check.severity == "CRITICAL"
    return f"run {run.gate_id} is {'waived' if is_waived else 'approved'}"


def _facts(run: Run) -> Mapping[str, Any]:
    exceptions = {
        "waiver_ids": ", ".join(run.waiver_ids),
        "rows_held": run.rows_held,
        "held_gate_id": run.held_gate_id,
    }
    return {
        "gate_id": run.gate_id,
        "state": run.state,
        "quality_status": run.report.status,
        "stale": run.stale,
        **{name: value for name, value in exceptions.items() if value},
        "contract": MetadataValue.json(run.to_dict()),
        "report": MetadataValue.md(markdown.render(run.report)),
        **run.commands,
    }


def _result_of(name: str, found: list[tuple[Run, CheckResult]], is_of_several: bool) -> Any:
    failed = [(run, check) for run, check in found if not check.passed]
    # The failures of an approved run, and those of held rows, stay visible, and stop nothing.
    blocks = any(check.severity == "CRITICAL" and not run.may_flow for run, check in failed)
    is_warning = bool(failed) and not blocks
    lines = []
    metadata: dict[str, Any] = {}
    for run, check in found:
        label = f"{run.report.subject}: " if is_of_several else ""
        line = f"{label}{check.outcome}" + (f": {check.message}" if check.message else "")
        if not check.passed and (why := _why_it_flows(run, check)):
            line += f" ({why})"
        lines.append(printable(line))
        metadata[f"{label}gate_id"] = run.gate_id
        metadata[f"{label}details"] = MetadataValue.json(check.details)
    return AssetCheckResult(
        check_name=dagster_name(name),
        passed=not failed,
        severity=AssetCheckSeverity.WARN if is_warning else AssetCheckSeverity.ERROR,
        description="\n".join(lines),
        metadata=metadata,
    )
