"""A suite in the making, with the rules that could not go into it."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple

from dqgate.checks.builtin.guards import GUARDS
from dqgate.errors import Place, SuiteError
from dqgate.suite.importers.nodes import Node
from dqgate.suite.model import Suite

Entry = dict[str, Any]  # one check, as a suite spells it


class Untranslatable(Exception):
    """No check means the same as the rule. The message says why."""


class LeftOut(NamedTuple):
    rule: str
    reason: str
    place: Place | None

    def __str__(self) -> str:
        return f"{self.place}: " * bool(self.place) + f"{self.rule}: {self.reason}"


def check(kind: str, where: str | None = None, /, **params: Any) -> Entry:
    return {"type": kind, "params": params, "where": where}


def slug(*words: str) -> str:
    return re.sub(r"\W+", "_", "_".join(filter(None, words))).strip("_")[:80] or "unnamed"


def unused(name: str, taken: Collection[str]) -> str:
    """The name, numbered if need be. Case is ignored, as some disks do."""
    folded = {other.casefold() for other in taken}
    names = (f"{name}_{n}" if n > 1 else name for n in range(1, len(folded) + 2))
    return next(free for free in names if free.casefold() not in folded)


@dataclass
class Draft:
    name: str
    version: str = "1"
    columns: dict[str, Any] = field(default_factory=dict)
    checks: list[Entry] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # notes that the command shows too
    refs: set[str] = field(default_factory=set)
    uses_as_of: bool = False

    @contextmanager
    def rule(self, label: str, node: Node) -> Iterator[None]:
        """Around the translation of one rule, which goes in whole or is listed."""
        before = len(self.checks)
        try:
            yield
        except Untranslatable as reason:
            del self.checks[before:]
            self.leave_out(label, node, str(reason))

    def leave_out(self, label: str, node: Node, reason: str) -> None:
        self.left_out.append(LeftOut(label, reason, node.place))

    def warn(self, text: str) -> None:
        """Reports what costs no rule, so that `--strict` lets it pass."""
        if text not in self.warnings:
            self.warnings.append(text)
            self.notes.append(text)

    def leave_out_others(self, owner: Node, known: Collection[str], of: str) -> None:
        """Lists each key of `owner` that is not known."""
        for key, node in owner.entries().items():
            if key not in known:
                near = get_close_matches(key, known, n=1)
                hint = f". Did you mean {near[0]!r}?" if near else ""
                self.leave_out(f"{key} of {of}", node, f"dqgate does not read it here{hint}")

    def leave_out_misspelt(self, owner: Node, wanted: Collection[str], of: str) -> None:
        """Lists the keys that are nearly one of `wanted`, where `owner` may hold any others."""
        for key, node in owner.entries().items():
            near = get_close_matches(key.lower(), wanted, n=1, cutoff=0.8)
            if near and key not in wanted:
                reason = f"dqgate does not read it. Did you mean {near[0]!r}?"
                self.leave_out(f"{key} of {of}", node, reason)

    def add(self, name: str, entry: Entry, **options: Any) -> None:
        taken = [*(other["name"] for other in self.checks), *(guard.type for guard in GUARDS)]
        whole = {"name": unused(name, taken), **entry, **options}
        whole = {key: value for key, value in whole.items() if value is not None}
        if not whole.get("tolerance"):
            whole.pop("tolerance", None)
        try:
            alone = Suite.load({"suite_version": "1", "checks": [whole | {"enabled": True}]})
        except SuiteError as error:
            raise Untranslatable(str(error).removeprefix(f"check {whole['name']!r}: ")) from None
        spec = alone.checks[0]
        if whole.get("enabled", True):
            self.refs.update(spec.refs())
            queries = (spec.filter, getattr(spec.params, "parsed", None))
            self.uses_as_of |= any(sql and sql.uses_as_of for sql in queries)
        if whole.get("severity") == spec.params.severity:
            del whole["severity"]
        self.checks.append(whole)

    @property
    def enabled(self) -> int:
        return sum(entry.get("enabled", True) for entry in self.checks)

    def flags(self) -> list[str]:
        """What a run of the suite must be given."""
        refs = [f"--ref {name}=DATA" for name in sorted(self.refs)]
        return refs + ["--as-of DATE"] * self.uses_as_of

    def content(self) -> dict[str, Any]:
        columns = {"columns": self.columns} if self.columns else {}
        return {"suite_version": self.version, **columns, "checks": self.checks}
