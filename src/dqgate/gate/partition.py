"""`PartitionKey`: which data a run is of, and how that is ordered and written."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from typing import Self
from urllib.parse import quote

from dqgate.errors import UsageError
from dqgate.evaluation.parsing import parse_date
from dqgate.periods import short_utc_text, utc_text

DATE_FOLDER_PREFIX = "as_of_date="
TIME_FOLDER_PREFIX = "as_of_time="
PART_FOLDER_PREFIX = "part="

_BEFORE_TIME = "_"  # in an `as_of` text, which also names a folder and so can have no colon

_DATASET = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
_PART = re.compile(r"[A-Za-z0-9_^][A-Za-z0-9_.:=^+-]{0,63}")  # 09:00, BRK.B, CL=F, ^GSPC


def dataset_id(name: str) -> str:
    """Returns the name if it is a valid dataset id. Raises `UsageError`."""
    # An id becomes a folder's name, so it must not be able to lead to another folder.
    if not isinstance(name, str) or not _DATASET.fullmatch(name) or ".." in name:
        raise UsageError("a dataset id is up to 100 letters, digits, _ . and -, such as eod_us")
    return name


def part_id(name: str | int | None) -> str:
    """Returns the name of a part as text, or "" for no part. Raises `UsageError`."""
    if name is None:
        return ""
    text = str(name)
    if not _PART.fullmatch(text) or ".." in text:
        raise UsageError("a part is up to 64 letters, digits and _ . : = ^ + -, such as AAPL")
    return text


def as_of_text(day: date, start: datetime | None = None) -> str:
    """Returns a date, or its period from `start`, as keys, the ledger and the store write it.

    Text order is time order: 2026-02-12, 2026-02-12_20260212T0800Z, 2026-02-13.
    """
    if start is None:
        return day.isoformat()
    return day.isoformat() + _BEFORE_TIME + re.sub("[-:]", "", short_utc_text(start))


def last_as_of_text(day: date) -> str:
    """Returns a text that sorts after all periods of a date, and before the next date."""
    return as_of_text(day, datetime.max.replace(tzinfo=UTC))


def day_of(as_of: str) -> date:
    """Returns the date of an `as_of` text, which is in the dataset's time zone."""
    return date.fromisoformat(as_of.partition(_BEFORE_TIME)[0])


def time_of(as_of: str) -> datetime | None:
    """Returns the start, in UTC, of an `as_of` text's period, or None for a whole date."""
    start = as_of.partition(_BEFORE_TIME)[2]
    return datetime.fromisoformat(start) if start else None


def label_of(as_of: str) -> str:
    """Returns an `as_of` text as people read it and `--as-of` takes it."""
    start = time_of(as_of)
    return short_utc_text(start) if start else as_of


def fields_of(as_of: str) -> dict[str, str]:
    """Returns an `as_of` text as documents write it: `as_of_date`, and a period's `as_of_time`."""
    fields = {"as_of_date": day_of(as_of).isoformat()}
    if start := time_of(as_of):
        fields["as_of_time"] = utc_text(start)
    return fields


def start_of(as_of: str) -> datetime:
    """Returns the moment, in UTC, at which the period of an `as_of` text begins."""
    return time_of(as_of) or datetime.fromisoformat(as_of).replace(tzinfo=UTC)


@dataclass(frozen=True, order=True)
class PartitionKey:
    """One date or period of a dataset, or one named part of that. Keys sort by their fields.

    The names of the fields are part of the store's format.
    """

    dataset: str
    as_of: str  # as `as_of_text` writes it
    part: str = ""  # empty where the date is not divided

    @classmethod
    def of(cls, dataset: str | None, as_of: date | str | None, part: str | None = None) -> Self:
        """Returns the key of a whole date. `layout.py` also knows periods. Raises `UsageError`."""
        if dataset is None or as_of is None:
            raise UsageError("say which partition: --dataset ID --as-of DATE")
        return cls(dataset_id(dataset), as_of_text(parse_date(as_of)), part_id(part))

    @property
    def day(self) -> date:
        return day_of(self.as_of)

    @property
    def time(self) -> datetime | None:
        """The start of its period in UTC, or None for a whole date."""
        return time_of(self.as_of)

    @property
    def when(self) -> str:
        """Its date or its period's start, as people read it and `--as-of` takes it."""
        return label_of(self.as_of)

    def without_part(self) -> Self:
        """Returns the key of the whole date or period."""
        return replace(self, part="")

    @property
    def part_folder(self) -> str:
        """The name of the part's folder, with special characters escaped."""
        return PART_FOLDER_PREFIX + quote(self.part, safe="")

    @property
    def folder(self) -> str:
        """The partition's folder within a publish target."""
        day, _, start = self.as_of.partition(_BEFORE_TIME)
        names = [DATE_FOLDER_PREFIX + day]
        if start:
            names.append(TIME_FOLDER_PREFIX + start)
        if self.part:
            names.append(self.part_folder)
        return "/".join(names)

    def store_folder(self, area: str) -> str:
        """Returns the folder in an area of the store that all parts of this `as_of` share."""
        return f"{area}/{self.dataset}/{self.as_of}"

    def __str__(self) -> str:
        whole = f"{self.dataset} {self.when}"
        return f"{whole} {self.part}" if self.part else whole
