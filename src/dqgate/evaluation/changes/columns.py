"""Pairs the columns of two batches, and finds the key by which their rows are matched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dqgate.columns import Column, Relation, loose
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.suite.model import Suite


class Batch(NamedTuple):
    """One side of a comparison: a typed and masked table, on an engine that is still open."""

    engine: DuckEngine
    table: Relation
    suite: Suite


class ColumnPair(NamedTuple):
    """A column that both batches have."""

    name: str
    old: Column
    new: Column

    @property
    def sensitive(self) -> bool:
        return self.old.sensitive or self.new.sensitive


@dataclass(frozen=True)
class PairedColumns:
    shared: list[ColumnPair]  # those of the key come first
    key_size: int  # 0 where no key can be used
    added: list[str]
    removed: list[str]


def pair_columns(old: Batch, new: Batch) -> PairedColumns:
    """Pairs columns by name. Case, spaces and underscores count only where they have to."""
    before, after = _by_name(old.table), _by_name(new.table)
    unpaired = {name: column for name, column in before.items() if name not in after}
    pairs, added = [], []
    for name, column in after.items():
        respelled = next((one for one in unpaired if loose(one) == loose(name)), None)
        if name in before:
            pairs.append(_pair(before[name], column, old.table))
        elif respelled is not None:
            pairs.append(_pair(unpaired.pop(respelled), column, old.table))
        else:
            added.append(column)
    key = _key(pairs, old, new)
    # A field of a record is compared within its record, unless it is part of the key.
    others = [pair for pair in pairs if pair not in key and not pair.new.parent]
    return PairedColumns(
        [*key, *others],
        len(key),
        added=[column.name for column in added if not column.parent],
        removed=[column.name for column in unpaired.values() if not column.parent],
    )


def _by_name(table: Relation) -> dict[str, Column]:
    """Returns the columns that the data has, each by its name before any masking."""
    present = (column for column in table.layout if not column.stand_in)
    return {table.hidden_headers.get(column.name, column.name): column for column in present}


def _pair(old: Column, new: Column, old_table: Relation) -> ColumnPair:
    """Returns the pair, under a placeholder if either side takes the name for data."""
    return ColumnPair(old.name if old.name in old_table.hidden_headers else new.name, old, new)


def _key(pairs: Sequence[ColumnPair], old: Batch, new: Batch) -> list[ColumnPair]:
    """Returns the columns of the first `unique_key` that both batches have in full."""
    by_new_name = {pair.new.name: pair for pair in pairs}
    by_old_name = {pair.old.name: pair for pair in pairs}
    for batch, by_name in ((new, by_new_name), (old, by_old_name)):
        for names in _keys_of(batch.suite):
            if not all(name in batch.table.columns for name in names):
                continue
            columns = [batch.table.columns[name] for name in names]
            own_names = dict.fromkeys(column.name for column in columns if not column.stand_in)
            if own_names and all(name in by_name for name in own_names):
                return [by_name[name] for name in own_names]
    return []


def _keys_of(suite: Suite) -> list[list[str]]:
    """Returns the columns of each key. Those that hold for all rows come first."""
    checks = [one for one in suite.checks if one.enabled and one.params.type_traits.identifies_rows]
    checks.sort(key=lambda check: check.where is not None)
    return [[*(check.by or ()), *check.params.needs()] for check in checks]
