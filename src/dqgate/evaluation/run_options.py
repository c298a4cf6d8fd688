"""`RunOptions`: the options that every way of reading data takes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any, Self

from dqgate.engines.budget import ByteBudget

ShowQuery = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The options of a run, as the caller gave them. `prepare_job` validates them.

    Each field is a keyword of the public functions and a flag of the commands that read data.
    `tests/test_run_options.py` fails until a new field has reached them all.
    """

    # What a suite's checks compare the batch with.
    ref: Mapping[str, Any] | None = None  # other tables, by name
    baseline: Any = None  # an earlier batch
    now: datetime | str | None = None  # the clock
    var: Mapping[str, Any] | None = None  # values for the suite's variables

    # How the data is read.
    read: Mapping[str, Any] | None = None  # settings that override the suite's `read`
    column: Mapping[str, str] | None = None  # the data's name for each of these columns
    constant: Mapping[str, Any] | None = None  # the one value of each of these columns
    where: str | None = None
    table: str | None = None
    query: str | None = None

    # What the run may use, and what it shows of its work.
    timeout: float | None = None  # in seconds, for all queries together
    max_bytes: str | int | ByteBudget | None = None  # the most that BigQuery may bill
    memory_limit: str | None = None
    threads: int | None = None
    explain: bool | ShowQuery = False  # True prints each query

    @classmethod
    def split(cls, keywords: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """Returns the options among a public function's `**keywords`, and the other keywords."""
        names = {field.name for field in fields(cls)}
        own = {name: value for name, value in keywords.items() if name in names}
        others = {name: value for name, value in keywords.items() if name not in names}
        return cls(**own), others

    def with_one_budget(self) -> Self:
        """Returns options under which `max_bytes` caps the sum of several jobs, and not each."""
        if self.max_bytes is None:
            return self
        return replace(self, max_bytes=ByteBudget.of(self.max_bytes))

    def given(self) -> list[str]:
        """Returns the names of the options that are not at their defaults."""
        return [f.name for f in fields(self) if getattr(self, f.name) is not f.default]


NO_OPTIONS = RunOptions()
