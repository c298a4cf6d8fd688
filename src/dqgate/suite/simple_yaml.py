"""A quick parser for the plain YAML that most suites are written in.

It takes mappings and lists, indented or in brackets, with comments and with scalars of one line.
It declines all else, such as anchors, tags, `|` and tabs, and never reports an error. The full
parser then reads the text, so that parser alone decides what is wrong with it.
"""

import json
import re
from typing import Any, NamedTuple, Self

_MOST_BYTES = 500_000  # The full parser stops early in a text that is past the limits.
_MOST_DEPTH = 20
_LONGEST_KEY = 500  # YAML has a limit of 1,024 characters.
_NULLS = ("", "~", "null", "Null", "NULL")

# YAML forbids these characters, or takes them for line breaks or for indentation.
_UNUSUAL = re.compile("[\0-\t\v-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_GAP = re.compile(r"(?:[ \n]+|(?<![^ \n])#.*)*")
_QUOTED = r"""'(?:[^'\n]|'')*'(?!')|"(?:[^"\\\n]|\\["\\nt])*"|"""
_BARE_START = r"""(?!\.\.\.)(?:[^-?:,\[\]{}#&*!|>'"%@` \n]|-(?=[\w.]))"""
_SCALAR = re.compile(_QUOTED + _BARE_START + r"(?:[^ :\n]+|:(?=[^ \n])| +(?=[^ #:\n]))*")
_SCALAR_IN_BRACKETS = re.compile(
    _QUOTED + _BARE_START + r"(?:[^ :\n?,\[\]{}]+|:(?=[\w/])| +(?=[^ #:\n?,\[\]{}]))*"
)


class Node(NamedTuple):
    """It has the attributes of ruamel's nodes that `document.py` reads."""

    id: str  # "scalar", "sequence" or "mapping"
    value: Any  # the text, the items, or the pairs of key and value
    line: int  # from 0, as is the column
    column: int
    style: str = ""  # the quote around a scalar

    @property
    def start_mark(self) -> Self:
        return self

    @property
    def tag(self) -> str:
        return ":null" if not self.style and self.value in _NULLS else ""


class _Declined(Exception):
    """The text is not of the plain kind."""


def simple_tree(content: bytes) -> Node | None:
    """Returns the nodes of a YAML mapping, or None if it takes the full parser to read them."""
    if len(content) > _MOST_BYTES:
        return None
    try:
        text = content.decode().replace("\r\n", "\n")
        return None if _UNUSUAL.search(text) else _Parser(text + "\n").document()
    except (UnicodeDecodeError, _Declined):
        return None


class _Parser:
    """Each method starts at a token, and ends at the first token after what it has read."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.line = 0
        self.column = 0  # It is -1 at the end of the text.
        self.starts_line = True

    def document(self) -> Node:
        self.advance(0)
        if self.column == 0 and self.at("---\n"):
            self.advance(3)
        root = self.last_on_line(0) if self.at("{") else self.mapping(0)
        # A line that is indented like no open mapping or list has ended them all.
        if self.column >= 0:
            raise _Declined
        return root

    def at(self, token: str | tuple[str, ...]) -> bool:
        return self.text.startswith(token, self.position)

    def advance(self, length: int) -> None:
        """Moves past a token of this length, and past the spaces and comments that follow it."""
        text, start = self.text, self.position
        gap = _GAP.match(text, start + length)
        assert gap
        self.position = end = gap.end()
        breaks = text.count("\n", start, end)
        self.starts_line = breaks > 0
        if breaks:
            self.line += breaks
            self.column = end - text.rindex("\n", start, end) - 1 if end < len(text) else -1
        else:
            self.column += end - start

    def mapping(self, depth: int) -> Node:
        """Reads a mapping whose keys stand one below the other."""
        node = Node("mapping", [], self.line, self.column)
        if self.column < 0 or depth > _MOST_DEPTH:
            raise _Declined
        while self.column == node.column:
            key = self.key(_SCALAR)
            is_indented = self.column > node.column
            if not self.starts_line or (is_indented and self.at(("[", "{"))):
                value = self.last_on_line(depth + 1)
            elif self.column >= node.column and self.at("- "):
                value = self.sequence(depth + 1)
            elif is_indented:
                value = self.mapping(depth + 1)
            else:
                value = Node("scalar", "", key.line, key.column)
            node.value.append((key, value))
        return node

    def sequence(self, depth: int) -> Node:
        """Reads a list whose items start with a dash."""
        node = Node("sequence", [], self.line, self.column)
        while self.column == node.column and self.at("- "):
            self.advance(1)
            if self.starts_line:
                raise _Declined
            read = self.mapping if self.key_here(_SCALAR) else self.last_on_line
            node.value.append(read(depth + 1))
        return node

    def last_on_line(self, depth: int) -> Node:
        node = self.value(_SCALAR, depth)
        if not self.starts_line:
            raise _Declined
        return node

    def value(self, scalars: re.Pattern[str], depth: int) -> Node:
        """Reads a scalar, or a mapping or list in brackets."""
        if found := scalars.match(self.text, self.position):
            return self.scalar(found[0], len(found[0]))
        if not self.at(("[", "{")) or depth > _MOST_DEPTH:
            raise _Declined
        kind, closing = ("mapping", "}") if self.at("{") else ("sequence", "]")
        node = Node(kind, [], self.line, self.column)
        self.advance(1)
        while not self.at(closing):
            key = self.key(_SCALAR_IN_BRACKETS) if kind == "mapping" else None
            item = self.value(_SCALAR_IN_BRACKETS, depth + 1)
            node.value.append((key, item) if key else item)
            if self.at(","):
                self.advance(1)
            elif not self.at(closing):
                raise _Declined
        self.advance(1)
        return node

    def key_here(self, scalars: re.Pattern[str]) -> str | None:
        """Returns the scalar that starts here as it is written, if a colon makes it a key."""
        found = scalars.match(self.text, self.position)
        return found[0] if found and self.text.startswith((": ", ":\n"), found.end()) else None

    def key(self, scalars: re.Pattern[str]) -> Node:
        """Reads a key and its colon."""
        written = self.key_here(scalars)
        if not written or len(written) > _LONGEST_KEY:
            raise _Declined
        return self.scalar(written, len(written) + 1)

    def scalar(self, written: str, length: int) -> Node:
        """Returns the node of the scalar that starts here, and moves on by `length`."""
        if written[0] == "'":
            text, style = written[1:-1].replace("''", "'"), "'"
        elif written[0] == '"':
            text, style = json.loads(written), '"'
        else:
            text, style = written, ""
        node = Node("scalar", text, self.line, self.column, style)
        self.advance(length)
        return node
