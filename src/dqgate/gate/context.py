"""One store, its ledger, and the project's settings: what every part of the gate works on."""

import logging
import os
import shlex
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import select
from sqlalchemy.engine import Connection

from dqgate.errors import Blocked, DqgateError, RunError, UsageError
from dqgate.evaluation.job import parse_date
from dqgate.gate.evidence.content import MEASURES
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger import connection, transitions
from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.ledger.records import (
    CURRENT,
    Record,
    Standing,
    find_runs,
    run_named,
    standing,
    unknown_run,
    within,
)
from dqgate.gate.ledger.tables import identity, partitions, runs
from dqgate.gate.notify.incidents import Incidents
from dqgate.gate.notify.outbox import Outbox
from dqgate.gate.partition import PartitionKey, dataset_id
from dqgate.gate.publish.binding import Bindings
from dqgate.gate.publish.publisher import Publisher, Staged
from dqgate.gate.publish.verification import require_published
from dqgate.gate.release import released_run
from dqgate.gate.settings.project import Project, expanded
from dqgate.sources.base import Source
from dqgate.sources.files import FileSource
from dqgate.sources.table import SAME_DATABASE
from dqgate.storage.store import Storage, Store

log = logging.getLogger("dqgate")
_MARKS = Store.LEDGER_IDS
DATASET_PREFIX = "dataset:"


