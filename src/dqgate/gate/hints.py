"""The commands that a person can type next about a run."""

import os
import shlex
from dataclasses import dataclass

from dqgate.gate.ledger.records import UPSTREAM_GUARD, Record


@dataclass(frozen=True)
class CommandHints:
    """Writes commands with the `--store` and `--ledger` that the present call was given."""

    store: str | os.PathLike[str] | None = None
    has_ledger_flag: bool = False

    def next_commands(self, run: Record) -> dict[str, str]:
        """Returns each command that suits the run, by what it is for."""
        commands = {}
        may_have_bad_rows = set(run.failed_check_names) - {UPSTREAM_GUARD}
        if may_have_bad_rows and run.row_count and run.has_files:
            commands["bad rows"] = self._command("rows", run)
        if run.state == "quarantined" and run.unjudged:
            commands["reject"] = self._command("reject", run) + ' --reason "..."'
        elif run.state == "quarantined":
            commands["release"] = self._command("approve", run) + ' --reason "..."'
        elif run.stale:
            commands["keep it"] = self._command("approve", run) + ' --reason "..."'
        return commands or {"details": self._command("show", run)}

    def _command(self, verb: str, run: Record) -> str:
        words = ["dqgate", verb, run.gate_id]
        if self.store is not None:
            words += ["--store", os.fspath(self.store)]
        if self.has_ledger_flag:
            words += ["--ledger", "..."]  # The URL is left out, since it may hold a password.
        return shlex.join(words)
