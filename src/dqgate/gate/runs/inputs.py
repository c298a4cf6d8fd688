"""A run's batch and refs: their hashes, and the copies that make up its snapshot."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dqgate.columns import loose
from dqgate.errors import Changed
from dqgate.evaluation.evaluate import Evaluation
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import batch_pushdown
from dqgate.gate.evidence.compared_with import copy_role, document_of, last_published_role
from dqgate.gate.evidence.content import Content, changed_while_read
from dqgate.gate.evidence.files import KEPT_ROWS, Evidence, folder_of
from dqgate.gate.evidence.fingerprints import checksum
from dqgate.gate.evidence.written import Stamp, WrittenFiles, stamp_of
from dqgate.gate.ledger.records import COMPARED_WITH
from dqgate.gate.runs.same_rows import run_with_same_rows
from dqgate.sources.base import Source
from dqgate.sources.inference.binding import names_sought
from dqgate.storage.disk import file_hash
from dqgate.storage.store import Store

BATCH = ""  # the role of the batch; a ref's role is its name


class RunInputs:
    """Hashes the job's data when it is created. Any copies go to the scratch folder `work`.

    With `copy_now`, the data is copied to the snapshot as it is hashed, and `sources` read those
    copies. Files in `scratch` are moved there instead.

    A remainder also keeps the tables of `last_published`, which only later runs read.
    """

    def __init__(
        self,
        job: Job,
        store: Store,
        work: Path,
        last_published: Mapping[str, Source] | None = None,
        *,
        copy_now: bool = False,
        scratch: Path | None = None,
    ) -> None:
        self._job = job
        self._store = store
        self.work = work
        self.snapshot_folder = work / "snapshot"
        self.sources: dict[str, Source] = {}
        refs = {name: ref for name, ref in job.refs.items() if name not in job.earlier_refs}
        kept = {last_published_role(name): data for name, data in (last_published or {}).items()}
        for role, data in {BATCH: job.data, **refs, **_without_a_snapshot(job), **kept}.items():
            folder = work / "frames" / folder_of(role)
            pushdown = batch_pushdown(job) if role == BATCH else None
            self.sources[role] = data.snapshot(folder, job.reading.read, job.suite.zone, pushdown)
        self._stamps = {role: _stamps(data) for role, data in self.sources.items()}
        self.written = WrittenFiles()
        self.contents: dict[str, Content] = {}
        if copy_now:
            self._copy_and_hash(scratch)
        else:
            self.contents = {role: Content.of(data) for role, data in self.sources.items()}

    def _copy_and_hash(self, scratch: Path | None) -> None:
        """Fills the snapshot. Raises `Changed` if a file is written to before all are copied."""
        originals = dict(self.sources)
        with self._store.map_errors("write to"):
            for role, data in originals.items():
                folder = self.snapshot_folder / folder_of(role)
                copied = Content.of_copy(data, folder, self.written, scratch)
                self.contents[role], self.sources[role] = copied
        for role, data in originals.items():
            files = zip(data.files, self.contents[role].files, self._stamps[role], strict=True)
            for place, file, before in files:
                path = data.at(place)
                was_moved = scratch and path.is_relative_to(scratch)
                if not (was_moved or stamp_of(path) == before or _has_hash(path, file.sha256)):
                    raise changed_while_read(place)

    @property
    def batch(self) -> Content:
        return self.contents[BATCH]

    @property
    def hashes(self) -> dict[str, str]:
        """The content hash of all that the run reads, by role. A decision is bound to these."""
        hashes = {role: content.hash for role, content in self.contents.items()}
        hashes.pop(KEPT_ROWS, None)  # Which of its bad rows a database gives first is open.
        for name, table in self._job.earlier_refs.items():
            for position, partition in enumerate(table.partitions):
                if partition.content_hash:
                    hashes[copy_role(name, position)] = partition.content_hash
        return hashes

    @property
    def compared_with(self) -> dict[str, Any]:
        """What the run adds to its records about the earlier partitions that it reads."""
        tables = self._job.earlier_refs
        return {COMPARED_WITH: document_of(tables)} if tables else {}

    @property
    def has_bad_rows(self) -> bool:
        return KEPT_ROWS in self.contents

    def add_bad_rows(self, files: Source) -> None:
        """Makes some bad rows of a database table a part of the snapshot."""
        self.sources[KEPT_ROWS] = files
        self.contents[KEPT_ROWS] = Content.of(files)

    def job_on(self, sources: dict[str, Source]) -> Job:
        """Returns the job as it reads these sources, which are the inputs or their copies."""
        refs = {name: sources.get(name, ref) for name, ref in self._job.refs.items()}
        baseline = self._job.baseline
        for name, table in self._job.earlier_refs.items():
            partitions = tuple(
                replace(partition, data=sources.get(copy_role(name, position), partition.data))
                for position, partition in enumerate(table.partitions)
            )
            refs[name] = on_copies = replace(table, partitions=partitions)
            baseline = on_copies.baseline or baseline
        return replace(self._job, data=sources[BATCH], refs=refs, baseline=baseline)

    def copy_to_snapshot(self) -> None:
        """Copies inputs that were checked where they lie. Raises `Changed` if a hash differs."""
        with self._store.map_errors("write to"):
            for role, data in self.sources.items():
                self.contents[role].copy(data, self.snapshot_folder / folder_of(role), self.written)

    def require_unchanged(self) -> None:
        """Raises `Changed` if a file has been written to since it was hashed."""
        for role, data in self.sources.items():
            for before, now in zip(self._stamps[role], _stamps(data), strict=True):
                if not (before and now and now.has_same_writes(before)):
                    label = self._job.data.label
                    raise Changed(f"{label} changed while it was being checked; run again")

    def complete_from(
        self, evaluation: Evaluation, schema_hash: str | None, table_runs: Iterable[Evidence]
    ) -> None:
        """Adds to the batch's description what only reading it could show.

        `table_runs` are the partition's runs whose hash a table with the same rows takes.
        """
        job = self._job
        if not job.data.is_copyable:
            # Such data has no bytes to hash, so it goes by its columns and a checksum of its rows.
            where = evaluation.report.options.get("where")
            rows = checksum(evaluation, job)
            own = self.batch.measured([schema_hash, where, rows])
            earlier = run_with_same_rows(table_runs, schema_hash, rows)
            measures = earlier.content().measures if earlier else own.measures
            self.contents[BATCH] = replace(own, measures=measures)
        elif evaluation.measurer:
            # A column that the files lack may have come from a `key=value` folder above them.
            sought = names_sought(job.reading.columns, job.needs(job.checks))
            in_files = set(map(loose, evaluation.measurer.table.headers))
            self.contents[BATCH] = self.batch.with_folders_for(set(sought - in_files))

    def nest_snapshot(self) -> None:
        """Moves the batch's copies into the `key=value` folders that turned out to give columns."""
        if not self.batch.folders:
            return
        copies = self.snapshot_folder / folder_of(BATCH)
        aside = self.work / "aside"
        nested = copies.joinpath(*self.batch.folders)
        with self._store.map_errors("write to"):
            copies.rename(aside)
            nested.parent.mkdir(parents=True)
            aside.rename(nested)


def _stamps(data: Source) -> list[Stamp | None]:
    return [stamp_of(data.at(file)) for file in data.files]


def _has_hash(path: Path, sha256: str) -> bool:
    """Returns whether a file is there with this hash, as it is after a mere `chmod` or `touch`."""
    try:
        return file_hash(path) == sha256
    except OSError:
        return False


def _without_a_snapshot(job: Job) -> dict[str, Source]:
    """Returns the earlier partitions that the store has no copy of, by their roles."""
    return {
        copy_role(name, position): partition.data
        for name, table in job.earlier_refs.items()
        for position, partition in enumerate(table.partitions)
        if partition.data and not partition.is_kept
    }
