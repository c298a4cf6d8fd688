"""The columns that tell the rows of a partition apart."""

import re

from dqgate.authoring.suggest.model import ColumnHistory, Observations
from dqgate.columns import TEMPORAL
from dqgate.engines.base import Engine
from dqgate.sql import quote

_MOST_PARTS = 3
_STRAYS = 0.001  # the share of repeats that does not refute a key
_ID = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|num|number|code|uuid|seq|line|cik))$|[a-z]I[dD]$")


def is_named_as_id(name: str) -> bool:
    return bool(_ID.search(name))


def update_key(seen: Observations, engine: Engine, table: str) -> None:
    """Extends the key until it tells the newest partition's rows apart, or gives it up.

    A key only grows, so that what it told apart in earlier partitions stays apart.
    """
    rows = seen.rows[-1]

    def repeats(names: list[str]) -> int:
        if len(names) == 1 and (own := seen.columns[names[0]].figures[-1]).get("distinct"):
            missing_as_a_value = 1 if own["count"] < rows else 0
            return int(rows - own["distinct"] - missing_as_a_value)
        distinct = f"SELECT DISTINCT {', '.join(map(quote, names))} FROM {table}"
        return int(rows - engine.fetch(f"SELECT count(*) FROM ({distinct})").rows[0][0])

    if seen.key is not None and set(seen.key) <= seen.columns.keys():
        # Of two that do as well, the first is taken: ids, then the order of the file.
        candidates = [
            name for name, history in seen.columns.items() if _can_identify(history, rows)
        ]
        candidates.sort(key=lambda name: not is_named_as_id(name))
        left = repeats(seen.key) if seen.key else rows - 1
        while left > _STRAYS * rows and len(seen.key) < _MOST_PARTS:
            tried = {
                name: repeats([*seen.key, name]) for name in candidates if name not in seen.key
            }
            if not tried or min(tried.values()) >= left:
                break
            best = min(tried, key=lambda name: tried[name])
            seen.key.append(best)
            left = tried[best]
        if left <= _STRAYS * rows:
            seen.repeats.append(left)
            return
    seen.key = None
    seen.repeats.append(repeats(list(seen.columns)))


def _can_identify(history: ColumnHistory, rows: int) -> bool:
    """Returns whether a column may be in a key. Amounts and free text are distinct by chance."""
    figures = history.figures[-1]
    kind = history.types[-1]
    if figures["count"] < rows or figures.get("min") == figures.get("max"):
        return False
    if kind == "integer":
        return is_named_as_id(history.name) or figures["max"] - figures["min"] < rows
    if kind == "text":
        named = figures.get("url") == 0 or figures.get("email") == 0
        return named or not history.pattern.is_free_text or len(history.figures) > 1
    return kind in TEMPORAL
