"""YAML as plain data that remembers where each key and item was written.

Every scalar but `null` stays text as written, so `NO`, `0000123` and `1.10` survive. The models
turn text into a number or a flag where they want one.
"""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from dqgate.errors import Place, SuiteError, UsageError
from dqgate.suite.quick_yaml import quick_tree

MOST_BYTES = 2_000_000
MOST_NODES = 100_000  # with aliases expanded
MOST_CHARACTERS = 10_000_000  # with aliases expanded
MOST_DEPTH = 30
_TOO_DEEP = f"the YAML expands to more than {MOST_DEPTH} levels of nesting"
_SURROGATE = re.compile("[\ud800-\udfff]")


class PlacedDict(dict[str, Any]):
    """A mapping that knows where each of its keys was written."""

    def __init__(self) -> None:
        self.places: dict[Any, Place] = {}
        self.replaced: list[tuple[str, Place]] = []  # keys whose value a later repeat took
        self.bare: set[str] = set()  # keys whose value is a scalar without quotes


class PlacedList(list[Any]):
    """A list that knows where each of its items was written, by index."""

    def __init__(self) -> None:
        self.places: dict[Any, Place] = {}
        self.bare: set[int] = set()  # the indexes of the scalars without quotes

    def add(self, item: Any, place: Place | None) -> None:
        if place:
            self.places[len(self)] = place
        self.append(item)


def _too_large(place: Place) -> SuiteError:
    limits = f"{MOST_NODES:,} values or {MOST_CHARACTERS:,} characters"
    return SuiteError(f"the YAML expands to more than {limits}", place)


def places_in(node: object) -> dict[Any, Place]:
    """Returns the places of a node's keys or items. Data that comes from code has none."""
    return getattr(node, "places", {})


def is_bare(node: object, key: str | int) -> bool:
    """Returns whether a key's or an item's value was written in YAML without quotes."""
    return key in getattr(node, "bare", ())


def place_of(document: Any, path: Iterable[str | int]) -> Place | None:
    """Returns where the deepest part of the path that exists was written."""
    place = next(iter(places_in(document).values()), None)
    for step in path:
        if step not in places_in(document):
            break
        place = document.places[step]
        document = document[step]
    return place


def read_yaml(path: Path, label: str, keep_nulls: bool = False, allow_repeats: bool = False) -> Any:
    """Returns a file's content. `label` is its name in errors.

    In a list, `null` is text too, unless `keep_nulls`. A repeated key is an error, unless
    `allow_repeats`; its last value then holds.
    """
    try:
        if path.stat().st_size > MOST_BYTES:
            raise SuiteError(f"{label} is larger than {MOST_BYTES:,} bytes, the limit for YAML")
        text = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {label}: {error.strerror}") from None
    return parse_yaml(text, label, keep_nulls, allow_repeats)


def parse_yaml(
    text: bytes, label: str, keep_nulls: bool = False, allow_repeats: bool = False
) -> Any:
    """Returns the content of a YAML text. `read_yaml` describes the other arguments."""
    # ruamel is written in Python, and takes a third of a second for 500 checks.
    if tree := _quick_tree(text):
        with suppress(SuiteError):  # Each error is worded and placed from ruamel's nodes.
            return _Builder(label, keep_nulls, allow_repeats).build(tree, depth=0)
    return _parse_in_full(text, label, keep_nulls, allow_repeats)


def _parse_in_full(text: bytes, label: str, keep_nulls: bool, allow_repeats: bool) -> Any:
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        root = _composed(text, label)
    except MarkedYAMLError as error:
        raise _syntax_error(error, label) from None
    except YAMLError:
        message = "not valid YAML: save it as plain text in UTF-8"
        raise SuiteError(message, Place(label, 1, 1)) from None
    if root is None:
        return None
    return _Builder(label, keep_nulls, allow_repeats).build(root, depth=0)


def _syntax_error(error: Any, label: str) -> SuiteError:
    """Returns the parser's complaint at its place, with a hint where one helps."""
    # For some faults in a block of text, ruamel fills in the context alone.
    problem = error.problem if error.problem_mark else error.context
    mark = error.problem_mark or error.context_mark
    hint = ""
    if error.context_mark and error.context_mark.line != mark.line:
        hint = f" ({error.context} that starts on line {error.context_mark.line + 1})"
    if "'\\t'" in problem:
        hint += ". Indent with spaces, not tabs"
    return SuiteError(f"not valid YAML: {problem}{hint}", _place(label, mark))


# A process that checks batch after batch reads the same suite each time.
_quick_tree = lru_cache(maxsize=8)(quick_tree)


