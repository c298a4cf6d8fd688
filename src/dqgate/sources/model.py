"""Data as a reader finds it, before the suite gives its columns names and types."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from dqgate.blocks import Blocks
from dqgate.columns import NestedType, enclosing_paths, loose
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.type_mapping import StoredType
from dqgate.sources.nested.shape import Shape
from dqgate.sources.record_keys import RecordKeys
from dqgate.sql import literal, literals
from dqgate.storage.location import Location
from dqgate.suite.reading import ReadOptions

TEXTUAL = ("untyped", "text")
_RECORD_TYPES = ("struct", "map", "row", "record", "tuple")
# The `sql_type` of a decimal of more than 38 digits, which DuckDB reads as a double.
ROUNDED_DECIMAL = "ROUNDED DECIMAL"
ParsedType = Literal["numbers", "dates"]
# The position of each column that a suite reads, with what a parser may convert it to.
ColumnsRead = Mapping[int, frozenset[ParsedType]]


@dataclass(frozen=True)
class Field:
    """A column of one part, as the source stores it."""

    name: str
    sql: str  # its value, in a query on the part's relation
    stored: StoredType
    original: str | None = None  # SQL for the value in its own type, where `sql` converts it
    native: str | None = None  # the source's own name for its type, where it has types
    required: bool | None = None  # whether the source forbids NULL in it, where it says
    # Whether it is from around the records, such as a folder name or a key of the JSON document.
    # Such a field is a column only where a suite asks for it.
    is_envelope: bool = False
    is_pseudo: bool = False  # an envelope field that a database adds, such as _PARTITIONDATE
    sql_type: str | None = None  # of `sql`, as DuckDB names it, where `stored` leaves a choice
    holds: StoredType | None = None  # what its type stands for, though it admits other values
    is_list: bool = False  # whether it is a database's list, which `sql` gives as text
    aliases: tuple[str, ...] = ()  # its other names, such as one row's in a header of several
    # The keys that lead to a field of a record, from its column's name on. It is an envelope field.
    path: tuple[str, ...] = ()
    is_json: bool = False  # whether its text may be that of a list or a record
    shape: Shape | None = field(default=None, compare=False)  # of that JSON, once it is known
    is_lossy: bool = False  # whether the stored value cannot be told from the one that `sql` gives

    @property
    def position(self) -> int | None:
        """The position of the part's column whose values it gives unchanged, if there is one."""
        sql = self.sql
        if self.stored == "integer" and self.original:  # It is only widened.
            sql = self.original
        elif self.native == "varchar":  # An enum is read as its text.
            sql = sql.removeprefix("CAST(").removesuffix(" AS VARCHAR)")
        return int(sql[1:]) if sql.startswith("c") and sql[1:].isdecimal() else None

    @property
    def nested_type(self) -> NestedType | None:
        """Whether it holds lists or records, as JSON text or in a type of the source."""
        if self.shape:
            return self.shape.nested_type
        native = self.native or ""
        if self.is_list or native.endswith("]"):
            return "list"
        return "record" if native.lower().startswith(_RECORD_TYPES) else None


class ParsedValues(NamedTuple):
    """What the text of a column of numbers or dates was like, in one file."""

    kinds: Counter[str]  # how many values there are of each kind of `value_formats`
    least_point3: str | None  # the least such value as 1.234, for a message that it is ambiguous


@dataclass(frozen=True)
class ParsedColumns:
    """Those columns of delimited files that the suite reads, parsed once and kept.

    The part's own relation has every column as text, and parses the files again for each query.
    """

    relation: str  # It names each column, and a row's file, as the part's relation does.
    positions: frozenset[int]  # of the columns that it has
    # For each of those that it has as doubles or dates, the values in each file that has rows.
    typed: Mapping[int, Mapping[int, ParsedValues]]

    def has_text(self, position: int | None) -> bool:
        return position in self.positions and position not in self.typed


@dataclass
class Part:
    """Files that have the same columns and the same delimiter, as one relation."""

    relation: str  # what follows FROM
    fields: list[Field]
    files: list[Location] = field(default_factory=list)
    file_index: str = "0"  # SQL: the position in `files` of a row's file
    localised: bool = False  # whether its numbers may be written for people, as 1.234,5 is
    decimal: str | None = None  # the decimal mark, where the format has settled it
    delimiter: str | None = None  # of delimited files
    is_flat: bool = False  # whether the fields of its records are among its columns already
    keys: RecordKeys | None = None  # of records, which need not all have the same
    blocks: Blocks | None = None  # its rows for the single-pass executor, where they are many
    parsed: ParsedColumns | None = None

    @property
    def own_blocks(self) -> Blocks | None:
        """Its blocks, unless it has been given another relation since, and so other rows."""
        return self.blocks if self.blocks and self.blocks.relation == self.relation else None

    def per_file(self, values: Sequence[str | None]) -> str:
        """Returns SQL that gives each row its file's value. `values` go with `files`."""
        if len(set(values)) <= 1:
            return f"CAST({literal(values[0] if values else None)} AS VARCHAR)"
        return f"[{literals(values)}][CAST({self.file_index} AS INTEGER) + 1]"


@dataclass
class RawTable:
    """All the rows of a source, as parts that may differ in their columns."""

    parts: list[Part]
    notes: list[str] = field(default_factory=list)  # what was worked out or left out
    name_advice: list[str] = field(default_factory=list)  # why a column may not be found
    scanned: list[str] = field(default_factory=list)  # the paths that queries still read
    folder_dates: tuple[str, ...] = ()  # the values of the `as_of_date=` folders above its files
    folder_times: tuple[str, ...] = ()  # and of the `as_of_time=` folders

    @property
    def parsed(self) -> ParsedColumns | None:
        """The columns that a parser has kept, if they hold all rows of the source."""
        is_one_part = len(self.parts) == 1 and self.parts[0].own_blocks
        return self.parts[0].parsed if is_one_part else None


@dataclass
class Reader:
    """What each format's reader is given, and the source that it adds to."""

    engine: DuckEngine
    options: ReadOptions
    zone: ZoneInfo
    wanted: frozenset[str]  # the loose names of the columns that the suite looks for
    source: RawTable = field(default_factory=lambda: RawTable([]))
    reads_every_column: bool = False
    has_secrets: bool = False  # whether the suite marks any column as sensitive
    # Where only typed values will be wanted: it tells which columns of a part those are from.
    columns_read: Callable[[Part], ColumnsRead] | None = None

    def known(self, names: Iterable[object]) -> int:
        """Returns how many of these names the suite looks for, or looks into by a path."""
        return len({loose(str(name)) for name in names} & self._known_names)

    @cached_property
    def _known_names(self) -> frozenset[str]:
        return self.wanted | enclosing_paths(self.wanted)

    def note(self, text: str) -> None:
        """Adds a note for the report, unless it is there already."""
        if text not in self.source.notes:
            self.source.notes.append(text)
