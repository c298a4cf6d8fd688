"""Seeded faults, made in the data itself, in the groups paper, common, small and segment.

The kinds and degrees of PAPER follow Auto-Validate-by-History (Tu et al., KDD 2023). dqgate
imports none of this.

A group maps the name of a kind to (fault, degrees). `fault(table, degree, rng)` takes an Arrow
table and returns (faulty table, name of the changed column), where the name is None if whole rows
were added or lost. It returns None if the table has no column that the fault could strike.
"""

import string
from collections import Counter
from datetime import timedelta

import numpy as np
import pyarrow as pa

SMALL_SHARE = 0.05
SEGMENT_SHARES = (0.05, 0.5)


def columns(table, *type_tests):
    """Return the names of the columns that hold a value and pass a type test, if any is given."""
    return [
        field.name
        for field in table.schema
        if table[field.name].null_count < len(table)
        and (not type_tests or any(test(field.type) for test in type_tests))
    ]


def numbers(table):
    return columns(table, pa.types.is_integer, pa.types.is_floating)


def dates(table):
    return columns(table, pa.types.is_date, pa.types.is_timestamp)


def texts(table):
    return columns(table, pa.types.is_string)


def pick(choices, rng):
    return choices[rng.integers(len(choices))]


def some_rows(table, share, rng):
    """Return a mask of that share of the rows, and of one row at least."""
    return rng.permutation(len(table)) < max(1, round(share * len(table)))


def with_values(table, name, values):
    """Replace a column's values. Its type changes only if integers must now hold fractions."""
    column_type = table[name].type
    if pa.types.is_integer(column_type) and any(value and value % 1 for value in values):
        column_type = pa.float64()
    array = pa.array(values).cast(column_type)
    return table.set_column(table.column_names.index(name), name, array), name


# An edit, `edit(table, hit, rng)`, damages the rows in the mask `hit` and returns what a fault
# returns. The same edit can then strike random rows or the rows of one segment.


def on_values(candidates, change):
    """Return an edit that changes the values of one column, which is chosen at random."""

    def edit(table, hit, rng):
        if not (names := candidates(table)):
            return None
        name = pick(names, rng)
        values = [
            change(value, rng) if is_hit and value is not None else value
            for value, is_hit in zip(table[name].to_pylist(), hit, strict=True)
        ]
        return with_values(table, name, values)

    return edit


def neighbour(table, hit, rng):
    """Fill a column with the values of the previous column of its kind."""
    kinds = [names for names in (numbers(table), texts(table)) if len(names) > 1]
    if not (pairs := [(names[i], names[i - 1]) for names in kinds for i in range(len(names))]):
        return None
    name, other = pick(pairs, rng)
    rows = zip(table[name].to_pylist(), table[other].to_pylist(), hit, strict=True)
    return with_values(table, name, [wrong if is_hit else own for own, wrong, is_hit in rows])


def repeated(table, hit, rng):
    return pa.concat_tables([table, table.filter(hit)]), None


def lost(table, hit, rng):
    return table.filter(~hit), None


def scaled(factor):
    return on_values(numbers, lambda value, _: value * factor)


def moved(days):
    return on_values(dates, lambda value, _: value + timedelta(days=days))


nulls = on_values(columns, lambda *_: None)
other_case = on_values(texts, lambda text, _: text.swapcase())
padded = on_values(texts, lambda text, rng: f" {text}" if rng.integers(2) else f"{text} ")
negated = scaled(-1)
placeholder = on_values(numbers, lambda *_: 999_999_999)


def in_random_rows(edit):
    """Return a fault whose degree is the share of the rows that the edit strikes."""
    return lambda table, share, rng: edit(table, some_rows(table, share, rng), rng)


def in_all_rows(edit_for):
    """Return a fault that strikes every row with the edit `edit_for(degree)`."""
    return lambda table, degree, rng: edit_for(degree)(table, np.ones(len(table), bool), rng)


