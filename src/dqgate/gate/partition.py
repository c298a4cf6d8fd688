"""What a run is of."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Self
from urllib.parse import quote

from dqgate.errors import UsageError
from dqgate.evaluation.job import parse_date

_DATASET = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
_PART = re.compile(r"[A-Za-z0-9_^][A-Za-z0-9_.:=^+-]{0,63}")  # 09:00, BRK.B, CL=F, ^GSPC


def dataset_id(name: str) -> str:
    """Ids become folder names, so nothing in them may lead elsewhere."""
    if not isinstance(name, str) or not _DATASET.fullmatch(name) or ".." in name:
        raise UsageError("a dataset id is up to 100 letters, digits, _ . and -, such as eod_us")
    return name


def part_id(name: str | int | None) -> str:
    if name is not None and (not _PART.fullmatch(str(name)) or ".." in str(name)):
        raise UsageError("a part is up to 64 letters, digits and _ . : = ^ + -, such as AAPL")
    return "" if name is None else str(name)


@dataclass(frozen=True)
class Partition:
    dataset: str
    as_of: str
    part: str = ""

    @classmethod
    def of(cls, dataset: str | None, as_of: date | str | None, part: str | None = None) -> Self:
        if dataset is None or as_of is None:
            raise UsageError("say which partition: --dataset ID --as-of DATE")
        return cls(dataset_id(dataset), parse_date(as_of).isoformat(), part_id(part))

    @property
    def folder(self) -> str:
        """Where it is published, under its dataset's target."""
        day = f"as_of_date={self.as_of}"
        return f"{day}/part={quote(self.part, safe='')}" if self.part else day

    def __str__(self) -> str:
        return " ".join(filter(None, [self.dataset, self.as_of, self.part]))
