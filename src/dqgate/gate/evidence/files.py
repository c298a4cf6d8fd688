"""The files that a run leaves. The ledger holds their hashes, so an edit shows."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dqgate.errors import Blocked, NoSuchData, UsageError
from dqgate.gate.evidence.content import Changed, Content, File, file_hash
from dqgate.gate.ledger.records import Record
from dqgate.gate.partition import Partition
from dqgate.reports.model import Report
from dqgate.sources.base import Source
from dqgate.sources.locate import locate
from dqgate.sources.tables import delta
from dqgate.storage import bucket
from dqgate.storage.listing import leads_to_data, listed, sizes_in
from dqgate.storage.paths import ObjectPath, path_of, uri_of
from dqgate.storage.store import Store

REPORT, CONTRACT, MEASURES, INPUTS = "report.json", "contract.json", "measures.json", "inputs.json"
SUITE_TEXT, SUITE = "suite.yaml", "suite.resolved.json"


def key_of(area: str, partition: Partition, gate_id: str) -> str:
    return f"{area}/{partition.dataset}/{partition.as_of}/{gate_id}"


def folder_of(role: str) -> str:
    """Within a snapshot: of the batch (""), or of the ref of that name."""
    return f"refs/{role}" if role else "data"


def write_evidence(store: Store, key: str, work: Path, files: Mapping[str, Any]) -> dict[str, str]:
    """`files` hold bytes, or what is written as JSON. Returns each one's hash."""
    hashes = {}
    with store.trouble("write to"):
        (folder := work / "evidence").mkdir()
        for name, content in files.items():
            if not isinstance(content, bytes):
                content = (json.dumps(content, indent=2, allow_nan=False) + "\n").encode()
            (folder / name).write_bytes(content)
            hashes[name] = hashlib.sha256(content).hexdigest()
    store.take(folder, key)
    return hashes


