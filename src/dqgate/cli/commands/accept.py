"""`dqgate accept`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.cli.commands.decide import Reason
from dqgate.wording import printable

if TYPE_CHECKING:
    from dqgate.gate.commands.accept import Accepted


def accept(
    gate_id: options.GateId,
    check: Annotated[str, Argument(metavar="CHECK", help="The name of the check that failed.")],
    reason: Reason = None,
    new_baseline: Annotated[
        bool, Option("--new-baseline", help="It is the new normal, and not a single event.")
    ] = False,
    by: options.By = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Mark an alarm of `anomaly` or `monitor` as expected. It releases nothing.

    Example: dqgate accept 7f3a2c91 monitor --new-baseline --reason "We added a second shop"
    """
    from dqgate.gate.commands.accept import AcceptanceRequest

    asked = AcceptanceRequest(
        gate_id=gate_id, check=check, reason=reason, by=by, new_baseline=new_baseline
    )
    accepted = options.gate(store, ledger).accept(asked)
    if json:
        screen.show_json(accepted.run.to_dict() | {"acceptance": accepted.acceptance.to_dict()})
    else:
        screen.show("\n".join(map(printable, _confirmation(accepted))))


def _confirmation(accepted: "Accepted") -> list[str]:
    run = accepted.run
    lines = [f"{run.report.subject}  {run.gate_id}", f"  {accepted.acceptance}"]
    if not accepted.is_new:
        lines.append("  It was accepted already, so nothing was changed.")
    elif accepted.acceptance.new_baseline:
        lines.append("  Later batches are judged against this level.")
    else:
        lines.append("  The usual level stays as it is. If the change lasts, add --new-baseline.")
    if not run.may_flow:
        lines.append(f"  This releases nothing: the run is still {run.state}.")
        if command := run.commands.get("release") or run.commands.get("release them"):
            lines.append(f"  To release it: {command}")
    return lines
