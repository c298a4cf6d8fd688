"""An accepted alarm, as the ledger holds it."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True, kw_only=True)
class Acceptance:
    """Who has marked a check's alarm in a run as expected, when and why."""

    gate_id: str
    check: str
    new_baseline: bool  # whether it is the new normal, and was not expected just once
    by: str
    at: str
    reason: str
    inherited_from: str | None = None  # the run of the same data on which it was made

    def __str__(self) -> str:
        how = "as the new normal" if self.new_baseline else "once"
        on = f" (on run {self.inherited_from}, of the same data)" if self.inherited_from else ""
        when = f"{self.at[:10]} {self.at[11:16]} UTC"
        return f"Alarm of {self.check} accepted {how} by {self.by}, {when}{on}: {self.reason}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class KeyedAcceptance(NamedTuple):
    """An acceptance with the key of its check's memory, which outlasts a renaming of the check."""

    key: str
    acceptance: Acceptance
