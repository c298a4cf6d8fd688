"""Who makes a decision and why, and whether they may approve."""

import getpass
from collections.abc import Mapping
from typing import Any

from dqgate.errors import UsageError
from dqgate.gate.ledger.records import recordable
from dqgate.wording import some


class NotAnApprover(UsageError):
    """The dataset has `approvers`, and the person is not among them."""


def name_of(by: str | None) -> str:
    """Returns the name that goes on the record, which by default is the login."""
    try:
        return recordable(getpass.getuser() if by is None else by, "--by")
    except (KeyError, OSError):  # A container's user may have no name.
        raise UsageError("say who decides: --by NAME") from None


def reason_of(reason: str | None) -> str:
    """Returns the reason that goes on the record."""
    if reason is None:
        raise UsageError("say why: --reason TEXT. It goes on the record")
    return recordable(reason, "--reason")


def require_approver(review_settings: Mapping[str, Any], dataset: str, by: str) -> None:
    approvers = review_settings["approvers"]
    if approvers and by not in approvers:
        raise NotAnApprover(f"{by} may not approve {dataset}; ask {some(approvers, 10)}")
