"""A suite that has been checked, so that the rest of dqgate can trust it."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    PrivateAttr,
    field_validator,
)
from pydantic_core import to_jsonable_python

from dqgate.checks.builtin.guards import GUARDS
from dqgate.checks.drift_config import DEFAULTS, DriftConfig
from dqgate.checks.params import Name, Text
from dqgate.errors import Place, SuiteError
from dqgate.suite import resolve
from dqgate.suite.assembly import VariableUses, assemble
from dqgate.suite.calendar import CalendarSetting
from dqgate.suite.check_spec import CheckSpec, strongest
from dqgate.suite.extends import Ancestry
from dqgate.suite.faults import validated
from dqgate.suite.reading import Reading
from dqgate.suite.time_zone import known_zone
from dqgate.suite.variables import Value, Variable, declared_in, given_values
from dqgate.wording import some

__all__ = ["CheckSpec", "Suite", "SuiteLike", "checks_to_run", "strongest"]


@dataclass(frozen=True)
class _Template:
    """What a suite with variables is made from, so that it can be made with other values."""

    documents: Sequence[Mapping[str, Any]] = ()
    uses: VariableUses = field(default_factory=VariableUses)
    is_placed: bool = False  # whether it is from a file, so that errors can give a line
    given: Mapping[str, Value] = field(default_factory=dict)  # the values that replace defaults
    hash: str | None = None  # of the suite with its defaults, once values are given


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
    vars: dict[Name, Variable] = Field(
        {}, description="Defaults for each `$name` in checks. A dataset or --var overrides them."
    )
    checks: tuple[CheckSpec, ...] = Field(description="The checks, in the order of the report.")

    _origin: str = PrivateAttr("(in code)")
    _text: bytes | None = PrivateAttr(None)
    _files: tuple[Path, ...] = PrivateAttr(())  # its own and its parents', unless built in
    _template: _Template = PrivateAttr(default_factory=_Template)

    @classmethod
    def load(cls, suite: "SuiteLike") -> "Suite":
        """Returns a suite from its name, its path or a dict. Raises `SuiteError`."""
        if isinstance(suite, Suite):
            return suite
        if isinstance(suite, Mapping):
            ancestry = Ancestry()
            ancestry.add(suite)
            return _from_documents(ancestry.documents, is_placed=False)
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

    def with_vars(self, given: Mapping[str, Any] | None) -> "Suite":
        """Returns the suite with these values for its variables. Raises `UsageError`."""
        if not given:
            return self
        template = self._template
        values = {**template.given, **given_values(self.vars, given)}
        variables = {
            name: variable.model_copy(update={"default": values.get(name, variable.default)})
            for name, variable in self.vars.items()
        }
        try:
            made, uses = _assembled(template.documents, variables, template.is_placed)
        except SuiteError as error:
            changed = [name for name in variables if variables[name] != self.vars[name]]
            raise self._refusal(changed, error) from None
        suite = self.model_copy(update={"vars": made.vars, "checks": made.checks})
        suite.__dict__.pop("hash", None)  # It is cached there.
        suite._text = self.text
        suite._template = replace(template, uses=uses, given=values, hash=self.template_hash)
        return suite

    def _refusal(self, names: list[str], error: SuiteError) -> SuiteError:
        """Returns the error for values that are given and do not fit where they are used."""
        place = Place(error.file, error.line or 1, error.column or 1) if error.file else None
        cause = str(error).removeprefix(f"{place}: ")
        readings = (self, *self.refs.values())
        if any(spec.sensitive for reading in readings for spec in reading.columns.values()):
            cause = "a check does not take it. The reason is withheld, as it may be sensitive"
        return SuiteError(f"with the value given for {some(names)}, {cause}", place)

    @property
    def given(self) -> Mapping[str, Value]:
        """Returns the values that a call or a dataset has given to its variables."""
        return self._template.given

    @property
    def variables_in_checks(self) -> set[str]:
        return self._template.uses.anywhere

    def variables_on_data(self) -> list[tuple[CheckSpec, set[str]]]:
        """Returns each check that uses variables, with those that are in its `params` or SQL."""
        on_data = self._template.uses.on_data
        return [(check, on_data[check.name]) for check in self.checks if check.name in on_data]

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
        """Returns its content with that of its parents merged in. `Suite.load` takes it back.

        The values that its variables have are their defaults there.
        """
        content = self._without_defaults()
        templates = self._template.uses.templates
        content["checks"] = [
            to_jsonable_python(templates.get(check["name"], check), serialize_unknown=True)
            for check in content["checks"]
        ]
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
        return self._template.hash or self.hash


def checks_to_run(suite: Suite) -> list[CheckSpec]:
    """Returns the suite's enabled checks, after the guards that it does not list."""
    listed = {check.type for check in suite.checks}
    guards = [
        CheckSpec.model_construct(name=guard.type, type=guard.type, params=guard.model_construct())
        for guard in GUARDS
        if guard.type not in listed
    ]
    return guards + [check for check in suite.checks if check.enabled]


def _assembled(
    documents: Sequence[Mapping[str, Any]], variables: Mapping[str, Variable], is_placed: bool
) -> tuple[Suite, VariableUses]:
    content, uses = assemble(documents, variables)
    return validated(Suite, content, placed=is_placed, other_keys=["extends"]), uses


def _from_documents(documents: Sequence[Mapping[str, Any]], is_placed: bool) -> Suite:
    """Returns the suite that the documents make, with each variable at its default."""
    suite, uses = _assembled(documents, declared_in(documents), is_placed)
    if suite.vars:  # The copy keeps a later change to the caller's dict out of the suite.
        suite._template = _Template(deepcopy(documents), uses, is_placed)
    return suite


def _load_file(file: resolve.SuiteFile) -> Suite:
    """Returns the suite in a file, which remembers where it and its parents came from."""
    ancestry = Ancestry()
    ancestry.add_file(file)
    suite = _from_documents(ancestry.documents, is_placed=True)
    suite._origin = file.label
    suite._text = file.path.read_bytes()
    suite._files = tuple(link.path.resolve() for link in ancestry.files if not link.is_built_in)
    return suite


SuiteLike = Suite | str | os.PathLike[str] | Mapping[str, Any]
