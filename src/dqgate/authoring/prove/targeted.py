"""Faults that are aimed at one check, the likeliest first."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal
from itertools import chain, zip_longest
from typing import Any

from dqgate.authoring.prove.copies import ROW, Copy, Fault
from dqgate.authoring.prove.harness import Bench
from dqgate.authoring.prove.solving import Goal, shifted
from dqgate.checks.base import RowCheck
from dqgate.checks.bounds import Bounds
from dqgate.checks.builtin.schema import RequiredColumns
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import literal, quote
from dqgate.suite.model import CheckSpec
from dqgate.wording import clipped, counted

_FEW = 0.01
_MOST_ROWS_MADE = 5_000_000


def aimed_at(spec: CheckSpec, bench: Bench, copy: Copy) -> Iterator[Fault]:
    by_row = isinstance(spec.params, RowCheck) or spec.type in ("unique_key", "query")
    gentle = by_row and not spec.tolerance
    for fault in chain(_by_type(spec, bench, copy), _at_large(spec, bench, copy)):
        if not (fault.values or fault.repeats) or fault.share < 1:
            yield fault
            continue
        if gentle:
            rows = counted(math.ceil(_FEW * copy.rows), "row")
            yield replace(fault, text=f"{fault.text} in {rows}", share=_FEW)
            gentle = False
        yield replace(fault, text=f"{fault.text} in every row")


def _set(bench: Bench, values: dict[str, Any]) -> Fault:
    def shown(name: str, value: Any) -> str:
        if value is None:
            return f"no {name}"
        text = f"{value:g}" if isinstance(value, float) else clipped(str(value), 24)
        text = repr(text) if isinstance(value, str) else text
        return f"{name} = {HIDDEN if bench.columns[name].sensitive else text}"

    text = ", ".join(shown(name, value) for name, value in values.items())
    return Fault(text, {name: literal(value) for name, value in values.items()})


def moved(column: Column, days: int) -> Fault:
    text = f"{column.name} {abs(days):,} days {'later' if days > 0 else 'earlier'}"
    return Fault(text, {column.name: f"{column.sql} + INTERVAL ({days}) DAY"})


def _lost(shares: tuple[float, ...] = (0.5, 0.95, 1)) -> Iterator[Fault]:
    return (Fault(f"{share:.0%} of the rows lost", lost=share) for share in shares)


def _repeated(copy: Copy, rows_wanted: Any = 0) -> Iterator[Fault]:
    for repeats in sorted({1, 10, int(rows_wanted) // copy.rows} - {0}):
        if repeats == 1 or 0 < repeats * copy.rows <= _MOST_ROWS_MADE:
            yield Fault("a duplicate" if repeats == 1 else f"{repeats:,} copies", repeats=repeats)


def _beyond(bounds: Bounds) -> Iterator[Any]:
    for side, way in (("min", -1), ("above", -1), ("max", 1), ("below", 1)):
        bound = getattr(bounds, side)
        if isinstance(bound, date):
            yield shifted(bound, way)
        elif isinstance(bound, Decimal):
            yield bound + way * max(abs(bound), Decimal(1))
            yield bound + way


def _by_type(spec: CheckSpec, bench: Bench, copy: Copy) -> Iterator[Fault]:
    check: Any = spec.params
    column = bench.column(getattr(check, "column", None) if spec.type != "reference" else None)
    match spec.type:
        case "readable":
            yield Fault("the file cut short", cut_short=True)
        case "not_empty":
            yield from _lost((1,))
        case "valid_values":
            for typed in bench.columns.values():
                if typed.named and typed.type not in ("text", "other"):
                    yield replace(_set(bench, {typed.name: "#?"}), retyped=True)
        case "schema_required_columns" | "schema_drift" | "all_checks_ran":
            required = isinstance(check, RequiredColumns)
            for names in check.required if required else [[name] for name in bench.columns]:
                gone = tuple(found.name for found in map(bench.column, names) if found)
                if 0 < len(gone) < len(copy.types):
                    yield Fault(f"{' and '.join(gone)} dropped", dropped=gone)
        case "unique_key":
            yield from _repeated(copy, spec.tolerance if isinstance(spec.tolerance, int) else 0)
        case "row_count":
            yield from _lost() if check.min or check.above is not None else ()
            yield from _repeated(copy, check.max or check.below or 0)
        case "volume_change" | "coverage_drop" | "anomaly" | "reconcile":
            yield from chain(_lost(), _repeated(copy))
        case "not_null" if column:
            yield _set(bench, {column.name: None})
        case "null_rate_change":
            yield from (_set(bench, {read.name: None}) for read in bench.read_by(spec))
        case "range" if column:
            yield from (_set(bench, {column.name: value}) for value in _beyond(check))
        case "close_positive" if column:
            yield _set(bench, {column.name: check.min - 1})
        case "close_between_low_high":
            if (close := bench.column(check.close)) and (high := bench.column(check.high)):
                above = f"{high.sql} + abs({high.sql}) / 10 + 1"
                yield Fault(f"{close.name} above {high.name}", {close.name: above})
        case "not_in_future" if column:
            yield _set(bench, {column.name: shifted(bench.today, 30)})
        case "partition_matches" | "freshness" if column:
            yield from (moved(column, -days) for days in (28, 3640))
        case "no_gaps" if column:
            first = moved(column, -3640)
            yield replace(first, text=f"{first.text} in half of the rows", share=0.5)
        case "period_labels" if period := bench.column(check.period):
            yield _set(bench, {period.name: "Q5"})
    yield from (_set(bench, values) for values in Goal(spec, bench).witnesses())


def _at_large(spec: CheckSpec, bench: Bench, copy: Copy) -> Iterator[Fault]:
    """For any check, a plugin's too: each column that it reads is spoiled in several ways."""
    check = spec.params
    read = bench.read_by(spec)
    if not check.needs() and not isinstance(check, RowCheck):
        yield from chain(_lost(), _repeated(copy))
    if isinstance(check, RowCheck):  # to spoil its `where` would only take rows out of its scope
        own = set(map(bench.column, [*check.needs(), *check.mentions()]))
        read = [column for column in read if column in own]
    ways = [list(_spoiled(column, spec, bench)) for column in read]
    yield from (fault for faults in zip_longest(*ways) for fault in faults if fault)
    if check.needs() and (not isinstance(check, RowCheck) or copy is bench.whole):
        yield from chain(_lost(), _repeated(copy))


