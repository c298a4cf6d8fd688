"""Reads as much of `dqgate.yaml` as is valid, so that one fault does not hide the next."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from dqgate.errors import Place, UsageError
from dqgate.gate.partition import dataset_id
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.lint.findings import Findings
from dqgate.gate.settings.project import Project, is_deferred
from dqgate.gate.settings.variables import (
    Setting,
    misuse_of_variables,
    required_variables,
    with_defaults,
)
from dqgate.suite.document import PlacedDict, place_of, places_in
from dqgate.suite.faults import explain
from dqgate.wording import some


@dataclass(frozen=True)
class ListedDataset:
    """A dataset of the file, with those of its settings that are valid."""

    name: str
    settings: Dataset
    unknown: frozenset[str]  # the settings that are faulty, or that the environment gives
    content: Any  # of the whole file

    def knows(self, *keys: str) -> bool:
        """Returns whether `settings` has these as a run would have them."""
        return self.unknown.isdisjoint(keys)

    def place(self, *keys: str | int) -> Place | None:
        return place_of(self.content, ["datasets", self.name, *keys])


def read_datasets(content: PlacedDict, findings: Findings) -> list[ListedDataset]:
    """Validates each setting of the file, and returns its datasets."""
    unknown = list(_fill_in_defaults(content, findings))
    entries = content.get("datasets")
    if not isinstance(entries, PlacedDict):
        _validate_project(content, unknown, findings)
        return []
    _validate_project(
        _only(content, [key for key in content if key != "datasets"]), unknown, findings
    )
    with _without_log_messages():
        return [_read_dataset(name, content, unknown, findings) for name in entries]


def _fill_in_defaults(node: Any, findings: Findings, at: Setting = ()) -> Iterator[Setting]:
    """Gives each variable its default, in place. Yields the settings that stay unknown."""
    for key, place in places_in(node).items():
        setting = (*at, key)
        value = node[key]
        if misuse := misuse_of_variables(key, value):
            findings.error(misuse, place)
            yield setting
        elif not isinstance(value, str):
            yield from _fill_in_defaults(value, findings, setting)
        else:
            # An empty default means that a location is optional, and not that it is empty.
            node[key] = with_defaults(value) or (value if is_deferred(setting) else "")
            required = required_variables(value)
            if required and not is_deferred(setting):
                findings.note(f"not checked, as it needs the variable {some(required)}", place)
                yield setting


def _validate_project(content: PlacedDict, unknown: list[Setting], findings: Findings) -> None:
    for key in content:  # One key's faults would keep the project's own validator from running.
        alone = _only(content, [key])
        try:
            Project.model_validate(alone)
        except ValidationError as error:
            faults = [fault for fault in error.errors() if not _is_excused(fault, unknown)]
            if faults:
                known = ValidationError.from_exception_data(error.title, faults)  # type: ignore[arg-type]
                findings.refusal(explain(known, alone, Project))


def _is_excused(fault: Any, unknown: list[Setting]) -> bool:
    """Returns whether the fault is in a value that is unknown. A wrong key is wrong with any."""
    is_in_one = any(fault["loc"][: len(setting)] == setting for setting in unknown)
    return is_in_one and fault["type"] != "extra_forbidden"


def _read_dataset(
    name: str, content: PlacedDict, unknown: list[Setting], findings: Findings
) -> ListedDataset:
    at = ("datasets", name)
    try:
        dataset_id(name)
    except UsageError as error:
        findings.error(str(error), place_of(content, at))
    entry = content["datasets"][name]
    if entry is None:
        entry = PlacedDict()
    if not isinstance(entry, PlacedDict):
        findings.error(f"{name} must be a mapping, such as {{suite: NAME}}", place_of(content, at))
        return ListedDataset(name, Dataset(), frozenset(Dataset.model_fields), content)
    skipped = {setting[2] for setting in unknown if setting[:2] == at and len(setting) > 2}
    skipped &= Dataset.model_fields.keys()
    settings = _valid_settings(_only(entry, [key for key in entry if key not in skipped]), findings)
    return ListedDataset(
        name, settings, frozenset(entry.keys() - settings.model_fields_set), content
    )


def _valid_settings(entry: PlacedDict, findings: Findings) -> Dataset:
    """Returns the dataset without each setting that is faulty, or that clashes with one before."""
    with suppress(ValidationError):
        return Dataset.model_validate(entry)
    settings = Dataset()
    for key in entry:
        # A fault that has no key of its own is placed at the first, so the new key goes there.
        trial = _only(entry, [key, *settings.model_fields_set])
        try:
            settings = Dataset.model_validate(trial)
        except ValidationError as error:
            findings.refusal(explain(error, trial, Dataset))
    return settings


def _only(mapping: PlacedDict, keys: Iterable[str]) -> PlacedDict:
    """Returns a part of the mapping, which still knows where its keys were written."""
    part = PlacedDict()
    for key in keys:
        part[key] = mapping[key]
        part.places[key] = mapping.places[key]
    return part


@contextmanager
def _without_log_messages() -> Iterator[None]:
    """Keeps a model from warning of a setting that is only left out for now."""
    log = logging.getLogger("dqgate")
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled
