"""The regular expressions of an ODCS contract."""

import re


def whole_value(regex: str) -> str:
    """Returns a regex for the whole value, as `pattern` takes it.

    A contract's pattern may match anywhere in the value, as in JSON Schema.
    """
    if re.fullmatch(r"\^[^|]*[^|\\]\$", regex):
        return regex
    return rf"[\s\S]*(?:{regex})[\s\S]*"
