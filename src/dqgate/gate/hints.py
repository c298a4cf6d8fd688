"""The commands that a person can type next about a run."""

import os
import re
import shlex
from dataclasses import dataclass

from dqgate.gate.ledger.records import TARGET_GUARD, UPSTREAM_GUARD, Record


@dataclass(frozen=True)
class CommandHints:
    """Writes commands with the `--store` and `--ledger` that the present call was given."""

    store: str | os.PathLike[str] | None = None
    has_ledger_flag: bool = False

    def next_commands(self, run: Record) -> dict[str, str]:
        """Returns each command that suits the run, by what it is for."""
        commands = {}
        may_have_bad_rows = set(run.failed_check_names) - {UPSTREAM_GUARD, TARGET_GUARD}
        if run.rows_held:
            commands["held rows"] = self._command("rows", run.held_gate_id or run.gate_id)
        elif may_have_bad_rows and run.has_rows_to_show:
            commands["bad rows"] = self._command("rows", run.gate_id)
        if run.state == "held":
            commands["release them"] = self._decision("approve", run.gate_id)
            commands["drop them"] = self._decision("reject", run.gate_id)
        elif run.state == "quarantined" and (
            run.unjudged or TARGET_GUARD in run.failed_check_names
        ):
            commands["reject"] = self._decision("reject", run.gate_id)
        elif run.state == "quarantined":
            commands["release"] = self._decision("approve", run.gate_id)
        elif run.stale:
            commands["keep it"] = self._decision("approve", run.gate_id)
        return commands or {"details": self._command("show", run.gate_id)}

    def accept(self, gate_id: str, checks: list[str]) -> dict[str, str]:
        """Returns the command that accepts the alarm of each of these checks."""
        return {
            f"accept {'the alarm' if len(checks) == 1 else check}": self._decision(
                "accept", gate_id, check
            )
            for check in checks
        }

    def about_waiver(self, waiver_id: str) -> dict[str, str]:
        return {"end it": self._decision("revoke", waiver_id)}

    def waive(self, dataset: str, check: str, condition: str) -> str:
        """Returns the command that waives a check in some rows. A person must fill in the rest."""
        # Within double quotes, SQL's own quotes need no escapes.
        is_plain = re.fullmatch(r"[\w '=,().:+-]*", condition)
        where = f'"{condition}"' if is_plain else shlex.quote(condition)
        command = self._command("waive", dataset, check)
        return f'{command} --where {where} --until DATE --reason "..."'

    def _decision(self, verb: str, *arguments: str) -> str:
        return self._command(verb, *arguments) + ' --reason "..."'

    def _command(self, verb: str, *arguments: str) -> str:
        return shlex.join(["dqgate", verb, *arguments, *self.flags])

    @property
    def flags(self) -> list[str]:
        """The words that make a command use the same store and ledger."""
        words = []
        if self.store is not None:
            words += ["--store", os.fspath(self.store)]
        if self.has_ledger_flag:
            words += ["--ledger", "..."]  # The URL is left out, since it may hold a password.
        return words