@lru_cache(maxsize=8)
def _composed(text: bytes, label: str) -> Any:
    """Returns ruamel's tree of nodes. The parser is slow, so it stops once it passes a limit."""
    from ruamel.yaml import YAML
    from ruamel.yaml.composer import Composer
    from ruamel.yaml.scanner import Scanner

    # The scanner looks far ahead through open brackets, so the depth is limited here already.
    class ShallowScanner(Scanner):
        def fetch_flow_collection_start(self, *kind: Any, **how: Any) -> None:
            if self.flow_level > MOST_DEPTH:
                raise SuiteError(_TOO_DEEP, _place(label, self.reader))
            super().fetch_flow_collection_start(*kind, **how)

    class CountingComposer(Composer):
        nodes = 0

        def compose_node(self, parent: Any, index: Any) -> Any:
            is_key = index is None and getattr(parent, "id", "") == "mapping"
            if not is_key:
                self.nodes += 1
            if self.nodes > MOST_NODES:
                raise _too_large(_place(label, parent.start_mark))
            return super().compose_node(parent, index)

    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = ShallowScanner
    yaml.Composer = CountingComposer
    try:
        # The parser warns of an anchor that is defined again, which is valid YAML.
        with warnings.catch_warnings(action="ignore"):
            return yaml.compose(text)
    except RecursionError:
        raise SuiteError(_TOO_DEEP, Place(label, 1, 1)) from None
    except (ValueError, OverflowError, AssertionError):
        message = "not valid YAML: no such character escape or %YAML version"
        raise SuiteError(message, Place(label, 1, 1)) from None


def _place(label: str, mark: Any) -> Place:
    return Place(label, mark.line + 1, mark.column + 1)


def _is_bare_scalar(node: Any) -> bool:
    return bool(node.id == "scalar" and not node.style)


class _Builder:
    """Turns a parser's nodes into plain data, and stops where aliases expand beyond the limits."""

    def __init__(self, label: str, keep_nulls: bool, allow_repeats: bool) -> None:
        self.label = label
        self.keep_nulls = keep_nulls
        self.allow_repeats = allow_repeats
        self.nodes = 0
        self.characters = 0

    def place(self, node: Any) -> Place:
        return _place(self.label, node.start_mark)

    def build(self, node: Any, depth: int) -> Any:
        self.nodes += 1
        if depth > MOST_DEPTH:
            raise SuiteError(_TOO_DEEP, self.place(node))
        if self.nodes > MOST_NODES or self.characters > MOST_CHARACTERS:
            raise _too_large(self.place(node))
        if node.id == "scalar":
            return None if str(node.tag).endswith(":null") else self.text(node)
        return self.mapping(node, depth) if node.id == "mapping" else self.sequence(node, depth)

    def text(self, node: Any) -> str:
        """Returns a scalar's text, with each pair of UTF-16 surrogates as one character."""
        self.characters += len(node.value)
        if not _SURROGATE.search(node.value):
            return str(node.value)
        try:  # JSON, which is YAML too, writes a rare character as two escapes.
            return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeError:
            raise SuiteError("the text holds half of a character", self.place(node)) from None

    def sequence(self, node: Any, depth: int) -> PlacedList:
        built = PlacedList()
        for index, item in enumerate(node.value):
            value = self.build(item, depth + 1)
            as_text = value is None and not self.keep_nulls  # as in `missing: [null]`
            built.append(item.value if as_text else value)
            built.places[index] = self.place(item)
            if _is_bare_scalar(item):
                built.bare.add(index)
        return built

    def mapping(self, node: Any, depth: int) -> PlacedDict:
        """Returns a mapping. Its own keys win over those that `<<` merges in."""
        built = PlacedDict()
        bases: list[Any] = []  # the mappings that `<<` merges in
        for key, value in node.value:
            if key.id != "scalar":
                raise SuiteError("a key must be a word; put text in quotes", self.place(key))
            if key.value == "<<":
                bases += value.value if value.id == "sequence" else [value]
                continue
            name = self.text(key)
            if name in built:
                first = built.places[name]
                if not self.allow_repeats:
                    raise SuiteError(f"key {name!r} repeats line {first.line}", self.place(key))
                built.replaced.append((name, first))
            built[name] = self.build(value, depth + 1)
            built.places[name] = self.place(key)
            if _is_bare_scalar(value):
                built.bare.add(name)
        for base in bases:
            merged = self.build(base, depth + 1)
            if not isinstance(merged, PlacedDict):
                raise SuiteError("<< takes a mapping", self.place(base))
            built.replaced += merged.replaced
            for name in [name for name in merged if name not in built]:
                built[name] = merged[name]
                built.places[name] = merged.places[name]
                built.bare |= merged.bare & {name}
        return built
