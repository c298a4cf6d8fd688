"""Matches the columns that a suite names to the fields that the source has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dqgate.columns import EVERY_COLUMN, Need, NestedType, loose
from dqgate.errors import Unreadable
from dqgate.sources.limits import refuse_too_wide
from dqgate.sources.model import Field, Part, RawTable
from dqgate.sources.nested.shape import structure
from dqgate.sources.path_values import value_from_path
from dqgate.sql import literal
from dqgate.suite.reading import ColumnSpec
from dqgate.wording import some

_UNDECLARED = ColumnSpec.model_construct()


@dataclass
class BoundColumn:
    """One column of the batch, bound to its field in each part of the source."""

    names: list[str]  # each way in which the suite writes its name, or else the source's name
    fields: list[Field | None]  # None in a part that lacks the column
    spec: ColumnSpec = _UNDECLARED
    need: Need = Need.NAME
    named: bool = True  # whether the suite declares its type or reads it by name
    sensitive: bool = False
    is_reconciled: bool = False  # whether its values are compared with another table's
    header: str | None = None  # the source's name for it, unless it is an envelope field

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def parent(self) -> str | None:
        """For a field of a record, the source's name of the column that it is in."""
        if self.header:
            return None
        return next((field.path[0] for field in self.fields if field and field.path), None)

    @property
    def nested_type(self) -> NestedType | None:
        """Whether it holds lists or records: as declared, or else as its fields show."""
        if self.spec.type == "list" or self.spec.type == "record":
            return self.spec.type
        found = (field.nested_type for field in self.fields if field)
        return None if self.spec.type else next(filter(None, found), None)

    @property
    def json_structure(self) -> str | None:
        """The type of its lists or records for `from_json`, where they are stored as JSON text."""
        shapes = [field.shape for field in self.fields if field and field.shape]
        nested_type = self.nested_type
        return structure(shapes, nested_type) if nested_type and shapes else None


class _FieldsByName:
    """A part's fields by their loose names and aliases, so that a wide table is bound quickly."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self._positions: dict[str, list[int]] = {}
        for position, field in enumerate(part.fields):
            for name in (field.name, *field.aliases):
                self._positions.setdefault(loose(name), []).append(position)

    def like(self, names: Sequence[str]) -> list[Field]:
        """Returns the fields that one of these names could mean, in the part's order."""
        keys = map(loose, [*names, *map(str.upper, names)])
        positions = {position for key in keys for position in self._positions.get(key, ())}
        return [self.part.fields[position] for position in sorted(positions)]


def names_sought(columns: Mapping[str, ColumnSpec], needs: Mapping[str, Need]) -> frozenset[str]:
    """Returns the loose form of every name under which the suite looks for a column."""
    aliases = (alias for spec in columns.values() for alias in spec.sources or ())
    return frozenset(map(loose, [*columns, *(needs.keys() - {EVERY_COLUMN}), *aliases]))


def bind(
    source: RawTable, columns: Mapping[str, ColumnSpec], needs: Mapping[str, Need]
) -> list[BoundColumn]:
    """Returns the columns that the suite names and the source has, then the source's others.

    `columns` holds the suite's declarations, and `needs` what its checks ask of each column.
    """
    parts = source.parts
    own_names = {field.name for part in parts for field in part.fields if not field.is_envelope}
    refuse_too_wide(len(own_names))
    need_of_all = needs.get(EVERY_COLUMN, Need.NAME)
    needs = {name: need for name, need in needs.items() if name != EVERY_COLUMN}
    if not own_names:
        # `[]` and an empty file name no column, so no column is wrong: they are all empty.
        columns = _all_optional(columns, needs)

    indexes = [_FieldsByName(part) for part in parts]
    bound_columns = _bind_declared(source, indexes, columns)
    bound_columns += _bind_needed(indexes, bound_columns, columns, needs)
    for index, part in enumerate(parts):
        _refuse_mixed_keys(part, index, bound_columns)
    bound_columns += _bind_remaining(parts, bound_columns)

    for bound in bound_columns:
        bound.named = bool(bound.spec.type) or bound.need > Need.NAME
        bound.need = max(bound.need, need_of_all)
        headers = (field.name for field in bound.fields if field and not field.is_envelope)
        bound.header = next(headers, None)
        _refuse_half_a_character(bound.name)
    return bound_columns


def _all_optional(
    columns: Mapping[str, ColumnSpec], needs: Mapping[str, Need]
) -> dict[str, ColumnSpec]:
    """Returns an optional declaration for each column that the suite declares or reads."""
    undeclared = (name for name in needs if loose(name) not in map(loose, columns))
    specs = {**dict.fromkeys(undeclared, _UNDECLARED), **columns}
    return {name: spec.model_copy(update={"optional": True}) for name, spec in specs.items()}


def _bind_declared(
    source: RawTable, indexes: list[_FieldsByName], columns: Mapping[str, ColumnSpec]
) -> list[BoundColumn]:
    """Returns the declared columns that are found or optional, and notes surprising matches."""
    bound_columns = []
    for name, spec in columns.items():
        fields = [_declared_field(name, spec, index) for index in indexes]
        if any(fields) or spec.optional:
            bound_columns.append(BoundColumn([name], fields, spec))
        for outer in {
            field.name for field in fields if field and field.is_envelope and not field.path
        }:
            if loose(outer) != loose(name):
                source.notes.append(f"{name} is the {outer} from outside the records")
        if spec.value is not None and any(_find_field([name], index) for index in indexes):
            source.notes.append(f"the constant stands in for the data's own column {name}")
    return bound_columns


