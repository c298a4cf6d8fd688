"""Turns the mutations that a check proposes into faults for one copy."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from dqgate.authoring.prove.copies import Copy
from dqgate.authoring.prove.faults import Fault, shifted_dates
from dqgate.authoring.prove.harness import Harness
from dqgate.characters import quoted
from dqgate.checks.mutations import (
    DropColumns,
    LoseRows,
    MakeUnreadable,
    Mutation,
    RepeatRows,
    SetComputed,
    SetValue,
    ShiftDates,
    TruncateFile,
)
from dqgate.columns import Column
from dqgate.reports.phrases import HIDDEN
from dqgate.sql import literal
from dqgate.wording import clipped

_MOST_ROWS_MADE = 5_000_000


def faults_of(mutations: Iterable[Mutation], harness: Harness, copy: Copy) -> Iterator[Fault]:
    """Yields the faults of each mutation. One that cannot be applied to the copy has none."""
    for mutation in mutations:
        match mutation:
            case TruncateFile():
                yield Fault("the file cut short", cut_short=True)
            case LoseRows(shares):
                yield from (Fault(f"{share:.0%} of the rows lost", lost=share) for share in shares)
            case RepeatRows(to_exceed):
                yield from _repeated_rows(to_exceed, copy)
            case DropColumns(names):
                gone = tuple(column.name for column in map(harness.column, names) if column)
                if 0 < len(gone) < len(copy.types):
                    yield Fault(f"{' and '.join(gone)} dropped", dropped=gone)
            case _:
                if column := harness.column(mutation.column):
                    yield _changed_column(mutation, column)


def with_values(values: Mapping[Column, Any]) -> Fault:
    """Returns the fault that gives each of these columns a constant."""
    text = ", ".join(_described(column, value) for column, value in values.items())
    return Fault(text, {column.name: literal(value) for column, value in values.items()})


def _changed_column(
    mutation: SetValue | SetComputed | MakeUnreadable | ShiftDates, column: Column
) -> Fault:
    match mutation:
        case SetValue():
            return with_values({column: mutation.value})
        case SetComputed():
            return Fault(mutation.description, {column.name: mutation.sql})
        case MakeUnreadable():
            return replace(with_values({column: "#?"}), retyped=True)
        case ShiftDates():
            fault = shifted_dates(column, mutation.days)
            if mutation.in_half_of_the_rows:
                return replace(fault, text=f"{fault.text} in half of the rows", share=0.5)
            return fault


def _repeated_rows(to_exceed: int, copy: Copy) -> Iterator[Fault]:
    for repeats in sorted({1, 10, to_exceed // copy.rows}):
        if repeats == 1:
            yield Fault("a duplicate", repeats=1)
        elif 0 < repeats * copy.rows <= _MOST_ROWS_MADE:
            yield Fault(f"{repeats:,} copies", repeats=repeats)


def _described(column: Column, value: Any) -> str:
    if value is None:
        return f"no {column.name}"
    if column.sensitive:
        return f"{column.name} = {HIDDEN}"
    if isinstance(value, float):
        return f"{column.name} = {value:g}"
    text = clipped(str(value), 24)
    return f"{column.name} = {quoted(text) if isinstance(value, str) else text}"
