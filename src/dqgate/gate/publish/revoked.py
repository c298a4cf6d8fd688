"""Finds the files of revoked runs, and makes sure that a published folder no longer has them."""

from contextlib import suppress

from dqgate.errors import Blocked, RunError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.folder import Folder
from dqgate.gate.publish.manifest import Manifest, PublishedFile, files_of, may_have_been_published
from dqgate.storage.listing import listed


def revoked_runs(context: GateContext, partition: PartitionKey) -> set[str]:
    """Returns the gate ids of the revoked runs whose data may be in the partition's folder."""
    with context.ledger.reading() as transaction:
        known = transaction.runs.of_partition(partition, state="revoked")
    gate_ids = {run.gate_id for run in known if may_have_been_published(run)}
    for revocation in Journal(context).forgotten_revocations(partition.dataset):
        if revocation.partition == partition:
            gate_ids.add(revocation.decision.gate_id)
    return gate_ids


def files_of_runs(
    context: GateContext, gate_ids: set[str], partition: PartitionKey, manifest: Manifest
) -> set[PublishedFile]:
    """Returns these runs' files, including those that the manifest lists under a rerun."""
    files = manifest.files_from(gate_ids)
    with context.ledger.reading() as transaction:
        runs = transaction.runs.with_ids(gate_ids)
    for run in runs:
        if run.partition == partition:
            with suppress(Blocked):  # Without its evidence, only the manifest knows its files.
                files.update(files_of(context.store, run))
    return files


def require_gone(
    folder: Folder, manifest: Manifest, revoked: set[str], kept: set[PublishedFile]
) -> None:
    """Raises `RunError` if revoked data is in the folder, even edited or under another name.

    `kept` are the files that belong there.
    """
    kept_hashes = {file.sha256 for file in kept}
    files = [file for file in manifest.files_from(revoked) if file.sha256 not in kept_hashes]
    uncovered = revoked - manifest.covered
    # Matching hashes the files, so it is left out where there is nothing to look for.
    own = folder.matching(kept) if files or uncovered else set()
    left = set(folder.in_the_way(files, own)) | folder.copies_of(files)
    if uncovered - manifest.files.keys():  # Nobody knows their files, so any other may be one.
        left.update(folder.other_data(own))
    if left:
        raise left_behind(folder, left)


def left_behind(folder: Folder, names: set[str]) -> RunError:
    return RunError(
        f"revoked data may still be in {folder}. This store did not write {listed(names)} "
        "as it is now, and so does not delete it. Move it away"
    )
