"""Lets a path follow its record, where the suite reads that record from another name."""

from collections.abc import Iterable, Mapping

from dqgate.columns import loose
from dqgate.suite.reading import ColumnSpec


def with_renamed_paths(
    columns: Mapping[str, ColumnSpec], needed: Iterable[str] = ()
) -> dict[str, ColumnSpec]:
    """Returns the declarations, with a `from` for each declared or needed path that requires one.

    With `customer: {from: cust}`, the column `customer.ssn` is read from `cust.ssn`.
    """
    renamed = {loose(name): spec.sources for name, spec in columns.items() if spec.sources}
    declared = set(map(loose, columns))
    undeclared = {loose(name): name for name in needed if loose(name) not in declared}
    result = dict(columns)
    for name in (*columns, *undeclared.values()):
        spec = columns.get(name) or ColumnSpec.model_construct()
        sources = spec.sources or (name,)
        if name in sources and (paths := _paths_in_the_data(name, renamed)):
            sources = tuple(dict.fromkeys([*paths, *sources]))
            result[name] = spec.model_copy(update={"sources": sources})
    return result


def _paths_in_the_data(path: str, renamed: Mapping[str, tuple[str, ...]]) -> list[str]:
    """Returns the path under each name of the innermost record around it that is renamed."""
    record = path
    while "." in record:
        record = record.rpartition(".")[0]
        if sources := renamed.get(loose(record)):
            return [source + path.removeprefix(record) for source in sources]
    return []
