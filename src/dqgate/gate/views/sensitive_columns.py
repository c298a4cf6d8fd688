"""The columns that a dataset's suite marks as sensitive now, for showing its earlier runs."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from dqgate.columns import overlaps
from dqgate.errors import Blocked, DqgateError
from dqgate.evaluation.masking.columns import named_by
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import INPUTS, Evidence
from dqgate.sources.inference.binding import names_sought
from dqgate.sources.inference.sensitivity import marked, marked_names
from dqgate.sources.path_mask import PathMask
from dqgate.storage.location import Location
from dqgate.suite.model import Suite
from dqgate.suite.reading import ColumnSpec, Reading

UNKNOWN_MARKS = "the dataset's current suite cannot be loaded, and may mark any column as sensitive"


@dataclass(frozen=True)
class Marks:
    """The columns that one or more suites mark as sensitive."""

    columns: dict[str, ColumnSpec] = field(default_factory=dict)  # of the batch
    in_refs: dict[str, ColumnSpec] = field(default_factory=dict)
    named: frozenset[str] = frozenset()  # the loose names of all the columns that suites use

    def __bool__(self) -> bool:
        return bool(self.columns or self.in_refs)

    def __or__(self, other: "Marks") -> "Marks":
        columns = _merged(self.columns, other.columns)
        in_refs = _merged(self.in_refs, other.in_refs)
        return Marks(columns, in_refs, self.named | other.named)

    @classmethod
    def of(cls, suite: Suite) -> "Marks":
        in_refs: dict[str, ColumnSpec] = {}
        for reading in suite.refs.values():
            in_refs = _merged(in_refs, marked(reading.columns))
        return cls(marked(suite.columns), in_refs, named_by(suite))

    @property
    def names(self) -> frozenset[str]:
        """The loose names of the marked columns, in the suite and in the data."""
        return marked_names(self.columns) | marked_names(self.in_refs)

    def beyond(self, other: "Marks") -> list[str]:
        """Returns the columns that are marked here, and not in the same way in the other."""
        pairs = (self.columns, other.columns), (self.in_refs, other.in_refs)
        return [
            name
            for own, theirs in pairs
            for name, spec in own.items()
            if name not in theirs
            or not marked_names({name: spec}) <= marked_names(theirs)
            or spec.from_path not in (None, theirs[name].from_path)
        ]

    def as_read_by(self, suite: Suite, renamed: Mapping[str, str]) -> "Marks":
        """Returns the marks, also under the names that a run's `from` or `--column` gave them."""
        given = {n: ColumnSpec.model_construct(sources=(source,)) for n, source in renamed.items()}
        columns = self.columns
        in_refs = self.in_refs
        for declared in (suite.columns, given):
            columns = _merged(columns, _marked_by_name(marked_names(columns), declared))
        for reading in suite.refs.values():
            in_refs = _merged(in_refs, _marked_by_name(self.names, reading.columns))
        return Marks(columns, in_refs, self.named | named_by(suite))

    def path_mask(self, kept: Evidence, in_doubt: bool = True) -> PathMask:
        """Masks the paths of a run. `in_doubt` says that a marked column may have another name."""
        inputs = kept.json(INPUTS)["inputs"].values()
        files = [Location.of(file["origin"]) for content in inputs for file in content["files"]]
        readings = [Reading.model_construct(columns=own) for own in (self.columns, self.in_refs)]
        return PathMask(readings, files, named=self.named if in_doubt else None)


def _marked_by_name(
    names: frozenset[str], columns: Mapping[str, ColumnSpec]
) -> dict[str, ColumnSpec]:
    """Returns the columns that go by any of these loose names, marked as sensitive."""
    return {
        name: spec.model_copy(update={"sensitive": True})
        for name, spec in columns.items()
        if any(overlaps(own, names) for own in names_sought({name: spec}, {}))
    }


def _merged(one: dict[str, ColumnSpec], other: dict[str, ColumnSpec]) -> dict[str, ColumnSpec]:
    """Returns the columns of both. One that both mark keeps each name that either gives it."""
    merged = one | other
    for name in one.keys() & other.keys():
        sources = (*(one[name].sources or ()), *(other[name].sources or ()))
        from_path = other[name].from_path or one[name].from_path
        changes = {"sources": tuple(dict.fromkeys(sources)) or None, "from_path": from_path}
        merged[name] = other[name].model_copy(update=changes)
    return merged


def current_marks(context: GateContext, dataset: str) -> Marks | None:
    """Returns the marks of the suite that the project names, and of the newest run's suite.

    They include those of the datasets that its refs name. Returns None where one of them cannot be
    loaded. Then no value may be shown.
    """
    with context.ledger.reading() as transaction:
        run = transaction.runs.newest(dataset)
    kept = Evidence(context.store, run)
    try:
        suites = [kept.suite()]
        if context.project.dataset(dataset).suite:
            suites.append(Suite.load(context.project.suite_of(dataset)))
        elif path := _suite_file(kept):
            suites.append(Suite.load(path))
        of_refs = [
            Suite.load(context.project.suite_of(other))
            for other in context.project.datasets_in_refs(dataset)
            if other != dataset and context.project.dataset(other).suite
        ]
    except DqgateError:
        return None
    marks = Marks()
    for suite in suites:
        marks |= Marks.of(suite)
    for suite in of_refs:
        marks |= Marks(in_refs=marked(suite.columns))
    return marks


def _suite_file(kept: Evidence) -> str | None:
    """Returns the file of a run's suite, if it is here. It may have been edited since the run."""
    with suppress(Blocked):
        if os.path.isfile(path := kept.report().suite):
            return path
    return None
