"""Finds all faults of the project in the working directory."""

import os
import re
from pathlib import Path

from dqgate.errors import Place, UsageError
from dqgate.gate.settings.links import broken_links
from dqgate.gate.settings.lint.data import lint_data, lint_targets
from dqgate.gate.settings.lint.findings import Findings
from dqgate.gate.settings.lint.reading import read_datasets
from dqgate.gate.settings.lint.suites import lint_suites
from dqgate.suite.document import PlacedDict, place_of, read_yaml
from dqgate.suite.resolve import PROJECT_FILE, project_root


def lint_project() -> Findings:
    """Returns what is wrong with `dqgate.yaml` and the suites. Raises `UsageError` without one."""
    root = project_root()
    path = root / PROJECT_FILE
    if not path.is_file():
        raise UsageError(
            f"there is no {PROJECT_FILE} in this folder or above it. Start a project with "
            "`dqgate init DATA`, or name the suites to check: dqgate lint SUITE..."
        )
    findings = Findings()
    content = _content(path, findings)
    if content is None:
        return findings

    datasets = read_datasets(content, findings)
    findings.datasets = [dataset.name for dataset in datasets]
    channels = content.get("notify")
    settings = {dataset.name: dataset.settings for dataset in datasets}
    for text, setting in broken_links(settings, channels if isinstance(channels, dict) else ()):
        findings.error(text, place_of(content, setting))
    for dataset in datasets:
        lint_data(dataset, findings.datasets, findings)
    lint_targets(datasets, root, findings)
    lint_suites(datasets, root, findings)
    for lines in (findings.errors, findings.warnings):
        lines.sort(key=_position)
    return findings


def _content(path: Path, findings: Findings) -> PlacedDict | None:
    """Returns the file's settings, or None if it has a fault that hides all of them."""
    label = os.path.relpath(path)
    try:
        content = read_yaml(path, label) or PlacedDict()
    except UsageError as error:
        findings.refusal(error)
        return None
    if not isinstance(content, PlacedDict):
        findings.error("the file must be a mapping, such as {datasets: ...}", Place(label, 1, 1))
        return None
    return content


def _position(finding: str) -> tuple[int, int]:
    """Returns a key that sorts the project file's findings by line. Those of suites follow."""
    found = re.match(rf"(?:\.\./)*{re.escape(PROJECT_FILE)}:(\d+):", finding)
    return (0, int(found[1])) if found else (1, 0)
