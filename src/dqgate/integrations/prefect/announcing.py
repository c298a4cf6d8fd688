"""A run as Prefect shows it: an artifact and an event."""

import hashlib
import re

from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event
from prefect.logging import get_run_logger

from dqgate.gate.gate import Run
from dqgate.integrations.holding import note_on_held_rows
from dqgate.reports import markdown
from dqgate.wording import counted, printable


def announce(run: Run) -> None:
    """Tells Prefect of a run. The run is on record by now, so a failure is only a warning."""
    for send in (_emit_event, _attach_artifact):
        try:
            send(run)
        except Exception as error:
            warn(f"Prefect was not told all about run {run.gate_id}", error)


def warn(what: str, error: Exception) -> None:
    get_run_logger().warning("%s: %s", what, printable(str(error)))


def describe(run: Run, *remarks: str) -> str:
    """Returns a run as Markdown. Its state is in a code block, where a reason stays plain text."""
    lines = [*remarks, f"run {run.gate_id} is {run.standing}", *map(str, run.decisions)]
    lines += filter(None, [*run.remarks, note_on_held_rows(run)])
    lines += [f"{what}: {command}" for what, command in run.commands.items()]
    standing = "".join(f"    {printable(line)}\n" for line in lines)
    return f"{standing}\n{markdown.render(run.report)}"


def _artifact_key(dataset: str, part: str | None) -> str:
    """Returns a key of a-z, 0-9 and dashes. A hash keeps apart names that would look alike."""
    name = f"{dataset} {part}" if part else dataset
    key = "dqgate-" + re.sub("[^a-z0-9]", "-", name.lower())
    if re.fullmatch("[a-z0-9_]+", name):
        return key
    return f"{key}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _attach_artifact(run: Run) -> None:
    report = run.report
    held = f", {counted(run.rows_held, 'row')} held" if run.held_gate_id else ""
    create_markdown_artifact(
        describe(run),
        key=_artifact_key(str(report.dataset_id), report.part),
        description=f"{report.status} on {report.when}, {run.standing}{held}",
    )


def _emit_event(run: Run) -> None:
    report = run.report
    if run.state == "released":
        outcome = "warned" if report.status == "WARN" else "passed"
    else:
        outcome = "failed" if run.state == "quarantined" else run.state
    emit_event(
        event=f"dqgate.gate.{outcome}",
        resource={
            "prefect.resource.id": f"dqgate.dataset.{report.dataset_id}",
            "prefect.resource.name": str(report.dataset_id),
        },
        payload=run.to_dict() | {"failed_checks": [check.name for check in report.failures]},
    )
    get_run_logger().info("%s", run)
    if note := note_on_held_rows(run):
        get_run_logger().warning("%s", note)
