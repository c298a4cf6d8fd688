"""The hash that binds a waiver to its check as that was defined."""

import hashlib
import json

from dqgate.columns import loose
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.suite.model import CheckSpec, Suite, checks_to_run


def definition_of(check: CheckSpec, suite: Suite) -> str:
    """Returns a hash of all that decides what a check finds. Its description is left out."""
    # A guard's parameters were never validated, so pydantic may not have built their class yet.
    type(check.params).model_rebuild()
    own = check.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    read = set(map(loose, check.needs()))
    columns = {
        name: spec.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude={"sensitive"}
        )
        for name, spec in suite.columns.items()
        if loose(name) in read
    }
    facts = [
        {name: value for name, value in own.items() if name not in ("description", "dimension")},
        {name: spec for name, spec in columns.items() if spec},
    ]
    return "sha256:" + hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def has_lapsed(waiver: WaiverRecord, suite: Suite) -> bool:
    """Returns whether the suite lacks the waiver's check, or defines it in another way."""
    check = next((one for one in checks_to_run(suite) if one.name == waiver.check_name), None)
    return check is None or definition_of(check, suite) != waiver.definition
