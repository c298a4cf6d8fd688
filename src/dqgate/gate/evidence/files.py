"""Writes and reads a run's evidence. The ledger holds their hashes, so an edit shows."""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dqgate.errors import Blocked, Changed, UsageError
from dqgate.gate.evidence.content import Content, File
from dqgate.gate.evidence.written import WrittenFiles
from dqgate.gate.ledger.records import Record
from dqgate.gate.partition import PartitionKey
from dqgate.reports.model import Report
from dqgate.storage.disk import file_hash
from dqgate.storage.listing import leads_to_data, listed, sizes_in
from dqgate.storage.location import Location
from dqgate.storage.store import Store

if TYPE_CHECKING:
    from dqgate.sources.base import Relocate, Source
    from dqgate.suite.model import Suite

REPORT = "report.json"
CONTRACT = "contract.json"
MEASURES = "measures.json"
INPUTS = "inputs.json"
HELD_ROWS = "held_rows.json"  # of a remainder: the numbers of its delivery's rows that it lacks
SUITE_TEXT = "suite.yaml"
SUITE = "suite.resolved.json"
KEPT_ROWS = "@bad_rows"  # the role, among a run's inputs, of the rows that `keep_rows` has kept
REF_MARKS = "ref_marks"  # the key in `INPUTS` for the columns that a ref's own dataset marks


def key_of(area: str, partition: PartitionKey, gate_id: str) -> str:
    """Returns a run's folder in one area of the store: runs, snapshots or quarantine."""
    return f"{partition.store_folder(area)}/{gate_id}"


def folder_of(role: str) -> str:
    """Returns an input's folder within a snapshot. A role is a ref's name, or "" for the batch."""
    return f"refs/{role}" if role else "data"


def write_evidence(store: Store, key: str, work: Path, files: Mapping[str, Any]) -> dict[str, str]:
    """Writes files to the store, and returns each one's hash. What is not bytes becomes JSON."""
    hashes = {}
    with store.map_errors("write to"):
        folder = work / "evidence"
        folder.mkdir()
        for name, content in files.items():
            if not isinstance(content, bytes):
                content = (json.dumps(content, indent=2, allow_nan=False) + "\n").encode()
            (folder / name).write_bytes(content)
            hashes[name] = hashlib.sha256(content).hexdigest()
    store.take(folder, key)
    return hashes


