"""RE2's patterns for PostgreSQL and Java, whose \\w, \\b, $, dot and case all mean other things.

RE2 itself says which characters each class holds, and the new pattern lists them.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from dqgate.checks.params import compiled_pattern
from dqgate.engines.base import QueryError

_PIECE = re.compile(
    r"""(?P<flags>\(\?[imsU-]*[:)]) | (?P<open>\((?:\?P?<\w+>)?) | (?P<close>\)) | (?P<bar>\|)
    | (?P<repeat>[*+?] | \{\d+(?:,\d*)?\}) \?? | (?P<anchor>[$^] | \\[AzbB])
    | \\Q (?P<quoted>.*?) (?:\\E|\Z)
    | (?P<single>\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\] | \\[pPx]\{.*?\} | \\[pP]. | \\x..
      | \\[0-7]{1,3} | \\. | .)""",
    re.VERBOSE | re.DOTALL,
)
_WORD = "[0-9A-Z_a-z]"
_ANCHORS = {
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    "m^": r"(?<![^\n])",
    "m$": r"(?![^\n])",
}
_LAST, _PAST_ASCII_FOLDS = 0x10FFFF, 0x2130  # the Kelvin sign is a K


Spans = tuple[tuple[int, int], ...]  # of code points, both ends included


def compiled(regex: str) -> Any:
    try:
        return compiled_pattern(regex)
    except ValueError as error:
        raise QueryError(str(error), False) from None


def tokens(regex: str) -> Iterator[tuple[str, Any]]:
    """Each piece's kind and text, with the flags applied. A `single` has its spans for text."""
    compiled(regex)
    flags = [set[str]()]
    for piece in _PIECE.finditer(regex):
        text, kind = piece[0], str(piece.lastgroup)
        if kind == "flags":
            on, _, off = text[2:-1].partition("-")
            changed = (flags[-1] | set(on)) - set(off)
            flags[-1:] = [changed] if text.endswith(")") else [flags[-1], changed]
            if not text.endswith(")"):
                yield "open", "(?:"
        elif kind == "open":
            flags.append(flags[-1])
            yield kind, "("
        elif kind == "anchor":
            yield kind, "m" * ("m" in flags[-1] and text in "^$") + text
        elif kind in ("single", "quoted"):
            singles = [text] if kind == "single" else [rf"\x{{{ord(c):x}}}" for c in piece[kind]]
            mode = "".join(sorted(flags[-1] & set("is")))
            yield from (("single", _spans(mode, single)) for single in singles)
        else:
            flags[-1:] = [] if kind == "close" else flags[-1:]
            yield kind, piece[kind]


def translated(regex: str, escape: Callable[[int], str], end: str) -> str:
    """`escape` spells a code point, and `end` is the anchor for the very end of the text."""
    anchors = _ANCHORS | {"^": "^", r"\A": "^", "$": end, r"\z": end}
    return "".join(
        _listed(piece, escape) if kind == "single" else anchors.get(piece, piece)
        for kind, piece in tokens(regex)
    )


@cache
def _listed(points: Spans, escape: Callable[[int], str]) -> str:
    def spelled(point: int) -> str:
        return chr(point) if point < 128 and chr(point).isalnum() else escape(point)

    spans = [spelled(a) if a == b else f"{spelled(a)}-{spelled(b)}" for a, b in points]
    if not spans:
        return f"[^{escape(0)}-{escape(_LAST)}]"
    return spans[0] if len(spans) == 1 and "-" not in spans[0] else f"[{''.join(spans)}]"


@cache
def _spans(mode: str, single: str) -> Spans:
    if len(single) == 1 and single != "." and "i" not in mode:
        return ((ord(single), ord(single)),)
    return tuple(_asked_of_re2(f"(?{mode}:{single})"))


def _asked_of_re2(single: str) -> Iterator[tuple[int, int]]:
    is_plain = single.isascii() or (not single.startswith("(?i") and max(single) < "\u2130")
    names_far = re.search(r"\\[pP]|\\x\{\w{4}|\(\?is?:.*\\(x\{\w{3}|x\{?[89a-fA-F]|[2-7])", single)
    last = _PAST_ASCII_FOLDS if is_plain and not names_far else _LAST
    for found in compiled(f"{single}+").finditer(_characters(last)):
        run = found.group().decode()
        yield ord(run[0]), _LAST if ord(run[-1]) == last else ord(run[-1])


@cache
def _characters(last: int) -> bytes:
    return "".join(map(chr, range(last + 1))).encode(errors="ignore")  # no surrogates
