"""SQL that labels a text value with its kind, such as "integer" or "day first".

A label is one text, so that a query can group by it and need not test a value twice. It has four
fields, as in `other|year first|time zone|`, which `Label` describes.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from dqgate.sources.inference import value_formats
from dqgate.sources.inference.casting import date_casts, number_casts, text_sql
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.stats.type_stats import DATES, NUMBERS, PLAIN_NUMBERS, Feature
from dqgate.sql import all_of, literal, matches

_ALL_KINDS = {
    **value_formats.NUMBER_KINDS,
    **value_formats.DATE_KINDS,
    "other minus": value_formats.OTHER_MINUS,
    "amount": value_formats.WITH_UNIT,
}
_COMMON_KINDS = ("year first", *PLAIN_NUMBERS)


class Label(NamedTuple):
    """What `label_sql` says of a value."""

    is_plain: bool  # whether it is empty or fits `value_formats.PLAIN_KINDS`
    is_iso_time: bool  # whether it is empty or fits `value_formats.ISO_TIME`
    kind: str
    features: frozenset[Feature]
    kind_as_negative: str  # of (5) or 5-, the kind of -5; empty for other values

    @classmethod
    def parse(cls, label: str) -> Self:
        form, kind, features, kind_as_negative = label.split("|")
        found = frozenset(map(Feature, features.split()))
        is_iso_time = form == "iso" or (form, kind) == ("plain", "missing")
        return cls(form == "plain", is_iso_time, kind, found, kind_as_negative)

    def features_as(self, kind: str) -> frozenset[Feature]:
        """Returns the features that matter for this kind: `12:30 sharp` is no date with a time."""
        relevant_kinds = NUMBERS if Feature.LONG_NUMBER in self.features else DATES
        return self.features if kind in relevant_kinds else frozenset()


def label_sql(
    text: str, text_format: TextFormat, expects_date: str, with_negatives: bool, with_iso: bool
) -> str:
    """Returns SQL for the label of `text`.

    `expects_date` is SQL that is true where the value is likely a date, and only affects speed.
    `with_negatives` says whether `Label.kind_as_negative` is wanted, and `with_iso` whether
    `Label.is_iso_time` is.
    """
    # Most columns hold only plain values, which a few short patterns tell apart.
    plain = [(text_sql.is_empty(text), "missing")]
    if expects_date != "FALSE":
        plain.append((all_of([expects_date, matches(text, value_formats.ISO_DATE)]), "year first"))
    plain += [(matches(text, pattern), kind) for kind, pattern in value_formats.PLAIN_KINDS.items()]

    as_negative = _kind_as_negative(text, text_format) if with_negatives else "''"
    kind = _kind(text, _ALL_KINDS, text_format)
    other = f"'other|' || {kind} || '|' || {_features(text)} || '|' || {as_negative}"
    branches = [(test, f"plain|{kind}||") for test, kind in plain]
    if with_iso and not text_format.date_format:
        time, offset = value_formats.ISO_TIME, value_formats.ISO_OFFSET
        branches.append((matches(text, time), f"iso|year first|{Feature.TIME}|"))
        branches.append(
            (matches(text, time + offset), f"iso|year first|{Feature.TIME} {Feature.ZONE}|")
        )
    return _first_of(branches, otherwise=other)


def is_long_sql(text: str) -> str:
    """Returns SQL that is true where a plain value has `Feature.LONG_NUMBER`."""
    return f"length({text}) >= 16 AND strpos({text} || '.', '.') > 16"


def _kind(text: str, patterns: Mapping[str, str], text_format: TextFormat) -> str:
    """Returns SQL for the first kind that fits the text, or else for "text"."""
    tests = {kind: text_sql.matches_padded(text, pattern) for kind, pattern in patterns.items()}
    # The common kinds come first for speed, as most values end there.
    branches = [(tests.pop(kind), kind) for kind in _COMMON_KINDS if kind in tests]
    branches.append((text_sql.is_missing(text, text_format.missing), "missing"))
    branches.append((text_sql.matches_padded(text, value_formats.BOOLEAN), "boolean"))
    branches.append((f"NOT regexp_matches({text}, '[0-9]')", "text"))
    if text_format.date_format:
        branches.append((f"{date_casts.to_date(text, text_format)} IS NOT NULL", "formatted"))
    branches += [(test, kind) for kind, test in tests.items()]
    return _first_of(branches, otherwise="'text'")


def _kind_as_negative(text: str, text_format: TextFormat) -> str:
    has_other_minus = text_sql.matches_padded(text, value_formats.OTHER_MINUS)
    kind = _kind(number_casts.with_plain_minus(text), value_formats.NUMBER_KINDS, text_format)
    return f"CASE WHEN {has_other_minus} THEN {kind} ELSE '' END"


def _features(text: str) -> str:
    """Returns SQL for the text's features, with spaces between them."""

    def word(test: str, feature: Feature) -> str:
        return _first_of([(test, f" {feature}")], otherwise="''")

    zone = word(date_casts.has_zone(text), Feature.ZONE)
    nanoseconds = word(date_casts.has_nanoseconds(text), Feature.NANOSECONDS)
    is_long = f"regexp_matches({text}, {literal(value_formats.LONG_NUMBER)})"
    return (
        f"CASE WHEN contains({text}, ':') THEN '{Feature.TIME}' || {zone} || {nanoseconds}"
        f" ELSE {word(is_long, Feature.LONG_NUMBER)} END"
    )


def _first_of(branches: Iterable[tuple[str, str]], otherwise: str) -> str:
    """Returns SQL for the text of the first branch whose test is true."""
    arms = " ".join(f"WHEN {test} THEN {literal(result)}" for test, result in branches)
    return f"CASE {arms} ELSE {otherwise} END"
