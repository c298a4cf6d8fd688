"""Matches the columns that a suite names to those that the source has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dqgate.checks.params import compiled_pattern
from dqgate.columns import EVERY_COLUMN, Need, loose
from dqgate.errors import Unreadable
from dqgate.sources.limits import refuse_too_wide
from dqgate.sources.model import Field, Part, RawTable
from dqgate.sql import literal
from dqgate.suite.reading import ColumnSpec
from dqgate.wording import some

_UNDECLARED = ColumnSpec.model_construct()


@dataclass
class Slot:
    """One column of the batch, and its field in each part of the source."""

    spellings: list[str]
    fields: list[Field | None]
    spec: ColumnSpec = _UNDECLARED
    need: Need = Need.NAME
    named: bool = True
    sensitive: bool = False
    header: str | None = field(default=None)  # the source's name, where it is the source's own

    @property
    def name(self) -> str:
        return self.spellings[0]


def names_sought(columns: Mapping[str, ColumnSpec], needs: Mapping[str, Need]) -> frozenset[str]:
    aliases = (alias for spec in columns.values() for alias in spec.sources or ())
    return frozenset(map(loose, [*columns, *(needs.keys() - {EVERY_COLUMN}), *aliases]))


def bind(
    source: RawTable, columns: Mapping[str, ColumnSpec], needs: Mapping[str, Need]
) -> list[Slot]:
    """A slot for each column that the suite names and finds, then for each of the rest."""
    refuse_too_wide(len({f.name for part in source.parts for f in part.fields if not f.spare}))
    parts, slots, every = source.parts, [], needs.get(EVERY_COLUMN, Need.NAME)
    needs = {name: need for name, need in needs.items() if name != EVERY_COLUMN}
    if not any(not found.spare for part in parts for found in part.fields):
        # `[]` and an empty file name no column, so none of them is wrong: they are all empty.
        named = (name for name in needs if loose(name) not in map(loose, columns))
        specs = {**dict.fromkeys(named, _UNDECLARED), **columns}
        columns = {name: spec.model_copy(update={"optional": True}) for name, spec in specs.items()}
    for name, spec in columns.items():
        fields = [_declared_field(name, spec, part) for part in parts]
        if any(fields) or spec.optional:
            slots.append(Slot([name], fields, spec))
        outer = {f.name for f in fields if f and f.spare and loose(f.name) != loose(name)}
        source.notes += [f"{name} is the {other} from outside the records" for other in outer]
        if spec.value is not None and any(_find([name], part) for part in parts):
            source.notes.append(f"the constant stands in for the data's own column {name}")
    for name, need in needs.items():
        if slot := _slot_for(name, slots, columns, parts):
            slot.spellings += [name] * (name not in slot.spellings)
            slot.need = max(slot.need, need)
    for index, part in enumerate(parts):
        _refuse_mixed_keys(part, index, slots)
    slots += _unclaimed(parts, slots)
    for slot in slots:
        slot.named = bool(slot.spec.type) or slot.need > Need.NAME
        slot.need = max(slot.need, every)
    for slot in slots:
        own = (found.name for found in slot.fields if found and not found.spare)
        slot.header = next(own, None)
        _refuse_half_a_character(slot.name)
    return slots


def _refuse_half_a_character(name: str) -> None:
    """Refuses a name with a lone surrogate, which JSON can spell and SQL cannot hold."""
    try:
        name.encode()
    except UnicodeEncodeError:
        message = "a column's name holds half of a character. Rename it"
        raise Unreadable(message, ascii(name)) from None


def _find(names: Sequence[str], part: Part) -> Field | None:
    """The records' own columns come before the values around them."""
    for spare in (False, True):
        fields = [found for found in part.fields if found.spare == spare]
        for name in names:
            exact = [found for found in fields if found.name == name]
            alike = exact or [found for found in fields if loose(found.name) == loose(name)]
            if len(alike) > 1:
                which = some([repr(found.name) for found in alike])
                fix = "Rename one" if exact else f"Say which with --column {name}=NAME"
                raise Unreadable(f"the column {name} could be any of {which}. {fix}")
            if alike:
                return alike[0]
    return None


def _refuse_mixed_keys(part: Part, index: int, slots: list[Slot]) -> None:
    """Raises `Unreadable` where some records have a column under another key than the rest."""
    if not part.keys:
        return
    claimed = {slot.fields[index] for slot in slots}
    others: dict[str, list[str]] = {}
    for other in part.fields:
        if other not in claimed:
            others.setdefault(loose(other.name), []).append(other.name)
    for slot in slots:
        if not (used := slot.fields[index]) or used.spare:
            continue
        for name in slot.spec.sources or [slot.name]:
            for key in others.get(loose(name), ()):
                if part.keys.occurs_without(key, used.name):
                    raise Unreadable(
                        f"some records have the column {slot.name} as {used.name!r}, and others as "
                        f"{key!r}. Give them one key, or declare the other under `columns`"
                    )


def _declared_field(name: str, spec: ColumnSpec, part: Part) -> Field | None:
    if spec.value is not None:
        return Field(name, f"CAST({literal(spec.value)} AS VARCHAR)", "untyped", spare=True)
    if spec.from_path and part.files:
        values = [value_from_path(name, spec.from_path, file) for file in part.files]
        return Field(name, part.per_file(values), "untyped", spare=True)
    return _find(spec.sources or [name], part)


def value_from_path(name: str, regex: str, file: Path) -> str | None:
    # The name first, so that the verdict does not hang on where the file was given from.
    search = compiled_pattern(regex).search
    found = search(file.name.encode()) or search(file.absolute().as_posix().encode())
    if not found:
        raise Unreadable(f"{file}: from_path of the column {name} does not match this path")
    return None if found[1] is None else str(found[1], errors="replace")


def _slot_for(
    name: str, slots: list[Slot], columns: Mapping[str, ColumnSpec], parts: list[Part]
) -> Slot | None:
    declared = [name] if name in columns else [c for c in columns if loose(c) == loose(name)]
    if len(declared) == 1:
        return next((slot for slot in slots if slot.name == declared[0]), None)
    fields = [_find([name], part) for part in parts]
    if not any(fields):
        return None
    if not (slot := next((slot for slot in slots if slot.fields == fields), None)):
        slots.append(slot := Slot([name], fields))
    return slot


def _unclaimed(parts: list[Part], slots: list[Slot]) -> list[Slot]:
    others: dict[tuple[str, int], Slot] = {}
    for index, part in enumerate(parts):
        claimed = {slot.fields[index] for slot in slots}
        for found in part.fields:
            if found.spare or found in claimed:
                continue
            key = (loose(found.name), 0)
            while key in others and others[key].fields[index]:
                key = (key[0], key[1] + 1)
            others.setdefault(key, Slot([found.name], [None] * len(parts))).fields[index] = found
    return list(others.values())
