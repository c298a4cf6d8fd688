"""One check of a suite: its type, its parameters and the options that all types share."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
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
from dqgate.checks.model import Model
from dqgate.checks.params import Allowance, Name, Names, Text, fraction
from dqgate.checks.registry import check_type
from dqgate.columns import Need
from dqgate.suite_sql import SuiteSql, parse

_OPTIONS = (*sorted(COUNTED), "baseline")


def _upper(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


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

    _holds_a_secret: bool = PrivateAttr(False)

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults(cls, entry: Any) -> Any:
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
    def _params_of_its_type(cls, params: Any, _: Any, info: ValidationInfo) -> Check:
        switched_off = not params and not info.data.get("enabled", True)
        if "type" not in info.data or switched_off:  # an unknown type has a fault of its own
            return Check()
        return check_type(info.data["type"]).model_validate(params)

    @field_validator(*_OPTIONS)
    @classmethod
    def _option_applies(cls, value: Any, info: ValidationInfo) -> Any:
        kind = info.data.get("type")
        if kind and value not in (None, False) and info.field_name not in check_type(kind).options:
            raise ValueError(f"{kind} does not take {info.field_name}")
        return value

    @field_validator("where")
    @classmethod
    def _usable_filter(cls, where: str | None) -> str | None:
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
        """Returns its parsed `where`, or None."""
        return parse(self.where, "condition") if self.where else None

    @property
    def holds_a_secret(self) -> bool:
        """Returns whether a variable has put a value in it that may be sensitive."""
        return self._holds_a_secret

    def with_a_secret(self) -> Self:
        """Returns a copy for which `holds_a_secret` is true."""
        copy = self.model_copy()
        copy._holds_a_secret = True
        return copy

    def needs(self) -> dict[str, Need]:
        """Returns the columns without which it cannot run."""
        grouped = dict.fromkeys(self.by or (), Need.ANY)
        return strongest(self.params.needs(), self.filter.needs if self.filter else {}, grouped)

    def mentions(self) -> dict[str, Need]:
        """Returns the columns that its subqueries name, each of which may be of any table."""
        return strongest(self.params.mentions(), self.filter.mentions if self.filter else {})

    def refs(self) -> dict[str, dict[str, Need]]:
        """Returns the columns that it needs of each `--ref`, by the ref's name."""
        tables = {name: dict(columns) for name, columns in self.params.refs().items()}
        if self.filter:
            for name in self.filter.tables:
                tables[name] = strongest(tables.get(name, {}), self.filter.mentions)
        return tables


def _is_below(low: int | str | None, high: int | str | None) -> bool:
    """Compares two counts or two shares. A count and a share cannot be compared."""
    if isinstance(low, str) and isinstance(high, str):
        return fraction(low) < fraction(high)
    return isinstance(low, int) and isinstance(high, int) and low < high


def strongest(*needs: Mapping[str, Need]) -> dict[str, Need]:
    """Returns each column with the highest need that any of the mappings has for it."""
    merged: dict[str, Need] = {}
    for by_column in needs:
        for name, need in by_column.items():
            merged[name] = max(need, merged.get(name, need))
    return merged
