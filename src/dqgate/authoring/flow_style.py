"""Writes a value as YAML on one line, quoted so that no text in it can be read as syntax.

ruamel's flow style would change what `suggest` and `prove` print. It leaves `no` and `a > b`
without quotes, and it does not escape invisible characters such as a zero-width space.
"""

import json
import re
from datetime import date
from decimal import Decimal
from typing import Any

# Text that matches this needs no quotes, unless YAML would read it as a flag or as null.
_PLAIN = re.compile(r"[A-Za-z_][\w .<=*+()/-]*[\w)]|[A-Za-z]|[\d.]+%", re.ASCII)
_NOT_TEXT = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}


def flow(value: Any) -> str:
    """Returns a value in YAML's flow style."""
    match value:
        case dict():
            return "{" + ", ".join(f"{flow(k)}: {flow(v)}" for k, v in value.items()) + "}"
        case list() | tuple():
            return f"[{', '.join(map(flow, value))}]"
        case Decimal():
            return f"{value:f}" if abs(value.adjusted()) < 16 else f"{value.normalize():e}"
        case date():
            return value.isoformat()
        case str() if _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT:
            return value
        case str() if value.isprintable() and "'" not in value:
            return f"'{value}'"
        case str():
            return '"' + "".join(map(_escaped, value)) + '"'
    return json.dumps(value)


def _escaped(character: str) -> str:
    if character in '"\\':
        return f"\\{character}"
    return character if character.isprintable() else f"\\U{ord(character):08x}"