def _declared_field(name: str, spec: ColumnSpec, index: _FieldsByName) -> Field | None:
    """Returns a declared column's field: a constant, a piece of the path, or the part's own."""
    part = index.part
    if spec.value is not None:
        return Field(name, f"CAST({literal(spec.value)} AS VARCHAR)", "untyped", is_envelope=True)
    if spec.from_path and part.files:
        values = [value_from_path(name, spec.from_path, file) for file in part.files]
        return Field(name, part.per_file(values), "untyped", is_envelope=True)
    return _find_field(spec.sources or [name], index)


def _find_field(names: Sequence[str], index: _FieldsByName) -> Field | None:
    """Returns the field with the first of these names. Envelope fields are tried last."""
    candidates = index.like(names)
    # A pseudo-column goes only by its own name: _PARTITIONDATE is not `partition_date`.
    for field in candidates:
        if field.is_pseudo and field.name in map(str.upper, names):
            return field
    others = [field for field in candidates if not field.is_pseudo]
    for is_envelope in (False, True):
        fields = [field for field in others if field.is_envelope == is_envelope]
        for name in names:
            exact = [field for field in fields if field.name == name]
            alike = exact or [field for field in fields if loose(field.name) == loose(name)]
            if len(alike) > 1:
                which = some([repr(field.name) for field in alike])
                fix = "Rename one" if exact else f"Say which with --column {name}=NAME"
                raise Unreadable(f"the column {name} could be any of {which}. {fix}")
            if alike:
                return alike[0]
        for name in names:
            by_alias = [field for field in fields if loose(name) in map(loose, field.aliases)]
            if len(by_alias) == 1:
                return by_alias[0]
    return None


def _bind_needed(
    indexes: list[_FieldsByName],
    declared: list[BoundColumn],
    columns: Mapping[str, ColumnSpec],
    needs: Mapping[str, Need],
) -> list[BoundColumn]:
    """Gives each name and need of a check to its column. Returns the columns that are new."""
    by_name = {bound.name: bound for bound in declared}
    # Of several columns with the same fields, the first is meant.
    by_fields = {tuple(bound.fields): bound for bound in reversed(declared)}
    declared_like: dict[str, list[str]] = {}
    for name in columns:
        declared_like.setdefault(loose(name), []).append(name)

    added = []
    for name, need in needs.items():
        meant = [name] if name in columns else declared_like.get(loose(name), [])
        if len(meant) == 1:
            bound = by_name.get(meant[0])
        else:
            fields = tuple(_find_field([name], index) for index in indexes)
            if not any(fields):
                continue
            if fields not in by_fields:
                by_fields[fields] = BoundColumn([name], list(fields))
                added.append(by_fields[fields])
            bound = by_fields[fields]
        if bound:
            if name not in bound.names:
                bound.names.append(name)
            bound.need = max(bound.need, need)
    return added


def _bind_remaining(parts: list[Part], bound_columns: list[BoundColumn]) -> list[BoundColumn]:
    """Returns a column for the fields that are not bound yet, matched across parts by name."""
    # A part may have several fields with one loose name. The key's number tells them apart.
    remaining: dict[tuple[str, int], BoundColumn] = {}
    for index, part in enumerate(parts):
        taken = {bound.fields[index] for bound in bound_columns}
        for field in part.fields:
            if (field.is_envelope and not field.path) or field in taken:
                continue
            name = loose(field.name)
            repeat = 0
            while (name, repeat) in remaining and remaining[name, repeat].fields[index]:
                repeat += 1
            if (name, repeat) not in remaining:
                remaining[name, repeat] = BoundColumn([field.name], [None] * len(parts))
            remaining[name, repeat].fields[index] = field
    return list(remaining.values())


def _refuse_mixed_keys(part: Part, index: int, bound_columns: list[BoundColumn]) -> None:
    """Raises `Unreadable` where some records have a column under another key than the rest."""
    if not part.keys:
        return
    taken = {bound.fields[index] for bound in bound_columns}
    other_keys: dict[str, list[str]] = {}
    for field in part.fields:
        if field not in taken:
            other_keys.setdefault(loose(field.name), []).append(field.name)
    for bound in bound_columns:
        used = bound.fields[index]
        if not used or used.is_envelope:
            continue
        for name in bound.spec.sources or [bound.name]:
            for key in other_keys.get(loose(name), ()):
                if part.keys.occurs_without(key, used.name):
                    raise Unreadable(
                        f"some records have the column {bound.name} as {used.name!r}, and others "
                        f"as {key!r}. Give them one key, or declare the other under `columns`"
                    )


def _refuse_half_a_character(name: str) -> None:
    """Refuses a name with a lone surrogate, which JSON can write and SQL cannot hold."""
    try:
        name.encode()
    except UnicodeEncodeError:
        message = "a column's name holds half of a character. Rename it"
        raise Unreadable(message, ascii(name)) from None
