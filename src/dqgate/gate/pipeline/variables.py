"""Gives each of several datasets those of the call's `--var` that its suite declares."""

from dataclasses import replace

from dqgate.errors import DqgateError, UsageError
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.settings.project import Project
from dqgate.suite.model import Suite, SuiteLike
from dqgate.wording import closest


def options_by_dataset(
    project: Project, datasets: list[str], suite: SuiteLike | None, options: RunOptions
) -> dict[str, RunOptions]:
    """Returns each dataset's options. Raises `UsageError` for a variable that no suite has."""
    found = dict.fromkeys(datasets, options)
    if not options.var:
        return found
    declared: set[str] = set()
    are_all_known = True
    for dataset in datasets:
        try:
            names = set(Suite.load(suite or project.suite_of(dataset)).vars)
        except DqgateError:  # The dataset's own result reports this.
            are_all_known = False
            continue
        declared |= names
        own = {name: value for name, value in options.var.items() if name in names}
        found[dataset] = replace(options, var=own)
    unknown = [name for name in options.var if name not in declared]
    if unknown:
        suites = "suites" if are_all_known else "suites that could be loaded"
        hint = closest(unknown[0], sorted(declared)) if declared else ""
        message = f"--var {unknown[0]}: none of these datasets' {suites} declares it. {hint}"
        raise UsageError(message.strip())
    return found
