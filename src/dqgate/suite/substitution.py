"""Puts the values of a suite's variables in the places where it says `$name`."""

from collections.abc import Mapping
from typing import Any

from dqgate.errors import Place, SuiteError
from dqgate.suite.document import PlacedDict, PlacedList, places_in
from dqgate.suite.variables import Variable

_FIXED_KEYS = ("name", "type")  # of a check; they say which check it is


class Substitution:
    """Fills in variables, and notes in `used` which ones it has met."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        self._variables = variables
        self.used: set[str] = set()
        self.used_on_data: set[str] = set()  # those in `params` and SQL, which data may meet

    def in_check(self, entry: Any) -> Any:
        """Returns an entry under `checks` with the values in it. Raises `SuiteError`."""
        if not (self._variables and isinstance(entry, Mapping)):
            return entry
        filled = _like(entry)
        for key, value in entry.items():
            place = places_in(entry).get(key)
            if key in _FIXED_KEYS:
                self.refuse_in(value, place, f"a check's {key} cannot be a variable")
            if key == "params" and isinstance(value, Mapping):
                filled[key] = self._in_params(value, entry)
            elif key == "where":
                filled[key] = self._in_sql_of(entry, value, place)
            else:
                filled[key] = self.in_value(value)
        return filled

    def _in_params(self, params: Mapping[str, Any], entry: Mapping[str, Any]) -> PlacedDict:
        inner = Substitution(self._variables)
        filled = _like(params)
        for key, value in params.items():
            if key == "sql":
                filled[key] = inner._in_sql_of(entry, value, places_in(params).get(key))
            else:
                filled[key] = inner.in_value(value)
        self.used |= inner.used
        self.used_on_data |= inner.used
        return filled

    def _in_sql_of(self, entry: Mapping[str, Any], sql: Any, place: Place | None) -> Any:
        try:
            return self.in_sql(sql) if isinstance(sql, str) else sql
        except ValueError as error:
            raise SuiteError(f"check {entry.get('name')!r}: {error}", place) from None

    def in_sql(self, sql: str) -> str:
        """Returns the SQL with a constant for each variable. Raises ValueError."""
        if not (self._variables and "$" in sql):
            return sql
        # This imports sqlglot, which is slow and which a suite without SQL does not need.
        from dqgate.suite_sql.variables import with_constants

        def value_of(name: str) -> object:
            self.used.add(name)
            self.used_on_data.add(name)
            return self._variables[name].in_sql(name)

        return with_constants(sql, self._variables, value_of)

    def in_value(self, value: Any) -> Any:
        """Returns the value with each whole `$name` in it replaced. A list joins a list."""
        if name := self._name_in(value):
            self.used.add(name)
            found = self._variables[name].default
            return list(found) if isinstance(found, tuple) else found
        if isinstance(value, Mapping):
            mapping = _like(value)
            mapping.update({key: self.in_value(inner) for key, inner in value.items()})
            return mapping
        if isinstance(value, list | tuple):
            return self._in_list(value)
        return value

    def _in_list(self, items: Any) -> PlacedList:
        filled = PlacedList()
        for index, item in enumerate(items):
            value = self.in_value(item)
            is_spread = self._name_in(item) and isinstance(value, list)
            for one in value if is_spread else [value]:
                filled.add(one, places_in(items).get(index))
        return filled

    def refuse_in(self, value: Any, place: Place | None, reason: str) -> None:
        """Raises `SuiteError` if a variable stands anywhere in the value."""
        if name := self._name_in(value):
            raise SuiteError(f"${name} cannot stand here: {reason}", place)
        if isinstance(value, Mapping | list | tuple):
            for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
                self.refuse_in(inner, places_in(value).get(key, place), reason)

    def _name_in(self, value: Any) -> str | None:
        """Returns the name of the declared variable that the whole value is, or None."""
        is_variable = isinstance(value, str) and value[:1] == "$" and value[1:] in self._variables
        return value[1:] if is_variable else None


def _like(mapping: Mapping[str, Any]) -> PlacedDict:
    """Returns an empty mapping that has the places of another one's keys."""
    empty = PlacedDict()
    empty.places = dict(places_in(mapping))
    return empty
