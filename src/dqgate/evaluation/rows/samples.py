"""A few of the rows that a failed check objects to. They are fetched only for failures."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import Any

from dqgate.checks.builtin.guards import ValidValues
from dqgate.checks.builtin.uniqueness import UniqueKey
from dqgate.checks.measures import Offences, Query, Repeats, Rows
from dqgate.columns import Column, Relation, all_readable
from dqgate.evaluation.exposure import has_secrets
from dqgate.evaluation.measuring import Group, Measurer
from dqgate.evaluation.planning import Plan
from dqgate.evaluation.repeats import beside_key
from dqgate.evaluation.rows.failed_row_cache import Suspects
from dqgate.evaluation.scanning import Scanner
from dqgate.reports.model import plain
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import INTERNAL, all_of, any_of, literal, only_if, same
from dqgate.wording import clipped

SAMPLES = 5
_MOST_COLUMNS = 12
Row = dict[str, Any]


def identity(plans: Iterable[Plan], batch: Relation) -> list[Column]:
    """The columns by which a person finds a row: its key, else the first few."""
    for plan in plans:
        if isinstance(plan.spec.params, UniqueKey) and not plan.obstacle:
            return [column for column in plan.columns if not column.stand_in]
    own = [column for column in batch.layout if not column.stand_in]
    return list(dict.fromkeys(own[:1] + [c for c in own if c.type == "text"][:2]))[:2]


def samples(
    plan: Plan, measurer: Measurer, suspects: Suspects, failing: Sequence[Group], key: list[Column]
) -> list[Row]:
    found = []
    for name, measure in plan.measures.items():
        if not isinstance(measure, Offences):
            continue
        counts = measurer[measure, plan.scope]
        groups = [g for g in failing if g in counts and counts[g].violations][:SAMPLES]
        if not groups:
            continue
        read = plan.columns
        if isinstance(plan.spec.params, ValidValues):
            read = [column for column in measurer.table.layout if column.name == name]
        shown = [column for column in (*key, *plan.scope.by, *read) if not column.stand_in]
        if isinstance(measure, Query):
            found.append(_returned(plan, measurer, measure))
        elif isinstance(measure, Repeats):
            found.append(_repeated(plan, measurer, measure, groups[0], read))
        else:
            most = min(SAMPLES, sum(counts[group].violations for group in groups))
            scanner = suspects.holding((measure, plan.scope))
            found.append(_breaking(plan, scanner, measure, groups, shown, most))
    mixed = (row for row in chain(*zip_longest(*found)) if row is not None)
    return list(mixed)[:SAMPLES]


def _equal(expressions: Sequence[str], values: Sequence[Any]) -> str:
    return all_of(same(sql, literal(value)) for sql, value in zip(expressions, values, strict=True))


def _fetch(scanner: Scanner, columns: list[Column], rest: str) -> list[Row]:
    columns = list(dict.fromkeys(columns))[:_MOST_COLUMNS]
    pairs = (f"{c.sql}, {only_if(c.unreadable, f'CAST({c.written} AS VARCHAR)')}" for c in columns)
    rows = scanner.fetch(f"SELECT {', '.join(pairs) or '1'} {rest}").rows
    return [
        {
            column.name: _shown(row[2 * i + (row[2 * i] is None)], column.sensitive)
            for i, column in enumerate(columns)
        }
        for row in rows
    ]


def _shown(value: Any, sensitive: bool) -> Any:
    if sensitive and value is not None:
        return HIDDEN
    value = plain(value)
    return clipped(str(value), 200) if isinstance(value, str | list | dict) else value


def _breaking(
    plan: Plan, scanner: Scanner, rule: Rows, groups: list[Group], shown: list[Column], most: int
) -> list[Row]:
    chosen = any_of(_equal(plan.scope.keys, group) for group in groups)
    if rule.helpers:
        rows = scanner.rows(plan.scope.where, rule)
        order = f" ORDER BY {', '.join(column.sql for column in shown)}" if shown else ""
        return _fetch(
            scanner, shown, f"{rows} WHERE NOT ({rule.holds}) AND ({chosen}){order} LIMIT {most}"
        )
    broken = only_if(all_of([plan.scope.where, chosen]), f"NOT ({rule.holds})")
    return _fetch(scanner, shown, f"{scanner.rows(broken)} LIMIT {most}")


def _repeated(
    plan: Plan, measurer: Measurer, repeats: Repeats, group: Group, key: list[Column]
) -> list[Row]:
    """The count already named buckets with a repeat and their size, so the scan ends early."""
    repeated = measurer.repeated[repeats, plan.scope]
    scanner, examples = repeated.within, repeated.examples[group]
    bucket = scanner.engine.buckets(repeats.key).group_by
    inside = any_of(_equal(bucket, values) for _, *values in examples)
    where = all_of([plan.scope.where, all_readable(key), _equal(plan.scope.keys, group), inside])
    position = f"{INTERNAL}position"
    # The row number keeps the scan to one thread, which alone can stop at the limit.
    numbered = f"SELECT *, row_number() OVER () AS {position} {scanner.rows(where)}"
    few = f"{numbered} LIMIT {sum(size for size, *_ in examples)}"
    parts, copies = ", ".join(column.sql for column in repeats.key), f"{INTERNAL}copies"
    counted = f"SELECT *, count(*) OVER (PARTITION BY {parts}) AS {copies} FROM ({few}) AS data"
    others = beside_key(scanner.table, repeats.key)
    shown = [column for column in (*key, *plan.scope.by, *others) if not column.stand_in]
    order = f"{parts}, {position}"
    return _fetch(
        scanner,
        shown,
        f"FROM ({counted}) AS data WHERE {copies} > 1 ORDER BY {order} LIMIT {SAMPLES}",
    )


def _returned(plan: Plan, measurer: Measurer, query: Query) -> list[Row]:
    found = measurer.engine.fetch(f"{measurer.scoped_query(query, plan.scope)} LIMIT {SAMPLES}")
    columns = [(name, False) for name in found.columns]
    if has_secrets(context := plan.context):
        from dqgate.suite_sql.exposure import of_query

        tables = (context.batch, *context.refs.values())
        names = [column.name for table in tables for column in table.layout]
        columns = of_query(query.sql, context.batch, context.refs).columns(found.columns, names)
    return [
        {
            name: _shown(value, sensitive)
            for (name, sensitive), value in zip(columns[:_MOST_COLUMNS], row, strict=False)
        }
        for row in found.rows
    ]
