"""What a run is asked to do, from the call's arguments and the pipeline's contract."""

import logging
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from dqgate.checks.params import allowance, fraction
from dqgate.errors import Blocked, UsageError
from dqgate.evaluation.parsing import parse_date, time_in
from dqgate.evaluation.path_templates import PathValues, has_placeholder
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.contract import ContractLike, agreed_value, read_contract
from dqgate.gate.layout import (
    Layout,
    needs_a_part,
    partition_to_run,
    present_layout,
    require_same_periods,
)
from dqgate.gate.ledger.records import recordable
from dqgate.gate.partition import PartitionKey, as_of_text, dataset_id
from dqgate.gate.publish.protocol import PublishTarget
from dqgate.gate.publish.targets import NamedTarget
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.project import Project
from dqgate.reports.files import ReportFiles
from dqgate.wording import closest

if TYPE_CHECKING:
    from dqgate.evaluation.job import Job
    from dqgate.sources.base import Source

log = logging.getLogger("dqgate")


@dataclass(frozen=True, kw_only=True)
class RunArguments:
    """The keywords of `Gate.run` that say what the data is, and where it and its report go."""

    dataset: str | None = None
    as_of: date | str | None = None
    part: str | None = None
    run_id: str | None = None
    dataset_version: str | None = None
    contract: ContractLike | None = None
    publish_to: str | os.PathLike[str] | None = None
    partition_column: str | Sequence[str] | None = None
    adopt: bool = False
    hold_rows: int | str | None = None
    report: ReportFiles | None = None

    def with_contract_path(self, context: GateContext) -> Self:
        """Returns these with `{as_of}` and `{part}` filled in where a path names the contract."""
        if not (
            isinstance(self.contract, str | os.PathLike) and has_placeholder(str(self.contract))
        ):
            return self
        partition = RunIdentity.of(context, replace(self, contract=None)).partition
        values = PathValues(partition.day, partition.time, partition.part)
        return replace(self, contract=values.fill(self.contract))


@dataclass(frozen=True)
class RunIdentity:
    """The partition, run id and version that the pipeline states for its data."""

    partition: PartitionKey
    contract: dict[str, Any]  # as the pipeline handed it in; empty if it gave none
    run_id: str | None
    dataset_version: str | None
    stated_time: datetime | None  # where a whole date came with a time
    layout: Layout

    @classmethod
    def of(cls, context: GateContext, arguments: RunArguments) -> Self:
        """Merges the arguments with the contract. Raises `UsageError` where they contradict it."""
        stated = {} if arguments.contract is None else read_contract(arguments.contract)
        dataset = agreed_value(stated, "dataset_id", arguments.dataset)
        part = agreed_value(stated, "part", arguments.part)
        layout = present_layout(context, dataset_id(dataset)) if dataset else Layout()
        as_of: date | str | None
        if layout.periods:
            as_of, time = _agreed_period(stated, arguments.as_of, layout), None
        else:
            as_of, time = _agreed_date(stated, arguments.as_of)
        partition, layout = partition_to_run(context, dataset, as_of, part, layout)
        require_same_periods(context, partition, layout)
        _check_part(partition, layout)
        version = agreed_value(stated, "dataset_version", arguments.dataset_version)
        run_id = arguments.run_id
        if run_id is None:
            run_id = stated.get("run_id")
        run_id = recordable(str(run_id), "--run-id") if run_id else None
        return cls(partition, stated, run_id, version, time, layout)

    def with_version_of(self, data: "Source") -> Self:
        """Returns this with the data's own version, such as a Delta table's, if none was stated."""
        stated = self.dataset_version
        # The pipeline may use a label of its own, but a number claims to be the table's version.
        if data.version and stated and stated.isdecimal() and int(stated) != int(data.version):
            raise UsageError(
                f"{data.label} is at version {data.version}, but the call says {stated}"
            )
        return replace(self, dataset_version=stated or data.version)