@dataclass(frozen=True)
class Evidence:
    """Raises `Blocked` for whatever is missing or altered."""

    store: Store
    run: Record

    def key(self, name: str) -> str:
        return f"{key_of('runs', self.run.partition, self.run.gate_id)}/{name}"

    def text(self, name: str) -> bytes:
        content = self.store.read(self.key(name))
        if content is None or hashlib.sha256(content).hexdigest() != self.run.evidence[name]:
            fault = "is missing" if content is None else "has been altered"
            raise Blocked(f"the {name} of run {self.run.gate_id} {fault}")
        return content

    def json(self, name: str) -> Any:
        return json.loads(self.text(name))

    def report(self) -> Report:
        return Report.from_dict(self.json(REPORT))

    def content(self, role: str = "") -> Content:
        return Content.from_dict(self.json(INPUTS)["inputs"][role])

    def origins(self) -> list[str]:
        """Returns where the batch and its refs were read, and where they may have moved to."""
        contents = map(Content.from_dict, self.json(INPUTS)["inputs"].values())
        origins = [file.origin for content in contents for file in content.files]
        return list(dict.fromkeys([*origins, *map(self._moved_along, origins)]))

    def _moved_along(self, origin: str) -> str:
        """Returns where an input is if it was moved together with the store."""
        then = self._store_at_the_time
        if not (then and self.store.local) or then == self.store.local or "://" in origin:
            return origin
        return os.path.normpath(self.store.local / os.path.relpath(origin, then))

    @cached_property
    def _store_at_the_time(self) -> Path | None:
        return Store(self.run.report_uri.rpartition(f"/runs/{self.run.dataset}/")[0]).local

    def _location_of(self, file: File) -> str:
        """Returns where an input is now: beside a moved store if it is there unchanged."""
        moved = self._moved_along(file.origin)
        if moved == file.origin or not Path(moved).is_file():
            return file.origin
        return moved if file_hash(Path(moved)) == file.sha256 else file.origin

    def data(self, scratch: Path, role: str = "") -> Source:
        """The bytes that were checked: from the store, or else from where they were read."""
        run = self.run
        if self.content(role).measures:
            raise UsageError(
                f"run {run.gate_id} read {self.content(role).label}, and the store has no copy of "
                "a table. For its bad rows: dqgate rows URL --table NAME --suite SUITE"
            )
        if not run.snapshot and self.content(role).untyped is not None:
            raise UsageError(f"run {run.gate_id} checked a frame, which the store does not keep")

        content = self.content(role)

        def find(file: File) -> Path:
            key = f"{run.snapshot}/{folder_of(role)}/{content.kept_name(file)}"
            return self.store.fetch(key, scratch / key)

        try:
            if run.snapshot:
                return self.content(role).reopen(find)
            return self._from_its_origin(content, scratch / run.gate_id / folder_of(role))
        except Changed as error:
            if run.snapshot:
                raise Blocked(f"the kept data of run {run.gate_id} is damaged: {error}") from None
            raise UsageError(f"the store keeps no data of run {run.gate_id}, and {error}") from None

    def is_filtered(self) -> bool:
        return "where" in self.report().options

    def require_snapshot(self) -> None:
        """On a disk its bytes are hashed again. In a bucket, only the sizes are compared."""
        if self.run.snapshot:
            self._require_no_added_data()
        if self.run.snapshot and self.store.local:
            self.data(self.store.local)
        elif self.run.snapshot:
            content = self.content()
            for file in content.files:
                key = f"{self.run.snapshot}/{folder_of('')}/{content.kept_name(file)}"
                if self.store.size(key) != file.size:
                    raise Blocked(f"the kept data of run {self.run.gate_id} is damaged")

    def _require_no_added_data(self) -> None:
        """Raises `Blocked` for an unchecked file in the folder that consumers are given."""
        content = self.content()
        if len(content.files) == 1:
            return
        names = sizes_in(self.store, f"{self.run.snapshot}/{folder_of('')}")
        added = names.keys() - set(map(content.kept_name, content.files))
        if added_data := sorted(filter(leads_to_data, added)):
            raise Blocked(
                f"the kept data of run {self.run.gate_id} has files that were not checked: "
                f"{listed(added_data)}. Move them out of {self.store.path(str(self.run.snapshot))}"
            )

    def data_uri(self) -> str | None:
        """Of the snapshot or the input. None where no path leads to just the checked rows."""
        content = self.content()
        if content.measures or self.is_filtered():
            return None
        first, several = content.files[0], len(content.files) > 1
        if self.run.snapshot:
            key = f"{self.run.snapshot}/{folder_of('')}"
            return self.store.uri_of(key if several else f"{key}/{content.kept_name(first)}")
        if content.untyped is not None:
            return None
        if content.delta:
            table = path_of(content.delta.table)
            same = delta.is_table(table) and delta.newest_version(table) == content.delta.number
            return uri_of(table) if same else None
        if not several:
            return uri_of(path_of(self._location_of(first)))
        folder = path_of(self._location_of(first).removesuffix(first.name))
        try:
            there = set(map(str, locate([str(folder)]).files))
        except (NoSuchData, UsageError):
            return None
        return uri_of(folder) if there == set(map(self._location_of, content.files)) else None

    def _table_of(self, version: delta.Version) -> Path:
        table = path_of(version.table)
        moved = path_of(self._moved_along(version.table))
        return moved if moved != table and not delta.is_table(table) else table

    def _from_its_origin(self, content: Content, scratch: Path) -> Source:
        """Raises `Changed` where what was checked is no longer there."""
        if version := content.delta:
            table = self._table_of(version)
            if delta.is_table(table) and delta.newest_version(table) >= version.number:
                data = Source.of_delta(content.label, table, scratch, version.number)
                if data.delta and data.delta.sha256 == version.sha256:
                    return data
            raise Changed(f"{table} no longer has the version {version.number} that was checked")
        origins = [path_of(file.origin) for file in content.files]
        objects = (path for path in origins if isinstance(path, ObjectPath))
        copies = bucket.download(objects, scratch)
        return content.reopen(
            lambda file: copies.get(path_of(file.origin)) or Path(self._location_of(file))
        )
