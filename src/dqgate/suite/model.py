"""A suite that has been checked, so that the rest of dqgate can trust it."""

import hashlib
import json
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    Field,
    PrivateAttr,
    field_validator,
)

from dqgate.checks.drift_config import DEFAULTS, DriftConfig
from dqgate.checks.params import Name, Text
from dqgate.errors import SuiteError
from dqgate.suite import extends, resolve
from dqgate.suite.calendar import CalendarSetting
from dqgate.suite.check_spec import CheckSpec, strongest
from dqgate.suite.faults import validated
from dqgate.suite.reading import Reading
from dqgate.wording import closest

__all__ = ["CheckSpec", "Suite", "SuiteLike", "known_zone", "strongest"]


def known_zone(name: str) -> str:
    """Returns the name of a time zone. Raises ValueError if there is none of that name."""
    # "localtime" is a file in some zone databases, and means the host's.
    zones = available_timezones() - {"localtime", "Factory"}
    if name not in zones:
        raise ValueError(f"unknown time zone {name!r}. {closest(name, sorted(zones))}")
    return name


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
    _files: tuple[Path, ...] = PrivateAttr(())  # its own and its parents', unless built in

    @classmethod
    def load(cls, suite: "SuiteLike") -> "Suite":
        """Returns a suite from its name, its path or a dict. Raises `SuiteError`."""
        if isinstance(suite, Suite):
            return suite
        if isinstance(suite, Mapping):
            content = extends.with_parents(suite, chain=[])
            return validated(Suite, content, placed=False, other_keys=["extends"])
        if isinstance(suite, str | os.PathLike):
            return _load_file(resolve.find(os.fspath(suite)))
        raise SuiteError(
            f"a suite is a name, a path, a dict or a Suite, not {type(suite).__name__}"
        )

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
        """Returns a suite from the arguments of SQLColumnCheckOperator or SQLTableCheckOperator.

        The arguments of both may be given together. An empty batch passes only with
        `accept_none=True`. Arguments that are not rules, such as `table` and `conn_id`, are not
        used. The version by default follows from the rules. Raises `SuiteError` for what the
        operators refuse, and for a rule that cannot be translated.
        """
        from dqgate.suite.importers.airflow import suite_content

        rules = {"column_mapping": column_mapping, "checks": checks}
        scope = {"partition_clause": partition_clause, "accept_none": accept_none}
        return Suite.load(suite_content(rules | scope | others, suite_version))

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
        """Returns which suite this is: its path, or `builtin:NAME`."""
        return self._origin

    @property
    def text(self) -> bytes:
        """Returns its own file as it was read, or else its content as JSON, which is YAML too."""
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
        """Returns whether the suite states a `timezone`, which may be the default one."""
        return "timezone" in self.model_fields_set

    def to_dict(self) -> dict[str, Any]:
        """Returns its content with that of its parents merged in. `Suite.load` takes it back."""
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

    @property
    def template_hash(self) -> str:
        """Returns the hash that it has with each variable at its declared default."""
        return self.hash


def _load_file(file: resolve.SuiteFile) -> Suite:
    """Returns the suite in a file, which remembers where it and its parents came from."""
    chain: list[resolve.SuiteFile] = []
    content = extends.read_with_parents(file, chain)
    suite = validated(Suite, content, placed=True, other_keys=["extends"])
    suite._origin = file.label
    suite._text = file.path.read_bytes()
    suite._files = tuple(link.path.resolve() for link in chain if not link.is_built_in)
    return suite


SuiteLike = Suite | str | os.PathLike[str] | Mapping[str, Any]
