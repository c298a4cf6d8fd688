"""The rows of earlier partitions as a source: the table `previous`, or a ref `previous:ID:N`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from dqgate.columns import loose
from dqgate.errors import Unreadable
from dqgate.periods import short_utc_text, utc_text
from dqgate.sources.base import Scanned, ScanRequest, Source
from dqgate.sources.model import Field, RawTable
from dqgate.sql import literal
from dqgate.suite.reading import Reading
from dqgate.suite_sql import SuiteSql
from dqgate.wording import some


@dataclass(frozen=True)
class Gap:
    """The dates or periods between an earlier partition and the batch that consumers lack."""

    undecided: tuple[str, ...] = ()  # oldest first
    refused: tuple[str, ...] = ()  # rejected or revoked

    def __bool__(self) -> bool:
        return bool(self.undecided or self.refused)

    def __str__(self) -> str:
        facts = []
        if self.undecided:
            verb = "awaits" if len(self.undecided) == 1 else "await"
            facts.append(f"{some(self.undecided)} {verb} a decision")
        if self.refused:
            verb = "was" if len(self.refused) == 1 else "were"
            facts.append(f"{some(self.refused)} {verb} rejected or revoked")
        return ", and ".join(facts)


@dataclass(frozen=True, kw_only=True)
class EarlierPartition:
    """One earlier partition with its data, or the `--baseline` that stands in for it."""

    data: Source | None  # None where it is gone or has changed
    fault: str = ""  # what is wrong then, in words that name no path
    fault_in_full: str = ""  # It may name a path, and so a sensitive value.
    day: date | None = None  # None for a baseline
    time: datetime | None = None  # the start, in UTC, of a period that is shorter than a day
    part: str | None = None
    gap: Gap = Gap()
    options: Mapping[str, Any] = field(default_factory=dict)  # as its report has them
    gate_id: str | None = None
    content_hash: str | None = None
    is_kept: bool = False  # whether the store has a snapshot of it
    # By a table's name, the last published values of the keys whose rows were held from it.
    last_published: Mapping[str, Source] = field(default_factory=dict)
    outdated_origins: tuple[str, ...] = ()  # of those values that may no longer be the last

    @property
    def when(self) -> str:
        """Its date or its period's start, as people read it."""
        if self.day is None:
            return "the baseline"
        return short_utc_text(self.time) if self.time else self.day.isoformat()


class EarlierPartitions(NamedTuple):
    """What a search for the partitions before a batch found."""

    found: Sequence[EarlierPartition] = ()  # newest first
    why_no_more: str = ""  # why there are fewer than were asked for, if a user can change that


FindEarlier = Callable[[int], EarlierPartitions]  # It is given how many are wanted.


def no_history(count: int) -> EarlierPartitions:
    """Finds nothing. It is the search of a call that names no dataset."""
    return EarlierPartitions(why_no_more="give --dataset or --baseline")


@dataclass(frozen=True)
class OwnPartitions:
    """Stands in a call's refs for this many partitions before the batch, of its own dataset."""

    count: int
    name: str  # as the caller wrote it


class BatchReading(NamedTuple):
    """How to read a table that has the batch's own layout."""

    reading: Reading
    where: SuiteSql | None


@dataclass(frozen=True, kw_only=True)
class EarlierData(Source):
    """Earlier partitions as one table. Without any, the checks that read it are skipped."""

    partitions: tuple[EarlierPartition, ...]  # newest first
    why_none: str = ""
    # What was looked for, so that the gate can later tell whether it would find the same.
    dataset: str | None = None  # None for the batch's own dataset and part
    count: int = 1
    is_stand_in: bool = False  # whether the call gave data in place of the dataset's history
    # Set for `previous`, which is read as the batch is. A ref is read as the suite's `refs` says.
    read_as: BatchReading | None = None

    @classmethod
    def of(cls, label: str, partitions: Sequence[EarlierPartition], **fields: Any) -> Self:
        sources = [partition.data for partition in partitions if partition.data]
        files = [file for source in sources for file in source.files]
        return cls(label, files, partitions=tuple(partitions), **fields)

    @property
    def baseline(self) -> Source | None:
        """The data of `--baseline`, where that stands in for the previous partition."""
        return next((one.data for one in self.partitions if one.day is None), None)

    @property
    def own_filter(self) -> str | None:
        sources = (partition.data for partition in self.partitions if partition.data)
        return next((source.own_filter for source in sources), None)

    def on_disk(self) -> list[Path]:
        return [path for one in self.partitions if one.data for path in one.data.on_disk()]

    def scan(self, request: ScanRequest) -> Scanned:
        """Reads each partition as it would be alone. Raises `Unreadable` if one is gone."""
        has_secrets = any(spec.sensitive for spec in request.reading.columns.values())
        whole = RawTable([])
        engines = []
        for partition in self.partitions:
            if partition.data is None:
                detail = "" if has_secrets else partition.fault_in_full
                raise Unreadable(f"{partition.fault} ({detail})" if detail else partition.fault)
            engine, raw = partition.data.scan(request)
            if self.read_as:
                return engine, raw
            _add_partition_columns(raw, partition)
            engines.append(engine)
            whole.parts += raw.parts
            whole.scanned += raw.scanned
            whole.notes += [note for note in raw.notes if note not in whole.notes]
        if any(engine is not request.engine for engine in engines):
            raise Unreadable("its partitions are in a database, and cannot be read as one table")
        return request.engine, whole


def span_of(partitions: Sequence[EarlierPartition]) -> str:
    """Returns the date of some partitions, or their first and last. They are newest first."""
    first, last = partitions[-1].when, partitions[0].when
    return first if first == last else f"{first} to {last}"


def _add_partition_columns(raw: RawTable, partition: EarlierPartition) -> None:
    """Lets SQL tell the partitions apart, by the columns that a publish target's folders give."""
    values = {
        "as_of_date": partition.day and partition.day.isoformat(),
        "as_of_time": partition.time and utc_text(partition.time),
        "part": partition.part,
    }
    for part in raw.parts:
        own = {loose(one.name) for one in part.fields}
        for name, value in values.items():
            if value and own and loose(name) not in own:
                text = f"CAST({literal(value)} AS VARCHAR)"
                part.fields.append(Field(name, text, "untyped", is_envelope=True))
