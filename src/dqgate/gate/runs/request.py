"""What a run is asked to do, from the call's arguments and the pipeline's contract."""

import os
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, Self

from dqgate.errors import UsageError
from dqgate.evaluation.job import Job
from dqgate.evaluation.parsing import parse_date
from dqgate.gate.evidence.contract import ContractLike, agreed_value, read_contract
from dqgate.gate.ledger.records import recordable
from dqgate.gate.partition import PartitionKey, as_of_text
from dqgate.gate.publish.protocol import PublishTarget
from dqgate.gate.runs.stated_time import time_in
from dqgate.reports.files import ReportFiles
from dqgate.sources.base import Source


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
    report: ReportFiles | None = None


@dataclass(frozen=True)
class RunIdentity:
    """The partition, run id and version that the pipeline states for its data."""

    partition: PartitionKey
    contract: dict[str, Any]  # as the pipeline handed it in; empty if it gave none
    run_id: str | None
    dataset_version: str | None
    stated_time: datetime | None  # where the as-of date came with a time

    @classmethod
    def of(cls, arguments: RunArguments) -> Self:
        """Merges the arguments with the contract. Raises `UsageError` where they contradict it."""
        stated = {} if arguments.contract is None else read_contract(arguments.contract)
        as_of = arguments.as_of
        time = time_in(as_of)
        if contract_time := time_in(stated.get("as_of_date")):
            if time and time != contract_time:
                raise UsageError(
                    f"the contract's as_of_date is {contract_time}, but the call says {time}"
                )
            time = contract_time
            stated["as_of_date"] = as_of_text(contract_time.date())
        partition = PartitionKey.of(
            agreed_value(stated, "dataset_id", arguments.dataset),
            agreed_value(stated, "as_of_date", as_of and parse_date(as_of)),
            agreed_value(stated, "part", arguments.part),
        )
        version = agreed_value(stated, "dataset_version", arguments.dataset_version)
        run_id = arguments.run_id
        if run_id is None:
            run_id = stated.get("run_id")
        run_id = recordable(str(run_id), "--run-id") if run_id else None
        return cls(partition, stated, run_id, version, time)

    def with_version_of(self, data: Source) -> Self:
        """Returns this with the data's own version, such as a Delta table's, if none was stated."""
        stated = self.dataset_version
        # The pipeline may use a label of its own, but a number claims to be the table's version.
        if data.version and stated and stated.isdecimal() and int(stated) != int(data.version):
            raise UsageError(
                f"{data.label} is at version {data.version}, but the call says {stated}"
            )
        return replace(self, dataset_version=stated or data.version)


@dataclass(frozen=True)
class RunRequest:
    """All that a run needs, with its arguments parsed and checked."""

    job: Job  # the data and the suite
    identity: RunIdentity
    target: PublishTarget | None
    report_paths: list[Path]

    @property
    def partition(self) -> PartitionKey:
        return self.identity.partition
