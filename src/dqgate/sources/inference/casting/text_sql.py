"""The SQL on text that all casts share. Each function takes and returns SQL."""

import re
from collections.abc import Sequence

from dqgate.sources.inference.value_formats import BLANKS, MISSING_TOKENS, PAD
from dqgate.sql import any_of, literal, literals, matches


def matches_padded(text: str, pattern: str) -> str:
    """Returns whether the text is the pattern, with or without blanks around it."""
    return matches(text, f"{PAD}(?:{pattern}){PAD}")


def trimmed(text: str) -> str:
    return f"trim({text}, {literal(BLANKS)})"


def extracted(text: str, pattern: str, group: int = 1) -> str:
    return f"regexp_extract({text}, {literal(pattern)}, {group})"


def is_empty(text: str) -> str:
    """Returns whether the text is NULL or empty, the only ways for a plain value to be missing."""
    return f"{text} IS NULL OR {text} = ''"


def is_missing(text: str, own_tokens: Sequence[str]) -> str:
    """Returns whether text that should be a number, a date or a boolean is missing.

    `own_tokens` are those of `read.missing`, which count beside the usual ones such as `n/a`.
    """
    usual = "|".join(map(re.escape, MISSING_TOKENS))
    is_own = f"{trimmed(text)} IN ({literals(own_tokens)})" if own_tokens else "FALSE"
    return any_of([f"{text} IS NULL", matches_padded(text, f"(?i:{usual})?"), is_own])
