"""Looks up the refs that name a dataset: `dataset:ID`, `previous:ID` and `previous:ID:N`."""

import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dqgate.errors import Blocked, RunError, UsageError
from dqgate.evaluation.earlier_data import EarlierData, EarlierPartitions, OwnPartitions, span_of
from dqgate.evaluation.earlier_refs import without_unchecked_rows
from dqgate.evaluation.marked_ref import MarkedRef, RefMarks
from dqgate.gate import recovery
from dqgate.gate.commit import Committer
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.partition import PartitionKey, as_of_text, dataset_id, label_of
from dqgate.gate.release import released_run
from dqgate.gate.runs import released_before
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.runs.previous import open_partitions
from dqgate.gate.settings.project import DATASET_PREFIX, PREVIOUS_PREFIX
from dqgate.sources.files import FileSource
from dqgate.sources.inference.sensitivity import marked
from dqgate.suite.model import Suite

_MOST_PARTITIONS = 1000
_ID_AND_COUNT = re.compile(r"([^:]*)(?::([0-9]{1,9}))?")


class References:
    """The store's data as one batch sees it. It can be read until `stack` is closed.

    `dataset` and `part` are the batch's own. `time` is None for a call without an as-of date.
    """

    def __init__(
        self,
        committer: Committer,
        dataset: str | None,
        part: str,
        time: BatchTime | None,
        stack: ExitStack,
    ) -> None:
        self._committer = committer
        self._context = committer.context
        self._dataset = dataset
        self._part = part
        self._time = time
        self._stack = stack
        self.notes: list[str] = []  # on what each `dataset:ID` was taken to be
        self.warnings: list[str] = []

    def resolved(self, name: str, data: Any, is_replayed: bool = False) -> Any:
        """Returns the data of a ref that names a dataset, and any other ref as it is.

        In a replay, the batch's own dataset consists of the batches that were replayed so far.
        """
        if not isinstance(data, str):
            return data
        if data.startswith(PREVIOUS_PREFIX):
            return self._partitions_before(data)
        if not data.startswith(DATASET_PREFIX):
            return data
        dataset = dataset_id(data.removeprefix(DATASET_PREFIX))
        if is_replayed and dataset == self._dataset:
            return OwnPartitions(1, data)
        return self._newest_released(name, dataset)

    def own_partitions(self, count: int) -> EarlierPartitions:
        """Returns the partitions of the batch's own dataset and part that come before it."""
        assert self._dataset
        if self._time is None:  # The newest partition might be this very batch.
            return EarlierPartitions(why_no_more="give --as-of")
        recovery.repair(self._committer, self._dataset)
        chosen = released_before.own_partitions_before(
            self._context, self._dataset, self._part, self._time, count
        )
        return open_partitions(self._context, self._dataset, chosen, self._scratch)

    @cached_property
    def _scratch(self) -> Path:
        return Path(self._stack.enter_context(TemporaryDirectory(prefix="dqgate-")))

    def _partitions_before(self, written: str) -> OwnPartitions | MarkedRef:
        found = _ID_AND_COUNT.fullmatch(written.removeprefix(PREVIOUS_PREFIX))
        count = int(found[2] or 1) if found else 0
        if not found or not 1 <= count <= _MOST_PARTITIONS:
            raise UsageError(
                f"write the ref {written!r} as previous:ID, or as previous:ID:N with a number of "
                f"partitions from 1 to {_MOST_PARTITIONS:,}"
            )
        dataset = dataset_id(found[1])
        if self._time is None:
            raise UsageError(f"{written} is what came before the as-of date, so give --as-of DATE")
        if dataset == self._dataset:
            return OwnPartitions(count, written)
        recovery.repair(self._committer, dataset)
        # With a mistyped id, the checks would be skipped for ever.
        if not self._context.has_dataset(dataset):
            raise UsageError(
                f"{written}: neither dqgate.yaml nor the store has a dataset {dataset}"
            )
        chosen = released_before.other_partitions_before(self._context, dataset, self._time, count)
        earlier = open_partitions(self._context, dataset, chosen, self._scratch)
        partitions = list(map(without_unchecked_rows, earlier.found))
        label = f"{written} {span_of(partitions)}" if partitions else written
        why_none = "; ".join(filter(None, [f"no earlier partition of {dataset}", str(chosen.gap)]))
        table = EarlierData.of(label, partitions, why_none=why_none, dataset=dataset, count=count)
        runs = (self._context.ledger.run(str(one.gate_id)) for one in partitions if one.data)
        kept = (Evidence(self._context.store, run) for run in runs)
        return MarkedRef(table, self._marks_of(dataset, kept))

    def _newest_released(self, name: str, dataset: str) -> MarkedRef:
        """Returns all parts of the dataset's newest released data, up to the batch's own date.

        With a later date, a backfill would be judged by what came after it.
        """
        written = DATASET_PREFIX + dataset
        recovery.repair(self._committer, dataset)
        time = self._time or BatchTime(date.max)
        own_as_of = as_of_text(time.day, time.start)
        newest = released_before.newest_up_to(self._context, dataset, time)
        keys = [PartitionKey(dataset, one.as_of, one.part) for one in newest]
        if not keys:
            limit = f" up to {label_of(own_as_of)}" if self._time else ""
            raise RunError(f"{written} has no released data{limit}")
        try:
            kept = self._evidence_of(keys)
            pieces = [evidence.data(self._scratch) for evidence in kept]
            marks = self._marks_of(dataset, kept)
        except (Blocked, UsageError) as error:
            raise RunError(f"{written}: {error}") from None
        label = f"{written} {keys[0].when if time.start else keys[0].day}"
        self.notes.append(f"the ref {name} is {label}")
        if dataset == self._dataset and PartitionKey(dataset, own_as_of, self._part) in keys:
            self.warnings.append(
                f"the ref {name} is {label}, which is this run's own partition, so the batch is "
                f"compared with an earlier delivery of itself. For the one before it, write "
                f"previous:{dataset}"
            )
        if len(pieces) == 1:
            return MarkedRef(replace(pieces[0], label=label), marks)
        # Several parts may have come from one path, so their files go by where the copies are.
        paths = [one.at(file) for one in pieces for file in one.files]
        return MarkedRef(FileSource.of_paths(label, paths), marks)

    def _evidence_of(self, keys: list[PartitionKey]) -> list[Evidence]:
        context = self._context
        for as_of in {key.as_of for key in keys}:
            Journal(context).require_known_parts([key for key in keys if key.as_of == as_of])
        kept = [Evidence(context.store, released_run(context, key)) for key in keys]
        if any(evidence.is_filtered() for evidence in kept):
            raise UsageError("it was checked with --where, so some of its rows are unchecked")
        return kept

    def _marks_of(self, dataset: str, runs: Iterable[Evidence]) -> RefMarks:
        """Returns the columns that any of these runs, or the dataset's suite now, marks."""
        found = [evidence.marks() for evidence in runs]
        with suppress(UsageError):  # The dataset has no suite here that loads.
            columns = marked(Suite.load(self._context.project.suite_of(dataset)).columns)
            found.append({name: list(spec.sources or ()) for name, spec in columns.items()})
        marks: dict[str, list[str]] = {}
        for one in found:
            for name, sources in one.items():
                marks[name] = list(dict.fromkeys([*marks.get(name, []), *sources]))
        return marks
