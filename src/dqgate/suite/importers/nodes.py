"""Another tool's file as plain data, with errors that point into it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from dqgate.checks.params import as_number
from dqgate.errors import Place, SuiteError
from dqgate.suite.document import places_in, read_yaml
from dqgate.wording import closest

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _whole_characters(value: object) -> str:
    """Returns the value as text, joining the two escapes in which JSON writes a rare character."""
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


@dataclass(frozen=True)
class Node:
    """A value, the key that it stands under, and its place in the file.

    Looking up an absent key gives a node whose value is None, and which is false. Asking for the
    wrong shape, such as the text of a list, raises a `SuiteError` at the node's place.
    """

    value: Any
    key: str
    place: Place | None = None

    @classmethod
    def read(cls, file: str, allow_repeats: bool = False) -> "Node":
        content = read_yaml(Path(file), file, keep_nulls=True, allow_repeats=allow_repeats)
        return cls(content, "the file", Place(file, 1, 1))

    def __bool__(self) -> bool:
        return self.value is not None

    def __contains__(self, key: str) -> bool:
        return key in self._mapping()

    def __getitem__(self, key: str) -> "Node":
        return Node(self._mapping().get(key), key, places_in(self.value).get(key, self.place))

    def __iter__(self) -> Iterator["Node"]:
        if self and not isinstance(self.value, list | tuple):
            raise self.fault(f"{self.key} must be a list, such as [a, b]")
        for index, item in enumerate(self.value or ()):
            place = places_in(self.value).get(index, self.place)
            yield Node(item, f"each entry of {self.key}", place)

    def _mapping(self) -> Mapping[str, Any]:
        if self and not isinstance(self.value, Mapping):
            raise self.fault(f"{self.key} must be a mapping, such as {{key: value}}")
        return self.value or {}

    def fault(self, message: str) -> SuiteError:
        """Returns an error that points at this node."""
        return SuiteError(message, self.place)

    def entries(self) -> dict[str, "Node"]:
        return {_whole_characters(key): self[key] for key in self._mapping()}

    def replaced(self) -> Iterator["Node"]:
        """Yields each key, at any depth, whose value was lost to a later repeat of the key."""
        for key, place in getattr(self.value, "replaced", ()):
            yield Node(None, key, place)
        if isinstance(self.value, Mapping):
            for child in self.entries().values():
                yield from child.replaced()
        elif isinstance(self.value, list):
            for child in self:
                yield from child.replaced()

    def refuse_others(self, known: tuple[str, ...], word: str = "key") -> None:
        """Raises `SuiteError` at the first key that is not known."""
        for key, entry in self.entries().items():
            if key not in known:
                raise entry.fault(f"unknown {word} {key!r}. {closest(key, known)}")

    @property
    def text(self) -> str:
        if not self:
            raise self.fault(f"{self.key} is missing")
        if not isinstance(self.value, str | int | float | Decimal | date):
            raise self.fault(f"{self.key} must be one piece of text")
        return _whole_characters(self.value)

    def text_or(self, default: str = "") -> str:
        return self.text if self else default

    @property
    def texts(self) -> list[str]:
        """Returns the texts of a list, or the one text that stands in place of a list."""
        return [self.text] if isinstance(self.value, str) else [item.text for item in self]

    @property
    def number(self) -> Decimal:
        if (number := as_number(self.text)) is None:
            raise self.fault(f"{self.key} must be a number, not {self.text!r}")
        return number

    def flag(self, default: bool = False) -> bool:
        flag = _FLAGS.get(self.text.lower()) if self else default
        if flag is None:
            raise self.fault(f"{self.key} must be true or false, not {self.text!r}")
        return flag
