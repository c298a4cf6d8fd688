"""Writes a draft as a suite file that people will go on to edit."""

import io
from decimal import Decimal
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from dqgate.suite.importers.draft import Draft
from dqgate.wording import printable

_LONGEST_INLINE = 80


class _Representer(RoundTripRepresenter):
    """Writes no YAML anchors, and decimals with all their digits."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_decimal(self, number: Decimal) -> Any:
        text = f"{number:f}"
        return self.represent_scalar(f"tag:yaml.org,2002:{'float' if '.' in text else 'int'}", text)


_Representer.add_representer(Decimal, _Representer.represent_decimal)


def suite_text(draft: Draft, source: str) -> str:
    """Returns the suite's YAML, under comments on its source and on what was left out."""
    comments = [f"{draft.name}, imported from {source}", *draft.notes]
    if flags := draft.flags():
        comments.append(f"Run it with {' '.join(flags)}")
    if draft.left_out:
        comments += ["", "Not translated, and so not checked:"]
        comments += [f"- {rule}" for rule in draft.left_out]
    yaml = YAML()
    yaml.Representer = _Representer
    yaml.width = 2**30  # a folded line is hard to search for
    yaml.indent(mapping=2, sequence=4, offset=2)
    body = io.StringIO()
    yaml.dump(_styled(draft.content()), body)
    header = "".join(f"# {printable(line)}".rstrip() + "\n" for line in comments)
    return header + body.getvalue()


def _styled(value: Any, key: str = "") -> Any:
    """Returns the value of `key` with ruamel's marks for what goes on one line."""
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, list):
        items = CommentedSeq(map(_styled, value))
        if key != "checks":
            items.fa.set_flow_style()
        return items
    if not isinstance(value, dict):
        return value
    mapping = CommentedMap()
    for name, item in value.items():
        mapping[_quoted(name, block=False)] = _styled(item, name)
    if key == "params" and len(str(value)) <= _LONGEST_INLINE:
        mapping.fa.set_flow_style()
    return mapping


def _quoted(text: str, block: bool = True) -> Any:
    """Returns the text in the style that YAML reads back. `block` allows several lines."""
    lines = text.split("\n")
    fits_a_block = all(line[:1].isalpha() and line.isprintable() for line in lines)
    if block and len(lines) > 1 and fits_a_block:
        return LiteralScalarString(text)
    # Unquoted, `?` and `:` can start something else inside brackets.
    needs_quotes = not text.isprintable() or any(mark in text for mark in "'?:")
    return DoubleQuotedScalarString(text) if needs_quotes else text