@dataclass(frozen=True)
class Evidence:
    """The evidence and the data of one run. Raises `Blocked` for what is missing or altered."""

    store: Store
    run: Record
    # Only the run itself has any. Every later command hashes the whole snapshot.
    written: WrittenFiles = field(default_factory=WrittenFiles, compare=False)

    def key(self, name: str) -> str:
        return f"{key_of('runs', self.run.partition, self.run.gate_id)}/{name}"

    def text(self, name: str) -> bytes:
        """Returns one file of the evidence, after comparing its hash with the ledger's."""
        content = self.store.read(self.key(name))
        if content is None or hashlib.sha256(content).hexdigest() != self.run.evidence[name]:
            fault = "is missing" if content is None else "has been altered"
            raise Blocked(f"the {name} of run {self.run.gate_id} {fault}")
        return content

    def json(self, name: str) -> Any:
        return json.loads(self.text(name))

    def report(self) -> Report:
        return Report.from_dict(self.json(REPORT))

    def suite(self) -> "Suite":
        """Returns the suite as the run resolved it."""
        from dqgate.suite.model import Suite

        return Suite.load(self.json(SUITE))

    def content(self, role: str = "") -> Content:
        return Content.from_dict(self.json(INPUTS)["inputs"][role])

    def marks(self) -> dict[str, list[str]]:
        """Returns the columns that the run's suite marks as sensitive, with their other names."""
        from dqgate.sources.inference.sensitivity import marked
        from dqgate.suite.reading import ColumnSpec

        columns = self.json(SUITE).get("columns", {})
        specs = {name: spec for name, spec in columns.items() if isinstance(spec, dict)}
        renamed = self.report().options.get("column", {})
        declared = {
            name: ColumnSpec.model_construct(
                sources=(*specs.get(name, {}).get("from", []), renamed.get(name, name)),
                sensitive=specs.get(name, {}).get("sensitive", False),
            )
            for name in (*specs, *renamed)
        }
        return {name: list(spec.sources or ()) for name, spec in marked(declared).items()}

    def _detail(self, error: Changed) -> str:
        """Returns what has changed, without a path where that could hold a sensitive value."""
        return "a file is gone, or is not the one that was checked" if self.marks() else str(error)

    def origins(self) -> list[str]:
        """Returns where the batch and its refs were read, and where they may have moved to."""
        contents = map(Content.from_dict, self.json(INPUTS)["inputs"].values())
        origins = [file.origin for content in contents for file in content.files]
        return list(dict.fromkeys([*origins, *map(self._moved_along, origins)]))

    def _moved_along(self, origin: str) -> str:
        """Returns where an input is if it was moved together with the store."""
        old_store, new_store = self._store_at_the_time, self.store.local
        if not old_store or not new_store or old_store == new_store or "://" in origin:
            return origin
        return os.path.normpath(new_store / os.path.relpath(origin, old_store))

    @cached_property
    def _store_at_the_time(self) -> Path | None:
        """Returns the folder that the store was in during the run, if it was on a disk."""
        store_uri, _, _ = self.run.report_uri.rpartition(f"/runs/{self.run.dataset}/")
        return Store(store_uri).local

    def _relocator(self, content: Content, hash_of: Callable[[Path], str]) -> "Relocate":
        """Returns a function that tells where an input is, given that the store may have moved.

        A file counts as moved only if it lies unchanged beside the moved store.
        """
        hashes = {Location.of(file.origin): file.sha256 for file in content.files}

        def relocate(origin: Location) -> Location:
            moved = Location.of(self._moved_along(str(origin)))
            if moved == origin or origin not in hashes:
                return moved
            is_there = moved.path.is_file() and hash_of(moved.path) == hashes[origin]
            return moved if is_there else origin

        return relocate

    def data(self, scratch: Path, role: str = "") -> "Source":
        """Returns the data that was checked: from the store, or else from where it was read."""
        content = self.content(role)
        gate_id = self.run.gate_id
        if content.measures:
            raise UsageError(
                f"run {gate_id} read {content.label}, and the store has no copy of "
                "a table. For the bad rows that it has now: dqgate rows URL --table NAME --suite "
                "SUITE. For runs to keep them, give the dataset `keep_rows` or a publish target"
            )
        if self.run.snapshot:
            return self._from_the_snapshot(content, role, scratch)
        return self._from_its_origin(content, scratch / gate_id / folder_of(role))

    def _kept_key(self, content: Content, file: File, role: str = "") -> str:
        return f"{self.run.snapshot}/{folder_of(role)}/{content.kept_name(file)}"

    def _from_the_snapshot(self, content: Content, role: str, scratch: Path) -> "Source":
        return content.source.with_copies(self._kept_copies(content, role, scratch))

    def _kept_copies(self, content: Content, role: str, scratch: Path) -> dict[Location, Path]:
        """Returns the snapshot's copy of each file. Raises `Blocked` if one has another hash."""
        copies = {}
        for file in content.files:
            key = self._kept_key(content, file, role)
            try:
                copies[Location.of(file.origin)] = path = self.store.fetch(key, scratch / key)
                if not self.written.is_untouched(path, file.sha256):
                    file.require(path)
            except Changed as error:
                damage = f"the kept data of run {self.run.gate_id} is damaged"
                raise Blocked(f"{damage}: {self._detail(error)}") from None
        return copies

    def _from_its_origin(self, content: Content, scratch: Path) -> "Source":
        gate_id = self.run.gate_id
        source = content.source
        if not source.can_reopen:
            raise UsageError(f"run {gate_id} checked a frame, which the store does not keep")
        hash_of = cache(file_hash)  # a moved file is hashed to find it, and need not be again
        try:
            data = source.reopen(scratch, self._relocator(content, hash_of))
            if not data.own_hash:  # `reopen` has compared a hash of the source's own
                for file, path in zip(content.files, data.files, strict=True):
                    file.require(data.at(path), hash_of)
        except Changed as error:
            detail = self._detail(error)
            raise UsageError(f"the store keeps no data of run {gate_id}, and {detail}") from None
        return data

    def is_filtered(self) -> bool:
        """Returns whether the run had a `--where`, and so left some rows unchecked."""
        return "where" in self.report().options

    def require_sound_documents(self) -> dict[str, Any]:
        """Returns the contract. Raises `Blocked` if it, the report or the suite is damaged."""
        report = self.report()
        contract = self.json(CONTRACT)
        suite = self.json(SUITE)
        self.text(SUITE_TEXT)  # Reading a file compares it with its hash.
        must_agree = {
            "status": (report.status, contract["quality_status"], self.run.status),
            "dataset version": (report.dataset_version, contract["dataset_version"]),
            "suite version": (report.dq_suite_version, suite["suite_version"]),
            "run": (report.gate_id, self.run.gate_id),
        }
        for what, values in must_agree.items():
            if len(set(values)) > 1:
                raise Blocked(f"the records of run {self.run.gate_id} disagree on its {what}")
        return dict(contract)

    def require_snapshot(self) -> None:
        """Raises `Blocked` unless the batch's snapshot, if there is one, is as it was written.

        On a disk its bytes are hashed again. In a bucket, only the sizes are compared.
        """
        if not (self.run.snapshot and self.run.has_files):
            return
        self._require_no_added_data()
        content = self.content()
        if self.store.local:
            self._kept_copies(content, "", self.store.local)
            return
        for file in content.files:
            if self.store.size(self._kept_key(content, file)) != file.size:
                raise Blocked(f"the kept data of run {self.run.gate_id} is damaged")

    def _require_no_added_data(self) -> None:
        """Raises `Blocked` for an unchecked file in the folder that consumers are given."""
        content = self.content()
        if len(content.files) == 1:
            return
        names = sizes_in(self.store, f"{self.run.snapshot}/{folder_of('')}")
        added = names.keys() - set(map(content.kept_name, content.files))
        added_data = sorted(filter(leads_to_data, added))
        if added_data:
            raise Blocked(
                f"the kept data of run {self.run.gate_id} has files that were not checked: "
                f"{listed(added_data)}. Move them out of {self.store.path(str(self.run.snapshot))}"
            )

    def data_uri(self) -> str | None:
        """Returns the URI of the snapshot or the input, if it leads to just the checked rows."""
        content = self.content()
        if content.measures or self.is_filtered():
            return None
        if not self.run.snapshot:
            return content.source.current_uri(self._relocator(content, file_hash))
        if len(content.files) > 1:
            return self.store.uri_of(f"{self.run.snapshot}/{folder_of('')}")
        return self.store.uri_of(self._kept_key(content, content.files[0]))
