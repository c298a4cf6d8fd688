"""Finds the columns that tell the rows of each partition apart, and not just by chance.

Any few columns with many values are distinct by chance. So columns count as a key only if
independent columns with as many values would have repeated often.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np

from dqgate.authoring.suggest.figures import named_format
from dqgate.authoring.suggest.model import CandidateKey, ColumnHistory, Observations
from dqgate.checks.column_names import is_named_as_id
from dqgate.columns import TEMPORAL
from dqgate.engines.base import Engine
from dqgate.sql import quote

_MOST_PARTS = 4
_MOST_COLUMNS = 8  # that the parts are chosen from
_MOST_TRIED = 60  # sets of columns in one partition, since each costs a query
_MOST_KEPT = 3
_STRAYS = 0.001  # the share of repeats that does not refute a single id
_FIRST_ROWS = 20_000  # in which most wrong keys of a large partition show a repeat
_TIME_STEPS = (86_400, 3600, 1800, 900, 600, 300, 60, 1)  # seconds


def update_keys(seen: Observations, engine: Engine, table: str) -> None:
    """Tries the candidate keys on the newest partition, and extends them if none is left.

    A key only grows, so that what it told apart in earlier partitions stays apart.
    """
    rows = seen.rows[-1]

    def repeats(names: Sequence[str], among: int = rows) -> int:
        if not names:
            return rows - 1
        if len(names) == 1 and _is_complete(seen, names[0]) and _distinct(seen.columns[names[0]]):
            return rows - _distinct(seen.columns[names[0]])
        listed = ", ".join(map(quote, names))
        source = table if among == rows else f"(SELECT {listed} FROM {table} LIMIT {among})"
        distinct = f"SELECT DISTINCT {listed} FROM {source}"
        return int(among - engine.fetch(f"SELECT count(*) FROM ({distinct})").rows[0][0])

    def survivor(key: CandidateKey, is_new: bool = False) -> Iterator[CandidateKey]:
        is_one_id = len(key.columns) == 1 and is_named_as_id(key.columns[0])
        allowed = _STRAYS * rows if is_one_id else 0
        if is_new and rows > 5 * _FIRST_ROWS and repeats(key.columns, _FIRST_ROWS) > allowed:
            return
        if (found := repeats(key.columns)) <= allowed:
            yield CandidateKey(key.columns, [*key.repeats, found])

    before = [key for key in seen.keys if all(_is_complete(seen, name) for name in key.columns)]
    keys = [kept for key in before for kept in survivor(key)]
    if before and not (keys and keys[0].columns == before[0].columns):
        for key in islice(_extensions(seen, before, keys), _MOST_TRIED):
            keys += survivor(key, is_new=True)
    seen.keys = sorted(keys, key=lambda key: preference(seen, key))[:_MOST_KEPT]
    is_told_apart = any(key.repeats[-1] == 0 for key in keys)
    seen.repeated_rows.append(0 if is_told_apart else repeats(list(seen.columns)))


def preference(seen: Observations, key: CandidateKey) -> tuple[int, int, float]:
    """Returns a sort key that puts ids and categories first, then short keys, then sure ones."""
    guessed = sum(is_guessed(seen.columns[name]) for name in key.columns)
    unnamed = len(key.columns) == 1 and not is_named_as_id(key.columns[0])
    return guessed, 2 * len(key.columns) + unnamed, -repeats_by_chance(seen, key.columns)


def is_guessed(history: ColumnHistory) -> bool:
    """Returns whether a column of whole numbers may be a measurement, for all its name says."""
    return history.type == "integer" and not is_named_as_id(history.name)


def repeats_by_chance(seen: Observations, names: Sequence[str]) -> float:
    """Returns how many pairs of rows in a partition would agree, were the columns independent."""
    pairs = [
        math.comb(rows, 2) * math.prod(_chance_of_a_tie(seen, name, at) for name in names)
        for at, rows in enumerate(seen.rows)
    ]
    return float(np.mean(pairs))


def _chance_of_a_tie(seen: Observations, name: str, at: int) -> float:
    """Returns the chance, at the least, that two rows of a partition have the same value."""
    history = seen.columns[name]
    figures = history.figures[at]
    rows, distinct = seen.rows[at], int(figures.get("distinct") or 0)
    if 0 < distinct < rows:
        each, larger = divmod(rows, distinct)
        ties = larger * math.comb(each + 1, 2) + (distinct - larger) * math.comb(each, 2)
        return ties / math.comb(rows, 2)
    # No value repeats, so the chance follows from how many values there is room for.
    if history.types[at] == "integer" and figures.get("max") is not None:
        return 1 / (float(figures["max"] - figures["min"]) + 1)
    if history.types[at] in TEMPORAL and len(seconds := _sampled(seen, name, at)):
        step = next((step for step in _TIME_STEPS if not (seconds % step).any()), 1e-3)
        return float(1 / (np.ptp(seconds) / step + 1))
    return 0.0


def _sampled(seen: Observations, name: str, at: int) -> Any:
    values = np.asarray(seen.sample[at].get(name, []))
    return values[np.isfinite(values)]


def _extensions(
    seen: Observations, bases: Sequence[CandidateKey], found: Sequence[CandidateKey]
) -> Iterator[CandidateKey]:
    """Yields the larger keys that are worth a query, except those that contain one in `found`."""
    usable = [history for history in seen.columns.values() if _can_identify(seen, history)]
    usable.sort(key=lambda one: (is_guessed(one), not is_named_as_id(one.name), -_distinct(one)))
    chosen = {history.name for history in usable[:_MOST_COLUMNS]}
    chosen.update(*(base.columns for base in bases))
    names = [name for name in seen.columns if name in chosen]
    for size in range(1, _MOST_PARTS + 1):
        keys = []
        for columns in combinations(names, size):
            base = next((base for base in bases if set(base.columns) < set(columns)), None)
            room = math.prod(_distinct(seen.columns[name]) for name in columns)
            could_be_a_key = room >= (1 - _STRAYS) * seen.rows[-1]
            if base and could_be_a_key and (size == 1 or repeats_by_chance(seen, columns) > 0.3):
                keys.append(CandidateKey(columns, base.repeats))
        for key in sorted(keys, key=lambda key: preference(seen, key)):
            if not any(set(known.columns) <= set(key.columns) for known in found):
                yield key


def _can_identify(seen: Observations, history: ColumnHistory) -> bool:
    """Returns whether a column may be in a key. Fractions and long prose never are."""
    if not _is_complete(seen, history.name) or _distinct(history) < 2:
        return False
    is_prose = history.type == "text" and history.pattern.is_free_text and not named_format(history)
    return not is_prose or len(str(history.figures[-1]["max"])) <= 60


def _is_complete(seen: Observations, name: str) -> bool:
    return name in seen.columns and seen.columns[name].each("count") == seen.rows


def _distinct(history: ColumnHistory) -> int:
    """Returns the number of distinct values in the newest partition, or 0 if it was not counted."""
    return int(history.figures[-1].get("distinct") or 0)
