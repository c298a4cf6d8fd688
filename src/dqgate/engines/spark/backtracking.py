"""Tells whether an engine that backtracks, as Java's does, could take too long over a pattern.

Such an engine may try every path on which the pattern can read a text. So the pattern becomes an
automaton with a state for each of its characters (Glushkov's construction), and the paths through
it are counted. The count may be too high, and is never too low.
"""

from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from dqgate.engines.base import QueryError
from dqgate.engines.portable.patterns import CodePointRanges, PatternToken, tokens

_LONGEST_TEXT = 400
_MOST_STEPS = 1_000_000  # of this analysis
_PathCounts = dict[int, int]  # the number of paths for each state


def refuse_runaway(regex: str) -> None:
    """Raises `QueryError` if the pattern could take too long."""
    if may_run_away(regex):
        raise QueryError(
            "the pattern can match one text in too many ways for this engine, which tries each. "
            "Let no repeat match what its neighbour does: `[^,]*,` for `.*,`, `a+` for `(a+)+`",
            may_quote_data=False,
        )


@lru_cache(maxsize=512)
def may_run_away(regex: str) -> bool:
    """Returns False only if the pattern is shown to have few paths through any text."""
    # With `bool`, all texts that reach any state are merged, which is quick and rough. With
    # `frozenset`, only those that reach the same states are, which is slow and close.
    for merge_key in (bool, frozenset):
        with suppress(_TooIntricate, RecursionError):
            if _Automaton(regex).has_few_paths(merge_key):
                return False
    return True


class _TooIntricate(Exception):
    """The analysis itself would take too long."""


class _Fragment(NamedTuple):
    """A part of the pattern, as its paths."""

    empty: int  # the number of paths that read no text
    first: _PathCounts  # the paths from its start to each state that reads its first character
    last: _PathCounts  # the paths to its end from each state that reads its last character


_EMPTY_FRAGMENT = _Fragment(1, {}, {})


