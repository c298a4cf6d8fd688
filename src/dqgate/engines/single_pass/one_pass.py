"""One pass over the blocks of a table, which counts conditions, and collects a key and totals."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from dqgate.blocks import ROWS_NOTED, Blocks, Task
from dqgate.engines.single_pass.arrays import has_many_words
from dqgate.engines.single_pass.conditions import BlockConditions, Views
from dqgate.engines.single_pass.key_blocks import KeyBlock, KeyStore, TooManyValues
from dqgate.engines.single_pass.number_totals import NumberTotals
from dqgate.engines.single_pass.threads import Threads
from dqgate.engines.single_pass.word_counts import WordCounts
from dqgate.expr import Expr
from dqgate.plan.scans import KeyScan

_MOST_WORDS = 1_000_000  # that are held at once, while a text's values are counted


class ManyWords(Exception):
    """Some columns of text seldom repeat a value. DuckDB is faster on those."""

    def __init__(self, positions: set[int]) -> None:
        self.positions = positions


@dataclass
class Tally:
    """What was found in some neighbouring rows."""

    counts: list[int]  # for each condition, the rows of which it is true
    first_rows: list[list[int]]  # and the numbers of the first of those
    rows: int = 0
    keys: list[KeyBlock] = field(default_factory=list)
    counts_by_file: dict[int, list[int]] = field(default_factory=dict)
    totals: dict[str, NumberTotals] = field(default_factory=dict)  # by the name of a view
    words: list[WordCounts] = field(default_factory=list)

    @classmethod
    def empty(cls, conditions: int) -> "Tally":
        return cls([0] * conditions, [[] for _ in range(conditions)])

    def extend(self, later: "Tally") -> None:
        """Adds what was found in the rows that follow."""
        for index, noted in enumerate(self.first_rows):
            self.counts[index] += later.counts[index]
            room = ROWS_NOTED - len(noted)
            noted += (self.rows + row for row in later.first_rows[index][:room])
        for file, counts in later.counts_by_file.items():
            before = self.counts_by_file.get(file, [0] * len(counts))
            self.counts_by_file[file] = list(map(operator.add, before, counts))
        for name, totals in later.totals.items():
            self.add_totals(name, totals)
        self.rows += later.rows
        self.keys += later.keys
        self.words += later.words

    def add_totals(self, name: str, totals: NumberTotals) -> None:
        self.totals[name] = self.totals[name] + totals if name in self.totals else totals


@dataclass
class Pass:
    """Decodes each block once. `key` becomes None if it has too many values to be packed."""

    blocks: Blocks
    views: Views  # those that the conditions and the key read
    conditions: Sequence[Expr]
    computed: Mapping[str, Expr]
    key: KeyScan | None
    key_store: KeyStore
    threads: Threads
    numbers: Sequence[str] = ()  # the views whose totals it takes
    text: str | None = None  # the view whose values it counts

    def __post_init__(self) -> None:
        self._total = Tally.empty(len(self.conditions))
        self._texts = {name: one.position for name, one in self.views.items() if one.kind == "text"}

    def run(self) -> Tally:
        """Returns the tally of all rows."""
        positions = sorted({view.position for view in self.views.values()})
        for tally in self.threads.map(self._tally_of, self.blocks.tasks(positions)):
            self._total.extend(tally)
            if not self.key:
                self._total.keys.clear()
            if self.text and sum(len(one.words) for one in self._total.words) > _MOST_WORDS:
                self._merge_words(self.text)
        return self._total

    def _tally_of(self, task: Task) -> Tally:
        tally = Tally.empty(len(self.conditions))
        for block in task.decode():
            if self.threads.is_stopping.is_set():
                break
            judged = BlockConditions(block, self.views, self.computed)
            if judged.rows:
                self._require_few_words(judged)
                self._count(judged, tally)
                self._keep_key(judged, tally)
                self._describe(judged, tally)
                tally.rows += judged.rows
        tally.counts_by_file[task.file] = tally.counts
        return tally

    def _require_few_words(self, block: BlockConditions) -> None:
        texts = self._texts.items()
        many = {at for name, at in texts if has_many_words(block.values(name).words, block.rows)}
        if many:
            raise ManyWords(many)

    def _count(self, block: BlockConditions, tally: Tally) -> None:
        for index, condition in enumerate(self.conditions):
            mask = block.rows_where(condition)
            count = block.rows * mask if isinstance(mask, bool) else int(np.count_nonzero(mask))
            tally.counts[index] += count
            # The total holds only rows from before this task, so they come first.
            room = ROWS_NOTED - len(tally.first_rows[index]) - len(self._total.first_rows[index])
            if count and room > 0:
                rows = np.arange(min(count, room)) if mask is True else np.flatnonzero(mask)[:room]
                tally.first_rows[index] += (rows + tally.rows).tolist()

    def _describe(self, block: BlockConditions, tally: Tally) -> None:
        for name in self.numbers:
            so_far = self._total.totals.get(name)
            needs_distinct = so_far is None or so_far.distinct is not None
            if totals := NumberTotals.of(block.values(name), needs_distinct):
                tally.add_totals(name, totals)
        if self.text:
            tally.words.append(WordCounts.of(block.values(self.text)))

    def _merge_words(self, name: str) -> None:
        merged = WordCounts.merged(self._total.words)
        if len(merged.words) > _MOST_WORDS / 2:
            raise ManyWords({self.views[name].position})
        self._total.words = [merged]

    def _keep_key(self, block: BlockConditions, tally: Tally) -> None:
        if not (key := self.key):
            return
        parts = [block.values(column.sql) for column in key.key]
        counted = block.rows_where(key.scope.where)
        try:
            tally.keys.append(self.key_store.keep(parts, counted))
        except TooManyValues:
            self.key = None
