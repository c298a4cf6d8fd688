"""The parts of a suite that say how to read data: `read`, `columns` and `refs`."""

import codecs
import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from dqgate.checks.model import Model
from dqgate.checks.params import Name, Names, Text, Texts, compiled_pattern
from dqgate.columns import TEMPORAL, ColumnType, DeclaredType

_DIRECTIVES = set("YymdbBaAjHIMSfpz%")
_MOST_LINES_SKIPPED = 1_000_000
_ESCAPES = {"true": "\\", "backslash": "\\", "\\\\": "\\", "false": '"'}

Format = Literal["csv", "json", "jsonl", "parquet", "xlsx", "arrow", "orc", "avro"]
Epoch = Literal["s", "ms", "us", "ns", "excel"]


class ReadOptions(Model):
    format: Format | None = Field(
        None, description="By default, told from the file's first bytes and its name."
    )
    encoding: Name | None = Field(
        None, description="By default UTF-8, UTF-16 or UTF-32 with a BOM, or Windows-1252."
    )
    delimiter: Name | None = Field(
        None, description="One character, or `tab`. By default a comma, semicolon, tab or `|`."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    thousands: Literal[".", ",", " ", "'", ""] | None = Field(
        None, description="The mark between groups of three digits."
    )
    date_format: Name | None = Field(None, description="As for strptime, such as `%d/%m/%Y`.")
    missing: Texts = Field((), description="More tokens that mean a missing value.")
    skip: int | None = Field(
        None, ge=0, le=_MOST_LINES_SKIPPED, description="How many lines stand above the header."
    )
    sheet: Name | None = Field(None, description="A workbook's sheet: its name, or number from 1.")
    records: Name | None = Field(None, description="A dotted path to the records in JSON.")
    member: Name | None = Field(None, description="The files to read in a zip: a name or a glob.")
    header_rows: int | None = Field(
        None, ge=0, le=20, description="How many rows the header has. 0 means that there is none."
    )
    names: Names | None = Field(None, description="The columns' names, with `header_rows`.")
    skip_after_header: int | None = Field(
        None, ge=0, le=_MOST_LINES_SKIPPED, description="Lines of notes or units under the header."
    )
    skip_footer: int | None = Field(
        None, ge=0, le=_MOST_LINES_SKIPPED, description="Lines of totals or notes under the rows."
    )
    block: int | None = Field(None, ge=1, description="Which of a file's tables to read, from 1.")
    trim: bool = Field(False, description="Whether to strip the spaces around text.")
    escape: Text | None = Field(
        None, description="What stands before a quote within quotes: a backslash, or a quote."
    )
    fill_merged: bool = Field(False, description="Whether a merged cell's value fills its range.")
    currency: Texts = Field((), description="Signs to pass over in numbers, such as `$`.")

    @property
    def has_decimal_comma(self) -> bool:
        """Whether these options say that numbers in text have a decimal comma."""
        return self.decimal == "," or self.thousands == "."

    @field_validator("escape")
    @classmethod
    def _known_escape(cls, escape: str | None) -> str | None:
        escape = _ESCAPES.get(escape or "", escape)
        if escape not in (None, "\\", '"'):
            raise ValueError(f"write backslash, or '\"' for doubled quotes, not {escape!r}")
        return escape

    @field_validator("currency")
    @classmethod
    def _signs_are_no_part_of_a_number(cls, signs: tuple[str, ...]) -> tuple[str, ...]:
        for sign in signs:
            if not re.fullmatch(r"[^-+\N{MINUS SIGN}()\d\s.,][^-+\N{MINUS SIGN}()\d,]{0,9}", sign):
                raise ValueError(f"write a sign such as $ or EUR, not {sign!r}")
        return signs

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"unknown encoding {encoding!r}; try utf-8 or cp1252") from None
        return encoding and codecs.lookup(encoding).name

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", r"\t"):
            return "\t"
        if delimiter and (len(delimiter) > 1 or delimiter in '"\r\n\0'):
            raise ValueError("a delimiter is one character, and not a quote or a line end")
        return delimiter

    @field_validator("date_format")
    @classmethod
    def _has_a_year(cls, pattern: str | None) -> str | None:
        used = set(re.findall(r"%-?(.?)", pattern or "%Y"))
        if used - _DIRECTIVES or not used & {"Y", "y"}:
            raise ValueError(f"write a strptime format such as %d/%m/%Y, not {pattern!r}")
        return pattern

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("decimal and thousands cannot be the same mark")
        return self

    @model_validator(mode="after")
    def _names_say_what_they_replace(self) -> Self:
        if self.names and self.header_rows is None:
            raise ValueError(
                "names needs header_rows: 0 if the file has no header, or 1 to replace its header"
            )
        return self


class ColumnSpec(Model):
    type: DeclaredType | None = Field(None, description="By default, what its checks need.")
    epoch: Epoch | None = Field(
        None, description="Reads numbers as times: their unit since 1970, or Excel's serial dates."
    )
    sources: Names | None = Field(
        None, alias="from", description="Its name in the data, or several to try in order."
    )
    value: Text | None = Field(None, description="A constant, in place of a column.")
    from_path: Name | None = Field(
        None, description="A regex with one group, which takes the value from each file's path."
    )
    optional: bool = Field(False, description="Where the data lacks it, every value is missing.")
    sensitive: bool = Field(False, description="Its values reach no report or message.")

    # The names under `from` that a flag or a ref has overridden. A mark still covers them.
    _replaced_sources: tuple[str, ...] = PrivateAttr(())

    @property
    def column_type(self) -> ColumnType | Literal["other"] | None:
        """The declared type as checks see it."""
        match self.type:
            case "decimal":
                return "number"
            case "list" | "record":
                return "other"
            case _:
                return self.type

    def replacing(self, other: "ColumnSpec") -> Self:
        """Returns a copy that remembers the other's names in the data."""
        copy = self.model_copy()
        copy._replaced_sources = (*other._replaced_sources, *(other.sources or ()))
        return copy

    @field_validator("from_path")
    @classmethod
    def _one_group(cls, regex: str | None) -> str | None:
        if regex and (groups := compiled_pattern(regex).groups) != 1:
            raise ValueError(f"the pattern needs one group in brackets, not {groups}")
        return regex

    @model_validator(mode="after")
    def _epoch_is_of_a_time(self) -> Self:
        if self.epoch and self.type not in TEMPORAL:
            raise ValueError("epoch needs `type: timestamp` or `type: date` beside it")
        return self


def in_full(column: object) -> object:
    """Returns a column's setting as a mapping: `volume: integer` means `{type: integer}`."""
    return {"type": column} if column is None or isinstance(column, str) else column


Columns = dict[
    Name,
    Annotated[
        ColumnSpec, BeforeValidator(in_full, json_schema_input_type=ColumnSpec | DeclaredType)
    ],
]


class Reading(Model):
    read: ReadOptions = Field(default_factory=ReadOptions, description="How to read the files.")
    columns: Columns = Field({}, description="The columns' types, and their names in the data.")
