"""`dqgate prune` and `notify`."""

from typing import Annotated

import typer
from typer import Option

from dqgate.cli import options, screen
from dqgate.errors import RunError
from dqgate.wording import counted


def prune(
    context: typer.Context,
    older_than: Annotated[str, Option(metavar="AGE", help="Of the run, such as 90d.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Delete old snapshots: never evidence, current data or a run that awaits review.

    Example: dqgate prune --older-than 90d
    """
    pruned = options.gate(context.params).prune(older_than, dry_run=dry_run)
    if json:
        screen.show_json({"pruned": pruned, "dry_run": dry_run})
    else:
        done = "Would delete" if dry_run else "Deleted"
        screen.show(f"{done} the data of {counted(len(pruned), 'run')}. The evidence stays.")


def notify(
    context: typer.Context,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Send the notices that are still queued. Exit 3 if some remain.

    Example: dqgate notify
    """
    sent, waiting = options.gate(context.params).notify()
    if json:
        screen.show_json({"sent": sent, "waiting": waiting})
    else:
        screen.show(f"Sent {counted(sent, 'notice')}.")
    if waiting:
        raise RunError("\n".join(waiting))
