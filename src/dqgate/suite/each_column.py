"""`each_column`: one entry under `checks` that stands for a check on each of several columns."""

from collections.abc import Mapping
from typing import Any

from dqgate.checks.registry import check_type
from dqgate.errors import Place, SuiteError
from dqgate.suite.document import PlacedDict, place_of, places_in
from dqgate.suite.merging import merged, without

EACH_COLUMN = "each_column"


def columns_of(entry: Mapping[str, Any], listed: Any) -> dict[str, Place | None]:
    """Returns the columns in `listed`, which is the entry's `each_column`, with their places."""
    names = listed if isinstance(listed, list | tuple) else [listed]
    if not names or not all(isinstance(name, str) and name for name in names):
        raise _fault(entry, "each_column takes a list of columns, such as [open, close]")
    columns: dict[str, Place | None] = {}
    for index, name in enumerate(names):
        if name in columns:
            raise _fault(entry, f"each_column lists {name} twice")
        columns[name] = places_in(names).get(index) or place_of(entry, [EACH_COLUMN])
    return columns


def check_on(entry: Mapping[str, Any], column: str, place: Place | None) -> PlacedDict:
    """Returns the check that the entry makes for one of its columns."""
    parameter = _column_parameter(entry)
    params = PlacedDict()
    params[parameter] = column if parameter == "column" else [column]
    if place:
        params.places[parameter] = place
    check = without(entry, EACH_COLUMN)
    check |= {"name": f"{entry['name']}_{column}", "type": _type_of(entry)}
    if isinstance(entry.get("params") or {}, Mapping):  # Validation refuses any other.
        check["params"] = merged(entry.get("params") or {}, params, ())
    return check


def refuse_own_column(entry: Mapping[str, Any], written: Mapping[str, Any]) -> None:
    """Raises `SuiteError` if `written`, the latest part of the entry, also names a column."""
    parameter = _column_parameter(entry)
    params = written.get("params")
    if isinstance(params, Mapping) and parameter in params:
        raise SuiteError(
            f"check {entry['name']!r}: each_column sets `{parameter}`, so leave it out of params",
            place_of(params, [parameter]),
        )


def _type_of(entry: Mapping[str, Any]) -> str:
    return str(entry.get("type") or entry["name"])


def _column_parameter(entry: Mapping[str, Any]) -> str:
    """Returns the parameter by which the entry's type takes a column."""
    try:
        parameters = check_type(_type_of(entry)).model_fields
    except ValueError as error:
        hint = "" if "type" in entry else "its name is not a check type, so it needs a `type:`; "
        raise _fault(entry, f"{hint}{error}", "type") from None
    for name in ("column", "columns"):
        if name in parameters:
            return name
    raise _fault(entry, f"each_column needs a type with a `column`, and {_type_of(entry)} has none")


def _fault(entry: Mapping[str, Any], message: str, key: str = EACH_COLUMN) -> SuiteError:
    return SuiteError(f"check {entry['name']!r}: {message}", place_of(entry, [key]))
