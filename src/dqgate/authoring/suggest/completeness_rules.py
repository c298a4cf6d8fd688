"""Rules on missing values: one for the complete columns, and two for those with gaps."""

import math
from collections.abc import Iterator

from dqgate.authoring.suggest.evidence import is_ample
from dqgate.authoring.suggest.model import ColumnHistory, Observations, Rule
from dqgate.wording import counted


def completeness_rules(seen: Observations) -> Iterator[Rule]:
    """Yields `not_null` rules for all columns but those that a sound partition may lack entirely.

    The tolerances are wide, since gaps come in bursts. `monitor` notices the smaller changes.
    """
    complete = [name for name in seen.columns if not any(seen.missing(name))]
    if complete:
        why = f"never missing in {counted(sum(seen.rows), 'row')}"
        yield Rule("complete", "not_null", {}, why, complete, critical=is_ample(seen))
    for name, tolerance in (("mostly_complete", "75%"), ("not_all_missing", "99%")):
        names = [column for column in seen.columns if _tolerance(seen, column) == tolerance]
        if names:
            worst = max(_worst_share(seen, column) for column in names)
            why = f"at most {math.ceil(100 * worst)}% missing in a partition"
            yield Rule(name, "not_null", {}, why, names, tolerance=tolerance)


def mostly_empty_columns(seen: Observations) -> list[str]:
    """Returns the columns that have too few values for any rule on completeness."""
    return [n for n in seen.columns if any(seen.missing(n)) and not _tolerance(seen, n)]


def missing_together_rules(seen: Observations) -> Iterator[Rule]:
    """Yields a rule for two columns that always lacked equally many values."""
    firsts: dict[tuple[int, ...], ColumnHistory] = {}
    for history in seen.columns.values():
        counts = tuple(history.each("count"))
        gaps = [rows - n for n, rows in zip(counts, seen.rows, strict=True) if 0 < n < rows]
        first = firsts.setdefault(counts, history)
        if first is not history and len(gaps) >= 10 and sum(gaps) >= 100:
            params = {"sql": f"count({first.sql}) - count({history.sql})", "min": 0, "max": 0}
            why = f"each lacked as many values as the other, in {len(gaps)} partitions with gaps"
            yield Rule(f"{history.name}_missing_with_{first.name}", "metric", params, why)


def _tolerance(seen: Observations, name: str) -> str | None:
    """Returns the tolerance for a column with gaps, or None if none is both safe and of use."""
    worst = _worst_share(seen, name)
    if not worst:
        return None
    # In a partition of a few rows, most values can be missing by chance.
    usual = sum(seen.missing(name)) / sum(seen.rows)
    if worst <= 0.35 and usual ** (0.75 * min(seen.rows)) < 0.001:
        return "75%"
    return "99%" if worst <= 0.95 and min(seen.columns[name].each("count")) >= 10 else None


def _worst_share(seen: Observations, name: str) -> float:
    return max(gaps / rows for gaps, rows in zip(seen.missing(name), seen.rows, strict=True))
