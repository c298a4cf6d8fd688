"""Writes the sample project, and has the gate make its history."""

import os
from contextlib import chdir
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from dqgate.demo import events, orders, prices
from dqgate.demo.folder import new_or_empty
from dqgate.demo.history import History
from dqgate.evaluation.progress import Progress, quiet
from dqgate.gate.gate import Gate
from dqgate.gate.ledger.connection import SQLITE_FILE

_TEMPLATE = Path(__file__).with_name("project")
_STORE = ".dqgate"


@dataclass(frozen=True)
class Demo:
    folder: Path
    runs: dict[str, str]  # the gate ids of the notable runs, by what happened in them

    @property
    def store(self) -> Path:
        return self.folder / _STORE


def build(
    folder: str | os.PathLike[str], now: datetime | None = None, progress: Progress = quiet
) -> Demo:
    """Writes the project into a new or empty folder, with batches up to `now`.

    `now` sets only the batches' dates: the ledger records the real time of each run. Since the gate
    finds its project from the working directory, that is changed for the length of the call.
    """
    root = Path(os.path.abspath(folder))
    now = now or datetime.now(UTC)
    with new_or_empty(root), chdir(root):
        _copy_template(root)
        # Naming both keeps DQGATE_STORE and DQGATE_LEDGER from leading to somebody's real store.
        history = History(Gate(_STORE, f"sqlite:///{_STORE}/{SQLITE_FILE}"))
        stories = {"prices and features": prices, "events": events, "orders": orders}
        steps = [(name, step) for name in stories for step in stories[name].steps(history, now)]
        for done, (name, step) in enumerate(steps):
            progress(f"gating {name}", done, len(steps))
            step()
    return Demo(root, history.notable)


def _copy_template(root: Path) -> None:
    """Copies the settings and the suites, without the permissions that an installed package has."""
    for source in _TEMPLATE.rglob("*.yaml"):
        copy = root / source.relative_to(_TEMPLATE)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(source.read_bytes())
