"""Parses plain YAML with libyaml, which is many times as fast as ruamel.

libyaml follows YAML 1.1 and ruamel 1.2, so any text on which the two could differ is declined.
No error is reported here: ruamel then reads the text, and alone decides what is wrong with it.
"""

import re
from typing import Any

_MOST_BYTES = 500_000  # ruamel is made to stop early in a text that is past the limits.
# These are control characters, tabs, the line breaks of YAML 1.1 and a BOM.
_UNUSUAL = re.compile("[\0-\t\v\f\x0e-\x1f\x7f-\x9f\u2028\u2029\ufeff]|\r(?!\n)")
# These are a directive, the end of a document, and an explicit key.
_RARE_SYNTAX = re.compile(r"^%|^\.\.\.|(?:^|[\s\[{,:])\?", re.MULTILINE)


def quick_tree(content: bytes) -> Any:
    """Returns the text's tree of nodes, which are like ruamel's, or None."""
    import yaml

    if len(content) > _MOST_BYTES or not yaml.__with_libyaml__:
        return None

    # libyaml's own composer would overflow the stack on deep nesting, and Python's raises an error.
    class Loader(yaml.composer.Composer, yaml.CSafeLoader):  # type: ignore[misc]
        def __init__(self, text: str) -> None:
            yaml.CSafeLoader.__init__(self, text)
            yaml.composer.Composer.__init__(self)

        def compose_node(self, parent: Any, index: Any) -> Any:
            event = self.peek_event()
            if event.anchor or event.tag or getattr(event, "style", "") in ("|", ">"):
                raise yaml.YAMLError("an anchor, a tag or a block of text")
            return super().compose_node(parent, index)

    try:
        text = content.decode()
        is_plain = not (_UNUSUAL.search(text) or _RARE_SYNTAX.search(text))
        return yaml.compose(text, Loader) if is_plain else None
    except (UnicodeError, yaml.YAMLError, RecursionError):
        return None
