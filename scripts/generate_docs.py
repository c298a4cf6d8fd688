"""Writes the check reference and the JSON Schemas from the models. A test holds them current."""

import inspect
import json
from pathlib import Path

from pydantic.fields import FieldInfo

from dqgate.checks.base import Check
from dqgate.checks.builtin.guards import GUARDS
from dqgate.checks.registry import BUILT_IN
from dqgate.reports.model import report_schema
from dqgate.suite.schema import suite_schema

DOCS = Path(__file__).parents[1] / "docs"
INTRODUCTION = """# Check reference

<!-- Written by `make docs` from the check classes. Edit those, not this page. -->

Each type lists its default severity, its dimension, and the [options](suites.md#options-of-a-check)
that it takes. Row checks pass over [missing and unreadable values](missing-data.md).
"""


def default_of(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default is None else f"`{str(field.default).lower()}`"


def section(check: type[Check]) -> str:
    """Returns the reference of one check type, with its required parameters first."""
    options = ", ".join(f"`{option}`" for option in sorted(check.options)) or "none"
    lines = [f"### {check.type}", "", inspect.cleandoc(check.__doc__ or ""), ""]
    lines += [f"{check.severity}; {check.dimension}. Options: {options}.", ""]
    if fields := check.model_fields:
        lines += ["| Parameter | Default | Meaning |", "|---|---|---|"]
        for name in sorted(fields, key=lambda name: not fields[name].is_required()):
            field = fields[name]
            lines.append(f"| `{name}` | {default_of(field)} | {field.description} |")
        lines.append("")
    return "\n".join(lines)


def pages() -> dict[str, str]:
    """Returns the text of each generated file, by its path in docs/."""
    checks = [section(check) for check in BUILT_IN.values() if check not in GUARDS]
    guards = (
        "## Guards\n\nThey are part of every suite, and show only if they fail or are listed.\n"
    )
    reference = [INTRODUCTION, "## Checks\n", *checks, guards, *map(section, GUARDS)]
    return {
        "checks.md": "\n".join(reference),
        "schemas/suite.schema.json": json.dumps(suite_schema(), indent=2) + "\n",
        "schemas/report.schema.json": json.dumps(report_schema(), indent=2) + "\n",
    }


if __name__ == "__main__":
    for name, text in pages().items():
        (DOCS / name).parent.mkdir(exist_ok=True)
        (DOCS / name).write_text(text, encoding="utf-8")
