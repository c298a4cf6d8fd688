"""The faults of stored bad rows: how a row lists them, and how many rows have each kind."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self, get_args

from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.evaluation.export.faults import FaultKind, FaultRule
from dqgate.sql import INTERNAL, literal, only_if

FAULTS = f"{INTERNAL}faults"  # the column with the numbers of a row's faults, between spaces
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)
RowCounts = dict[FaultKind, int]  # Each row counts once, under the worst kind of its faults.


class Fault(NamedTuple):
    """One way in which a row violates a check."""

    check: str
    kind: FaultKind
    columns: list[int]  # the positions of the cells at fault; none if they cannot be named

    @classmethod
    def of(cls, rule: FaultRule, positions: Mapping[str, int]) -> Self:
        """Returns a rule's fault. `positions` gives the place of each column by its SQL."""
        return cls(rule.check, rule.kind, [positions[c] for c in rule.cells if c in positions])


def faults_column(rules: Sequence[FaultRule]) -> str:
    """Returns the SQL that defines `FAULTS`."""
    numbers = [only_if(rule.sql, literal(str(number))) for number, rule in enumerate(rules)]
    return f"concat_ws(' ', {', '.join(numbers) or 'NULL'}) AS {FAULTS}"


def count_rows(
    engine: DuckEngine, rows: str, faults: Sequence[Fault]
) -> dict[str | None, RowCounts]:
    """Counts the rows of each check, and under None those of any check."""
    if not faults:
        return {}
    known = ", ".join(
        f"('{number}', {literal(fault.check)}, {FAULT_KINDS.index(fault.kind)})"
        for number, fault in enumerate(faults)
    )
    # Most rows share their list of faults with many others, so each list is taken apart once.
    lists = f"SELECT {FAULTS}, count(*) AS size FROM {rows} GROUP BY 1"
    single = f"SELECT *, unnest(string_split({FAULTS}, ' ')) AS number FROM ({lists})"
    worst = (
        f"SELECT name, size, min(rank) AS rank"
        f" FROM ({single}) JOIN (VALUES {known}) AS known(number, name, rank) USING (number)"
        f" GROUP BY GROUPING SETS (({FAULTS}, size, name), ({FAULTS}, size))"
    )
    found = engine.fetch(f"SELECT name, rank, sum(size) FROM ({worst}) GROUP BY 1, 2 ORDER BY 2")
    counts: dict[str | None, RowCounts] = {}
    for check, rank, count in found.rows:
        counts.setdefault(check, {})[FAULT_KINDS[rank]] = int(count)
    return counts
