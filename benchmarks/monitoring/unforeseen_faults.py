"""The group `unforeseen`: faults that are made only in the held-out sets.

They were chosen without sight of dqgate's checks, and the checks were written without sight of
them. A check that is changed to catch one of them makes that fault a foreseen one.
"""

from collections import Counter
from datetime import timedelta

import pyarrow as pa

from faults import columns, dates, in_random_rows, on_values, pick, texts, with_values


def timestamps(table):
    return columns(table, pa.types.is_timestamp)


def floats(table):
    return columns(table, pa.types.is_floating)


def swap_day_and_month(value, _):
    """Read a date as a lenient parser does, which swaps the two only where both could be months."""
    return value.replace(month=value.day, day=value.month) if value.day <= 12 else value


def cut_text(table, _, rng):
    """Cut a text column to two thirds of its longest value, as too narrow a VARCHAR does."""
    if not (names := texts(table)):
        return None
    name = pick(names, rng)
    values = table[name].to_pylist()
    width = max(1, max(len(value or "") for value in values) * 2 // 3)
    return with_values(table, name, [value and value[:width] for value in values])


def misaligned(table, _, rng):
    """Give one column's values to the wrong rows, as joining by position after a sort does."""
    name = pick(columns(table), rng)
    return with_values(table, name, table[name].take(rng.permutation(len(table))).to_pylist())


def filled_nulls(table, _, rng):
    """Write 0 or an empty text for each null of one column, as a column without nulls does."""
    candidates = columns(table, pa.types.is_string, pa.types.is_integer, pa.types.is_floating)
    if not (names := [name for name in candidates if table[name].null_count]):
        return None
    name = pick(names, rng)
    default = "" if name in texts(table) else 0
    return with_values(table, name, table[name].fill_null(default).to_pylist())


def swapped_labels(categories):
    """Return a fault that swaps a category's two commonest values, as a wrong lookup table does."""

    def fault(table, _, rng):
        if not (names := [c for c in categories if len(table[c].drop_null().unique()) > 1]):
            return None
        name = pick(names, rng)
        (first, _), (second, _) = Counter(table[name].drop_null().to_pylist()).most_common(2)
        swap = {first: second, second: first}
        return with_values(table, name, [swap.get(v, v) for v in table[name].to_pylist()])

    return fault


def sent_again(name, partitions):
    """Return a fault that delivers the previous partition's rows under this partition's date."""

    def day_of(table):
        return table[name].cast(pa.date32())[0].as_py()

    def fault(table, _, rng):
        previous = [other for other in partitions if day_of(other) < day_of(table)][-1]
        gap = day_of(table) - day_of(previous)
        redated, _ = with_values(previous, name, [v + gap for v in previous[name].to_pylist()])
        return redated, None

    return fault


def unforeseen(dataset, partitions):
    """Return the group's faults for a dataset, given its clean tables in calendar order."""
    other_zone = on_values(timestamps, lambda value, _: value + timedelta(hours=5))
    truncated = on_values(floats, lambda value, _: float(int(value)))
    faults = {
        "timestamps in another time zone": in_random_rows(other_zone),
        "day and month swapped": in_random_rows(on_values(dates, swap_day_and_month)),
        "decimals dropped": in_random_rows(truncated),
        "text cut to a width": cut_text,
        "a column out of line with its rows": misaligned,
        "nulls filled with a default": filled_nulls,
        "two labels swapped": swapped_labels(dataset.categories),
        "the previous partition under a new date": sent_again(dataset.dated_by[0], partitions),
    }
    return {kind: (fault, (1,)) for kind, fault in faults.items()}
