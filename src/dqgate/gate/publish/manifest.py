"""A partition's manifest: the files that dqgate has put into its published folder.

The store keeps it under `published/`. Only the holder of the partition's lease writes it.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import unquote

from dqgate.errors import Blocked, RunError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import FLOWING, PartitionState, Record
from dqgate.gate.partition import DATE_FOLDER_PREFIX, PartitionKey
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
    if start := run.partition.time:  # An input's path has a period's date in UTC.
        given.append(f"{DATE_FOLDER_PREFIX}{start.date()}")
    prefix = "".join(f"{folder}/" for folder in content.folders if unquote(folder) not in given)
    return [PublishedFile(prefix + file.name, file.sha256, file.size) for file in content.files]


def may_have_been_published(run: Record) -> bool:
    """Returns whether the run's data may have reached the target at some time."""
    return bool(run.target) and not run.closed_day and run.state in (*FLOWING, "revoked")


@dataclass
class Manifest:
    # By gate id. While one run replaces another, the files of both are listed.
    files: dict[str, list[PublishedFile]] = field(default_factory=dict)
    # The runs that this manifest accounts for, including those whose files are gone.
    covered: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, store: Store, partition: PartitionKey) -> Self:
        """Returns the manifest as it was saved, or an empty one."""
        content = store.read(_key(partition))
        if not content:
            return cls()
        try:
            saved = json.loads(content)
            covered = set(saved["covered"])
            files = {
                gate_id: [PublishedFile(*file) for file in listed]
                for gate_id, listed in saved["files"].items()
            }
        except (ValueError, KeyError, TypeError):
            raise RunError(f"{store.path(_key(partition))} is damaged; delete it") from None
        return cls(files, covered)

    def save(self, store: Store, partition: PartitionKey) -> None:
        content = {"format": 1, "files": self.files, "covered": sorted(self.covered)}
        store.write(_key(partition), json.dumps(content).encode())

    def all_files(self) -> set[PublishedFile]:
        return self.files_from(self.files)

    def files_from(self, gate_ids: Iterable[str]) -> set[PublishedFile]:
        return {file for gate_id in gate_ids for file in self.files.get(gate_id, [])}


def load_manifest(
    context: GateContext, partition: PartitionKey
) -> tuple[PartitionState | None, Manifest]:
    """Returns where the partition stands, and its manifest with any run that it did not cover.

    That is how a store from before there were manifests gets them.
    """
    with context.ledger.reading() as transaction:
        state = transaction.partitions.state(partition)
        runs = transaction.runs.of_partition(partition)
    manifest = Manifest.read(context.store, partition)
    for run in filter(may_have_been_published, runs):
        may_be_there = state and state.published and (state.target_lags or run == state.current)
        if may_be_there and run.gate_id not in manifest.covered:
            try:
                manifest.files[run.gate_id] = files_of(context.store, run)
            except Blocked:  # Without its evidence, its files count as someone else's.
                continue
        manifest.covered.add(run.gate_id)
    return state, manifest


def _key(partition: PartitionKey) -> str:
    name = partition.part_folder if partition.part else "whole"
    return f"{partition.store_folder('published')}/{name}.json"
