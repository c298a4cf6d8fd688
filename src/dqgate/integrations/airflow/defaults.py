"""Tells a task's own arguments from those that Airflow fills in from `default_args`.

Airflow fills parameters by name, and names such as `dataset`, `project` and `table` are often
meant for other operators of the DAG.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

# A default of another type was meant for another operator, such as a Git `ref`.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(["ref", "read", "column", "constant", "var"], Mapping),
    **dict.fromkeys(["column_mapping", "checks"], Mapping),
    **dict.fromkeys(["table", "query", "where", "partition_clause"], str),
    **dict.fromkeys(["project", "store", "publish_to", "report"], str | os.PathLike),
    "timeout": int | float,
    **dict.fromkeys(["hold_rows", "max_bytes"], int | str),
}
# Operators for dbt, containers and databases have arguments with these names and types.
_NEVER_INHERITED = {"memory_limit", "threads", "explain", "partition_column", "adopt"}
_RULES = {"column_mapping", "checks"}
_CLOUD_PROJECT = re.compile(r"[\w-]+")


class KnowsDefaults:
    """A base for operators. `inherited` names the arguments taken from `default_args`."""

    inherited: frozenset[str] = frozenset()
    _written: frozenset[str]

    def __new__(cls, *_: Any, **written: Any) -> Self:
        # Airflow merges the defaults in before `__init__` runs, so only here are they apart.
        operator = super().__new__(cls)
        vars(operator)["_written"] = frozenset(written)
        return operator

    def _sort_out_defaults(self, default_args: Mapping[str, Any], names: tuple[str, ...]) -> None:
        """Sets `inherited`, and clears the defaults that cannot be meant for this task."""
        given = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        inherited = {
            name
            for name, value in given.items()
            if name not in self._written and value is default_args.get(name)
        }
        unfit = {name for name in inherited if not _has_fitting_type(name, given[name])}
        unfit |= inherited & _NEVER_INHERITED
        unfit |= inherited & _overruled(given.keys() - inherited, given.keys() - unfit)
        for name in unfit:
            setattr(self, name, None)
        self.inherited = frozenset(inherited - unfit)

    def _project_folder(self, project: Any) -> Any:
        """Returns the project, or None where `default_args` gave the id of a cloud project."""
        is_bare_name = isinstance(project, str) and _CLOUD_PROJECT.fullmatch(project)
        if "project" in self.inherited and is_bare_name and not Path(project).is_dir():
            message = "The project %r of default_args is no folder, and is not used"
            self.log.warning(message, project)  # type: ignore[attr-defined]
            return None
        return project


def _has_fitting_type(name: str, value: Any) -> bool:
    is_resolved_later = hasattr(value, "iter_references") or "{{" in str(value)
    return is_resolved_later or isinstance(value, _TYPES.get(name, object))


def _overruled(own: set[str], given: set[str]) -> set[str]:
    """Returns the arguments that conflict with the task's `own`. `given` includes the defaults."""
    overruled: set[str] = set()
    if "suite" in own:
        overruled |= _RULES
    if own & _RULES:
        overruled.add("suite")
    if not (given & _RULES) - overruled:
        overruled |= {"partition_clause", "accept_none"}
    if "table" in own:
        overruled.add("query")
    if "query" in own:
        overruled.add("table")
    if "conn_id" in own and given & {"table", "query"}:
        overruled.add("data")
    return overruled
