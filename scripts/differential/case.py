"""One call of dqgate, in a form that can be saved as JSON."""

from dataclasses import dataclass, field
from typing import Any

NOW = "2026-12-01T12:00:00Z"  # the clock of each case that does not set its own


@dataclass
class Case:
    """The arguments of `dqgate.check`. Relative paths start at the folder of inputs."""

    name: str
    data: str
    suite: str  # a path, or the name of a built-in suite
    keywords: dict[str, Any] = field(default_factory=dict)
    frame: str | None = None  # the kind of frame to load `data` into, before it is checked
    # Batches by their as-of date. The gate runs them first, so that the case has a history.
    earlier: dict[str, str] = field(default_factory=dict)
