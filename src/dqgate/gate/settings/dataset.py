"""The settings of one dataset in `dqgate.yaml`."""

import logging
import re
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dqgate.checks.model import Model
from dqgate.checks.params import Allowance, Name, Names, Text, listed
from dqgate.errors import UsageError
from dqgate.evaluation.path_templates import has_placeholder
from dqgate.gate.partition import dataset_id, part_id
from dqgate.gate.settings.schedule import AFTER_THE_END, Cadence, Schedule, known_due
from dqgate.suite.resolve import PROJECT_FILE
from dqgate.suite.time_zone import known_zone
from dqgate.suite.variables import GivenValue

log = logging.getLogger("dqgate")

# With a `partition_column`, a `publish_to` that starts so is a table.
TABLE_PREFIXES = ("table:", "delta:", "iceberg:")
MOST_KEPT_ROWS = 1_000_000

Metadata = Literal["owner", "purpose", "classification", "retention"]
_AGE = re.compile(r"(\d{1,5}) ?([mhdw])")
_AGE_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _valid_dataset_id(name: str) -> str:
    try:
        return dataset_id(name)
    except UsageError as error:
        raise ValueError(error) from None


def _valid_parts(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(set(names)) < len(names):
        raise ValueError("a part is listed twice")
    try:
        return tuple(map(part_id, names))
    except UsageError as error:
        raise ValueError(error) from None


def _valid_age(text: str) -> str:
    if not _AGE.fullmatch(text):
        raise ValueError(f"write an age such as 7d or 12h, not {text!r}")
    return text


def _without_placeholders(sql: str) -> str:
    if has_placeholder(sql):
        raise ValueError(
            "{as_of} and {part} are not filled into SQL. Use $as_of or $part in `where`"
        )
    return sql


DatasetId = Annotated[Name, AfterValidator(_valid_dataset_id)]
Sql = Annotated[Name, AfterValidator(_without_placeholders)]


class LineageName(Model):
    namespace: Name
    name: Name


class Upstream(Model):
    """An entry of `depends_on`: a dataset's id, or a mapping that also has `max_age`."""

    dataset: DatasetId
    max_age: Annotated[Name, AfterValidator(_valid_age)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_an_id(cls, value: Any) -> Any:
        return {"dataset": value} if isinstance(value, str) else value

    @property
    def oldest(self) -> timedelta | None:
        """`max_age` as a length of time."""
        found = _AGE.fullmatch(self.max_age or "")
        return timedelta(**{_AGE_UNITS[found[2]]: int(found[1])}) if found else None


class Dataset(Model):
    # Where its data is, and how that is checked.
    data: Names | None = Field(default=None, repr=False)  # A database's URL may hold a password.
    table: Name | None = None
    query: Sql | None = None
    where: Sql | None = None
    suite: Name | None = None
    column: dict[Name, Name] = Field({})
    constant: dict[Name, Text] = Field({})
    ref: dict[Name, Name] = Field({})
    vars: dict[Name, GivenValue] = Field({})
    publish_to: Name | None = None
    partition_column: Names = ()
    hold_rows: Allowance | None = None
    keep_rows: int = Field(default=0, ge=0, le=MOST_KEPT_ROWS)

    # Its place in the project.
    tags: Names = ()
    depends_on: Annotated[tuple[Upstream, ...], BeforeValidator(listed)] = ()

    # When it is expected.
    cadence: Cadence | None = None
    parts: Annotated[Names, AfterValidator(_valid_parts)] = ()
    due: Annotated[Name, AfterValidator(known_due)] = AFTER_THE_END
    timezone: Annotated[Name, AfterValidator(known_zone)] = "UTC"
    starts: date | None = None

    # Who looks after it, and what the catalog is told.
    approvers: Names | None = None
    notify: tuple[Name, ...] | None = None
    require: tuple[Metadata, ...] = ()
    owner: Text | None = None
    purpose: Text | None = None
    classification: Text | None = None
    retention: Text | None = None
    schema_version: Text | None = None
    catalog_entity: Text | None = None
    lineage_name: LineageName | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.table and self.query:
            raise ValueError("a dataset has `table` or `query`, not both")
        upstream = [entry.dataset for entry in self.depends_on]
        if len(set(upstream)) < len(upstream):
            raise ValueError("`depends_on` lists a dataset twice")
        if self.starts and not self.cadence:
            log.warning("%s: `starts` has no effect without a `cadence`", PROJECT_FILE)
        return self

    @property
    def missing_metadata(self) -> list[str]:
        """The names in `require` that have no value here."""
        return [name for name in self.require if not (getattr(self, name) or "").strip()]

    @property
    def schedule(self) -> Schedule | None:
        return Schedule(self.cadence, self.due, ZoneInfo(self.timezone)) if self.cadence else None
