"""A suite that has been checked, so that the rest of dqgate can trust it."""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dqgate.checks.base import COUNTED, Check, Dimension, Severity
from dqgate.checks.builtin.guards import FIXED_GUARDS, GUARDS
from dqgate.checks.drift_config import DEFAULTS, DriftConfig
from dqgate.checks.model import Model
from dqgate.checks.params import Allowance, Name, Names, Text, fraction
from dqgate.checks.registry import check_type
from dqgate.columns import Need
from dqgate.suite.calendar import CalendarSetting
from dqgate.suite.reading import Reading
from dqgate.suite_sql import SuiteSql, parse
from dqgate.wording import closest

_OPTIONS = (*sorted(COUNTED), "baseline")


def _upper(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


def known_zone(name: str) -> str:
    # "localtime" is a file in some zone databases, and means the host's.
    zones = available_timezones() - {"localtime", "Factory"}
    if name not in zones:
        raise ValueError(f"unknown time zone {name!r}. {closest(name, sorted(zones))}")
    return name


class CheckSpec(Model):
    """One entry under `checks`."""

    name: Name = Field(description="Unique in the suite.")
    type: Name = Field(description="The check type; by default, the name.")
    enabled: bool = Field(True, description="False switches the check off.")
    params: SerializeAsAny[Check] = Field(description="What the type takes.")
    severity: Annotated[Severity | None, BeforeValidator(_upper)] = Field(
        None, description="A CRITICAL failure is FAIL, a WARNING is WARN. Each type has a default."
    )
    where: Name | None = Field(None, description="SQL: judge only these rows.")
    by: Names | None = Field(None, description="Judge each group on its own; any one can fail it.")
    tolerance: Allowance | None = Field(
        None, description="Violations allowed, per group: a count, or a share with %."
    )
    critical_above: Allowance | None = Field(
        None, description="Beyond this count or share, a WARNING check fails as CRITICAL."
    )
    if_present: bool = Field(False, description="Skip it where a column is absent or all missing.")
    if_skipped: Literal["pass", "fail"] | None = Field(
        None, description="`fail` makes it a failure that the check has nothing to judge."
    )
    baseline: Literal["previous", "last_passed"] | None = Field(
        None, description="`last_passed` passes over batches in which this check failed."
    )
    description: Text | None = Field(None, description="Shown in reports.")
    dimension: Dimension | None = Field(None, description="Each type has a default.")

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, entry: Any) -> Any:
        if not isinstance(entry, Mapping):
            return entry
        kind = entry.get("type") or entry.get("name")
        return {**entry, "type": kind, "params": entry.get("params") or {}}

    @field_validator("type")
    @classmethod
    def _known_type(cls, name: str) -> str:
        check_type(name)
        return name

    @field_validator("params", mode="wrap")
    @classmethod
    def _of_its_type(cls, params: Any, _: Any, info: ValidationInfo) -> Check:
        switched_off = not params and not info.data.get("enabled", True)
        if "type" not in info.data or switched_off:
            return Check()
        return check_type(info.data["type"]).model_validate(params)

    @field_validator(*_OPTIONS)
    @classmethod
    def _applies(cls, value: Any, info: ValidationInfo) -> Any:
        kind = info.data.get("type")
        if kind and value not in (None, False) and info.field_name not in check_type(kind).options:
            raise ValueError(f"{kind} does not take {info.field_name}")
        return value

    @field_validator("where")
    @classmethod
    def _a_filter(cls, where: str | None) -> str | None:
        if where and parse(where, "condition").windowed:
            raise ValueError("where cannot hold a window function")
        return where

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        kind = check_type(self.type)
        if kind in FIXED_GUARDS and (not self.enabled or self.severity == "WARNING"):
            raise ValueError(f"{self.type} cannot be disabled or made a warning")
        if self.name != self.type and self.name in (guard.type for guard in GUARDS):
            raise ValueError(f"the name {self.name} belongs to a guard")
        if _is_below(self.critical_above, self.tolerance):
            raise ValueError("critical_above is below the tolerance, where the check still passes")
        return self

    @property
    def filter(self) -> SuiteSql | None:
        return parse(self.where, "condition") if self.where else None

    def needs(self) -> dict[str, Need]:
        """The columns without which it cannot run."""
        grouped = dict.fromkeys(self.by or (), Need.ANY)
        return strongest(self.params.needs(), self.filter.needs if self.filter else {}, grouped)

    def mentions(self) -> dict[str, Need]:
        return strongest(self.params.mentions(), self.filter.mentions if self.filter else {})

    def refs(self) -> dict[str, dict[str, Need]]:
        tables = {name: dict(columns) for name, columns in self.params.refs().items()}
        if self.filter:
            for name in self.filter.tables:
                tables[name] = strongest(tables.get(name, {}), self.filter.mentions)
        return tables