class GateContext:
    def __init__(self, store: str | os.PathLike[str] | None, ledger: str | None) -> None:
        self.project = project = Project.find()
        self._flags = [] if store is None else ["--store", os.fspath(store)]
        if store is None:
            store = os.environ.get("DQGATE_STORE") or project.store_location()
        self.store = Store(store)
        url = (
            ledger
            or os.environ.get("DQGATE_LEDGER")
            or (project.ledger and expanded(project.ledger))
        )
        self._ledger_flag = " --ledger ..." * bool(ledger)  # its URL may hold a password
        if url:
            self.ledger = Ledger(url)
        elif self.store.local:
            self.ledger = Ledger(self.store.local / connection.FILE)
        else:
            raise UsageError(
                "a store in a bucket needs --ledger URL, since SQLite cannot live there"
            )
        self.journal = Journal(self.ledger, self.store)
        self.bindings = Bindings(self.ledger, self.store)
        self.publisher = Publisher(self.ledger, self.store, self.bindings, self.journal)
        self.incidents = Incidents(project, self.next_commands)
        self.outbox = Outbox(self.ledger, project)

    def prepare(self) -> None:
        """Before a run. A store has one ledger: a second would know none of its decisions."""
        self.store.create()
        marks = self.store.names_in(_MARKS)
        own = None
        if self.ledger.exists() or not marks:
            with self.ledger.reading() as reading:
                own = reading.scalar(select(identity.c.id))
        if not marks:
            self.store.mark(f"{_MARKS}/{own}")
        elif own not in marks:
            raise UsageError(
                f"the store {self.store} belongs to another ledger. Give that one with --ledger or "
                f"DQGATE_LEDGER; if it is lost for good, delete {self.store.path(_MARKS)}"
            )
        self.journal.complete()

    def record(self, gate_id: str) -> Record:
        if not self.ledger.exists():
            raise unknown_run(gate_id)
        with self.ledger.reading() as reading:
            return run_named(reading, gate_id)

    def named_target(self, dataset: str) -> Storage | None:
        """Returns the dataset's `publish_to` setting, if it has one that can be filled in here."""
        with suppress(UsageError):
            if setting := self.project.dataset(dataset).publish_to:
                return Storage(self.project.place(setting))
        return None

    def next_commands(self, run: Record) -> dict[str, str]:
        def command(verb: str, rest: str = "") -> str:
            words = shlex.join(["dqgate", verb, run.gate_id, *self._flags])
            return f"{words}{self._ledger_flag} {rest}".strip()

        commands = {}
        if run.failed_checks and run.row_count and not run.content_hash.startswith(MEASURES):
            commands["bad rows"] = command("rows")
        if run.state == "quarantined":
            verb, what = ("reject", "reject") if run.unjudged else ("approve", "release")
            commands[what] = command(verb, '--reason "..."')
        return commands or {"details": command("show")}

    def repair(self, dataset: str | None = None) -> None:
        """Finishes what a crash cut short, and applies revocations that the ledger has forgotten.

        A reader may lack the right to, so failures are warnings. Given a dataset, it leaves the
        buckets of other datasets alone, since those may be slow.
        """
        if not self.ledger.exists():
            return
        for name in [dataset] if dataset else self.journal.datasets_with_revocations():
            try:
                self._revoke_again(name)
            except DqgateError as error:
                log.warning("the ledger may lack a revocation of %s: %s", name, error)
        for partition, key in self.publisher.stale():
            try:
                is_own, is_local = (
                    dataset == partition.dataset,
                    "://" not in key.removeprefix("file://"),
                )
                if dataset is None or is_own or is_local:
                    self.publisher.sync(partition, wait=is_own and is_local)
            except DqgateError as error:
                log.warning("the published folder of %s is out of date: %s", partition, error)

    def _revoke_again(self, dataset: str) -> None:
        for revocation in self.journal.forgotten_revocations(dataset):
            with self.ledger.reading() as reading:
                every = find_runs(reading, within(runs, revocation.partition))
            if not (covered := [run for run in every if revocation.covers(run)]):
                continue
            with self.ledger.writing() as writing:
                if found := transitions.revoke_again(writing, revocation):
                    self.announce(writing, found, run_named(writing, covered[0].gate_id))

    def announce(self, writing: Connection, found: Standing, decided: Record) -> None:
        """Queues the notices and catalog updates of a decision, in its transaction."""
        self.incidents.follow(writing, found)
        if decided.state == "revoked":
            self.incidents.announce(writing, "run.revoked", decided)
        if self.project.entity_of(decided.dataset, decided.settings):
            from dqgate.gate.catalog.queue import queue_update

            queue_update(writing, self.project, decided.gate_id)

    def note(self, run: Record, event: str) -> None:
        """Adds to the journal what the ledger has committed, which a failure here cannot undo."""
        try:
            self.journal.note(run, event)
        except RunError as error:
            log.warning("the store's journal lacks run %s: %s", run.gate_id, error)

    def publish(self, run: Record, ready: Staged | None) -> None:
        """Brings the folder up to date, after the commit that changed this run."""
        try:
            self.publisher.sync(run.partition, ready)
        except DqgateError as error:
            raise RunError(
                f"run {run.gate_id} is recorded, but its published folder is out of date until a "
                f"later command can mend it: {error}"
            ) from None

    def released(
        self,
        partition: PartitionKey,
        contract: Mapping[str, Any] | None = None,
        reads_folder: bool = False,
    ) -> Record:
        """Applies the whole release rule. Raises `Blocked`.

        A folder that is known to be behind blocks only a consumer who may read it.
        """
        run = released_run(self.ledger, self.store, partition, contract)
        self.journal.require_up_to_date(run)
        found = self._standing(partition)
        if not found or (found.stale and not reads_folder):
            return run
        try:
            require_published(self.bindings, found, run)
        except Blocked:
            if found.current == run and self._standing(partition) == found:
                raise
            return self.released(partition, contract, reads_folder)  # it changed meanwhile
        return run

    def _standing(self, partition: PartitionKey) -> Standing | None:
        with self.ledger.reading() as reading:
            return standing(reading, partition)

    def send_notices(self, backfilling: bool = False) -> None:
        if not backfilling:
            self.outbox.resting.clear()
        for backlog in self.outbox.deliver()[1]:
            log.warning("notices: %s", backlog)

    def job_keywords(
        self, dataset: str | None, keywords: Mapping[str, Any], stack: ExitStack
    ) -> dict[str, Any]:
        """The call's keywords over the dataset's settings, with `dataset:ID` refs looked up."""
        settings = self.project.dataset(dataset or "")
        if dataset and dataset not in self.project.datasets:
            for name in self.project.datasets:
                if name.lower() == dataset.lower():
                    log.warning("the settings of %s do not apply to the dataset %s", name, dataset)
        column, constant = (dict(keywords.get(name) or {}) for name in ("column", "constant"))
        given = column.keys() | constant.keys()
        column |= {name: value for name, value in settings.column.items() if name not in given}
        constant |= {name: value for name, value in settings.constant.items() if name not in given}
        refs: dict[str, Any] = {
            name: expanded(path) if path.startswith(SAME_DATABASE) else self.project.place(path)
            for name, path in settings.ref.items()
        }
        refs |= keywords.get("ref") or {}
        for name, data in refs.items():
            if isinstance(data, str) and data.startswith(DATASET_PREFIX):
                scratch = Path(stack.enter_context(TemporaryDirectory(prefix="dqgate-")))
                refs[name] = self._newest_released(data, keywords.get("as_of"), scratch)
        return {**keywords, "column": column, "constant": constant, "ref": refs}

    def _newest_released(self, name: str, as_of: date | str | None, scratch: Path) -> Source:
        """Never later than the batch, or a backfill would be judged by what came after it."""
        dataset = dataset_id(name.removeprefix(DATASET_PREFIX))
        last = (parse_date(as_of) if as_of else date.max).isoformat()
        parts = []
        self.repair(dataset)
        if self.ledger.exists():
            released = (
                select(partitions.c.as_of, partitions.c.part)
                .select_from(CURRENT)
                .where(partitions.c.dataset == dataset, ~runs.c.closed_day)
            )
            with self.ledger.reading() as reading:
                blocked = partitions.c.dataset == dataset, partitions.c.current.is_(None)
                whole = partitions.c.as_of.not_in(
                    select(partitions.c.as_of).where(*blocked).correlate(None)
                )
                newest = released.where(partitions.c.as_of <= last, whole)
                newest = newest.order_by(partitions.c.as_of.desc())
                day = reading.scalar(newest.limit(1))
                parts = list(reading.execute(released.where(partitions.c.as_of == day)))
        if not parts:
            raise RunError(f"{name} has no released data" + (f" up to {last}" if as_of else ""))
        try:
            self.journal.require_known_parts(dataset, parts[0].as_of, {key.part for key in parts})
            found = [self.released(PartitionKey(dataset, *key)) for key in parts]
            if any(Evidence(self.store, run).is_filtered() for run in found):
                raise UsageError("it was checked with --where, so some of its rows are unchecked")
            pieces = [Evidence(self.store, run).data(scratch) for run in found]
        except (Blocked, UsageError) as error:
            raise RunError(f"{name}: {error}") from None
        label = f"{name} {parts[0].as_of}"
        if len(pieces) == 1:
            return replace(pieces[0], label=label)
        # Parts may have come from one path, so they go by where they are kept.
        return FileSource.of_paths(
            label, [piece.at(file) for piece in pieces for file in piece.files]
        )
