"""`dqgate demo`."""

import os
import shlex
from importlib.util import find_spec
from typing import Annotated

from typer import Argument

from dqgate.cli import options, screen
from dqgate.errors import UsageError
from dqgate.wording import printable

_STORY = """\
  prices    The newest day is in quarantine with a few bad cells. Earlier days have lost
            symbols, an alarm, a restatement, a waiver, an approval and a rejection.
  features  It is built on prices, so one day is stale and the newest is blocked.
  events    An outage made 24 hourly runs fail for one cause. All await a decision.
  orders    The newest day was published without three bad rows, which are held."""


def demo(
    folder: Annotated[str, Argument(metavar="DIR", help="A new or empty folder.")] = "dqgate-demo",
    json: options.Json = False,
) -> None:
    """Write a sample project with a few weeks of history, to try the review site on.

    Its data is made up. It has a store of its own, and changes nothing outside the folder.

    Example: dqgate demo dqgate-demo
    """
    from dqgate.demo import build

    if not folder:
        raise UsageError("DIR is empty. Name a new or empty folder, or leave it out")
    with screen.progress_bar() as progress:
        made = build(folder, progress=progress)

    # With these variables set, a command in the folder would open another store than the demo's.
    overrides = [name for name in ("DQGATE_STORE", "DQGATE_LEDGER") if os.environ.get(name)]
    commands = [f"cd {_for_cd(folder)}", "dqgate serve"]
    if overrides:
        commands.insert(1, f"unset {' '.join(overrides)}")
        screen.warn(f"unset {' and '.join(overrides)}, or commands will not use the demo's store")
    command = " && ".join(commands)
    if json:
        screen.show_json({"folder": str(made.folder), "runs": made.runs, "next": command})
        return
    screen.show(f"Wrote a sample project to {printable(folder)}. Its data is made up.\n\n{_STORY}")
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        screen.show("\nThe review site needs dqgate[web]. In a clone of dqgate, run:")
        screen.show("  pip install '.[web]'")
    screen.show("\nReview it in a browser, or with `dqgate status` in that folder:")
    screen.show(f"  {printable(command)}")


def _for_cd(folder: str) -> str:
    """Returns the folder as a word that `cd` does not take for an option."""
    return shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
