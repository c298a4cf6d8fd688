"""Runs cases on two versions of dqgate's source, and lists where the results differ."""

import difflib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from differential.case import Case

_SCRIPTS = Path(__file__).resolve().parents[1]
_ABSENT = "<absent>"
_MOST_LINES = 12  # shown of one text that differs
_MOST_CHARACTERS = 400  # shown of one value or line


@dataclass
class Comparison:
    differences: dict[str, list[str]]  # by the name of each case that has any
    checks: list[dict[str, Any]]  # the result of every check in the old version's reports


def compare(
    old_source: Path, new_source: Path, cases: list[Case], inputs: Path, work: Path
) -> Comparison:
    """Runs the cases in one process for each source. The results stay in `work`."""
    (work / "cases.json").write_text(json.dumps([asdict(case) for case in cases], indent=1))
    runners = [_start("old", old_source, inputs, work), _start("new", new_source, inputs, work)]
    exit_codes = [runner.wait() for runner in runners]
    if any(exit_codes):
        raise RuntimeError(f"the runners ended with the exit codes {exit_codes}")
    old = json.loads((work / "old.json").read_text())
    new = json.loads((work / "new.json").read_text())

    comparison = Comparison({}, [])
    for case in cases:
        if found := list(differences(old[case.name], new[case.name])):
            comparison.differences[case.name] = found
        if "report" in old[case.name]:
            comparison.checks += old[case.name]["report"]["checks"]
    return comparison


def _start(side: str, source: Path, inputs: Path, work: Path) -> subprocess.Popen[bytes]:
    """Starts a runner in its own copy of the inputs, since DuckDB locks a database's file."""
    shutil.copytree(inputs, work / side)
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("DQGATE_")
    }
    # Samples are the first bad rows that a scan meets. On several threads they vary from run to
    # run of one version, as with several files or a join. On one thread they can be compared.
    environment["DQGATE_THREADS"] = "1"
    environment["PYTHONPATH"] = os.pathsep.join([str(source), str(_SCRIPTS)])
    arguments = [source, work / "cases.json", work / f"{side}.json"]
    command = [sys.executable, "-m", "differential.runner", *map(str, arguments)]
    return subprocess.Popen(command, cwd=work / side, env=environment)


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """Yields a description of each difference between two JSON values.

    The order of keys and items counts, and so does a type: 1, 1.0 and true all differ.
    """
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{path}/{key}")
        if old.keys() == new.keys() and list(old) != list(new):
            yield f"{path}: the order of the keys was {list(old)}, and is {list(new)}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
            yield from differences(old_item, new_item, f"{path}/{_label(old_item, place)}")
    elif json.dumps(old) != json.dumps(new):
        if isinstance(old, str) and isinstance(new, str) and "\n" in old and "\n" in new:
            yield f"{path}:\n{_changed_lines(old, new)}"
        else:
            yield f"{path}: was {_clipped(repr(old))}, and is {_clipped(repr(new))}"


def _label(item: Any, place: int) -> str:
    """Returns the name of a check's result, or the place of any other item in its list."""
    is_check = isinstance(item, dict) and "outcome" in item
    return item["name"] if is_check else str(place)


def _changed_lines(old: str, new: str) -> str:
    diff = list(difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm=""))
    changed = [line for line in diff[2:] if not line.startswith("@@")]  # without the headers
    shown = [_clipped(line) for line in changed[:_MOST_LINES]]
    if len(changed) > _MOST_LINES:
        shown.append(f"and {len(changed) - _MOST_LINES} more lines")
    return "\n".join(f"      {line}" for line in shown)


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}..."
