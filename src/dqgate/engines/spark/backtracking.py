"""Whether an engine that backtracks, as Java's does, could take too long over a pattern.

Such an engine may try every way in which the pattern can read a text. So the pattern becomes an
automaton with a state for each of its characters, and the ways through it are counted. The count
may be too high, and is never too low.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from dqgate.engines.base import QueryError
from dqgate.engines.portable.patterns import Spans, tokens

_LONGEST_TEXT = 400
_MOST_WORK = 1_000_000  # steps of this analysis
_Ways = dict[int, int]  # for each state


def _most_ways(length: int) -> int:
    """Enough for four `.*` in a row, and too few for anything that doubles."""
    return (length + 60) ** 3 // 2


class _TooIntricate(Exception):
    pass


class _Piece(NamedTuple):
    empty: int  # the ways in which it matches no text
    first: _Ways
    last: _Ways


_NOTHING = _Piece(1, {}, {})


def _sum(ways: _Ways, more: _Ways, times: int = 1) -> _Ways:
    return ways | {state: ways.get(state, 0) + n * times for state, n in more.items() if times}


class _Automaton:
    def __init__(self, regex: str) -> None:
        self.tokens: list[tuple[str, Any]] = [*tokens(regex), ("close", ")")]
        self.work = 0
        self.reads: list[Spans] = []
        self.follows: list[Counter[int]] = []
        start = self._state(())
        self._joined(self._joined(start, self._group(0)[0]), self._state(()))

    def _spend(self, steps: int) -> None:
        self.work += steps
        if self.work > _MOST_WORK:
            raise _TooIntricate

    def _state(self, reads: Spans) -> _Piece:
        self.reads.append(reads)
        self.follows.append(Counter())
        alone = {len(self.reads) - 1: 1}
        return _Piece(0, alone, alone)

    def _joined(self, left: _Piece, right: _Piece) -> _Piece:
        self._spend(1 + len(left.last) * len(right.first))
        for state, ways in left.last.items():
            self.follows[state].update({after: ways * n for after, n in right.first.items()})
        first = _sum(left.first, right.first, left.empty)
        return _Piece(left.empty * right.empty, first, _sum(right.last, left.last, right.empty))

    def _group(self, at: int) -> tuple[_Piece, int]:
        """The alternatives from this token on, and the token after their closing bracket."""
        empty, first, last = 0, Counter[int](), Counter[int]()
        while True:
            branch = _NOTHING
            while self.tokens[at][0] not in ("bar", "close"):
                piece, at = self._repeated(at)
                branch = self._joined(branch, piece)
            empty += branch.empty
            first.update(branch.first)
            last.update(branch.last)
            at += 1
            if self.tokens[at - 1][0] == "close":
                return _Piece(empty, dict(first), dict(last)), at

    def _atom(self, at: int) -> tuple[_Piece, int]:
        kind, value = self.tokens[at]
        if kind == "open":
            return self._group(at + 1)
        return self._state(value) if kind == "single" else _NOTHING, at + 1

    def _repeated(self, at: int) -> tuple[_Piece, int]:
        piece, end = self._atom(at)
        if self.tokens[end][0] != "repeat":
            return piece, end
        written = self.tokens[end][1]
        counts = {"*": "0,", "+": "1,", "?": "0,1"}.get(written, written[1:-1]).split(",")
        least = int(counts[0])
        copies = [piece, *(self._atom(at)[0] for _ in range(1, int(counts[-1] or least)))]
        if not counts[-1]:
            self._joined(copies[-1], copies[-1])
        whole = _NOTHING
        for index, copy in reversed(list(enumerate(copies))):
            whole = self._joined(copy, whole)
            whole = whole._replace(empty=whole.empty + (index >= least))
        return whole, end + 1

    def _letters(self) -> list[set[Spans]]:
        """Each kind of character that the pattern tells apart, as the classes that hold it."""
        classes = set(self.reads)
        points = {low for spans in classes for low, _ in spans}
        self._spend(len(points) * len(classes) // 10)
        kinds = {
            frozenset(spans for spans in classes if any(a <= point <= b for a, b in spans))
            for point in points
        }
        return [set(kind) for kind in kinds]

    def has_few_ways(self, alike: Callable[[_Ways], Hashable]) -> bool:
        """Of the texts that are `alike`, only the highest count for each state is kept."""
        letters = [
            {state for state, spans in enumerate(self.reads) if spans in kind}
            for kind in self._letters()
        ]
        highest: dict[Hashable, _Ways] = {}
        grown = [{0: 1}]
        for length in range(_LONGEST_TEXT):
            changed = {}
            for ways in grown:
                tried = Counter[int]()
                for state, count in ways.items():
                    self._spend(len(self.follows[state]))
                    for after, n in self.follows[state].items():
                        tried[after] += count * n
                if max(tried.values(), default=0) > _most_ways(length):
                    return False
                self._spend(len(letters))
                for states in letters:
                    onward = {state: tried[state] for state in tried.keys() & states}
                    known = highest.setdefault(key := alike(onward), {})
                    if more := {s: n for s, n in onward.items() if n > known.get(s, 0)}:
                        known |= more
                        changed[key] = known
            grown = [dict(ways) for ways in changed.values()]
        return True


@lru_cache(maxsize=512)
def may_run_away(regex: str) -> bool:
    # To take all texts as alike is the quick count, and to tell them by their states the close one.
    for alike in (bool, frozenset):
        with suppress(_TooIntricate, RecursionError):
            if _Automaton(regex).has_few_ways(alike):
                return False
    return True


def refuse_runaway(regex: str) -> None:
    if may_run_away(regex):
        raise QueryError(
            "the pattern can match one text in too many ways for this engine, which tries each. "
            "Let no repeat match what its neighbour does: `[^,]*,` for `.*,`, `a+` for `(a+)+`",
            False,
        )
