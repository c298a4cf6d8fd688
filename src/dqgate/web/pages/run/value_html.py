"""Turns a value into HTML in which odd spaces and invisible characters can be seen."""

import re
from collections.abc import Iterator
from itertools import groupby

from markupsafe import Markup, escape

from dqgate.characters import escape_of, unseen_positions

_LONGEST_VALUE = 300
_BEFORE_A_DIFFERENCE = 40
_ODD_SPACES = re.compile(r"\A +| {2,}|(?<=\n) +| +(?=[\r\n])")
_SIGNS = {" ": "␣", "\t": "→", "\n": "↵"}


def value_html(value: str | None, other: str | None = None) -> Markup:
    """Returns a value as `visible` does, or a word for one that is missing or empty.

    A long one is cut, with a mark. What stays is the part where it first differs from the `other`.
    """
    if not value:
        return Markup("<i>{}</i>").format("missing" if value is None else "empty text")
    common = _common_prefix_length(value, other or "")
    is_out_of_sight = common > _LONGEST_VALUE - _BEFORE_A_DIFFERENCE
    start = common - _BEFORE_A_DIFFERENCE if is_out_of_sight else 0
    end = start + _LONGEST_VALUE
    text = f"{'…' if start else ''}{value[start:end]}{'…' if value[end:] else ''}"
    return Markup("<bdi>{}</bdi>").format(visible(text))


def _common_prefix_length(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))


def visible(text: str, is_cut: bool = False) -> Markup:
    """Returns a value as HTML, in which odd spaces and invisible characters can be seen.

    White space stays in the text, and the style sheet draws its sign, so a copy gives the value.
    Other invisible characters are replaced by their escapes, since some would reorder the text.
    """
    odd = unseen_positions(text)
    for found in _ODD_SPACES.finditer(text):
        odd.update(range(*found.span()))
    if not is_cut:
        odd.update(range(len(text.rstrip(" ")), len(text)))
    return Markup().join(_pieces(text, odd)) if odd else escape(text)


def _pieces(text: str, odd: set[int]) -> Iterator[str]:
    def kind_of(position: int) -> str:
        if position not in odd:
            return "plain"
        # HTML would turn a carriage return into a line feed, and takes no other control character.
        character = text[position]
        is_space = character in _SIGNS or (character.isspace() and character > "\x9f")
        return "space" if is_space and character not in "\u2028\u2029" else "escape"

    for kind, positions in groupby(range(len(text)), kind_of):
        piece = "".join(text[position] for position in positions)
        signs = "".join(_SIGNS.get(character) or escape_of(character) for character in piece)
        if kind == "plain":
            yield piece
        elif kind == "space":
            yield Markup('<span class="odd" data-sign="{}">{}</span>').format(signs, piece)
        else:
            yield Markup('<span class="escape" dir="ltr">{}</span>').format(signs)
