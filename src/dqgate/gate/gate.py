"""`dqgate.Gate`: the gate's public interface. `GateService` does the work."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any

from dqgate.evaluation.run_options import RunOptions, ShowQuery
from dqgate.gate.audit.entries import Audit
from dqgate.gate.commands.accept import AcceptanceRequest
from dqgate.gate.commands.choosing import Choice
from dqgate.gate.commands.decide import DecisionRequest
from dqgate.gate.commands.rebind import Rebound
from dqgate.gate.commands.waive import WaiverRequest
from dqgate.gate.evidence.contract import ContractLike
from dqgate.gate.ledger.waiver import is_waiver_id
from dqgate.gate.pipeline.backfilling import Backfill, all_runs, is_by_day, runs_by_day
from dqgate.gate.pipeline.running import run_selected
from dqgate.gate.pipeline.selection import Selection
from dqgate.gate.pipeline.verifying import (
    Verification,
    covers_several_partitions,
    verify_each,
    verify_one,
)
from dqgate.gate.runs.request import RunArguments
from dqgate.gate.service import GateService, PathLike
from dqgate.gate.views.recorded import Run
from dqgate.gate.views.status import PartitionStatus
from dqgate.gate.views.waivers import Waiver
from dqgate.reports.files import ReportFiles
from dqgate.suite.model import SuiteLike

__all__ = ["Gate", "PathLike", "Run"]

# For several datasets, periods or parts, `run`, `backfill` and `verify` return `Runs`, and a
# decision on several runs returns a list. Their types say `Any` for that, so that a caller who
# expects one `Run` still passes its type checks.


class Gate:
    """Checks batches, keeps the evidence, and tells consumers what they may read.

    `store` and `ledger` default to DQGATE_STORE and DQGATE_LEDGER, then to `dqgate.yaml`, then to
    `.dqgate/` with SQLite. The methods and their keywords mirror the commands and their flags.
    """

    def __init__(self, store: PathLike | None = None, ledger: str | None = None) -> None:
        self._service = GateService(store, ledger)

    def __repr__(self) -> str:
        return f"Gate(store={str(self._service.context.store)!r})"

    def run(
        self,
        data: Any = None,
        suite: SuiteLike | None = None,
        *,
        dataset: str | Sequence[str] | None = None,
        tag: str | Sequence[str] | None = None,
        all: bool = False,
        as_of: date | str | None = None,
        part: str | None = None,
        run_id: str | None = None,
        dataset_version: str | None = None,
        contract: ContractLike | None = None,
        publish_to: PathLike | None = None,
        partition_column: str | Sequence[str] | None = None,
        adopt: bool = False,
        hold_rows: int | str | None = None,
        ref: Mapping[str, Any] | None = None,
        baseline: Any = None,
        read: Mapping[str, Any] | None = None,
        column: Mapping[str, str] | None = None,
        constant: Mapping[str, Any] | None = None,
        var: Mapping[str, Any] | None = None,
        now: datetime | str | None = None,
        where: str | None = None,
        table: str | None = None,
        query: str | None = None,
        timeout: float | None = None,
        max_bytes: str | int | None = None,
        memory_limit: str | None = None,
        threads: int | None = None,
        explain: bool | ShowQuery = False,
        report: ReportFiles | None = None,
    ) -> Run | Any:
        """Checks one partition, and releases or quarantines it. A FAIL is a result.

        It returns a `Run`. With `all`, `tag` or a list for `dataset`, and for a dataset with
        `parts` where no `part` is given, it returns `Runs`, in which an error is a result too.
        Where `hold_rows` has taken bad rows out, the `Run` is that of the other rows.
        """
        arguments = RunArguments(
            as_of=as_of,
            part=part,
            run_id=run_id,
            dataset_version=dataset_version,
            contract=contract,
            publish_to=publish_to,
            partition_column=partition_column,
            adopt=adopt,
            hold_rows=hold_rows,
            report=report,
        )
        options = RunOptions(
            ref=ref,
            baseline=baseline,
            read=read,
            column=column,
            constant=constant,
            var=var,
            now=now,
            where=where,
            table=table,
            query=query,
            timeout=timeout,
            max_bytes=max_bytes,
            memory_limit=memory_limit,
            threads=threads,
            explain=explain,
        )
        selection = Selection.of(dataset, tag, all)
        return run_selected(self._service, selection, data, suite, arguments, options)

    def backfill(
        self,
        pattern: PathLike | None = None,
        suite: SuiteLike | None = None,
        *,
        dataset: str | Sequence[str] | None = None,
        tag: str | Sequence[str] | None = None,
        all: bool = False,
        start: date | str | None = None,
        end: date | str | None = None,
        outdated: bool = False,
        **keywords: Any,
    ) -> dict[date, Run | None] | Any:
        """Runs each day's file, oldest first, or with `outdated` only those that need it again.

        It returns each date's `Run`, with None for an open day without a file. With `outdated`,
        and for several datasets, periods or parts, it returns `Runs`. The other keywords are those
        of `run`, except `as_of` and `now`.
        """
        options, others = RunOptions.split(keywords)
        asked = Backfill(
            selection=Selection.of(dataset, tag, all),
            pattern=pattern,
            suite=suite,
            start=start,
            end=end,
            outdated=outdated,
            arguments=RunArguments(**others),
            options=options,
        )
        if is_by_day(self._service.context, asked) and not outdated:
            return runs_by_day(self._service, asked)
        return all_runs(self._service, asked)

    def verify(
        self,
        contract: ContractLike | None = None,
        *,
        dataset: str | Sequence[str] | None = None,
        tag: str | Sequence[str] | None = None,
        all: bool = False,
        as_of: date | str | None = None,
        part: str | None = None,
        data: Any = None,
        strict: bool = False,
    ) -> Run | Any:
        """Returns the released `Run` of a contract or a partition. Raises `Blocked`.

        For several datasets, or a date with several periods or parts, it returns `Runs`, and raises
        unless all of them may flow. `data`, where given, must be the very data that was checked.
        With `strict`, stale data is blocked too.
        """
        asked = Verification(
            selection=Selection.of(dataset, tag, all),
            contract=contract,
            as_of=as_of,
            part=part,
            data=data,
            strict=strict,
        )
        if not covers_several_partitions(self._service, asked):
            return verify_one(self._service, asked)
        runs = verify_each(self._service, asked)
        runs.raise_if_blocked()
        return runs

    def require(self, dataset: str, as_of: date | str, *, part: str | None = None) -> str | None:
        """Returns the URI of the partition's released data, for consumers. Raises `Blocked`.

        Unless the dataset is published, that is the input's URI, or None where no path leads to
        just the rows that were checked.
        """
        return self._service.require(dataset, as_of, part=part)

    def approve(
        self,
        gate_id: str | Sequence[str] | None = None,
        reason: str | None = None,
        *,
        by: str | None = None,
        new_baseline: bool = False,
        dataset: str | None = None,
        start: date | str | None = None,
        end: date | str | None = None,
        part: str | None = None,
        dry_run: bool = False,
    ) -> Run | Any:
        """Releases a quarantined run, or a delivery with its held rows. Its report stays FAIL.

        For a list of gate ids, or a range of a dataset, it returns a list of `Run`. With `dry_run`
        it returns a list of `PlannedChange`, and changes nothing.
        """
        choice = Choice(gate_ids=_listed(gate_id), dataset=dataset, start=start, end=end, part=part)
        asked = DecisionRequest(state="approved", reason=reason, by=by, new_baseline=new_baseline)
        return self._decide(choice, asked, dry_run, is_one=isinstance(gate_id, str))

    def reject(
        self,
        gate_id: str | Sequence[str] | None = None,
        reason: str | None = None,
        *,
        by: str | None = None,
        dataset: str | None = None,
        start: date | str | None = None,
        end: date | str | None = None,
        part: str | None = None,
        dry_run: bool = False,
    ) -> Run | Any:
        """Closes a quarantined run or held rows without releasing them. It returns as `approve`."""
        choice = Choice(gate_ids=_listed(gate_id), dataset=dataset, start=start, end=end, part=part)
        asked = DecisionRequest(state="rejected", reason=reason, by=by)
        return self._decide(choice, asked, dry_run, is_one=isinstance(gate_id, str))

    def revoke(
        self,
        gate_id: str,
        reason: str | None = None,
        *,
        by: str | None = None,
        dry_run: bool = False,
    ) -> Run | Any:
        """Takes back a released or approved run. With `dry_run`, it returns as `approve` does.

        Given a waiver's id, it ends that waiver, and returns the `Waiver`.
        """
        if is_waiver_id(gate_id):
            return self._service.revoke_waiver(gate_id, reason, by, dry_run)
        asked = DecisionRequest(state="revoked", reason=reason, by=by)
        return self._decide(Choice(gate_ids=[gate_id]), asked, dry_run, is_one=True)

    def _decide(self, choice: Choice, asked: DecisionRequest, dry_run: bool, is_one: bool) -> Any:
        if dry_run:
            return self._service.preview(choice, asked)
        runs = self._service.decide_each(choice, asked)
        return runs[0] if is_one else runs

    def accept(
        self,
        gate_id: str,
        check: str,
        reason: str | None = None,
        *,
        new_baseline: bool = False,
        by: str | None = None,
    ) -> Run:
        """Marks a check's alarm as expected: once, or with `new_baseline` as the new normal.

        It is for checks that learn from history. It changes no verdict, and releases nothing.
        """
        asked = AcceptanceRequest(
            gate_id=gate_id, check=check, reason=reason, by=by, new_baseline=new_baseline
        )
        return self._service.accept(asked).run

    def waive(
        self,
        dataset: str,
        check: str,
        *,
        until: date | str,
        reason: str,
        start: date | str | None = None,
        where: str | None = None,
        by: str | None = None,
    ) -> Waiver:
        """Approves a check's failures in later runs whose as-of date is from `start` to `until`.

        `start` defaults to the date of the dataset's newest run. With `where`, it covers only the
        violations in the rows of which that is true.
        """
        asked = WaiverRequest(
            dataset=dataset,
            check=check,
            until=until,
            reason=reason,
            start=start,
            where=where,
            by=by,
        )
        return self._service.waive(asked)

    def waivers(self, dataset: str | None = None, *, all: bool = False) -> list[Waiver]:
        """Returns the waivers that have not ended, or with `all` also those that have."""
        return self._service.waivers(dataset, ended_too=all)

    def audit(
        self,
        *,
        start: date | str,
        end: date | str,
        dataset: str | None = None,
        output: PathLike | None = None,
    ) -> Audit:
        """Returns every run, decision and waiver of these as-of dates, and tests their evidence."""
        return self._service.audit(start, end, dataset, output)

    def show(self, gate_id: str) -> Run:
        """Returns a recorded run, with its report and the decisions on it."""
        return self._service.show(gate_id)

    def status(
        self,
        dataset: str | None = None,
        *,
        last: int | None = None,
        now: datetime | str | None = None,
    ) -> list[PartitionStatus]:
        """Returns where each recent partition stands, and which ones never arrived."""
        return self._service.status(dataset, last, now)

    def prune(self, older_than: str | timedelta, *, dry_run: bool = False) -> list[str]:
        """Deletes old snapshots, and returns their runs' gate ids."""
        return self._service.prune(older_than, dry_run)

    def rebind(
        self, dataset: str, publish_to: PathLike, *, force: bool = False, republish: bool = False
    ) -> Rebound:
        """Tells a store that was moved or restored where the dataset's target is.

        It refuses a folder that lacks files which the ledger lists. `force` binds it anyway, and
        `republish` also publishes those files again.
        """
        return self._service.rebind(dataset, publish_to, force, republish)

    def notify(self) -> tuple[int, list[str]]:
        """Sends every queued notice. Returns how many went, and what is still waiting."""
        return self._service.notify()

    def setup_catalog(self) -> list[str]:
        """Creates what OpenMetadata lacks, and returns a line for each."""
        return self._service.setup_catalog()

    def sync_catalog(self, *, skip_refused: bool = False) -> tuple[int, list[str]]:
        """Sends every queued update. Returns how many went, and what is still waiting."""
        return self._service.sync_catalog(skip_refused)


def _listed(gate_id: str | Sequence[str] | None) -> Sequence[str]:
    return [gate_id] if isinstance(gate_id, str) else list(gate_id or ())
