"""`dqgate import`."""

import os
import sys
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.errors import UsageError
from dqgate.wording import closest, counted, printable, some

if TYPE_CHECKING:
    from dqgate.suite.importers.draft import Draft


class Format(StrEnum):
    airflow = "airflow"
    dbt = "dbt"
    odcs = "odcs"


def import_(
    tool: Annotated[Format, Argument(metavar="airflow|dbt|odcs", help="Whose rules they are.")],
    file: Annotated[str, Argument(metavar="FILE", help="The rules, in YAML or JSON.")],
    output: Annotated[
        str | None,
        Option(metavar="PATH", help="A .yaml file, or a folder for one suite per table."),
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="Only this model, source table or object.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace files that exist.")] = False,
    strict: Annotated[
        bool, Option("--strict", help="Write nothing unless every rule is translated.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Write suites from the rules of Airflow's check operators, dbt or a data contract.

    Each rule that cannot be translated is listed. Without --output, the suites are printed.

    Example: dqgate import dbt models/schema.yml --output dq/suites
    """
    from dqgate.reports.files import write_text
    from dqgate.suite.importers.nodes import Node
    from dqgate.suite.importers.writing import suite_text

    content = Node.read(file, allow_repeats=tool is Format.dbt)  # dbt itself only warns of them
    drafts = import_module(f"dqgate.suite.importers.{tool}").translate(content)
    drafts = _chosen(drafts, table)
    left_out = list(dict.fromkeys(rule for draft in drafts for rule in draft.left_out))
    for rule in left_out:
        screen.warn(f"not translated: {rule}")
    for warning in dict.fromkeys(text for draft in drafts for text in draft.warnings):
        screen.warn(warning)
    if strict and left_out:
        raise UsageError(f"{counted(len(left_out), 'rule')} not translated, so nothing is written")
    for draft in drafts:
        if not draft.enabled:
            screen.warn(f"{draft.name} has no check, and gets no suite")
    drafts = [draft for draft in drafts if draft.enabled]
    if not drafts:
        raise UsageError(f"{file} has no rule that could be translated")
    paths = _paths(drafts, output, file, force) if output else [None] * len(drafts)
    results = [
        _result(draft, suite_text(draft, file), path)
        for draft, path in zip(drafts, paths, strict=True)
    ]
    if output:
        for result in results:
            write_text(Path(result["path"]), result["text"])
    if json:
        rules = [{**rule._asdict(), "place": str(rule.place)} for rule in left_out]
        screen.show_json({"suites": results, "not_translated": rules})
    elif output:
        screen.show("\n".join(map(_summary, results)))
    else:
        with screen.row_stream() as stream:  # in UTF-8 whatever the locale, as a suite must be
            stream.write("---\n".join(result["text"] for result in results).encode())
        if len(results) > 1:
            print(f"{len(results)} suites; --output FOLDER gives each a file", file=sys.stderr)


def _chosen(drafts: list["Draft"], table: str | None) -> list["Draft"]:
    names = [draft.name for draft in drafts]
    if table is not None and table not in names:
        raise UsageError(f"no table named {table!r}. {closest(table, names)}")
    return [draft for draft in drafts if table in (None, draft.name)]


def _paths(drafts: list["Draft"], output: str, source: str, force: bool) -> list[Any]:
    """Returns the path of each suite. All are checked here, before the first is written."""
    from dqgate.api import protect_gate_files
    from dqgate.reports.files import output_path
    from dqgate.suite.importers.draft import slug, unused

    if Path(output).suffix.lower() in (".yaml", ".yml"):
        if len(drafts) > 1:
            raise UsageError(
                f"{source} gives {len(drafts)} suites ({some([d.name for d in drafts], 10)}). "
                "Make --output a folder, or pick one with --table"
            )
        paths = [Path(output)]
    elif not Path(output).is_dir() and (Path(output).suffix or os.path.lexists(output)):
        raise UsageError(f"{output}: --output takes a .yaml file or a folder")
    else:
        names: list[str] = []
        for draft in drafts:
            names.append(unused(slug(draft.name), names))
        paths = [Path(output, f"{name}.yaml") for name in names]
    for path in paths:
        output_path(path, (".yaml", ".yml"), [Path(source)])
    if not force and (taken := [path for path in paths if os.path.lexists(path)]):
        raise UsageError(f"already there: {some(taken, 10)}. Add --force to replace")
    protect_gate_files(paths)
    return paths


def _result(draft: "Draft", text: str, path: Path | None) -> dict[str, Any]:
    return {
        "name": draft.name,
        "path": path and str(path),
        "checks": draft.enabled,
        "rules_not_translated": len(draft.left_out),
        "needs": draft.flags(),
        "text": text,
    }


def _summary(result: dict[str, Any]) -> str:
    line = f"wrote {result['path']}: {counted(result['checks'], 'check')}"
    if left_out := result["rules_not_translated"]:
        line += f", {counted(left_out, 'rule')} not translated"
    if result["needs"]:
        line += f"; run it with {' '.join(result['needs'])}"
    return printable(line)
