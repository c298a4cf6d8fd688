"""Tells the characters of a value that must be escaped from those that print as themselves."""

import re
import unicodedata
from collections.abc import Iterator

_NON_JOINER, _JOINER = "\u200c", "\u200d"
# The scripts whose spelling has joiners: Arabic and its neighbours, those of India, Myanmar,
# Khmer and Mongolian.
_JOINING_SCRIPT = re.compile("[\u0620-\u0dff\u1000-\u109f\u1780-\u18af\ufb50-\ufdff\ufe70-\ufefc]")
_PICTURE = (
    "[\xa9\xae\u203c\u2049\u2122\u2139\u2190-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]"
)
_STYLED_PICTURE = f"{_PICTURE}[\ufe0e\ufe0f]?"
_EMOJI = re.compile(
    "\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f"  # the flag of a region
    "|[0-9#*]\ufe0f\u20e3"  # a key cap
    f"|{_STYLED_PICTURE}({_JOINER}{_STYLED_PICTURE})*"
)
# Python takes these for printable, but they leave no mark: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def unseen_positions(text: str) -> set[int]:
    """Returns where the text has a character that is invisible, or that reorders others.

    Any white space but the plain space is one. A joiner is not, where a word or an emoji needs it.
    """
    if text.isprintable() and not _BLANK.search(text):
        return set()
    needed = set(_within_emoji(text))
    return {
        position
        for position, character in enumerate(text)
        if (not character.isprintable() or _BLANK.match(character))
        and position not in needed
        and not _joins_letters(text, position)
    }


def escape_of(character: str) -> str:
    """Returns a character as Python would escape it."""
    return ascii(character)[1:-1]


def quoted(text: str) -> str:
    """Returns the text in quotes, as `repr` does, but with escapes at its `unseen_positions`."""
    quote = repr(text)[0]
    unseen = unseen_positions(text)
    characters = []
    for position, character in enumerate(text):
        if position in unseen:
            characters.append(escape_of(character))
        elif character in (quote, "\\"):
            characters.append(f"\\{character}")
        else:
            characters.append(character)
    return quote + "".join(characters) + quote


def _within_emoji(text: str) -> Iterator[int]:
    for found in _EMOJI.finditer(text):
        yield from range(*found.span())


def _joins_letters(text: str, position: int) -> bool:
    """Returns whether this is a joiner between two letters of a script that spells with them."""
    if text[position] not in (_NON_JOINER, _JOINER) or not 0 < position < len(text) - 1:
        return False
    return all(
        _JOINING_SCRIPT.match(neighbour) and unicodedata.category(neighbour)[0] in "LM"
        for neighbour in (text[position - 1], text[position + 1])
    )
