"""Finds a suite by name, and merges it over the suites that it extends."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from dqgate.errors import Place, SuiteError
from dqgate.suite import document
from dqgate.suite.document import place_of, places_in
from dqgate.suite.faults import explain
from dqgate.suite.model import Suite, SuiteLike
from dqgate.suite.reading import in_full
from dqgate.wording import closest

PROJECT_FILE = "dqgate.yaml"
MOST_EXTENDS = 20
_BUILT_IN = Path(__file__).with_name("builtin")
_PREFIX = "builtin:"


class Found(NamedTuple):
    path: Path
    label: str


def project_root() -> Path:
    here = Path.cwd()
    return next((f for f in (here, *here.parents) if (f / PROJECT_FILE).is_file()), here)


def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def find(name: str, extended_by: Found | None = None, place: Place | None = None) -> Found:
    """A path, else a suite of the project, else a built-in one."""
    own = project_root() / "dq" / "suites"
    if not name.startswith(_PREFIX):
        folder = extended_by.path.parent if extended_by else Path()
        beside = [folder / f"{name}.yaml"] if extended_by else []
        for path in (
            folder / os.path.expanduser(name),
            *beside,
            own / f"{name}.yaml",
            own / f"{name}.yml",
        ):
            # dq/suites/eod_prices.yaml may extend `eod_prices`, and then means the built-in one.
            is_itself = extended_by and path.resolve() == extended_by.path.resolve()
            if os.path.isfile(path) and not (is_itself and name in built_in_names()):
                return Found(path, name if path == Path(name) else os.path.relpath(path))
    short = name.removeprefix(_PREFIX)
    if short in built_in_names():
        return Found(_BUILT_IN / f"{short}.yaml", _PREFIX + short)
    if Path(name).suffix or os.sep in name:
        raise SuiteError(f"no such suite file: {name}", place)
    known = [*built_in_names(), *(path.stem for path in own.glob("*.y*ml"))]
    raise SuiteError(f"no suite named {name!r}. {closest(short, known)}", place)


def load(suite: SuiteLike) -> Suite:
    if isinstance(suite, Suite):
        return suite
    chain: list[Found] = []
    if isinstance(suite, Mapping):
        content = _resolved(suite, chain)
    elif isinstance(suite, str | os.PathLike):
        content = _read(find(os.fspath(suite)), chain)
    else:
        raise SuiteError(
            f"a suite is a name, a path, a dict or a Suite, not {type(suite).__name__}"
        )
    try:
        loaded = Suite.model_validate(content)
    except ValidationError as error:
        raise explain(error, content, placed=not isinstance(suite, Mapping)) from None
    except UnicodeEncodeError:  # pydantic cannot word a fault that quotes it
        raise SuiteError("the suite's text holds half of a character") from None
    if not isinstance(suite, Mapping):
        loaded._origin, loaded._text = chain[0].label, chain[0].path.read_bytes()
        loaded._files = tuple(f.path.resolve() for f in chain if f.path.parent != _BUILT_IN)
    return loaded


def _read(found: Found, chain: list[Found]) -> Mapping[str, Any]:
    content = document.read_yaml(*found)
    if not isinstance(content, Mapping) or not content:
        message = "a suite is a mapping with suite_version and checks"
        raise SuiteError(message, Place(found.label, 1, 1))
    chain.append(found)
    return _resolved(content, chain)


def _resolved(content: Mapping[str, Any], chain: list[Found]) -> Mapping[str, Any]:
    _refuse_repeated_names(content.get("checks"))
    if "extends" not in content:
        return content
    name, place = content["extends"], place_of(content, ["extends"])
    if not isinstance(name, str | os.PathLike):
        raise SuiteError("extends takes one name or path", place)
    parent = find(os.fspath(name), chain[-1] if chain else None, place)
    if any(parent.path.resolve() == link.path.resolve() for link in chain):
        circle = " > ".join(link.label for link in [*chain, parent])
        raise SuiteError(f"the suites extend each other: {circle}", place)
    if len(chain) > MOST_EXTENDS:
        raise SuiteError(f"extends goes more than {MOST_EXTENDS} suites deep", place)
    merged = _merged(_read(parent, chain), content, ())
    del merged["extends"]
    merged.places.pop("extends", None)
    if "suite_version" not in content:  # a changed suite must not pass for its parent
        raise SuiteError("suite_version is missing: a suite does not inherit it", place)
    return merged  # type: ignore[no-any-return]


def _names(checks: Any) -> list[Any]:
    names = [check.get("name") if isinstance(check, Mapping) else None for check in checks]
    return [name if isinstance(name, str) else None for name in names]


def _refuse_repeated_names(checks: Any) -> None:
    seen = set()
    for index, name in enumerate(_names(checks) if isinstance(checks, list | tuple) else ()):
        if name and name in seen:
            raise SuiteError(
                f"two checks are named {name!r}. Give each its own name, and say `type:`",
                places_in(checks).get(index),
            )
        seen.add(name)


def _merged(parent: Any, child: Any, path: tuple[str, ...]) -> Any:
    if path == ("checks",) and isinstance(parent, list) and isinstance(child, list | tuple):
        return _merged_checks(parent, child)
    if path[-2:-1] == ("columns",) and child is not None:
        parent, child = in_full(parent), in_full(child)
    if path == ("calendar",) and isinstance(parent, str):
        parent = {"base": parent}  # so that a suite can correct the calendar that it inherits
    if not (isinstance(parent, Mapping) and isinstance(child, Mapping)):
        return child
    merged = document.Mapping()
    merged.update(parent)
    merged.places = places_in(parent) | places_in(child)
    for key, value in child.items():
        if key not in parent:
            merged[key] = value
        elif value is None:  # `max: null` takes back what the parent set
            del merged[key]
            merged.places.pop(key, None)
        else:
            merged[key] = _merged(parent[key], value, (*path, key))
    return merged


def _merged_checks(parent: list[Any], child: Any) -> document.Sequence:
    merged = document.Sequence()
    merged.extend(parent)
    merged.places = dict(places_in(parent))
    inherited = {name: index for index, name in enumerate(_names(parent)) if name}
    for position, (name, check) in enumerate(zip(_names(child), child, strict=True)):
        if name in inherited:
            index = inherited[name]
            merged[index] = _merged(parent[index], check, ("checks", name))
        else:
            index = len(merged)
            merged.append(check)
        if position in places_in(child):
            merged.places[index] = child.places[position]
    return merged