def in_one_segment(edit, categories):
    """Return a fault that strikes all rows of one value that holds 5% to 50% of the rows."""

    def fault(table, _, rng):
        least, most = SEGMENT_SHARES
        segments = [
            (name, value)
            for name in categories
            for value, count in Counter(table[name].drop_null().to_pylist()).items()
            if least <= count / len(table) <= most
        ]
        if not segments:
            return None
        name, chosen = pick(segments, rng)
        return edit(table, np.array([value == chosen for value in table[name].to_pylist()]), rng)

    return fault


def on_characters(change):
    """Return a fault whose degree is the chance that each character of a text column changes."""

    def edit_for(chance):
        def garble(text, rng):
            return "".join(change(c, rng) if rng.random() < chance else c for c in text)

        return on_values(texts, garble)

    return in_all_rows(edit_for)


def alike(character, rng):
    for kind in (string.digits, string.ascii_lowercase, string.ascii_uppercase):
        if character in kind:
            return pick(kind, rng)
    return character


def inserted(character, rng):
    return character + pick(string.ascii_lowercase + string.digits, rng)


def volume(table, factor, rng):
    size = max(1, round(factor * len(table)))
    return table.take(np.sort(rng.choice(len(table), size, replace=factor > 1))), None


def biased(table, share, rng):
    """Keep only the rows with the lowest or the highest values of one number column."""
    if not (names := numbers(table)):
        return None
    name = pick(names, rng)
    ordered = table.sort_by([(name, pick(("ascending", "descending"), rng))])
    return ordered.slice(0, max(1, round(share * len(table)))), name


def stuck(table, _, rng):
    """Repeat a column's first value in every row."""
    if not (names := [c for c in columns(table) if len(table[c].drop_null().unique()) > 1]):
        return None
    name = pick(names, rng)
    return with_values(table, name, [table[name].drop_null()[0].as_py()] * len(table))


PAPER = {
    "a neighbouring column's values": (in_random_rows(neighbour), (0.01, 0.1, 1)),
    "change of unit": (in_all_rows(scaled), (10, 100, 1000)),
    "change of case": (in_random_rows(other_case), (0.01, 0.1, 1)),
    "more nulls": (in_random_rows(nulls), (0.01, 0.5, 1)),
    "change of volume": (volume, (0.1, 0.5, 2, 10)),
    "biased sample": (biased, (0.1, 0.5)),
    "changed characters": (on_characters(alike), (0.01, 0.1, 1)),
    "inserted characters": (on_characters(inserted), (0.1, 0.5)),
    "deleted characters": (on_characters(lambda *_: ""), (0.1, 0.5)),
    "padding": (in_random_rows(padded), (0.1, 0.5, 1)),
}
COMMON = {
    "repeated rows": (in_random_rows(repeated), (0.01, 0.1)),
    "negated numbers": (in_random_rows(negated), (0.1, 1)),
    "999999999 for a number": (in_random_rows(placeholder), (0.01, 0.1)),
    "a stuck column": (stuck, (1,)),
    "stale or future dates": (in_all_rows(moved), (-7, 365)),
}
# The groups small and segment make these edits, in 5% of the rows and in one segment.
USUAL_EDITS = {
    "more nulls": nulls,
    "numbers times 100": scaled(100),
    "negated numbers": negated,
    "zero for a number": on_values(numbers, lambda *_: 0),
    "a neighbouring column's values": neighbour,
    "change of case": other_case,
    "dates a week old": moved(-7),
    "repeated rows": repeated,
    "lost rows": lost,
}


def groups(dataset):
    """Return {name of a group: its faults} for one dataset."""
    return {
        "paper": PAPER,
        "common": COMMON,
        "small": {
            kind: (in_random_rows(edit), (SMALL_SHARE,)) for kind, edit in USUAL_EDITS.items()
        },
        "segment": {
            kind: (in_one_segment(edit, dataset.categories), (1,))
            for kind, edit in USUAL_EDITS.items()
        },
    }
