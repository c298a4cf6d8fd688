"""Prints the public surface, one name a line. tests/surface.txt holds what has been promised."""

import dataclasses
import inspect
import json
from enum import Enum
from importlib import import_module
from pathlib import Path

import typer

from dqgate.cli.app import build

MODULES = ["dqgate", "dqgate.checks", "dqgate.quality_metrics", "dqgate.testing"]
METHODS = {
    "Gate": "run verify require approve reject revoke status show backfill prune notify "
    "setup_catalog sync_catalog waive waivers audit accept",
    "Acceptance": "to_dict",
    "Waiver": "to_dict",
    "Run": "raise_if_blocked to_dict",
    "Runs": "raise_if_blocked to_dict",
    "Report": "raise_if_failed to_dict to_json from_dict",
    "Suite": "load from_airflow to_dict",
}

# What a plugin reaches through its `Context`. The other members of these two classes are internal.
REACHED = {
    "batch": ("dqgate.columns", "Relation", "name columns layout"),
    "calendar": ("dqgate.calendars", "Calendar", "name is_open open_days lag earliest_within"),
}


def keywords(label, function):
    """Yields a function's label, and one line for each of its parameters."""
    yield label
    for name in inspect.signature(function).parameters:
        if name != "self":
            yield f"{label}({name})"


def python_names():
    """Yields the exported names, with the keywords of what users call."""
    for module in map(import_module, MODULES):
        for name in module.__all__:
            found, label = getattr(module, name), f"{module.__name__}.{name}"
            made_by_users = inspect.isfunction(found) or name in ("Gate", "Table")
            yield from keywords(label, found) if made_by_users else [label]
            for method in METHODS.get(name, "").split():
                yield from keywords(f"{label}.{method}", getattr(found, method))


def positional(label, function):
    """Returns a function's parameters with their positions.

    Plugins override these methods and build these values, so the order is promised too.
    """
    names = [name for name in inspect.signature(function).parameters if name != "self"]
    return [f"{label}({position}: {name})" for position, name in enumerate(names)]


def members(label, found, only=None):
    """Yields the public members that a class has from dqgate's own code, or `only` those listed."""
    own = [base for base in found.__mro__ if base.__module__.startswith("dqgate.")]
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    if issubclass(found, Enum):
        names = set(found.__members__)
    for name in only or names - {"model_config"}:
        if name in names and (not name.startswith("_") or name == "__getitem__"):
            yield f"{label}.{name}"
            if inspect.isroutine(member := getattr(found, name, None)):
                yield from positional(f"{label}.{name}", member)


def plugin_names():
    """Yields the members of the classes that a check type of a plugin can use."""
    checks = import_module("dqgate.checks")
    for name in checks.__all__:
        found, label = getattr(checks, name), f"dqgate.checks.{name}"
        if inspect.isclass(found):
            yield from members(label, found)
            if dataclasses.is_dataclass(found) or issubclass(found, tuple):
                yield from positional(label, found)
    for name, (module, kind, listed) in REACHED.items():
        found = getattr(import_module(module), kind)
        yield from members(f"dqgate.checks.Context.{name}", found, listed.split())


def commands():
    """Returns the commands of the command line, by name."""
    return typer.main.get_command(build([])).commands


def flags():
    for name, command in commands().items():
        yield f"dqgate {name}"
        for option in command.params:
            yield from (f"dqgate {name} {flag}" for flag in option.opts if flag.startswith("--"))


def fields():
    """Yields the fields of reports and suites, from their JSON Schemas."""
    for name in ("report", "suite"):
        schema = json.loads(
            (Path(__file__).parents[1] / f"docs/schemas/{name}.schema.json").read_text()
        )
        for owner, part in {"": schema, **schema.get("$defs", {})}.items():
            yield from (f"{name} {owner}.{field}" for field in part.get("properties", ()))


def routes():
    """Yields the method and the path of each route of the JSON API."""
    from dqgate.gate.service import GateService
    from dqgate.web.access import Access
    from dqgate.web.app import create_app

    app = create_app(GateService(), Access(token="x" * 32))
    for path, methods in app.openapi()["paths"].items():
        yield from (f"{method.upper()} {path}" for method in methods)


def surface():
    return sorted({*python_names(), *plugin_names(), *flags(), *fields(), *routes()})


if __name__ == "__main__":
    print("\n".join(surface()))
