"""Prints the public surface, one name a line. tests/surface.txt holds what has been promised."""

import inspect
import json
from importlib import import_module
from pathlib import Path

import typer

from dqgate.cli.app import build

MODULES = ["dqgate", "dqgate.checks", "dqgate.quality_metrics", "dqgate.testing"]
METHODS = {
    "Gate": "run verify require approve reject revoke status show backfill prune notify "
    "setup_catalog sync_catalog",
    "Run": "raise_if_blocked to_dict",
    "Report": "raise_if_failed to_dict to_json from_dict",
    "Suite": "load from_airflow to_dict",
}


def keywords(label, function):
    yield label
    for name in inspect.signature(function).parameters:
        if name != "self":
            yield f"{label}({name})"


def python_names():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            found, label = getattr(module, name), f"{module.__name__}.{name}"
            made_by_users = inspect.isfunction(found) or name in ("Gate", "Table")
            yield from keywords(label, found) if made_by_users else [label]
            for method in METHODS.get(name, "").split():
                yield from keywords(f"{label}.{method}", getattr(found, method))


def commands():
    return typer.main.get_command(build([])).commands


def flags():
    for name, command in commands().items():
        yield f"dqgate {name}"
        for option in command.params:
            yield from (f"dqgate {name} {flag}" for flag in option.opts if flag.startswith("--"))


def fields():
    for name in ("report", "suite"):
        schema = json.loads(
            (Path(__file__).parents[1] / f"docs/schemas/{name}.schema.json").read_text()
        )
        for owner, part in {"": schema, **schema.get("$defs", {})}.items():
            yield from (f"{name} {owner}.{field}" for field in part.get("properties", ()))


def routes():
    from dqgate import Gate
    from dqgate.web.access import Access
    from dqgate.web.app import create_app

    app = create_app(Gate(), Access(token="x" * 32))
    for path, methods in app.openapi()["paths"].items():
        yield from (f"{method.upper()} {path}" for method in methods)


def surface():
    return sorted({*python_names(), *flags(), *fields(), *routes()})


if __name__ == "__main__":
    print("\n".join(surface()))
