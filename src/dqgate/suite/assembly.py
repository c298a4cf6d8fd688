"""Makes the content of one suite from its documents and the values of its variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dqgate.suite.check_list import CheckList
from dqgate.suite.document import PlacedDict, PlacedList, places_in
from dqgate.suite.merging import merged, without
from dqgate.suite.substitution import Substitution
from dqgate.suite.variables import Variable


@dataclass
class VariableUses:
    """Where a suite's checks use its variables."""

    anywhere: set[str] = field(default_factory=set)
    # For each check that has any, by its name: those in its `params` and SQL, and its entry with
    # `$name` still in it.
    on_data: dict[str, set[str]] = field(default_factory=dict)
    templates: dict[str, Mapping[str, Any]] = field(default_factory=dict)


def assemble(
    documents: Sequence[Mapping[str, Any]], variables: Mapping[str, Variable]
) -> tuple[PlacedDict, VariableUses]:
    """Returns the merged content, which is ready to be validated. Raises `SuiteError`."""
    in_lists = Substitution(variables)
    checks = CheckList(in_lists.in_value)
    content = None
    for document in documents:
        own = without(document, "extends", "vars")
        if isinstance(own.get("checks"), list | tuple):
            checks.add(own["checks"])
            own["checks"] = checks.as_list()
        elif "checks" in own:
            checks = CheckList(in_lists.in_value)
        content = own if content is None else merged(content, own, ())
    assert content is not None
    uses = VariableUses(anywhere=in_lists.used)
    if variables:
        in_lists.refuse_in(without(content, "checks"), None, "only checks take variables")
        content["vars"] = dict(variables)
        if isinstance(content.get("checks"), list):
            content["checks"] = _filled(content["checks"], variables, uses)
    return content, uses


def _filled(checks: list[Any], variables: Mapping[str, Variable], uses: VariableUses) -> PlacedList:
    """Returns the checks with the variables' values in them, and notes each use in `uses`."""
    filled = PlacedList()
    for position, entry in enumerate(checks):
        substitution = Substitution(variables)
        filled.add(substitution.in_check(entry), places_in(checks).get(position))
        if substitution.used:
            uses.anywhere |= substitution.used
            name = str(entry.get("name"))
            uses.on_data[name] = substitution.used_on_data
            uses.templates[name] = {key: value for key, value in entry.items() if value is not None}
    return filled
