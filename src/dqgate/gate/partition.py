"""`PartitionKey`: which data a run is of, and how that is ordered and written."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from typing import Self
from urllib.parse import quote

from dqgate.errors import UsageError
from dqgate.evaluation.parsing import parse_date

DATE_FOLDER_PREFIX = "as_of_date="
PART_FOLDER_PREFIX = "part="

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


def as_of_text(day: date) -> str:
    """Returns a date as keys, the ledger and folders write it. Text order is time order."""
    return day.isoformat()


def start_of(as_of: str) -> datetime:
    """Returns the moment, in UTC, at which the period of an `as_of` text begins."""
    return datetime.combine(date.fromisoformat(as_of), time.min, UTC)


@dataclass(frozen=True, order=True)
class PartitionKey:
    """One date of a dataset, or one named part of that date. Keys sort by their fields.

    The names of the fields are part of the store's format.
    """

    dataset: str
    as_of: str  # as `as_of_text` writes it
    part: str = ""  # empty where the date is not divided

    @classmethod
    def of(cls, dataset: str | None, as_of: date | str | None, part: str | None = None) -> Self:
        """Returns the key for what a caller gave. Raises `UsageError`."""
        if dataset is None or as_of is None:
            raise UsageError("say which partition: --dataset ID --as-of DATE")
        return cls(dataset_id(dataset), as_of_text(parse_date(as_of)), part_id(part))

    @property
    def day(self) -> date:
        return date.fromisoformat(self.as_of)

    def without_part(self) -> Self:
        """Returns the key of the whole date."""
        return replace(self, part="")

    @property
    def part_folder(self) -> str:
        """The name of the part's folder, with special characters escaped."""
        return PART_FOLDER_PREFIX + quote(self.part, safe="")

    @property
    def folder(self) -> str:
        """The partition's folder within a publish target."""
        date_folder = DATE_FOLDER_PREFIX + self.as_of
        return f"{date_folder}/{self.part_folder}" if self.part else date_folder

    def store_folder(self, area: str) -> str:
        """Returns the folder in an area of the store that all parts of this date share."""
        return f"{area}/{self.dataset}/{self.as_of}"

    def __str__(self) -> str:
        whole = f"{self.dataset} {self.as_of}"
        return f"{whole} {self.part}" if self.part else whole
