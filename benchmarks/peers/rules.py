"""Two works as lists of one-column rules: a key of UUIDs, and 500 checks on 200 columns."""

from collections import namedtuple
from datetime import date

# `argument` is (min, max) for range, the values for allowed_values, and a regex for pattern.
Rule = namedtuple("Rule", "name kind column argument")

WIDE_COLUMNS = {  # name: type
    f"{kind}_{i:02}": kind
    for kind, n in {"number": 60, "integer": 10, "code": 30, "text": 70, "date": 30}.items()
    for i in range(n)
}


def rules_of(column):
    """The argument of each kind of rule. Columns differ, so that no two rules are the same."""
    kind, i = WIDE_COLUMNS[column], int(column[-2:])
    words = [f"{chr(65 + i % 26)}{chr(65 + k)}-{i:02}{k}" for k in range(3 + i % 8)]
    by_type = {
        "number": {"range": (0.0, 1000.0 * (i + 1))},
        "integer": {"range": (0, 1_000_000 * (i + 1))},
        "code": {"range": (1, 99), "allowed_values": list(range(1 + i, 21 + i, 2))},
        "text": {"allowed_values": words, "pattern": rf"^[A-Z]{{2}}-{i:02}[0-9]$"},
        "date": {"range": (date(1990 + i, 1, 1), date(2026, 2, 12))},
    }
    return {"not_null": None} | by_type[kind]


RULES = {
    "uuid": [Rule("unique_key", "unique_key", "id", None)],
    "wide": [
        Rule(f"{column}_{kind}", kind, column, argument)
        for column in WIDE_COLUMNS
        for kind, argument in rules_of(column).items()
    ],
}


def by_column(rules):
    columns = {}
    for rule in rules:
        columns.setdefault(rule.column, {})[rule.kind] = rule
    return columns
