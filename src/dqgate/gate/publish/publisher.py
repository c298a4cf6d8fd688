"""Makes a partition's published folder hold the data of its current run.

The ledger decides what is current, and marks the target as lagging in the same transaction. The
folder follows, and the mark is cleared last, so any later command can finish after a crash. No
file is read or written while the ledger is locked, and only files of the manifest are deleted.
"""

from contextlib import ExitStack
from dataclasses import dataclass

from dqgate.errors import Blocked, DqgateError, RunError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.lease import lease
from dqgate.gate.ledger.records import PartitionState, Record
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Bindings, rebind_command
from dqgate.gate.publish.folder import Folder
from dqgate.gate.publish.manifest import Manifest, PublishedFile, files_of, load_manifest
from dqgate.gate.publish.revoked import files_of_runs, require_gone, revoked_runs
from dqgate.gate.publish.staging import StagedFiles, scratch_folder, stage_files
from dqgate.storage.base import Storage
from dqgate.storage.listing import listed


class NotReplaced(RunError):
    """Revoked data is gone from the target, but the current run's data could not be put there."""


def run_to_publish(state: PartitionState) -> Record | None:
    """Returns the run whose files the partition's folder should hold, if any."""
    run = state.current
    return run if run and run.target and run.snapshot and not run.closed_day else None


def clear_lag(context: GateContext, state: PartitionState) -> bool:
    """Records that the target is as `state` asks. Returns false if the ledger has changed since."""
    partition = state.latest.partition
    with context.ledger.writing() as transaction:
        now = transaction.partitions.state(partition)
        is_done = now is not None and (now.current, now.target) == (state.current, state.target)
        published = run_to_publish(state) is not None or not is_done
        transaction.partitions.set_publication(
            partition, target_lags=not is_done, published=published
        )
    return is_done


def require_ledger_up_to_date(context: GateContext, state: PartitionState) -> None:
    """Raises `Blocked` where the target may hold a later run than the ledger knows."""
    journal = Journal(context)
    if state.current:
        journal.require_up_to_date(state.current)
    elif journal.forgotten_after(state.latest):
        raise Blocked("the ledger is older than the store; run this partition again")


def require_publishable(context: GateContext, state: PartitionState) -> None:
    """Raises `Blocked` where the release rule would block the run that the target is to get.

    That may be an earlier run, which a revocation has brought back. Its data is checked later,
    as it is copied.
    """
    require_ledger_up_to_date(context, state)
    if run := run_to_publish(state):
        Evidence(context.store, run).require_sound_documents()


@dataclass(frozen=True)
class Publisher:
    context: GateContext

    def sync(
        self, partition: PartitionKey, staged: StagedFiles | None = None, wait: bool = True
    ) -> None:
        """Brings the folder up to date. Without `wait`, it leaves that to the lease's holder."""
        with lease(self.context.ledger, str(partition), wait) as taken:
            if wait and not taken:
                raise RunError(f"another command is still publishing {partition}")
            while taken and not self._sync_once(partition, staged):
                staged = None  # The first round may have moved these files.

    def _sync_once(self, partition: PartitionKey, staged: StagedFiles | None) -> bool:
        """Updates the folder and clears the mark. Returns false if the ledger changed meanwhile."""
        state, manifest = load_manifest(self.context, partition)
        if not (state and state.target_lags and state.target):
            return True
        target = Bindings(self.context).locate(partition.dataset, state.target)
        if target.local and not target.local.is_dir():
            raise RunError(
                f"the target {target} is not there. If it was moved: "
                f"{rebind_command(partition.dataset)}. If it was deleted, create the folder again"
            )
        self._update(target, state, manifest, staged)
        return clear_lag(self.context, state)

    def _update(
        self, target: Storage, state: PartitionState, manifest: Manifest, staged: StagedFiles | None
    ) -> None:
        """Changes the folder and its manifest. Revoked data goes, even if the rest fails."""
        store = self.context.store
        partition = state.latest.partition
        run = run_to_publish(state)
        revoked = revoked_runs(self.context, partition)
        try:
            require_publishable(self.context, state)
            wanted = set(files_of(store, run)) if run else set()
            if run and run.gate_id not in manifest.files:
                # Files are listed before they are written, so that a crash loses track of none.
                manifest.files[run.gate_id] = sorted(wanted)
                manifest.save(store, partition)
            self._replace(Folder(target, partition), manifest.all_files(), wanted, run, staged)
        except DqgateError as error:
            if not revoked:
                raise
            self._remove_revoked(target, partition, manifest, revoked)
            raise NotReplaced(str(error)) from None
        if revoked:
            require_gone(Folder(target, partition), manifest, revoked, kept=wanted)
        files = {run.gate_id: sorted(wanted)} if run else {}
        Manifest(files, manifest.covered | revoked).save(store, partition)

    def _remove_revoked(
        self, target: Storage, partition: PartitionKey, manifest: Manifest, revoked: set[str]
    ) -> None:
        """Deletes the files of the revoked runs, and leaves all others."""
        unwanted = manifest.all_files() & files_of_runs(self.context, revoked, partition, manifest)
        self._replace(Folder(target, partition), known=unwanted, wanted=set())
        kept = manifest.all_files() - unwanted
        require_gone(Folder(target, partition), manifest, revoked, kept)

    def _replace(
        self,
        folder: Folder,
        known: set[PublishedFile],
        wanted: set[PublishedFile],
        run: Record | None = None,
        staged: StagedFiles | None = None,
    ) -> None:
        """Deletes the `known` files that are not `wanted`, and adds the missing ones from `run`."""
        store = self.context.store
        target = folder.target
        own = folder.matching(known)
        if wanted and folder.is_link:
            raise RunError(f"{folder} is a link, and dqgate publishes only to a real folder")
        if in_the_way := folder.in_the_way(wanted, own):
            raise RunError(f"{listed(in_the_way)} in {folder} is not dqgate's file; move it away")
        if own == wanted:
            return
        with ExitStack() as stack:
            new = None
            if (
                run
                and staged
                and (staged.run.number, staged.target.uri) == (run.number, target.uri)
            ):
                new = staged.folder
            elif run:
                new = stack.enter_context(stage_files(store, run, target)).folder
                folder = Folder(target, run.partition)  # It may have changed during the copying.
                own = folder.matching(known)
            if target.local and not folder.others(own):
                folder.swap(new, trash=stack.enter_context(scratch_folder(store, target)))
            else:
                folder.remove(own - wanted)
                if new:
                    folder.add(wanted - own, new)
