"""Decides which columns of a source are masked."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from urllib.parse import unquote

from dqgate.columns import Column, Relation, loose, overlaps
from dqgate.sources.inference.binding import BoundColumn, names_sought
from dqgate.sources.inference.renamed_records import with_renamed_paths
from dqgate.sources.path_values import folder_values, from_path_values
from dqgate.storage.location import Location
from dqgate.suite.reading import ColumnSpec

_LIKE_A_VALUE = re.compile(r"@|\d.*\d.*\d")


def looks_like_a_value(name: str) -> bool:
    """Returns whether a header cell may be an address, a date or a long number."""
    return _LIKE_A_VALUE.search(name) is not None


def marked(columns: Mapping[str, ColumnSpec]) -> dict[str, ColumnSpec]:
    """Returns the declarations of the columns that the suite marks as sensitive."""
    return {name: spec for name, spec in with_renamed_paths(columns).items() if spec.sensitive}


def marked_names(columns: Mapping[str, ColumnSpec]) -> frozenset[str]:
    """Returns the loose names of the sensitive columns, in the suite and in the data."""
    marks = marked(columns)
    replaced = (name for spec in marks.values() for name in spec._replaced_sources)
    return names_sought(marks, {}) | frozenset(map(loose, replaced))


def mark_sensitive(bound_columns: list[BoundColumn], columns: Mapping[str, ColumnSpec]) -> None:
    """Sets `sensitive` on each column that the suite marks, or that reads the same field.

    A mark on a record covers its fields, and a mark on a field covers the records that hold it.
    """
    secret = marked_names(columns)
    if not secret:
        return
    for bound in bound_columns:
        names = (name for one in bound.fields if one for name in (one.name, *one.aliases))
        bound.sensitive = bound.spec.sensitive or any(overlaps(name, secret) for name in names)


def masked(
    relation: Relation,
    columns: Mapping[str, ColumnSpec],
    named: Collection[str],
    files: Sequence[Location],
) -> Relation:
    """Returns the relation, in which every column that may hold a marked one's values is sensitive.

    `named` holds the loose names that the suite uses. Where a file lacks a marked column, its
    values may be in any column that the suite does not name. The file may even lack a header, so
    a name that may be data is replaced. SQL still sees each column under its own name.
    """
    marks = marked(columns)
    if not marks:
        return relation
    names = _loose_names(relation)
    every_file = set(map(str, files)) or {""}

    def files_with_any(sought: Collection[str], among: Collection[Column]) -> set[str]:
        """Returns the files that have one of these columns under a name that is sought."""
        found = (c for c in among if not c.stand_in and not names[c.name].isdisjoint(sought))
        return {file for column in found for file in every_file.difference(column.absent_from)}

    lacking: set[str] = set()  # the files that lack a marked column
    for name, spec in marks.items():
        lacking |= every_file - files_with_any(marked_names({name: spec}), relation.layout)
    headerless = set()  # those of them that have no column which the suite names
    if lacking:
        folders = {loose(key) for file in files for key in folder_values(file)}
        own = [c for c in relation.layout if c.name in relation.headers.values()]
        headerless = lacking - files_with_any(set(named) - folders, own)

    secret = marked_names(marks) | _overlapping_in_paths(columns, files)
    changed = {}
    for column in relation.layout:
        if not names[column.name].isdisjoint(secret):
            changed[column.name] = replace(column, sensitive=True)
        elif lacking and names[column.name].isdisjoint(named):
            name = column.name
            is_data = headerless.difference(column.absent_from) or looks_like_a_value(name)
            is_data = is_data or column.parent is not None
            if is_data and name not in relation.hidden_headers:
                name = _placeholder(name, {other.name for other in changed.values()})
            changed[column.name] = replace(column, name=name, sensitive=True)
    return _with_columns(relation, changed, bool(lacking))


def with_sensitive(relation: Relation, names: Collection[str]) -> Relation:
    """Returns the relation, in which these columns are sensitive too."""
    # The record around a field, and the fields of a record, hold the same values.
    marks = set(map(loose, names))
    records = {loose(c.parent) for c in relation.layout if c.parent and c.name in names}
    headers = {name: loose(header) for header, name in relation.headers.items()}
    changed = {
        c.name: replace(c, sensitive=True)
        for c in relation.layout
        if overlaps(c.name, marks) or headers.get(c.name) in records
    }
    return _with_columns(relation, changed, lacking=False)


def _overlapping_in_paths(columns: Mapping[str, ColumnSpec], files: Sequence[Location]) -> set[str]:
    """Returns the loose names of the `from_path` columns that take part of a sensitive value."""
    if not any(spec.from_path for spec in columns.values()):
        return set()
    secret = marked_names(columns)
    found = set()
    for file in files:
        written = from_path_values(columns, file)
        values = {name: unquote(value or "") for name, value in written.items()}
        pairs = [*folder_values(file).items(), *values.items()]
        secrets = [value for name, value in pairs if value and loose(name) in secret]
        for name, value in values.items():
            if value and any(value in other or other in value for other in secrets):
                found.add(loose(name))
    return found


def _loose_names(relation: Relation) -> dict[str, set[str]]:
    """Returns for each column all that the suite and the data call it."""
    names = {column.name: {loose(column.name)} for column in relation.layout}
    for spelling, column in relation.columns.items():
        names[column.name].add(loose(spelling))
    for header, name in relation.headers.items():
        names[name].add(loose(header))
    return names


def _placeholder(name: str, taken: Collection[str]) -> str:
    """Returns a name that is the same every day, for history, and too short to reverse."""
    digest = hashlib.sha256(loose(name).encode(errors="replace")).hexdigest()
    placeholder = f"hidden_{digest[:4]}"
    while placeholder in taken:
        placeholder += "x"
    return placeholder


def _with_columns(relation: Relation, changed: Mapping[str, Column], lacking: bool) -> Relation:
    """Returns the relation with these columns replaced, each by its former name."""
    new_names = {old: column.name for old, column in changed.items() if column.name != old}
    headers = {name: header for header, name in relation.headers.items()}
    hidden = {new: headers.get(old, old) for old, new in new_names.items()}
    return replace(
        relation,
        columns={key: changed.get(c.name, c) for key, c in relation.columns.items()},
        layout=tuple(changed.get(column.name, column) for column in relation.layout),
        headers={
            new_names.get(name, header): new_names.get(name, name)
            for header, name in relation.headers.items()
        },
        hidden_headers={**relation.hidden_headers, **hidden},
        has_secrets=True,
        lacks_a_secret=relation.lacks_a_secret or lacking,
    )