def _check_part(partition: PartitionKey, layout: Layout) -> None:
    """Refuses a run without a part where parts are expected, and warns of one that is not."""
    if not layout.parts or partition.part in layout.parts:
        return
    if not partition.part:
        raise needs_a_part(layout.parts)
    log.warning(
        "%s is not among the `parts` of %s, so `verify` without --part does not look at it. %s",
        partition.part,
        partition.dataset,
        closest(partition.part, layout.parts),
    )


def _agreed_date(
    stated: dict[str, Any], as_of: date | str | None
) -> tuple[str | None, datetime | None]:
    """Returns the date of the call or else the contract, and any time that came with it.

    It takes such a time out of the contract's `as_of_date`.
    """
    time = time_in(as_of)
    if contract_time := time_in(stated.get("as_of_date")):
        if time and time != contract_time:
            raise UsageError(
                f"the contract's as_of_date is {contract_time}, but the call says {time}"
            )
        time = contract_time
        stated["as_of_date"] = as_of_text(contract_time.date())
    return agreed_value(stated, "as_of_date", as_of and parse_date(as_of)), time


def _agreed_period(
    stated: dict[str, Any], as_of: date | str | None, layout: Layout
) -> date | str | None:
    """Returns the most exact as-of of the call and the contract, for a dataset with periods."""
    sources = {
        "--as-of": as_of,
        "the contract's as_of_time": stated.get("as_of_time"),
        "the contract's as_of_date": stated.get("as_of_date"),
    }
    given = {name: value for name, value in sources.items() if value is not None}
    days = {layout.day_of(value, name) for name, value in given.items()}
    periods = {layout.as_of_text(value, name) for name, value in given.items()} - {None}
    if len(days) > 1 or len(periods) > 1:
        values = " and ".join(f"{name} {value}" for name, value in given.items())
        raise UsageError(f"{values} do not name the same period")
    with_a_time = [value for value in given.values() if time_in(value)]
    return next(iter(with_a_time or given.values()), None)


def named_target(arguments: RunArguments, project: Project, dataset: str) -> NamedTarget:
    """Returns the call's target, with what it leaves out taken from the dataset's settings."""
    given = arguments.partition_column
    names = [given] if isinstance(given, str) else list(given or ())
    if arguments.publish_to is None:
        location = project.target_of(dataset, is_table=bool(names))
    else:
        location = os.fspath(arguments.publish_to)
    named = NamedTarget(
        location, names or project.dataset(dataset).partition_column, arguments.adopt
    )
    if location is not None and not named.is_table:
        if names:
            raise UsageError(
                "--partition-column goes with a table as the publish target: table:NAME, "
                "delta:PATH or iceberg:CATALOG/NAMESPACE.TABLE"
            )
        if arguments.publish_to is None and named.partition_column:
            log.warning("`partition_column` has no effect on the folder that %s goes to", dataset)
    return named


def rows_to_hold(given: int | str | None, settings: Dataset) -> int | str | None:
    """Returns the call's `hold_rows`, or else the dataset's. Raises `UsageError`."""
    try:
        limit = settings.hold_rows if given is None else allowance(given)
    except ValueError as error:
        raise UsageError(f"--hold-rows: {error}") from None
    return 0 if isinstance(limit, str) and not fraction(limit) else limit


class RefusedData(Blocked):
    """The data is of a request's `refused` content, so no verdict was recorded."""


@dataclass(frozen=True)
class RefusedContent:
    """The content hashes of data that must not come back."""

    whole: Collection[str] = ()  # It is not run.
    in_part: Collection[str] = ()  # Its held rows were rejected, so it must not flow whole.


NOTHING_REFUSED = RefusedContent()


@dataclass(frozen=True)
class RunRequest:
    """All that a run needs, with its arguments parsed and checked."""

    job: "Job"  # the data and the suite
    identity: RunIdentity
    target: PublishTarget | None
    report_paths: list[Path]
    hold_rows: int | str | None = None  # a count or a share; 0 holds none
    refused: RefusedContent = NOTHING_REFUSED
    hash_as_table: str | None = None  # where an earlier run checked a copy's rows in their table

    @property
    def partition(self) -> PartitionKey:
        return self.identity.partition
