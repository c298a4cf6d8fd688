"""`${NAME}` and `${NAME:-default}` in `dqgate.yaml`. `$${` stands for `${` itself."""

import os
import re
from collections.abc import Callable
from typing import Any

from dqgate.errors import Place, SuiteError, UsageError
from dqgate.suite.document import places_in
from dqgate.suite.resolve import PROJECT_FILE

Setting = tuple[str | int, ...]  # the keys that lead to a value

_FORM = re.compile(
    r"""
    (?P<escaped> \$\$\{ )
    | \$\{ (?P<name> \w+ ) (?: :- (?P<default> (?: (?!\$\{) [^}] )* ) )? \}
    | (?P<unknown> \$\{ )
    """,
    re.VERBOSE,
)
# The form is not quoted, since it may hold a password.
_UNKNOWN = "only ${NAME} and ${NAME:-default} are understood; write $${ for the characters ${"


def expanded(text: str) -> str:
    """Returns the text with its variables filled in. An empty variable counts as unset."""

    def value(found: re.Match[str]) -> str:
        if found["escaped"]:
            return "${"
        if found["unknown"]:
            raise UsageError(f"{PROJECT_FILE}: {_UNKNOWN}")
        result = os.environ.get(found["name"]) or found["default"]
        if result is None:
            raise UsageError(f"{PROJECT_FILE} needs the environment variable {found['name']}")
        return result

    return _FORM.sub(value, text)


def with_defaults(text: str) -> str:
    """Returns the text as it is where no variable is set. One without a default stays `${NAME}`."""

    def value(found: re.Match[str]) -> str:
        if found["escaped"]:
            return "${"
        return found[0] if found["default"] is None else found["default"]

    return _FORM.sub(value, text)


def required_variables(text: str) -> list[str]:
    """Returns the names of the variables in the text that have no default."""
    forms = _FORM.finditer(text)
    return [found["name"] for found in forms if found["name"] and found["default"] is None]


def misuse_of_variables(key: str | int, value: Any) -> str | None:
    """Returns what is wrong with the variables in a key or in its value, if anything is."""
    if "${" in str(key):
        return "a variable can stand in a value, but not in a key"
    if isinstance(value, str) and any(found["unknown"] for found in _FORM.finditer(value)):
        return _UNKNOWN
    return None


def expand_settings(node: Any, is_deferred: Callable[[Setting], bool], at: Setting = ()) -> None:
    """Fills in the variables of a YAML document in place, and refuses forms that are unknown.

    A deferred setting is only checked. It is filled in where it is used, so a command needs no
    secret that it does not use.
    """
    for key, place in places_in(node).items():
        value = node[key]
        if misuse := misuse_of_variables(key, value):
            raise SuiteError(misuse, place)
        if not isinstance(value, str):
            expand_settings(value, is_deferred, (*at, key))
        elif not is_deferred((*at, key)):
            node[key] = _expanded_at(value, place)


def _expanded_at(text: str, place: Place) -> str:
    try:
        return expanded(text)
    except UsageError as error:
        raise SuiteError(str(error).replace(PROJECT_FILE, "this setting"), place) from None
