"""The names of the tables with the last published values of keys whose rows were held."""

import hashlib
import json

from dqgate.checks.base import Check
from dqgate.checks.previous_tables import PREVIOUS
from dqgate.columns import loose

ORIGIN = "dqgate origin"  # the column that says from which data a value came


def last_published_table(previous: str, check: Check) -> str:
    """Returns the name of the table with the last published values of a partition's held keys.

    `previous` names the partition. Only one from which rows were held has that table.
    """
    key = check.key  # type: ignore[attr-defined]
    others = [name for name in check.needs() if name not in key]
    content = json.dumps([[*map(loose, key)], *map(loose, others)])
    return f"{previous}.held_{hashlib.sha256(content.encode()).hexdigest()[:8]}"


def outdated_table(check: Check) -> str:
    """Returns the name for those last published values that may no longer be the last."""
    return f"{last_published_table(PREVIOUS, check)}.outdated"
