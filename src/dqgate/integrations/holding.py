"""What the integrations do alike where `hold_rows` keeps a delivery's bad rows back."""

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.runs.request import rows_to_hold
from dqgate.gate.views.recorded import Run
from dqgate.wording import counted


def may_hold_rows(context: GateContext, dataset: str, given: int | str | None) -> bool:
    """Returns whether `hold_rows` is in force, as `given` to the gate or from `dqgate.yaml`."""
    return bool(rows_to_hold(given, context.project.dataset(dataset)))


def holding_refused(dataset: str, why: str, fix: str) -> UsageError:
    """Returns the error for a gate whose consumers would get the delivery, held rows included."""
    return UsageError(
        f"hold_rows is set for {dataset}, but {why}, so held rows would be passed on. "
        f"To hold rows, {fix}. To stop the whole batch instead, give the gate hold_rows=0"
    )


def note_on_held_rows(run: Run) -> str | None:
    """Returns a line for the log where a run that may flow lacks rows of its delivery."""
    if not (run.held_gate_id and run.may_flow):
        return None
    return (
        f"{run.report.subject}: run {run.gate_id} lacks {counted(run.rows_held, 'row')}, held in "
        f"run {run.held_gate_id}. Read the published data, since the gate's input has every row"
    )
