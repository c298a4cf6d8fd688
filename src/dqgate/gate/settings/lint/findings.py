"""What a lint of the project has found."""

from dataclasses import dataclass, field
from typing import Any

from dqgate.errors import Place, UsageError


@dataclass
class Findings:
    """Each finding is one line, which starts with its place in a file where that is known."""

    errors: list[str] = field(default_factory=list)  # A run would be refused, or would be wrong.
    warnings: list[str] = field(default_factory=list)  # It may be meant, and often is not.
    notes: list[str] = field(default_factory=list)  # what could not be checked
    datasets: list[str] = field(default_factory=list)
    suites: list[str] = field(default_factory=list)

    def error(self, text: str, place: Place | None = None) -> None:
        _add(self.errors, text, place)

    def warn(self, text: str, place: Place | None = None) -> None:
        _add(self.warnings, text, place)

    def note(self, text: str, place: Place | None = None) -> None:
        _add(self.notes, text, place)

    def refusal(self, error: UsageError) -> None:
        """Adds each line of an error, which has a line for each fault."""
        for line in str(error).split("\n"):
            self.error(line)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": not self.errors, **vars(self)}


def _add(lines: list[str], text: str, place: Place | None) -> None:
    line = f"{place}: {text}" if place else text
    if line not in lines:  # Many datasets may share a faulty suite.
        lines.append(line)
