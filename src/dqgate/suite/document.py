"""YAML as plain data that remembers where each key and item was written.

Every scalar but `null` stays text as written, so `NO`, `0000123` and `1.10` survive. The models
turn text into a number or a flag where they want one.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dqgate.errors import Place, SuiteError, UsageError

MOST_BYTES = 2_000_000
MOST_NODES = 500_000  # with aliases expanded
MOST_DEPTH = 30


class Mapping(dict[str, Any]):
    def __init__(self) -> None:
        self.places: dict[Any, Place] = {}


class Sequence(list[Any]):
    def __init__(self) -> None:
        self.places: dict[Any, Place] = {}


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


def read_yaml(path: Path, label: str, keep_nulls: bool = False) -> Any:
    """In a list, `null` is text too, unless `keep_nulls`."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        if path.stat().st_size > MOST_BYTES:
            raise SuiteError(f"{label} is larger than {MOST_BYTES:,} bytes, the limit for YAML")
        root = YAML(typ="safe", pure=True).compose(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read {label}: {error.strerror}") from None
    except MarkedYAMLError as error:
        hint = ""
        if error.context_mark and error.context_mark.line != error.problem_mark.line:
            hint = f" ({error.context} that starts on line {error.context_mark.line + 1})"
        hint += ". Indent with spaces, not tabs" * ("'\\t'" in error.problem)
        place = _place(label, error.problem_mark)
        raise SuiteError(f"not valid YAML: {error.problem}{hint}", place) from None
    except (YAMLError, RecursionError):
        message = "not valid YAML: save it as plain text in UTF-8"
        raise SuiteError(message, Place(label, 1, 1)) from None
    return None if root is None else _Builder(label, keep_nulls).build(root, 0)


def _place(label: str, mark: Any) -> Place:
    return Place(label, mark.line + 1, mark.column + 1)


class _Builder:
    def __init__(self, label: str, keep_nulls: bool) -> None:
        self.label = label
        self.keep_nulls = keep_nulls
        self.nodes = 0

    def place(self, node: Any) -> Place:
        return _place(self.label, node.start_mark)

    def build(self, node: Any, depth: int) -> Any:
        self.nodes += 1
        if self.nodes > MOST_NODES or depth > MOST_DEPTH:
            limits = f"{MOST_NODES:,} values or {MOST_DEPTH} levels"
            raise SuiteError(f"the YAML expands to more than {limits}", self.place(node))
        if node.id == "scalar":
            return None if str(node.tag).endswith(":null") else node.value
        return self.mapping(node, depth) if node.id == "mapping" else self.sequence(node, depth)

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
            if key.value in built:
                first = built.places[key.value].line
                raise SuiteError(f"key {key.value!r} repeats line {first}", self.place(key))
            built[key.value] = self.build(value, depth + 1)
            built.places[key.value] = self.place(key)
        for base in bases:
            if not isinstance(merged := self.build(base, depth + 1), Mapping):
                raise SuiteError("<< takes a mapping", self.place(base))
            for name in [name for name in merged if name not in built]:
                built[name], built.places[name] = merged[name], merged.places[name]
        return built
