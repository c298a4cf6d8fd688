"""The narrowest simple pattern that all values of a text column match."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

_RUN = re.compile(r"([A-Z]+)|([a-z]+)|([0-9]+)|.", re.DOTALL)
_CLASSES = ("A-Z", "a-z", "0-9")
_MOST_RUNS = 9
_MOST_MARKS = 3
_MARKS = frozenset("-_.:/#+@=^$%*&|~")


@dataclass
class TextPattern:
    """A pattern that is widened as values arrive. A run is a stretch of one class, or one mark."""

    runs: list[tuple[str, int | None]] | None = None  # class and fixed length, while all agree
    classes: set[str] = field(default_factory=set)
    lengths: set[int] = field(default_factory=set)
    is_free_text: bool = False

    def widen(self, values: Iterable[str]) -> None:
        """Makes the pattern match these values too, or gives up on them as free text."""
        for value in values:
            runs: list[tuple[str, int | None]] = [
                (_CLASSES[run.lastindex - 1] if run.lastindex else run[0], len(run[0]))
                for run in _RUN.finditer(value)
            ]
            kinds = [kind for kind, _ in runs]
            if not self.lengths:
                self.runs = runs if len(runs) <= _MOST_RUNS else None
            elif self.runs and kinds == [kind for kind, _ in self.runs]:
                pairs = zip(runs, self.runs, strict=True)
                self.runs = [new if new == old else (new[0], None) for new, old in pairs]
            else:
                self.runs = None
            self.classes.update(kinds)
            self.lengths.add(len(value))
            marks = self.classes.difference(_CLASSES)
            if not value or len(marks) > _MOST_MARKS or not marks <= _MARKS:
                self.is_free_text = True
                return

    @property
    def regex(self) -> str | None:
        if self.is_free_text or not self.lengths:
            return None
        if self.runs:
            return "".join(
                f"[{kind}]{_times(length)}" if kind in _CLASSES else _escaped(kind)
                for kind, length in self.runs
            )
        length = min(self.lengths) if len(self.lengths) == 1 else None
        return self.characters + _times(length)

    @property
    def characters(self) -> str:
        """The class of all the characters seen, such as `[A-Z0-9]`."""
        known = [kind for kind in _CLASSES if kind in self.classes]
        marks = map(re.escape, sorted(self.classes.difference(_CLASSES)))
        return f"[{''.join([*known, *marks])}]"


def _escaped(mark: str) -> str:
    return f"\\{mark}" if mark in ".+^$*|" else mark


def _times(length: int | None) -> str:
    """Returns the quantifier for a fixed length, or for any length if it is None."""
    if length is None or length > 200:
        return "+"
    return "" if length == 1 else f"{{{length}}}"
