"""`dqgate approve`, `reject` and `revoke`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from dqgate.cli import options, screen
from dqgate.wording import printable

if TYPE_CHECKING:
    from dqgate.gate.gate import Run

Reason = Annotated[str, Option(metavar="TEXT", help="Why. It goes on the record.")]
By = Annotated[str | None, Option(metavar="NAME", help="Who decides; by default, your login.")]


def _confirm(run: "Run", json: bool) -> None:
    if json:
        taken_along = {"revoked_dependants": list(run.revoked_dependants)}
        screen.show_json(run.to_dict() | (taken_along if run.revoked_dependants else {}))
        return
    screen.show(f"{run.report.subject}  {run.gate_id}")
    screen.show(printable(f"  {run.decisions[-1]}"))
    if run.stale:
        screen.show(f"  It is stale: {run.stale_reason}. To keep it so, approve it once more.")
    if run.revoked_dependants:
        screen.show("  Revoked with it, as they are built on it:")
        for gate_id, partition in run.revoked_dependants.items():
            screen.show(f"    {partition}  {gate_id}")


def approve(
    gate_id: options.GateId,
    reason: Reason,
    by: By = None,
    new_baseline: Annotated[
        bool, Option("--new-baseline", help="Judge later days against this one.")
    ] = False,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Release a quarantined run, or keep a stale one, on the record. A FAIL stays FAIL.

    Example: dqgate approve 7f3a2c91 --reason "The close really was negative"
    """
    gate = options.gate(store, ledger)
    _confirm(gate.decide(gate_id, "approved", reason, by, new_baseline), json)


def reject(
    gate_id: options.GateId,
    reason: Reason,
    by: By = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Close a quarantined run without releasing it.

    Example: dqgate reject 7f3a2c91 --reason "The provider will send it again"
    """
    _confirm(options.gate(store, ledger).decide(gate_id, "rejected", reason, by), json)


def revoke(
    gate_id: options.GateId,
    reason: Reason,
    by: By = None,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Take back a released or approved run and all built on it, and unpublish their data.

    Example: dqgate revoke 7f3a2c91 --reason "Prices are in pence, not pounds"
    """
    _confirm(options.gate(store, ledger).decide(gate_id, "revoked", reason, by), json)
