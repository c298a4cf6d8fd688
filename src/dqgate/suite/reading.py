"""The parts of a suite that say how to read data: `read`, `columns` and `refs`."""

import codecs
import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, field_validator, model_validator

from dqgate.checks.model import Model
from dqgate.checks.params import Name, Names, Text, Texts, compiled_pattern
from dqgate.columns import ColumnType

_DIRECTIVES = set("YymdbBaAjHIMSfpz%")


class ReadOptions(Model):
    format: Literal["csv", "json", "jsonl", "parquet", "xlsx"] | None = Field(
        None, description="By default, told from the file's first bytes and its name."
    )
    encoding: Name | None = Field(
        None, description="By default UTF-8, UTF-16 with a BOM, or Windows-1252."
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
        None, ge=0, le=1_000_000, description="How many lines stand above the header."
    )
    sheet: Name | None = Field(None, description="A workbook's sheet: its name, or number from 1.")
    records: Name | None = Field(None, description="A dotted path to the records in JSON.")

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


class ColumnSpec(Model):
    type: ColumnType | None = Field(None, description="By default, what its checks need.")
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


def in_full(column: object) -> object:
    """Returns a column's setting as a mapping: `volume: integer` means `{type: integer}`."""
    return {"type": column} if column is None or isinstance(column, str) else column


Columns = dict[
    Name,
    Annotated[ColumnSpec, BeforeValidator(in_full, json_schema_input_type=ColumnSpec | ColumnType)],
]


class Reading(Model):
    read: ReadOptions = Field(default_factory=ReadOptions, description="How to read the files.")
    columns: Columns = Field({}, description="The columns' types, and their names in the data.")
