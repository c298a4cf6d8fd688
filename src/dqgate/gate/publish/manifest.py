"""A partition's manifest: the files that dqgate has put into its published folder.

The store keeps it under `published/`. Only the holder of the partition's lease writes it.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import quote, unquote

from dqgate.errors import Blocked, RunError
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import FLOWING, Record, Standing
from dqgate.gate.partition import PartitionKey
from dqgate.storage.store import Store


class PublishedFile(NamedTuple):
    name: str  # within the partition's folder
    sha256: str
    size: int


def files_of(store: Store, run: Record) -> list[PublishedFile]:
    """Returns the files that publishing this run writes. Raises `Blocked` without its evidence."""
    content = Evidence(store, run).content()
    # The partition's own folder already gives these columns.
    given = [unquote(folder) for folder in run.partition.folder.split("/")]
    prefix = "".join(f"{folder}/" for folder in content.folders if unquote(folder) not in given)
    return [PublishedFile(prefix + file.name, file.sha256, file.size) for file in content.files]


def is_publishable(run: Record) -> bool:
    """Whether the run's data may have reached the target at some time."""
    return bool(run.target) and not run.closed_day and run.state in (*FLOWING, "revoked")


@dataclass
class Manifest:
    # By gate id. While one run replaces another, the files of both are listed.
    files: dict[str, list[PublishedFile]] = field(default_factory=dict)
    # The runs that this manifest accounts for, including those whose files are gone.
    covered: set[str] = field(default_factory=set)

    @classmethod
    def load(
        cls, store: Store, partition: PartitionKey, found: Standing | None, runs: Iterable[Record]
    ) -> Self:
        """Reads the manifest, and adds the files of the runs that it does not cover yet.

        That is how a store from before there were manifests gets them.
        """
        manifest = cls()
        if content := store.read(_key(partition)):
            try:
                saved = json.loads(content)
                manifest.covered = set(saved["covered"])
                for gate_id, files in saved["files"].items():
                    manifest.files[gate_id] = [PublishedFile(*file) for file in files]
            except (ValueError, KeyError, TypeError):
                raise RunError(f"{store.path(_key(partition))} is damaged; delete it") from None
        for run in filter(is_publishable, runs):
            may_be_there = found and found.published and (found.stale or run == found.current)
            if may_be_there and run.gate_id not in manifest.covered:
                with suppress(Blocked):  # then its files count as someone else's
                    manifest.files[run.gate_id] = files_of(store, run)
                    manifest.covered.add(run.gate_id)
            else:
                manifest.covered.add(run.gate_id)
        return manifest

    def save(self, store: Store, partition: PartitionKey) -> None:
        content = {"format": 1, "files": self.files, "covered": sorted(self.covered)}
        store.write(_key(partition), json.dumps(content).encode())

    def all_files(self) -> set[PublishedFile]:
        return self.files_from(self.files)

    def files_from(self, gate_ids: Iterable[str]) -> set[PublishedFile]:
        return {file for gate_id in gate_ids for file in self.files.get(gate_id, [])}


def _key(partition: PartitionKey) -> str:
    name = f"part={quote(partition.part, safe='')}" if partition.part else "whole"
    return f"published/{partition.dataset}/{partition.as_of}/{name}.json"
