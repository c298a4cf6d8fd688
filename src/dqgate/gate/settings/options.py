"""Merges the options of a call with a dataset's settings in `dqgate.yaml`."""

import logging
from dataclasses import replace
from typing import Any

from dqgate.errors import UsageError
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.settings.project import Project
from dqgate.gate.settings.variables import expanded
from dqgate.sources.table import SAME_DATABASE, is_bare_database

log = logging.getLogger("dqgate")


def with_dataset_data(
    project: Project, dataset: str | None, data: Any, options: RunOptions
) -> tuple[Any, RunOptions]:
    """Returns the data and the options with the dataset's `data`, `table`, `query` and `where`.

    The call's own win. `table` and `query` apply only to a database that is given without one.
    """
    if dataset is None:
        if data is None:
            raise UsageError("give DATA, or a --dataset that has `data` in dqgate.yaml")
        return data, options
    settings = project.dataset(dataset)
    is_own_data = data is None
    if is_own_data:
        data = project.data_of(dataset)
    if not (options.table or options.query) and (is_own_data or is_bare_database(data)):
        options = replace(options, table=settings.table, query=settings.query)
    if options.where is None:
        options = replace(options, where=settings.where)
    return data, options


def with_dataset_settings(project: Project, dataset: str | None, options: RunOptions) -> RunOptions:
    """Returns the options with the dataset's `column`, `constant`, `ref` and `vars`.

    The call's own win.
    """
    if dataset:
        _warn_of_other_case(project, dataset)
    settings = project.dataset(dataset or "")
    column = dict(options.column or {})
    constant = dict(options.constant or {})
    # A column has one origin, so the call's `constant` also overrides a setting's `column`.
    given = column.keys() | constant.keys()
    column |= {name: value for name, value in settings.column.items() if name not in given}
    constant |= {name: value for name, value in settings.constant.items() if name not in given}
    refs: dict[str, Any] = {
        name: expanded(path) if path.startswith(SAME_DATABASE) else project.data_location(path)
        for name, path in settings.ref.items()
    }
    refs |= options.ref or {}
    var = {**settings.vars, **(options.var or {})}
    return replace(options, column=column, constant=constant, ref=refs, var=var)


def _warn_of_other_case(project: Project, dataset: str) -> None:
    if dataset in project.datasets:
        return
    for name in project.datasets:
        if name.lower() == dataset.lower():
            log.warning("the settings of %s do not apply to the dataset %s", name, dataset)