def _is_below(low: int | str | None, high: int | str | None) -> bool:
    if isinstance(low, str) and isinstance(high, str):
        return fraction(low) < fraction(high)
    return isinstance(low, int) and isinstance(high, int) and low < high


def strongest(*needs: Mapping[str, Need]) -> dict[str, Need]:
    merged: dict[str, Need] = {}
    for name, need in (item for one in needs for item in one.items()):
        merged[name] = max(need, merged.get(name, need))
    return merged


class Suite(Reading):
    """Checks, and how to read the data for them. Get one from `Suite.load`."""

    suite_version: Name = Field(description="Any text; change it whenever the suite changes.")
    description: Text | None = Field(None, description="What the suite is for.")
    calendar: CalendarSetting = Field(
        "daily",
        description="Which days are open: daily, weekdays, or an exchange such as XNYS. "
        "A mapping adds your own closed and open days.",
    )
    timezone: Annotated[Name, AfterValidator(known_zone)] = Field(
        "UTC", description="Of timestamps that carry none, and of today."
    )
    refs: dict[Name, Reading] = Field({}, description="`read` and `columns` for each `--ref`.")
    drift_config: DriftConfig = Field(DEFAULTS, description="Defaults for checks against history.")
    causes: bool = Field(
        True, description="Whether to look where the bad rows of a failure gather."
    )
    if_skipped: Literal["pass", "fail"] = Field(
        "pass", description="`fail` fails each CRITICAL check that has nothing to judge."
    )
    checks: tuple[CheckSpec, ...] = Field(description="The checks, in the order of the report.")

    _origin: str = PrivateAttr("(in code)")
    _text: bytes | None = PrivateAttr(None)
    _files: tuple[Path, ...] = PrivateAttr(())

    @classmethod
    def load(cls, suite: "SuiteLike") -> "Suite":
        """A suite from its name, its path or a dict. Raises `SuiteError`."""
        from dqgate.suite.resolve import load

        return load(suite)

    @classmethod
    def from_airflow(
        cls,
        *,
        column_mapping: Mapping[str, Mapping[str, Any]] | None = None,
        checks: Mapping[str, Mapping[str, Any]] | None = None,
        partition_clause: str | None = None,
        accept_none: bool | None = None,
        suite_version: str | None = None,
        **others: Any,
    ) -> "Suite":
        """A suite from the arguments of SQLColumnCheckOperator, SQLTableCheckOperator or both.

        No data passes only with `accept_none=True`. Arguments that are not rules, such as `table`
        and `conn_id`, are not used. The version by default follows from the rules. Raises
        `SuiteError` for what the operators refuse, and for a rule that cannot be translated.
        """
        from dqgate.suite.importers.airflow import suite_from

        rules = {"column_mapping": column_mapping, "checks": checks}
        scope = {"partition_clause": partition_clause, "accept_none": accept_none}
        return suite_from(rules | scope | others, suite_version)

    @field_validator("checks")
    @classmethod
    def _something_to_check(cls, checks: tuple[CheckSpec, ...]) -> tuple[CheckSpec, ...]:
        if not any(check.enabled for check in checks):
            raise ValueError("a suite needs at least one enabled check")
        if len({check.name for check in checks}) < len(checks):
            raise ValueError("two checks have the same name")
        return checks

    @property
    def origin(self) -> str:
        """Which suite this is: its path, or `builtin:NAME`."""
        return self._origin

    @property
    def text(self) -> bytes:
        """Its own file as it was read, or else its content as JSON, which is YAML too."""
        return self._text or json.dumps(self.to_dict(), indent=2).encode()

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def fails_if_skipped(self, check: CheckSpec) -> bool:
        """Returns whether it is a failure that this check has nothing to judge."""
        if check.if_skipped:
            return check.if_skipped == "fail"
        is_critical = (check.severity or check.params.severity) == "CRITICAL"
        return self.if_skipped == "fail" and is_critical and check in self.checks

    @property
    def sets_timezone(self) -> bool:
        """Whether the suite states a `timezone`, which may be the default one."""
        return "timezone" in self.model_fields_set

    def to_dict(self) -> dict[str, Any]:
        """Its resolved content, which `Suite.load` takes back."""
        content = self._without_defaults()
        if self.sets_timezone:  # stating it changes how timestamps with an offset are read
            content["timezone"] = self.timezone
        return content

    def _without_defaults(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    @cached_property
    def hash(self) -> str:
        # Defaults are left out, so that a new option leaves the hashes of old suites alone.
        content = json.dumps(self._without_defaults(), sort_keys=True)
        return "sha256:" + hashlib.sha256(content.encode()).hexdigest()


SuiteLike = Suite | str | os.PathLike[str] | Mapping[str, Any]
