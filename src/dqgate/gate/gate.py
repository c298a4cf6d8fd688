"""`dqgate.Gate`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from dqgate.errors import Blocked, NoSuchData, RunError, UsageError
from dqgate.evaluation.job import Job, Progress, parse_clock, parse_date, quiet
from dqgate.evaluation.masking import masked_errors
from dqgate.gate import outputs
from dqgate.gate.commands import decide as deciding
from dqgate.gate.commands import prune as pruning
from dqgate.gate.commands import rebind as rebinding
from dqgate.gate.commands.rebind import Rebound
from dqgate.gate.context import GateContext, log
from dqgate.gate.evidence.contract import ContractLike, agreed, local_file, read_contract
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import Record, State
from dqgate.gate.notify.outbox import is_update
from dqgate.gate.partition import PartitionKey, dataset_id
from dqgate.gate.runs import run as running
from dqgate.gate.runs import stated_time
from dqgate.gate.runs.backfill import Day, days_between
from dqgate.gate.views.recorded import Run, is_data_of, job_of, view_of
from dqgate.gate.views.status import PartitionStatus, status
from dqgate.reports.files import ReportFiles, report_paths, write_report
from dqgate.sources.base import Source
from dqgate.storage.store import Storage
from dqgate.suite.model import Suite, SuiteLike
from dqgate.suite.resolve import PROJECT_FILE

__all__ = ["Gate", "PathLike", "Run"]

PathLike = str | os.PathLike[str]


def _version_of(data: Source, stated: str | None) -> str | None:
    """A label of the pipeline's own stands, but a number claims to be the table's version."""
    if data.version and stated and stated.isdecimal() and int(stated) != int(data.version):
        raise UsageError(f"{data.label} is at version {data.version}, but the call says {stated}")
    return stated or data.version


def _warn_of_time(as_of: date | str | None) -> None:
    for note in stated_time.notes(stated_time.time_in(as_of)):
        log.warning("%s. To divide a day, use --part", note)


class Gate:
    """Checks batches, keeps the evidence, and tells consumers what they may read.

    `store` and `ledger` default to DQGATE_STORE and DQGATE_LEDGER, then to `dqgate.yaml`, then to
    `.dqgate/` with SQLite. The methods and their keywords mirror the commands and their flags.
    """

    def __init__(self, store: PathLike | None = None, ledger: str | None = None) -> None:
        self._site = GateContext(store, ledger)
        self._progress: Progress = quiet
        self._backfilling = False

    def __repr__(self) -> str:
        return f"Gate(store={str(self._site.store)!r})"

    def run(
        self,
        data: Any,
        suite: SuiteLike | None = None,
        *,
        dataset: str | None = None,
        as_of: date | str | None = None,
        part: str | None = None,
        run_id: str | None = None,
        dataset_version: str | None = None,
        contract: ContractLike | None = None,
        publish_to: PathLike | None = None,
        ref: Mapping[str, Any] | None = None,
        baseline: Any = None,
        column: Mapping[str, str] | None = None,
        constant: Mapping[str, Any] | None = None,
        now: datetime | str | None = None,
        where: str | None = None,
        table: str | None = None,
        query: str | None = None,
        timeout: float | None = None,
        memory_limit: str | None = None,
        threads: int | None = None,
        explain: bool = False,
        report: ReportFiles | None = None,
    ) -> Run:
        """Checks one partition, and releases or quarantines it. A FAIL is a result."""
        site, stated = self._site, {} if contract is None else read_contract(contract)
        time = stated_time.time_in(as_of)
        if in_contract := stated_time.time_in(stated.get("as_of_date")):
            if time and time != in_contract:
                raise UsageError(
                    f"the contract's as_of_date is {in_contract}, but the call says {time}"
                )
            time, stated["as_of_date"] = in_contract, in_contract.date().isoformat()
        partition = PartitionKey.of(
            agreed(stated, "dataset_id", dataset),
            agreed(stated, "as_of_date", as_of and parse_date(as_of)),
            agreed(stated, "part", part),
        )
        version = agreed(stated, "dataset_version", dataset_version)
        run_id = stated.get("run_id") if run_id is None else run_id
        run_id = deciding.recordable(str(run_id), "--run-id") if run_id else None
        if publish_to is None and (setting := site.project.dataset(partition.dataset).publish_to):
            publish_to = site.project.place(setting)
        target = None if publish_to is None else Storage(publish_to)
        suite = site.project.suite_of(partition.dataset) if suite is None else suite
        keywords: dict[str, Any] = {
            "as_of": partition.as_of,
            "ref": ref,
            "column": column,
            "constant": constant,
        }
        with ExitStack() as stack:
            keywords = site.job_keywords(partition.dataset, keywords, stack)
            job = Job.of(
                data,
                suite,
                baseline=baseline,
                now=now,
                where=where,
                table=table,
                query=query,
                timeout=timeout,
                memory_limit=memory_limit,
                threads=threads,
                explain=explain,
                progress=self._progress,
                **keywords,
            )
            stack.enter_context(masked_errors(job))
            inputs = [*job.files, *job.suite._files, *local_file(contract)] if report else []
            paths = report_paths(report, inputs)
            outputs.require_outside(site, paths, target)
            version = _version_of(job.data, version)
            order = running.Order(job, partition, stated, run_id, version, target, paths, time)
            try:
                gate_id = running.execute(site, order)
            finally:
                site.send_notices(self._backfilling)
        run = view_of(self._site, site.record(gate_id))
        # It was written before the commit, so that a wrong path releases nothing. Add the state.
        for path in paths:
            with suppress(RunError):
                write_report(run.report, path, run)
        return run

    def backfill(
        self,
        pattern: PathLike,
        suite: SuiteLike | None = None,
        *,
        dataset: str,
        start: date | str,
        end: date | str,
        **keywords: Any,
    ) -> dict[date, Run | None]:
        """Runs each day's file, oldest first. An open day without a file has None."""
        return {
            day.as_of: run
            for day, run in self._backfill(pattern, suite, dataset, start, end, keywords)
        }

    def _backfill(
        self,
        pattern: PathLike,
        suite: SuiteLike | None,
        dataset: str,
        start: date | str,
        end: date | str,
        keywords: Mapping[str, Any],
    ) -> Iterator[tuple[Day, Run | None]]:
        if fixed := sorted(keywords.keys() & {"as_of", "now"}):
            raise UsageError(f"backfill sets {fixed[0]} for each day itself; leave it out")
        if keywords.get("report"):
            log.warning("each day of a backfill overwrites the report of the day before")
        project = self._site.project
        suite = Suite.load(project.suite_of(dataset_id(dataset)) if suite is None else suite)
        first, last = parse_date(start, "--from"), parse_date(end, "--to")
        _warn_of_time(start)
        _warn_of_time(end)
        settings, where = project.dataset(dataset), keywords.get("where")
        days = list(days_between(os.fspath(pattern), first, last, suite, settings, where))
        if not any(day.data for day in days):
            raise NoSuchData(f"no file matches {os.fspath(pattern)} from {first} to {last}")
        self._backfilling = True
        try:
            for day in days:
                when: dict[str, Any] = {"dataset": dataset, "as_of": day.as_of, "now": day.now}
                yield day, self.run(day.data, suite, **when, **keywords) if day.data else None
        finally:
            self._backfilling = False

    def verify(
        self,
        contract: ContractLike | None = None,
        *,
        dataset: str | None = None,
        as_of: date | str | None = None,
        part: str | None = None,
        data: Any = None,
    ) -> Run:
        """The released run of a contract or a partition. Raises `Blocked`.

        `data`, where given, must be the very data that was checked.
        """
        if contract is None:
            partition, stated = PartitionKey.of(dataset, as_of, part), None
        elif (dataset, as_of, part) != (None, None, None):
            raise UsageError("give a contract, or else --dataset and --as-of")
        else:
            try:
                stated = read_contract(contract)
                partition = PartitionKey.of(
                    *(stated.get(k) for k in ("dataset_id", "as_of_date", "part"))
                )
            except UsageError as error:
                raise Blocked(f"this is not the contract of a run: {error}") from None
        record = self._released(partition, as_of, stated, reads_folder=True)
        if data is not None and not is_data_of(self._site, record, data):
            raise Blocked(f"the data is not what run {record.gate_id} checked")
        return view_of(self._site, record)

    def require(self, dataset: str, as_of: date | str, *, part: str | None = None) -> str | None:
        """For consumers: the URI of the partition's released data. Raises `Blocked`.

        Unless the dataset is published, that is the input's URI, or None where no path leads to
        just the rows that were checked.
        """
        record = self._released(PartitionKey.of(dataset, as_of, part), as_of)
        return Evidence(self._site.store, record).data_uri()

    def approve(
        self, gate_id: str, reason: str, *, by: str | None = None, new_baseline: bool = False
    ) -> Run:
        """Releases a quarantined run. Its report stays FAIL."""
        return self._decide(gate_id, "approved", reason, by, new_baseline)

    def reject(self, gate_id: str, reason: str, *, by: str | None = None) -> Run:
        """Closes a quarantined run without releasing it."""
        return self._decide(gate_id, "rejected", reason, by)

    def revoke(self, gate_id: str, reason: str, *, by: str | None = None) -> Run:
        """Takes back a released or approved run."""
        return self._decide(gate_id, "revoked", reason, by)

    def show(self, gate_id: str) -> Run:
        self._site.repair(self._site.record(gate_id).dataset)
        return view_of(self._site, self._site.record(gate_id))

    def status(
        self,
        dataset: str | None = None,
        *,
        last: int | None = None,
        now: datetime | str | None = None,
    ) -> list[PartitionStatus]:
        self._site.repair(dataset and dataset_id(dataset))
        self._site.send_notices()
        return status(self._site, dataset, last, parse_clock(now, UTC))

    def prune(self, older_than: str | timedelta, *, dry_run: bool = False) -> list[str]:
        """Deletes old snapshots, and returns their runs' gate ids."""
        age = pruning.parse_age(older_than)
        self._site.repair()
        return pruning.prune(self._site, age, dry_run)

    def rebind(
        self, dataset: str, publish_to: PathLike, *, force: bool = False, republish: bool = False
    ) -> Rebound:
        """Tells a store that was moved or restored where the dataset's target is.

        It refuses a folder that lacks files which the ledger lists. `force` binds it anyway, and
        `republish` also publishes those files again.
        """
        return rebinding.rebind(
            self._site, dataset_id(dataset), Storage(publish_to), force, republish
        )

    def notify(self) -> tuple[int, list[str]]:
        """Sends every queued notice. Returns how many went, and what is still waiting."""
        self._site.outbox.resting.clear()
        return self._site.outbox.deliver(insist=True, wanted=lambda name: not is_update(name))

    def setup_catalog(self) -> list[str]:
        """Creates what OpenMetadata lacks, and returns a line for each."""
        if not (catalog := self._site.project.catalog):
            raise UsageError(f"{PROJECT_FILE} has no `catalog:` with a url and a token")
        from dqgate.gate.catalog.setup import set_up

        return set_up(catalog)

    def sync_catalog(self, *, skip_refused: bool = False) -> tuple[int, list[str]]:
        """Sends every queued update. Returns how many went, and what is still waiting."""
        if not (self._site.project.catalog or self._site.project.lineage):
            raise UsageError(f"{PROJECT_FILE} has neither `catalog:` nor `lineage:`")
        self._site.outbox.resting.clear()
        outbox = replace(self._site.outbox, skip_refused=skip_refused)
        return outbox.deliver(insist=True, wanted=is_update)

    def _released(
        self,
        partition: PartitionKey,
        as_of: date | str | None,
        contract: Mapping[str, Any] | None = None,
        reads_folder: bool = False,
    ) -> Record:
        _warn_of_time(as_of)
        self._site.repair(partition.dataset)
        return self._site.released(partition, contract, reads_folder)

    def _report_paths(self, gate_id: str, names: ReportFiles | None) -> list[Path]:
        """Returns where a recorded run's reports go. Refuses its inputs and the gate's files."""
        if not names:
            return []
        inputs = Evidence(self._site.store, self._site.record(gate_id)).origins()
        paths = report_paths(names, filter(os.path.isfile, map(Path, inputs)))
        outputs.require_outside(self._site, paths)
        return paths

    def _decide(
        self, gate_id: str, state: State, reason: str, by: str | None, new_baseline: bool = False
    ) -> Run:
        try:
            deciding.decide(self._site, gate_id, state, reason, by, new_baseline)
        finally:
            self._site.send_notices()
        try:
            return view_of(self._site, self._site.record(gate_id))
        except Blocked as error:
            raise Blocked(f"run {gate_id} is {state}, but {error}") from None

    def _job_of(self, gate_id: str) -> AbstractContextManager[Job]:
        return job_of(self._site, gate_id, self._progress)
