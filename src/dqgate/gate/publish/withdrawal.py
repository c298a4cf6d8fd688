"""Takes the data of a revoked run out of its published folder."""

import logging

from dqgate.errors import DqgateError, RunError
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.lease import lease
from dqgate.gate.ledger.records import Record
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Bindings
from dqgate.gate.publish.folder import Folder
from dqgate.gate.publish.manifest import files_of, load_manifest, may_have_been_published
from dqgate.gate.publish.publisher import NotReplaced, Publisher, run_to_publish
from dqgate.gate.publish.revoked import files_of_runs, left_behind, revoked_runs
from dqgate.storage.listing import listed

log = logging.getLogger("dqgate")


def withdraw(context: GateContext, run: Record) -> None:
    """Deletes a revoked run's published files. It returns only once they are seen to be gone."""
    try:
        Publisher(context).sync(run.partition)
    except NotReplaced as error:
        log.warning("no other run could be published in its place: %s", error)
    _require_withdrawn(context, run)


def withdraw_again(context: GateContext, partition: PartitionKey) -> None:
    """Deletes revoked files that have turned up, as in a target that was away at the time."""
    with lease(context.ledger, str(partition), wait=True) as taken:
        if not taken:
            raise RunError(f"another command is still publishing {partition}")
        state, manifest = load_manifest(context, partition)
        if not (state and state.target):
            return
        folder = Folder(Bindings(context).locate(partition.dataset, state.target), partition)
        listed_before = manifest.all_files()
        for gate_id in revoked_runs(context, partition):
            files = files_of_runs(context, {gate_id}, partition, manifest)
            if folder.matching(files - listed_before):
                manifest.files[gate_id] = sorted(files)
        if manifest.all_files() == listed_before:
            return
        manifest.save(context.store, partition)
        with context.ledger.writing() as transaction:
            transaction.partitions.set_publication(partition, target_lags=True, published=True)
    Publisher(context).sync(partition)
    log.warning("deleted revoked data from %s", folder)


def is_missing_from_target(context: GateContext, run: Record) -> bool:
    """Returns whether the run should be in its published folder, and none of its files is."""
    with context.ledger.reading() as transaction:
        state = transaction.partitions.state(run.partition)
    if not (state and state.target) or state.target_lags or run_to_publish(state) != run:
        return False
    try:
        folder = Folder(Bindings(context).locate(run.dataset, state.target), run.partition)
        return not any(file.name in folder.sizes for file in files_of(context.store, run))
    except DqgateError:  # The withdrawal meets the same fault, and reports it.
        return False


def _require_withdrawn(context: GateContext, run: Record) -> None:
    """Looks for a revoked run's data in the folder, whatever the ledger expects there."""
    partition = run.partition
    with lease(context.ledger, str(partition), wait=True):
        state, manifest = load_manifest(context, partition)
        if not (state and state.target and may_have_been_published(run)):
            return
        current = {state.current.gate_id} if state.current else set()
        kept = files_of_runs(context, current, partition, manifest)
        kept_hashes = {file.sha256 for file in kept}
        revoked = files_of_runs(context, {run.gate_id}, partition, manifest)
        folder = Folder(Bindings(context).locate(run.dataset, state.target), partition)
        if left := folder.copies_of([file for file in revoked if file.sha256 not in kept_hashes]):
            raise left_behind(folder, left)
        if others := folder.other_data(kept):
            log.warning("%s still holds %s, which dqgate did not write", folder, listed(others))
