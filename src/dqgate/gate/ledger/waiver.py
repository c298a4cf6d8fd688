"""A waiver as the ledger holds it: a standing approval of one check's failures."""

import re
import secrets
from dataclasses import dataclass
from datetime import date
from typing import Any

from dqgate.errors import UsageError
from dqgate.reports.phrases import HIDDEN

_WAIVER_ID = re.compile("w[0-9a-f]{8}")


def new_waiver_id() -> str:
    return f"w{secrets.token_hex(4)}"


def is_waiver_id(text: object) -> bool:
    """Returns whether an id is a waiver's. A gate id has no letter w."""
    return isinstance(text, str) and bool(_WAIVER_ID.fullmatch(text))


@dataclass(frozen=True, kw_only=True)
class WaiverRecord:
    waiver_id: str
    dataset: str
    check_name: str
    definition: str  # the hash of the check as it was defined when the waiver was granted
    condition: str | None  # its `--where`
    is_condition_secret: bool  # whether that may hold a value of a sensitive column
    first_date: str
    last_date: str
    by: str
    at: str
    reason: str
    settings: dict[str, Any]  # the dataset's approvers, owner and channels at the time
    is_end_announced: bool = False  # whether the notice of its last run has been queued
    revoked_by: str | None = None
    revoked_at: str | None = None
    revoked_reason: str | None = None

    def covers(self, day: date) -> bool:
        """Returns whether an as-of date lies in its range."""
        return self.first_date <= day.isoformat() <= self.last_date

    def to_document(self, hides_condition: bool) -> dict[str, Any]:
        """Returns it as notices and `--json` show it. A secret condition is always hidden."""
        is_hidden = self.condition and (hides_condition or self.is_condition_secret)
        return {
            "waiver_id": self.waiver_id,
            "dataset_id": self.dataset,
            "check": self.check_name,
            "where": HIDDEN if is_hidden else self.condition,
            "start": self.first_date,
            "until": self.last_date,
            "by": self.by,
            "at": self.at,
            "reason": self.reason,
            "revoked_by": self.revoked_by,
            "revoked_at": self.revoked_at,
            "revoked_reason": self.revoked_reason,
        }


class UnknownWaiver(UsageError):
    """The ledger is in order, and lacks the waiver."""


def unknown_waiver(waiver_id: str) -> UnknownWaiver:
    shown = waiver_id if is_waiver_id(waiver_id) else "of that id"
    return UnknownWaiver(f"this store has no waiver {shown}; `dqgate status` lists those in force")
