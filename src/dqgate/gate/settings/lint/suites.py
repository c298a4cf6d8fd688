"""Checks each dataset's suite with its `vars` and refs, and the suites that no dataset names."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dqgate.checks.previous_tables import steps_back
from dqgate.errors import UsageError
from dqgate.gate.settings.lint.data import lint_where
from dqgate.gate.settings.lint.findings import Findings
from dqgate.gate.settings.lint.reading import ListedDataset
from dqgate.gate.settings.project import suite_from
from dqgate.suite.extends import Ancestry
from dqgate.suite.model import Suite
from dqgate.suite.resolve import SuiteFile, find
from dqgate.wording import some


def lint_suites(datasets: Sequence[ListedDataset], root: Path, findings: Findings) -> None:
    named: set[Path] = set()  # the files that datasets use, with those that they extend
    loaded: dict[str, Suite | None] = {}
    for dataset in datasets:
        file = _suite_file(dataset, root, findings)
        if file is None:
            lint_where(dataset, None, findings)
            continue
        if file.label not in loaded:
            loaded[file.label] = _loaded(file, findings)
            named |= {file.path.resolve(), *_parents(file)}
        if suite := loaded[file.label]:
            _lint_use(dataset, suite, findings)
        lint_where(dataset, suite, findings)

    folder = root / "dq" / "suites"
    paths = sorted(path for suffix in ("yaml", "yml") for path in folder.glob(f"*.{suffix}"))
    others = [
        SuiteFile(path, os.path.relpath(path)) for path in paths if path.resolve() not in named
    ]
    # A suite that is only there to be extended may not be whole by itself.
    extended = {parent for file in others for parent in _parents(file)}
    for file in others:
        if file.path.resolve() in extended:
            continue
        _loaded(file, findings)
        if all(dataset.knows("suite") for dataset in datasets):
            findings.warn(f"{file.label}: no dataset names this suite")


def _suite_file(dataset: ListedDataset, root: Path, findings: Findings) -> SuiteFile | None:
    if dataset.settings.suite is None:
        if dataset.settings.data and dataset.knows("suite"):
            findings.error(f"{dataset.name} has `data`, and needs a `suite`", dataset.place())
        return None
    try:
        return find(suite_from(root, dataset.settings.suite), place=dataset.place("suite"))
    except UsageError as error:
        findings.refusal(error)
        return None


def _loaded(file: SuiteFile, findings: Findings) -> Suite | None:
    if file.label not in findings.suites:
        findings.suites.append(file.label)
    try:
        return Suite.load(file.label)
    except UsageError as error:
        findings.refusal(error)
        return None


def _parents(file: SuiteFile) -> list[Path]:
    """Returns the files that a suite extends, as far as they can be read."""
    ancestry = Ancestry()
    with suppress(UsageError):  # Loading the suite reports it.
        ancestry.add_file(file)
    return [parent.path.resolve() for parent in ancestry.files[1:]]


def _lint_use(dataset: ListedDataset, suite: Suite, findings: Findings) -> None:
    """Checks that the dataset gives the suite what it needs, and values that it can take."""
    given = dataset.settings.vars
    declared = {name: value for name, value in given.items() if name in suite.vars}
    # Each unknown name is tried alone, and the others together, since one may depend on another.
    for values in (*({name: given[name]} for name in given if name not in declared), declared):
        try:
            suite = suite.with_vars(values)
        except UsageError as error:
            place = dataset.place("vars", *(values if len(values) == 1 else ()))
            findings.error(" ".join(str(error).split("\n")), place)

    if not dataset.knows("ref"):
        return
    available = {name.lower() for name in dataset.settings.ref}
    readers: dict[str, list[str]] = {}
    for check in suite.checks:
        for ref in check.refs() if check.enabled else ():
            if ref not in available and not steps_back(ref):
                readers.setdefault(ref, []).append(check.name)
    # Without `data`, each command names its own, and may give the ref too.
    report = findings.error if dataset.settings.data else findings.warn
    for ref, checks in readers.items():
        text = f"the suite reads {ref} in {some(checks)}, and {dataset.name} has no such `ref`"
        report(text, dataset.place("ref" if dataset.settings.ref else "suite"))