def _spoiled(column: Column, spec: CheckSpec, bench: Bench) -> Iterator[Fault]:
    name, sql = column.name, quote(column.name)
    if column.type in NUMERIC:
        number = f"CAST({sql} AS DOUBLE)"
        yield Fault(f"{name} times 1,000", {name: f"{number} * 1000"})
        yield Fault(f"{name} negated", {name: f"-{number}"})
        yield Fault(f"{name} jumping about", {name: f"hash({ROW}) % 1000000000"})
        yield from (_set(bench, {name: value}) for value in (0, 10**9, -(10**9)))
    elif column.type in TEMPORAL:
        yield from (moved(column, days) for days in (-3650, 3650, 45))
    elif column.type == "text":
        yield from (_set(bench, {name: text}) for text in ("?", "~ Zz 0é", "x" * 300))
        yield Fault(f"a new {name}", {name: f"'?' || {ROW}"})
    elif column.type == "boolean":
        yield from (_set(bench, {name: value}) for value in (True, False))
    if isinstance(spec.params, Bounds) and spec.type == "metric":
        fitting = TEMPORAL if spec.params.are_dates else NUMERIC
        if column.type in fitting:
            yield from (_set(bench, {name: value}) for value in _beyond(spec.params))
    yield _set(bench, {name: None})