class _Automaton:
    """The states of a pattern. State 0 is the start.

    The methods that parse take the index of a token, and return a fragment and the next index.
    """

    def __init__(self, regex: str) -> None:
        self._tokens = [*tokens(regex), PatternToken("close", ")")]
        self._steps = 0
        self._reads: list[CodePointRanges] = []  # the characters that each state reads
        self._follows: list[Counter[int]] = []  # the paths from each state to each next one
        start = self._new_state(())
        pattern, _ = self._parse_group(0)
        begun = self._concatenate(start, pattern)
        end = self._new_state(())
        self._concatenate(begun, end)

    def has_few_paths(self, merge_key: Callable[[_PathCounts], Hashable]) -> bool:
        """Follows all texts, a character at a time, and returns whether the paths stay few.

        Of the texts with one `merge_key`, only the highest count for each state is kept.
        """
        states_by_character = self._states_by_character()
        highest: dict[Hashable, _PathCounts] = {}
        grown = [{0: 1}]
        for length in range(_LONGEST_TEXT):
            changed = {}
            for paths in grown:
                tried = self._step(paths)
                if max(tried.values(), default=0) > _most_paths(length):
                    return False
                self._spend(len(states_by_character))
                for states in states_by_character:
                    onward = {state: tried[state] for state in tried.keys() & states}
                    key = merge_key(onward)
                    known = highest.setdefault(key, {})
                    for state, count in onward.items():
                        if count > known.get(state, 0):
                            known[state] = count
                            changed[key] = known
            grown = [dict(paths) for paths in changed.values()]
        return True

    def _step(self, paths: _PathCounts) -> Counter[int]:
        """Returns the paths to each state that is tried on the next character."""
        tried: Counter[int] = Counter()
        for state, count in paths.items():
            self._spend(len(self._follows[state]))
            for following, links in self._follows[state].items():
                tried[following] += count * links
        return tried

    def _states_by_character(self) -> list[set[int]]:
        """Returns, for each kind of character that the pattern tells apart, who reads it."""
        classes = set(self._reads)
        samples = {low for ranges in classes for low, _ in ranges}
        self._spend(len(samples) * len(classes) // 10)
        kinds = {
            frozenset(ranges for ranges in classes if _contains(ranges, point)) for point in samples
        }
        return [
            {state for state, ranges in enumerate(self._reads) if ranges in kind} for kind in kinds
        ]

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise _TooIntricate

    def _new_state(self, reads: CodePointRanges) -> _Fragment:
        state = len(self._reads)
        self._reads.append(reads)
        self._follows.append(Counter())
        return _Fragment(0, {state: 1}, {state: 1})

    def _concatenate(self, left: _Fragment, right: _Fragment) -> _Fragment:
        """Links the last states of `left` to the first of `right`, and returns the two as one."""
        self._spend(1 + len(left.last) * len(right.first))
        for state, leaving in left.last.items():
            for following, entering in right.first.items():
                self._follows[state][following] += leaving * entering
        return _Fragment(
            empty=left.empty * right.empty,
            first=_add(left.first, right.first, times=left.empty),
            last=_add(right.last, left.last, times=right.empty),
        )

    def _parse_group(self, at: int) -> tuple[_Fragment, int]:
        """Parses alternatives, up to and with their closing bracket."""
        group = _Fragment(0, {}, {})
        while True:
            branch = _EMPTY_FRAGMENT
            while self._tokens[at].kind not in ("bar", "close"):
                fragment, at = self._parse_repeat(at)
                branch = self._concatenate(branch, fragment)
            group = _Fragment(
                empty=group.empty + branch.empty,
                first=_add(group.first, branch.first),
                last=_add(group.last, branch.last),
            )
            if self._tokens[at].kind == "close":
                return group, at + 1
            at += 1

    def _parse_atom(self, at: int) -> tuple[_Fragment, int]:
        """Parses a group, a character or an anchor."""
        token = self._tokens[at]
        if token.kind == "open":
            return self._parse_group(at + 1)
        if token.kind == "character":
            return self._new_state(token.ranges), at + 1
        return _EMPTY_FRAGMENT, at + 1

    def _parse_repeat(self, at: int) -> tuple[_Fragment, int]:
        """Parses an atom and any repeat after it, which becomes so many copies of the atom."""
        atom, end = self._parse_atom(at)
        if self._tokens[end].kind != "repeat":
            return atom, end
        least, most = _repeat_bounds(self._tokens[end].text)
        copies = [atom]
        while len(copies) < (least if most is None else most):
            copies.append(self._parse_atom(at)[0])
        if most is None:  # The last copy loops.
            self._concatenate(copies[-1], copies[-1])
        whole = _EMPTY_FRAGMENT
        for index in reversed(range(len(copies))):
            whole = self._concatenate(copies[index], whole)
            if index >= least:  # The copies from here on may be left out.
                whole = whole._replace(empty=whole.empty + 1)
        return whole, end + 1


def _most_paths(length: int) -> int:
    """Returns a limit that allows four `.*` in a row, and nothing that doubles with the length."""
    return (length + 60) ** 3 // 2


def _repeat_bounds(repeat: str) -> tuple[int, int | None]:
    """Returns the least and the most times of a repeat such as `+` or `{2,5}`. None is no limit."""
    counts = {"*": "0,", "+": "1,", "?": "0,1"}.get(repeat, repeat.strip("{}")).split(",")
    return int(counts[0]), int(counts[-1]) if counts[-1] else None


def _add(paths: _PathCounts, more: _PathCounts, times: int = 1) -> _PathCounts:
    total = dict(paths)
    if times:
        for state, count in more.items():
            total[state] = total.get(state, 0) + count * times
    return total


def _contains(ranges: CodePointRanges, point: int) -> bool:
    return any(low <= point <= high for low, high in ranges)
