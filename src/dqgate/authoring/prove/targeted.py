"""Faults that are meant to make one check fail, the likeliest first."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import zip_longest

from dqgate.authoring.prove.copies import Copy
from dqgate.authoring.prove.faults import ODD_TEXTS, ROW, Fault, shifted_dates
from dqgate.authoring.prove.harness import Harness
from dqgate.authoring.prove.mutating import faults_of, with_values
from dqgate.authoring.prove.solving import BadRowSearch
from dqgate.checks.base import RowCheck
from dqgate.checks.hints import ProofHints
from dqgate.checks.mutations import LoseRows, RepeatRows
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.sql import quote
from dqgate.suite.model import CheckSpec
from dqgate.wording import counted

_FEW = 0.01  # of the rows


def targeted_faults(spec: CheckSpec, harness: Harness, copy: Copy) -> Iterator[Fault]:
    """Yields the faults to try on a check, each saying how many rows it changes."""
    hints = harness.hints(spec)
    few_rows_suffice = isinstance(spec.params, RowCheck) or hints.few_rows_suffice
    try_few_rows = few_rows_suffice and not spec.tolerance
    for fault in _candidates(spec, hints, harness, copy):
        changes_every_row = (fault.values or fault.repeats) and fault.share == 1
        if not changes_every_row:
            yield fault
            continue
        if try_few_rows:  # A failure on a few rows shows more, but is worth only one try.
            rows = counted(math.ceil(_FEW * copy.rows), "row")
            yield replace(fault, text=f"{fault.text} in {rows}", share=_FEW)
            try_few_rows = False
        yield replace(fault, text=f"{fault.text} in every row")


def _candidates(
    spec: CheckSpec, hints: ProofHints, harness: Harness, copy: Copy
) -> Iterator[Fault]:
    yield from faults_of(hints.mutations, harness, copy)
    yield from map(with_values, BadRowSearch(spec, harness).examples())
    yield from _generic_faults(spec, hints, harness, copy)


def _generic_faults(
    spec: CheckSpec, hints: ProofHints, harness: Harness, copy: Copy
) -> Iterator[Fault]:
    """Yields faults for any check: each column that it reads is spoiled in several ways."""
    check = spec.params
    is_row_check = isinstance(check, RowCheck)
    of_size = faults_of([LoseRows(), RepeatRows()], harness, copy)
    if not check.needs() and not is_row_check:  # Such a check most likely counts rows.
        yield from of_size
    read = harness.read_by(spec)
    if is_row_check:  # To spoil a column of its `where` would only take rows out of its scope.
        own = set(map(harness.column, [*check.needs(), *check.mentions()]))
        read = [column for column in read if column in own]
    # The columns take turns, so that each is reached within the limit on tries.
    for turn in zip_longest(*(_spoiled(column, hints) for column in read)):
        yield from filter(None, turn)
    if check.needs() and (not is_row_check or copy is harness.whole):
        yield from of_size


def _spoiled(column: Column, hints: ProofHints) -> Iterator[Fault]:
    """Yields the faults that suit a column's type."""
    name = column.name
    if column.type in NUMERIC:
        number = f"CAST({quote(name)} AS DOUBLE)"
        yield Fault(f"{name} times 1,000", {name: f"{number} * 1000"})
        yield Fault(f"{name} negated", {name: f"-{number}"})
        yield Fault(f"{name} jumping about", {name: f"hash({ROW}) % 1000000000"})
        yield from (with_values({column: value}) for value in (0, 10**9, -(10**9)))
    elif column.type in TEMPORAL:
        yield from (shifted_dates(column, days) for days in (-3650, 3650, 45))
    elif column.nested_type == "list":
        yield with_values({column: "[]"})
        if column.json_structure:
            yield with_values({column: f"[{', '.join(['null'] * 1000)}]"})
    elif column.type_name == "text":
        yield from (with_values({column: text}) for text in ODD_TEXTS)
        yield Fault(f"a new {name}", {name: f"'?' || {ROW}"})
    elif column.type == "boolean":
        yield from (with_values({column: value}) for value in (True, False))
    for extreme in hints.extreme_values:
        if column.type in (TEMPORAL if isinstance(extreme, date) else NUMERIC):
            yield with_values({column: extreme})
    yield with_values({column: None})
