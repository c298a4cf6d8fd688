"""Keeps `TARGET/as_of_date=D/` holding the current run's data.

The ledger decides what is current, and marks the partition stale in the same transaction. The
folder follows, and the mark is cleared last, so any later command can finish after a crash. No
file is read or written while the ledger is locked, and only files of the manifest are deleted.
"""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import select, true, update

from dqgate.errors import Blocked, DqgateError, RunError, UsageError
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.ledger.lease import lease
from dqgate.gate.ledger.records import Record, Standing, find_runs, standing, within
from dqgate.gate.ledger.tables import partitions, runs
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.binding import Bindings, rebind_command
from dqgate.gate.publish.folder import Folder
from dqgate.gate.publish.manifest import Manifest, PublishedFile, files_of, is_publishable
from dqgate.storage.listing import listed
from dqgate.storage.names import is_data
from dqgate.storage.store import Storage, Store

STAGING_PREFIX = ".dqgate-"
log = logging.getLogger("dqgate")


class NotReplaced(RunError):
    """Revoked data is gone from the folder, but the current run's data could not be put there."""


@dataclass(frozen=True)
class Staged:
    """A run's data, ready to be moved into a target."""

    run: Record
    target: Storage
    folder: Path


@dataclass(frozen=True)
class Publisher:
    ledger: Ledger
    store: Store
    bindings: Bindings
    journal: Journal

    def require_attached(self, partition: PartitionKey, target: Storage | None) -> None:
        """Raises `Detached` if the store has left this target, or the partition's own."""
        dataset = partition.dataset
        self.bindings.follow(dataset)
        with self.ledger.reading() as connection:
            found = standing(connection, partition)
        if found and found.target and (found.published or not target):
            self.bindings.locate(dataset, found.target)
        for key in self.bindings.keys_of(dataset) if target else ():
            places = self.store.target_at(key), self.bindings.last_seen(dataset, key)
            if target and any(map(target.overlaps, places)):
                self.bindings.locate(dataset, key)

    def require_no_foreign_data(
        self, target: Storage, partition: PartitionKey, by_hash: bool = True
    ) -> None:
        """Refuses a folder in which released data would lie beside data that nobody checked."""
        with lease(self.ledger, partition, wait=False) as taken:
            if not taken:  # the folder is changing; `sync` spares foreign files in any case
                return
            _, manifest = self.bindings.manifest_of(partition)
            folder = Folder(target, partition)
            foreign = folder.other_data(folder.matching(manifest.all_files(), by_hash))
        if folder.is_link:
            raise UsageError(f"{folder} is a link, and dqgate publishes only to a real folder")
        where = str(folder)
        if partition.part and not foreign:
            day = replace(partition, part="").folder
            beside = (name for name in target.names_in(day) if not name.startswith("part="))
            foreign = sorted(name for name in beside if is_data(name, is_folder=False))
            where = target.path(day)
        if foreign:
            raise UsageError(
                f"{where} holds files that this store did not publish, or that were changed "
                f"since: {listed(foreign)}. Move them away, or publish elsewhere"
            )

    def warn_if_missing(self, dataset: str, target: Storage) -> None:
        """Warns before a target that should hold published data is created anew."""
        is_missing = target.local and not target.local.is_dir()
        if is_missing and self.bindings.published_in(dataset, self.store.key_for(target)):
            log.warning(
                "the target %s is not there, and is created anew without the earlier partitions. "
                "If it was moved: %s",
                target,
                rebind_command(dataset),
            )

    def lacks_files_of(self, run: Record) -> bool:
        """Whether the run should be in its published folder, and none of its files is."""
        with self.ledger.reading() as connection:
            found = standing(connection, run.partition)
        if not (found and found.target and not found.stale and _to_publish(found) == run):
            return False
        try:
            target = self.bindings.locate(run.dataset, found.target)
            names = Folder(target, run.partition).sizes
            return not any(file.name in names for file in files_of(self.store, run))
        except DqgateError:  # the withdrawal meets the same fault, and reports it
            return False

    def withdraw_again(self, partition: PartitionKey) -> None:
        """Deletes revoked files that have turned up, as in a target that was away at the time."""
        with lease(self.ledger, partition, wait=True) as taken:
            if not taken:
                raise RunError(f"another command is still publishing {partition}")
            found, manifest = self.bindings.manifest_of(partition)
            if not (found and found.target):
                return
            folder = Folder(self.bindings.locate(partition.dataset, found.target), partition)
            listed_before = manifest.all_files()
            for gate_id in self._revoked(partition):
                files = self._files_from({gate_id}, partition, manifest)
                if folder.matching(files - listed_before):
                    manifest.files[gate_id] = sorted(files)
            if manifest.all_files() == listed_before:
                return
            manifest.save(self.store, partition)
            with self.ledger.writing() as connection:
                row = update(partitions).where(within(partitions, partition))
                connection.execute(row.values(stale=True, published=True))
        self.sync(partition)
        log.warning("deleted revoked data from %s", folder)

    @contextmanager
    def staged(self, run: Record, target: Storage) -> Iterator[Staged]:
        """Does all that is likely to fail, so that it can be done before anything is released."""
        with self._scratch(target) as scratch:
            evidence = Evidence(self.store, run)
            data = evidence.data(scratch / "fetched")
            names = [file.name for file in files_of(self.store, run)]
            with target.trouble("write to"):
                evidence.content().copy(data, scratch / "new", names)
            yield Staged(run, target, scratch / "new")

    def stale(self) -> list[tuple[PartitionKey, str]]:
        """Returns the partitions whose folder may be out of date, each with its target's key."""
        query = select(partitions).where(partitions.c.stale == true())
        with self.ledger.reading() as connection:
            rows = connection.execute(query).all()
        return [(PartitionKey(row.dataset, row.as_of, row.part), row.target) for row in rows]

    def sync(self, partition: PartitionKey, ready: Staged | None = None, wait: bool = True) -> None:
        """Brings the folder up to date. Without `wait`, it leaves that to a lease's holder."""
        with lease(self.ledger, partition, wait) as taken:
            if wait and not taken:
                raise RunError(f"another command is still publishing {partition}")
            while taken and not self._sync_once(partition, ready):
                ready = None  # its files may have been moved

    def require_withdrawn(self, run: Record) -> None:
        """Looks for a revoked run's data in the folder, whatever the ledger expects there."""
        with lease(self.ledger, run.partition, wait=True):
            found, manifest = self.bindings.manifest_of(run.partition)
            if not (found and found.target and is_publishable(run)):
                return
            current = {found.current.gate_id} if found.current else set()
            own = self._files_from(current, run.partition, manifest)
            kept = {file.sha256 for file in own}
            files = self._files_from({run.gate_id}, run.partition, manifest)
            folder = Folder(self.bindings.locate(run.dataset, found.target), run.partition)
            if left := folder.copies_of([file for file in files if file.sha256 not in kept]):
                raise _left_behind(folder, left)
            if others := folder.other_data(own):
                log.warning("%s still holds %s, which dqgate did not write", folder, listed(others))

    def _sync_once(self, partition: PartitionKey, ready: Staged | None) -> bool:
        """Returns false if another run became current meanwhile."""
        found, manifest = self.bindings.manifest_of(partition)
        if not (found and found.stale and found.target):
            return True
        target = self.bindings.locate(partition.dataset, found.target)
        if target.local and not target.local.is_dir():
            raise RunError(
                f"the target {target} is not there. If it was moved: "
                f"{rebind_command(partition.dataset)}. If it was deleted, create the folder again"
            )
        self._update(target, found, manifest, ready)
        with self.ledger.writing() as connection:
            now = standing(connection, partition)
            done = now is not None and (now.current, now.target) == (found.current, found.target)
            published = _to_publish(found) is not None or not done
            row = update(partitions).where(within(partitions, partition))
            connection.execute(row.values(stale=not done, published=published))
        return done

    def _update(
        self, target: Storage, found: Standing, manifest: Manifest, ready: Staged | None
    ) -> None:
        partition, run = found.latest.partition, _to_publish(found)
        revoked = self._revoked(partition)
        try:
            self._require_sure(found)
            wanted = set(files_of(self.store, run)) if run else set()
            if run and run.gate_id not in manifest.files:
                manifest.files[run.gate_id] = sorted(wanted)
                manifest.save(self.store, partition)  # first, so that a crash loses track of none
            self._replace(Folder(target, partition), manifest.all_files(), wanted, run, ready)
        except DqgateError as error:
            if not revoked:
                raise
            # Whatever keeps the current run out must not keep revoked data in.
            unwanted = manifest.all_files() & self._files_from(revoked, partition, manifest)
            self._replace(Folder(target, partition), unwanted, set())
            kept = manifest.all_files() - unwanted
            self._require_gone(Folder(target, partition), manifest, revoked, kept)
            raise NotReplaced(str(error)) from None
        if revoked:
            self._require_gone(Folder(target, partition), manifest, revoked, wanted)
        files = {run.gate_id: sorted(wanted)} if run else {}
        Manifest(files, manifest.covered | revoked).save(self.store, partition)

    def _revoked(self, partition: PartitionKey) -> set[str]:
        with self.ledger.reading() as connection:
            known = find_runs(connection, within(runs, partition), runs.c.state == "revoked")
        forgotten = self.journal.forgotten_revocations(partition.dataset)
        return {run.gate_id for run in known if is_publishable(run)} | {
            one.decision.gate_id for one in forgotten if one.partition == partition
        }

    def _files_from(
        self, gate_ids: set[str], partition: PartitionKey, manifest: Manifest
    ) -> set[PublishedFile]:
        """Returns these runs' files, including those that the manifest lists under a rerun."""
        files = manifest.files_from(gate_ids)
        with self.ledger.reading() as connection:
            known = find_runs(connection, within(runs, partition), runs.c.gate_id.in_(gate_ids))
        for run in known:
            with suppress(Blocked):
                files.update(files_of(self.store, run))
        return files

    def _require_sure(self, found: Standing) -> None:
        """Raises `Blocked` where the folder may hold a later run than the ledger knows."""
        if found.current:
            self.journal.require_up_to_date(found.current)
        elif self.journal.forgotten_after(found.latest):
            raise Blocked("the ledger is older than the store; run this partition again")

    def _replace(
        self,
        folder: Folder,
        known: set[PublishedFile],
        wanted: set[PublishedFile],
        run: Record | None = None,
        ready: Staged | None = None,
    ) -> None:
        """Deletes the `known` files that are not `wanted`, and adds the missing ones from `run`."""
        target, own = folder.target, folder.matching(known)
        if wanted and folder.is_link:
            raise RunError(f"{folder} is a link, and dqgate publishes only to a real folder")
        if in_the_way := folder.in_the_way(wanted, own):
            raise RunError(f"{listed(in_the_way)} in {folder} is not dqgate's file; move it away")
        if own == wanted:
            return
        with ExitStack() as stack:
            new = None
            if run and ready and (ready.run.number, ready.target.uri) == (run.number, target.uri):
                new = ready.folder
            elif run:
                new = stack.enter_context(self.staged(run, target)).folder
                folder = Folder(target, run.partition)  # copying may have taken long
                own = folder.matching(known)
            if target.local and not folder.others(own):
                folder.swap(new, stack.enter_context(self._scratch(target)))
            else:
                folder.remove(own - wanted)
                if new:
                    folder.add(wanted - own, new)

    def _require_gone(
        self, folder: Folder, manifest: Manifest, revoked: set[str], kept: set[PublishedFile]
    ) -> None:
        """Looks for revoked data: under its own names, even if edited, and under other names."""
        kept_hashes = {file.sha256 for file in kept}
        files = [file for file in manifest.files_from(revoked) if file.sha256 not in kept_hashes]
        own = folder.matching(kept) if files or revoked - manifest.covered else set()
        left = set(folder.in_the_way(files, own)) | folder.copies_of(files)
        if revoked - manifest.covered - manifest.files.keys():  # nobody knows their files
            left.update(folder.other_data(own))
        if left:
            raise _left_behind(folder, left)

    @contextmanager
    def _scratch(self, target: Storage) -> Iterator[Path]:
        """A folder one rename away from the target, and if possible out of its readers' sight."""
        with self.store.workspace() as work:
            if not target.local:
                yield work
                return
            with target.trouble("write to"):
                target.local.mkdir(parents=True, exist_ok=True)
                inside = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=target.local))
            with suppress(OSError):  # on another disk
                inside = inside.rename(work / "staging")
            try:
                yield inside
            finally:
                shutil.rmtree(inside, ignore_errors=True)


def _left_behind(folder: Folder, names: set[str]) -> RunError:
    return RunError(
        f"revoked data may still be in {folder}. This store did not write {listed(names)} "
        "as it is now, and so does not delete it. Move it away"
    )


def _to_publish(found: Standing) -> Record | None:
    run = found.current
    return run if run and run.target and run.snapshot and not run.closed_day else None
