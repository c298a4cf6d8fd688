"""RE2's patterns for PostgreSQL and Java, whose \\w, \\b, $, dot and case all mean other things.

RE2 itself says which characters each class holds, and the new pattern lists them.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

import re2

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


@lru_cache(maxsize=512)
def compiled(regex: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(regex.encode(), options)
    except re2.error as error:
        raise QueryError(f"the pattern does not parse: {error.args[0].decode()}", False) from None


def translated(regex: str, escape: Callable[[int], str], end: str) -> str:
    """`escape` spells a code point, and `end` is the anchor for the very end of the text."""
    compiled(regex)
    flags, pieces = [set[str]()], []
    for piece in _PIECE.finditer(regex):
        text, kind = piece[0], piece.lastgroup
        if kind == "flags":
            on, _, off = text[2:-1].partition("-")
            changed = (flags[-1] | set(on)) - set(off)
            flags[-1:] = [changed] if text.endswith(")") else [flags[-1], changed]
            pieces.append("" if text.endswith(")") else "(?:")
        elif kind == "open":
            flags.append(flags[-1])
            pieces.append("(")
        elif kind == "anchor":
            plain = "^" if text in ("^", r"\A") else end
            pieces.append(
                _ANCHORS.get(text) or _ANCHORS.get("m" * ("m" in flags[-1]) + text, plain)
            )
        elif kind in ("single", "quoted"):
            singles = [text] if kind == "single" else [rf"\x{{{ord(c):x}}}" for c in piece[kind]]
            mode = "".join(sorted(flags[-1] & set("is")))
            pieces += [_listed(f"(?{mode}:{single})", escape) for single in singles]
        else:
            flags[-1:] = [] if kind == "close" else flags[-1:]
            pieces.append(piece[str(kind)])
    return "".join(pieces)


@cache
def _listed(single: str, escape: Callable[[int], str]) -> str:
    def spelled(point: int) -> str:
        return chr(point) if point < 128 and chr(point).isalnum() else escape(point)

    spans = [spelled(a) if a == b else f"{spelled(a)}-{spelled(b)}" for a, b in _spans(single)]
    if not spans:
        return f"[^{escape(0)}-{escape(_LAST)}]"
    return spans[0] if len(spans) == 1 and "-" not in spans[0] else f"[{''.join(spans)}]"


def _spans(single: str) -> Iterator[tuple[int, int]]:
    is_plain = single.isascii() or (not single.startswith("(?i") and max(single) < "\u2130")
    names_far = re.search(r"\\[pP]|\\x\{\w{4}|\(\?is?:.*\\(x\{\w{3}|x\{?[89a-fA-F]|[2-7])", single)
    last = _PAST_ASCII_FOLDS if is_plain and not names_far else _LAST
    for found in compiled(f"{single}+").finditer(_characters(last)):
        run = found.group().decode()
        yield ord(run[0]), _LAST if ord(run[-1]) == last else ord(run[-1])


@cache
def _characters(last: int) -> bytes:
    return "".join(map(chr, range(last + 1))).encode(errors="ignore")  # no surrogates
