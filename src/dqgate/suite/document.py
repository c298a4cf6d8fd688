"""YAML as plain data that remembers where each key and item was written.

Every scalar but `null` stays text as written, so `NO`, `0000123` and `1.10` survive. The models
turn text into a number or a flag where they want one.
"""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dqgate.errors import Place, SuiteError, UsageError

MOST_BYTES = 2_000_000
MOST_NODES = 100_000  # with aliases expanded
MOST_CHARACTERS = 10_000_000  # likewise
MOST_DEPTH = 30
_TOO_DEEP = f"the YAML expands to more than {MOST_DEPTH} levels of nesting"
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


class Mapping(dict[str, Any]):
    def __init__(self) -> None:
        self.places: dict[Any, Place] = {}
        self.replaced: list[tuple[str, Place]] = []  # keys whose value a later repeat took


class Sequence(list[Any]):
    def __init__(self) -> None:
        self.places: dict[Any, Place] = {}


def _too_much(place: Place) -> SuiteError:
    limits = f"{MOST_NODES:,} values or {MOST_CHARACTERS:,} characters"
    return SuiteError(f"the YAML expands to more than {limits}", place)


def places_in(node: object) -> dict[Any, Place]:
    return getattr(node, "places", {})


def place_of(document: Any, path: Iterable[str | int]) -> Place | None:
    """Where the deepest part of the path that exists was written."""
    place = next(iter(places_in(document).values()), None)
    for step in path:
        if step not in places_in(document):
            break
        place, document = document.places[step], document[step]
    return place


def read_yaml(path: Path, label: str, keep_nulls: bool = False, allow_repeats: bool = False) -> Any:
    """In a list, `null` is text too, unless `keep_nulls`.

    A repeated key is an error. With `allow_repeats`, its last value holds.
    """
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        if path.stat().st_size > MOST_BYTES:
            raise SuiteError(f"{label} is larger than {MOST_BYTES:,} bytes, the limit for YAML")
        root = _composed(path.read_bytes(), label)
    except OSError as error:
        raise UsageError(f"cannot read {label}: {error.strerror}") from None
    except MarkedYAMLError as error:
        hint = ""
        if error.context_mark and error.context_mark.line != error.problem_mark.line:
            hint = f" ({error.context} that starts on line {error.context_mark.line + 1})"
        hint += ". Indent with spaces, not tabs" * ("'\\t'" in error.problem)
        place = _place(label, error.problem_mark)
        raise SuiteError(f"not valid YAML: {error.problem}{hint}", place) from None
    except YAMLError:
        message = "not valid YAML: save it as plain text in UTF-8"
        raise SuiteError(message, Place(label, 1, 1)) from None
    return None if root is None else _Builder(label, keep_nulls, allow_repeats).build(root, 0)


def _composed(text: bytes, label: str) -> Any:
    """The parser is slow, so it is stopped as soon as it passes a limit."""
    from ruamel.yaml import YAML
    from ruamel.yaml.composer import Composer
    from ruamel.yaml.scanner import Scanner

    class ShallowScanner(Scanner):  # it looks far ahead through open brackets
        def fetch_flow_collection_start(self, *kind: Any, **how: Any) -> None:
            if self.flow_level > MOST_DEPTH:
                raise SuiteError(_TOO_DEEP, _place(label, self.reader))
            super().fetch_flow_collection_start(*kind, **how)

    class CountingComposer(Composer):
        nodes = 0

        def compose_node(self, parent: Any, index: Any) -> Any:
            self.nodes += index is not None or getattr(parent, "id", "") != "mapping"  # no keys
            if self.nodes > MOST_NODES:
                raise _too_much(_place(label, parent.start_mark))
            return super().compose_node(parent, index)

    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Composer = ShallowScanner, CountingComposer
    try:
        with warnings.catch_warnings(action="ignore"):  # of an anchor used again, which is valid
            return yaml.compose(text)
    except RecursionError:
        raise SuiteError(_TOO_DEEP, Place(label, 1, 1)) from None
    except (ValueError, OverflowError, AssertionError):
        message = "not valid YAML: no such character escape or %YAML version"
        raise SuiteError(message, Place(label, 1, 1)) from None


def _place(label: str, mark: Any) -> Place:
    return Place(label, mark.line + 1, mark.column + 1)


class _Builder:
    def __init__(self, label: str, keep_nulls: bool, allow_repeats: bool) -> None:
        self.label = label
        self.keep_nulls = keep_nulls
        self.allow_repeats = allow_repeats
        self.nodes = self.characters = 0

    def place(self, node: Any) -> Place:
        return _place(self.label, node.start_mark)

    def build(self, node: Any, depth: int) -> Any:
        self.nodes += 1
        if depth > MOST_DEPTH:
            raise SuiteError(_TOO_DEEP, self.place(node))
        if self.nodes > MOST_NODES or self.characters > MOST_CHARACTERS:
            raise _too_much(self.place(node))
        if node.id == "scalar":
            return None if str(node.tag).endswith(":null") else self.text(node)
        return self.mapping(node, depth) if node.id == "mapping" else self.sequence(node, depth)

    def text(self, node: Any) -> str:
        self.characters += len(node.value)
        if not _HALF_A_CHARACTER.search(node.value):
            return str(node.value)
        try:  # JSON, which is YAML too, writes a rare character as two escapes
            return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeError:
            raise SuiteError("the text holds half of a character", self.place(node)) from None

    def sequence(self, node: Any, depth: int) -> Sequence:
        built = Sequence()
        for index, item in enumerate(node.value):
            value = self.build(item, depth + 1)
            as_text = value is None and not self.keep_nulls  # as in `missing: [null]`
            built.append(item.value if as_text else value)
            built.places[index] = self.place(item)
        return built

    def mapping(self, node: Any, depth: int) -> Mapping:
        built = Mapping()
        bases: list[Any] = []
        for key, value in node.value:
            if key.id != "scalar":
                raise SuiteError("a key must be a word; put text in quotes", self.place(key))
            if key.value == "<<":
                bases += value.value if value.id == "sequence" else [value]
                continue
            if (name := self.text(key)) in built:
                first = built.places[name]
                if not self.allow_repeats:
                    raise SuiteError(f"key {name!r} repeats line {first.line}", self.place(key))
                built.replaced.append((name, first))
            built[name] = self.build(value, depth + 1)
            built.places[name] = self.place(key)
        for base in bases:
            if not isinstance(merged := self.build(base, depth + 1), Mapping):
                raise SuiteError("<< takes a mapping", self.place(base))
            built.replaced += merged.replaced
            for name in [name for name in merged if name not in built]:
                built[name], built.places[name] = merged[name], merged.places[name]
        return built
