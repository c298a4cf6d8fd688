"""The output columns of a table or a query, each with the stored columns that it comes from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

Origin = tuple[str, str]  # a table and one of its columns
UNKNOWN = ("", "unknown")  # the origin of the columns of a table that was not described
GENERATED = ("", "generated")  # the origin of rows that the SQL makes up, as `range(10)` does
_COPY_SUFFIX = re.compile(r"([_:]\d+)+$")  # DuckDB names a second column `a` as `a_1` or `a:1`


@dataclass(frozen=True)
class Output:
    """One column of a table or of a query's result."""

    name: str | None = None  # in lower case; None where the engine makes one up
    origins: frozenset[Origin] = frozenset()  # the columns from which its value is computed
    copies: frozenset[Origin] = frozenset()  # those among them that it passes on unchanged
    many: bool = False  # whether it stands for an unknown number of columns


TableOutputs = Mapping[str, list[Output]]  # by the name of each table, in lower case


def stored(table: str, column: str) -> Output:
    """Returns a column of a stored table."""
    origin = frozenset({(table, column)})
    return Output(column.lower(), origin, origin)


def merged(outputs: Iterable[Output], name: str | None = None) -> Output:
    """Returns one column that may hold the value of any of these."""
    origins: set[Origin] = set()
    copies: set[Origin] = set()
    for output in outputs:
        origins |= output.origins
        copies |= output.copies
    return Output(name, frozenset(origins), frozenset(copies))


def in_any_order(outputs: Iterable[Output]) -> list[Output]:
    """Returns these columns, where it is no longer known which is which."""
    return [replace(merged(outputs), many=True)]


def stem(name: str) -> str:
    """Returns a name without the suffix that tells it from an earlier column of the same name."""
    return _COPY_SUFFIX.sub("", name.lower())


def has_known_width(outputs: Iterable[Output]) -> bool:
    return not any(output.many for output in outputs)


def has_known_names(outputs: Sequence[Output]) -> bool:
    """Returns whether each column has a name of its own, which the engine leaves as it is."""
    names = {output.name for output in outputs}
    return has_known_width(outputs) and None not in names and len(names) == len(outputs)


def named(outputs: Sequence[Output], name: str) -> list[Output]:
    """Returns the columns that have this name, or may get it as a repeat of another."""
    name = name.lower()
    names = [output.name for output in outputs if output.name]
    if stem(name) != name and len(set(names)) < len(names):
        return [output for output in outputs if output.name and stem(output.name) == stem(name)]
    return [output for output in outputs if output.name == name]


def unnamed(outputs: Iterable[Output]) -> list[Output]:
    """Returns the columns that could have any name."""
    return [output for output in outputs if output.many or output.name is None]


def renamed(outputs: list[Output], names: Sequence[str]) -> list[Output]:
    """Returns the columns under a list of new names, as in `t(x, y)`."""
    names = [name.lower() for name in names]
    if not has_known_width(outputs[: len(names)]):
        return [*(merged(outputs, name) for name in names), *in_any_order(outputs)]
    first = [replace(output, name=name) for output, name in zip(outputs, names, strict=False)]
    return first + outputs[len(first) :]


def stacked(upper: list[Output], lower: list[Output], by_name: bool) -> list[Output]:
    """Returns the columns of a UNION, INTERSECT or EXCEPT."""
    both = upper + lower
    if by_name and has_known_names(upper) and has_known_names(lower):
        names = dict.fromkeys(str(output.name) for output in both)
        return [merged(named(both, name), name) for name in names]
    if not by_name and has_known_width(both) and len(upper) == len(lower):
        return [merged(pair, pair[0].name) for pair in zip(upper, lower, strict=True)]
    return in_any_order(both)


def matched(outputs: list[Output], names: Sequence[str]) -> list[Output]:
    """Returns one output for each of the columns that the engine returned under these names."""
    if has_known_width(outputs):
        return _confirmed(outputs, names) or [merged(outputs)] * len(names)
    # The outputs before the first and after the last one of unknown width have known places.
    places = [place for place, output in enumerate(outputs) if output.many]
    before = outputs[: places[0]]
    after = outputs[places[-1] + 1 :]
    between = outputs[places[0] : places[-1] + 1]
    middle = []
    for name in names[len(before) : max(len(names) - len(after), 0)]:
        alike = [output for output in between if output.name and stem(output.name) == stem(name)]
        middle.append(merged([*alike, *unnamed(between)] if alike else between))
    return _confirmed([*before, *middle, *after], names) or [merged(outputs)] * len(names)


def _confirmed(outputs: list[Output], names: Sequence[str]) -> list[Output] | None:
    """Returns the outputs, unless the engine's names show that the query was misunderstood."""
    if len(outputs) != len(names):
        return None
    pairs = zip(outputs, names, strict=True)
    agree = all(output.name is None or stem(output.name) == stem(name) for output, name in pairs)
    return outputs if agree else None
