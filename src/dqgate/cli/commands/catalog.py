"""`dqgate catalog`."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.errors import RunError, UsageError
from dqgate.wording import counted


class Action(StrEnum):
    setup = "setup"
    sync = "sync"


def catalog(
    action: Annotated[Action, Argument(metavar="setup|sync", help="What to do.")],
    skip_refused: Annotated[
        bool, Option("--skip-refused", help="Leave out what the server will never take.")
    ] = False,
    json: options.Json = False,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Prepare OpenMetadata, or send the updates that are still queued.

    setup creates the properties, tags and test definition that are missing. sync also sends
    OpenLineage events, and exits 3 if anything remains.

    Example: dqgate catalog sync
    """
    gate = options.gate(store, ledger)
    if action is Action.setup:
        if skip_refused:
            raise UsageError("--skip-refused goes with `dqgate catalog sync`")
        created = gate.setup_catalog()
        if json:
            screen.show_json({"created": created})
        else:
            for one in created:
                screen.show(f"Created {one}")
            screen.show("The catalog is ready.")
        return
    sent, waiting = gate.sync_catalog(skip_refused=skip_refused)
    if json:
        screen.show_json({"sent": sent, "waiting": waiting})
    else:
        screen.show(f"Sent {counted(sent, 'update')}.")
    if waiting:
        raise RunError("\n".join(waiting))
