"""Adds the fields of records to a source, so that a path such as `addr.city` is a column."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

from dqgate.columns import NESTED, Need, enclosing_paths, loose, reads_every_column
from dqgate.engines.base import Engine
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import Unreadable
from dqgate.sources.formats.duckdb_types import native_field
from dqgate.sources.formats.json.decoding import DECODER
from dqgate.sources.formats.json.fields import json_field
from dqgate.sources.inference.binding import names_sought
from dqgate.sources.inference.sensitivity import marked_names
from dqgate.sources.limits import MOST_FIELDS_LISTED, is_too_deep
from dqgate.sources.model import TEXTUAL, Field, Part, RawTable
from dqgate.sources.nested.json_sql import JsonValue, as_json, if_it_starts_with
from dqgate.sources.nested.shape import Shape
from dqgate.sql import literal
from dqgate.suite.reading import Reading


def with_nested_fields(
    engine: Engine, source: RawTable, reading: Reading, needs: Mapping[str, Need]
) -> RawTable:
    """Returns the source with the shapes of the JSON that the suite reads, and with its fields.

    Those are the fields that the suite names, or all of them if a check reads every column.
    """
    if not isinstance(engine, DuckEngine):
        advice = "a path names a column only in files and frames. In a database, use --query"
        has_paths = any("." in name for name in names_sought(reading.columns, needs))
        return replace(source, name_advice=[advice]) if has_paths else source
    finder = _FieldFinder(engine, source, reading, needs)
    return replace(source, parts=[finder.expanded(part) for part in source.parts])


class _FieldFinder:
    """Finds the fields of records that a suite reads, in JSON text and in stored records."""

    def __init__(
        self, engine: DuckEngine, source: RawTable, reading: Reading, needs: Mapping[str, Need]
    ) -> None:
        columns = reading.columns
        self._engine = engine
        self._source = source
        self._has_decimal_comma = reading.read.has_decimal_comma
        self._reads_all = reads_every_column(needs)
        self._sought = names_sought(columns, needs)
        self._looked_into = enclosing_paths(self._sought)
        self._secret = marked_names(columns)
        nested = {name: spec for name, spec in columns.items() if spec.type in NESTED}
        self._declared = names_sought(nested, {})
        sources = (name for spec in columns.values() for name in spec.sources or ())
        self._spellings = [name for name in (*columns, *needs, *sources) if "." in name]
        fields = (field for part in source.parts for field in part.fields)
        self._in_json = {loose(field.name) for field in fields if field.is_json}

    def expanded(self, part: Part) -> Part:
        # A reader may have loaded some fields already, which are then cheaper to query.
        loaded = {field.path: field for field in part.fields if field.path}
        fields = [self._with_shape(field, part) for field in part.fields if not field.path]
        if part.is_flat:
            return replace(part, fields=fields)
        inner = [one for field in fields for one in self._fields_within(field, part, loaded)]
        if part.keys:
            # Records may differ in how they spell a record's key, or write a path as one key.
            in_paths = [one for one in fields if "." in one.name or one.is_json]
            self._refuse_mixed_keys([*in_paths, *inner], part)
        own = {field.name for field in fields}  # A column with the very name of a path wins.
        return replace(part, fields=[*fields, *(one for one in inner if one.name not in own)])

    def _with_shape(self, field: Field, part: Part) -> Field:
        name = loose(field.name)
        if name in self._in_json and field.nested_type and field.stored == "other":
            # Other files of the batch have it as JSON, and one column has one type.
            field = replace(field, sql=as_json(field.sql), stored="untyped", is_json=True)
        is_read = self._reads_all or name in self._sought or name in self._looked_into
        is_json = (field.is_json and is_read) or name in self._declared
        if field.shape or not is_json or field.stored not in TEXTUAL:
            return field
        return replace(field, shape=self._shape_of(field, part))

    def _shape_of(self, field: Field, part: Part) -> Shape:
        """Returns the shape of the lists and records among all of a column's text."""
        shape = Shape()
        is_nested = f"regexp_matches({field.sql}, '^[[:space:]]*[[{{]')"
        select = f"SELECT {field.sql} FROM {part.relation} WHERE {is_nested}"
        last = None
        for text in self._engine.values(select):
            if text != last:
                with suppress(ValueError, RecursionError):  # It is text, and not JSON.
                    if not is_too_deep(value := DECODER.decode(text)):
                        shape.add(value)
            last = text
        return shape

    def _fields_within(
        self, field: Field, part: Part, loaded: Mapping[tuple[str, ...], Field]
    ) -> Iterator[Field]:
        """Yields the wanted fields of a column's records, each before those within it."""
        name = loose(field.name)
        is_listed = self._reads_all and field.nested_type == "record"
        if name not in self._looked_into and not is_listed:
            return
        if field.stored in TEXTUAL:
            children = self._json_children(field, part)
        else:
            children = self._native_children(field, part)
        is_listed = is_listed and self._may_list(field, len(children))
        children = [loaded.get(child.path, child) for child in children]
        self._refuse_mixed_keys(children, part)
        for child in children:
            child = self._with_shape(child, part)
            if is_listed or loose(child.name) in self._sought:
                yield child
            yield from self._fields_within(child, part, loaded)

    def _may_list(self, record: Field, keys: int) -> bool:
        """Returns whether all keys of a record become columns. They may be data themselves."""
        name = loose(record.name)
        if name in self._secret or not enclosing_paths([name]).isdisjoint(self._secret):
            return False
        if keys <= MOST_FIELDS_LISTED:
            return True
        note = f"{record.name} has over {MOST_FIELDS_LISTED} keys, so only named ones are columns"
        if note not in self._source.notes:
            self._source.notes.append(note)
        return False

    def _json_children(self, field: Field, part: Part) -> list[Field]:
        shape = field.shape or self._shape_of(field, part)
        self._refuse_lists(field, shape)
        record = JsonValue(if_it_starts_with("{", field.sql), shape, (), shape)
        keys = list(shape.fields)
        if shape.is_open or (not shape.kinds and self._is_all_null(field, part)):
            # Such records do not tell which keys there are, so any that the suite names is one.
            keys += [key for key in self._named_keys(field) if loose(key) not in map(loose, keys)]
        path = field.path or (field.name,)
        values = {key: record.at(key) for key in keys}
        return [
            json_field((*path, key), value, value.sql(self._has_decimal_comma))
            for key, value in values.items()
        ]

    def _refuse_lists(self, field: Field, shape: Shape) -> None:
        """Raises `Unreadable` where a path would pass over the values in a list."""
        name = loose(field.name)
        has_both = "record" in shape.kinds and shape.items and shape.items.kinds
        if has_both and name in self._looked_into and name not in self._declared:
            raise Unreadable(
                f"{field.name} is a record in some rows and a list in others, and a path does not "
                "lead into a list. Declare it as a record, to count those rows as unreadable"
            )

    def _native_children(self, field: Field, part: Part) -> list[Field]:
        if field.nested_type != "record":
            return []
        kind = self._engine.type_of(f"SELECT {field.sql} FROM {part.relation}")
        if kind.id == "map":
            key_type, value_type = (str(one) for _, one in kind.children)
            keys = self._named_keys(field) if key_type == "VARCHAR" else []
            found = [(key, f"({field.sql})[{literal(key)}]", value_type) for key in keys]
        else:
            found = [
                (key, f"struct_extract({field.sql}, {literal(key)})", str(one))
                for key, one in kind.children
                if key
            ]
        children = []
        for key, sql, native in found:
            path = (*(field.path or (field.name,)), key)
            child = native_field(".".join(path), sql, native)
            children.append(replace(child, path=path, is_envelope=True))
        return children

    def _named_keys(self, record: Field) -> list[str]:
        """Returns the keys of a record that the suite's paths name, as it spells them."""
        depth = record.name.count(".") + 1
        prefix = f"{loose(record.name)}."
        within = (name for name in self._spellings if loose(name).startswith(prefix))
        return list(dict.fromkeys(name.split(".")[depth] for name in within))

    def _is_all_null(self, field: Field, part: Part) -> bool:
        select = f"SELECT 1 FROM {part.relation} WHERE {field.sql} IS NOT NULL LIMIT 1"
        return not self._engine.execute(select).rows

    def _refuse_mixed_keys(self, children: list[Field], part: Part) -> None:
        """Raises `Unreadable` where some records have a named field under another spelling."""
        alike = defaultdict(list)
        for child in children:
            if loose(child.name) in self._sought or loose(child.name) in self._looked_into:
                alike[loose(child.name)].append(child)
        for one, other in (pair for group in alike.values() for pair in permutations(group, 2)):
            lacks_one = f"{one.sql} IS NULL AND {other.sql} IS NOT NULL"
            if self._engine.execute(
                f"SELECT 1 FROM {part.relation} WHERE {lacks_one} LIMIT 1"
            ).rows:
                forms = f"{one.name!r}, and others {other.name!r}"
                if one.name == other.name:
                    forms = f"{one.name!r} as one key, and others as a field of a record"
                raise Unreadable(f"some records have {forms}. Give them one key")
