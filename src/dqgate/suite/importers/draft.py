"""A suite that an importer is building, with the rules that could not go into it."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple

from dqgate.checks.builtin.guards import GUARDS
from dqgate.checks.model import Model
from dqgate.errors import Place, SuiteError
from dqgate.suite.check_spec import CheckSpec
from dqgate.suite.faults import validated
from dqgate.suite.importers.nodes import Node

Entry = dict[str, Any]  # one check, as a suite spells it


class Untranslatable(Exception):
    """No check means the same as the rule. The message says why."""


class LeftOut(NamedTuple):
    """A rule of the other tool that the suite does not check."""

    rule: str
    reason: str
    place: Place | None

    def __str__(self) -> str:
        text = f"{self.rule}: {self.reason}"
        return f"{self.place}: {text}" if self.place else text


def check(kind: str, where: str | None = None, /, **params: Any) -> Entry:
    """Returns the entry of a check of this type, with these parameters and still without a name."""
    return {"type": kind, "params": params, "where": where}


def slug(*words: str) -> str:
    """Returns the words joined as a name of letters, digits and underscores."""
    return re.sub(r"\W+", "_", "_".join(filter(None, words))).strip("_")[:80] or "unnamed"


def unused(name: str, taken: Collection[str]) -> str:
    """Returns the name, with a number if it is taken. Case is ignored, as on some disks."""
    folded = {other.casefold() for other in taken}
    candidate = name
    number = 1
    while candidate.casefold() in folded:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


class _Checks(Model):
    """The `checks` of a suite alone, so that their faults are worded as in a suite."""

    checks: tuple[CheckSpec, ...]


def _as_spec(entry: Entry) -> CheckSpec:
    """Returns the entry as a suite would read it, or raises `Untranslatable`."""
    try:
        return validated(_Checks, {"checks": [entry]}, placed=False).checks[0]
    except SuiteError as error:
        raise Untranslatable(str(error).removeprefix(f"check {entry['name']!r}: ")) from None


@dataclass
class Draft:
    """The suite for one table, as far as it has been translated."""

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
        """Wraps the translation of one rule. If that raises `Untranslatable`, the rule is left out.

        The checks that were added for it until then are taken back.
        """
        before = len(self.checks)
        try:
            yield
        except Untranslatable as reason:
            del self.checks[before:]
            self.leave_out(label, node, str(reason))

    def leave_out(self, label: str, node: Node, reason: str) -> None:
        self.left_out.append(LeftOut(label, reason, node.place))

    def warn(self, text: str) -> None:
        """Reports something that loses no rule, and so is no error under `--strict`."""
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
        """Adds a check under an unused name. Raises `Untranslatable` if a suite would refuse it."""
        taken = [*(other["name"] for other in self.checks), *(guard.type for guard in GUARDS)]
        whole = {"name": unused(name, taken), **entry, **options}
        whole = {key: value for key, value in whole.items() if value is not None}
        if not whole.get("tolerance"):
            whole.pop("tolerance", None)
        spec = _as_spec(whole | {"enabled": True})
        if whole.get("enabled", True):
            self.refs.update(spec.refs())
            queries = (spec.filter, getattr(spec.params, "parsed", None))
            if any(sql and sql.uses_as_of for sql in queries):
                self.uses_as_of = True
        if whole.get("severity") == spec.params.severity:
            del whole["severity"]
        self.checks.append(whole)

    @property
    def enabled(self) -> int:
        """Returns the number of enabled checks."""
        return sum(entry.get("enabled", True) for entry in self.checks)

    def flags(self) -> list[str]:
        """Returns the flags that a run of the suite needs."""
        refs = [f"--ref {name}=DATA" for name in sorted(self.refs)]
        return [*refs, "--as-of DATE"] if self.uses_as_of else refs

    def content(self) -> dict[str, Any]:
        """Returns the suite as plain data."""
        columns = {"columns": self.columns} if self.columns else {}
        return {"suite_version": self.version, **columns, "checks": self.checks}
