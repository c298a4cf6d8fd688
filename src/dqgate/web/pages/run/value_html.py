"""Shows a value so that a reader sees what tells it from another."""

from markupsafe import Markup

from dqgate.web.pages.run.row_cells import visible

_LONGEST_VALUE = 300
_BEFORE_A_DIFFERENCE = 40


def value_html(value: str | None, other: str | None = None) -> Markup:
    """Returns a value as the page of bad rows shows it.

    A long one is cut, with a mark. What stays is the part where it first differs from the `other`.
    """
    if not value:
        return Markup("<i>{}</i>").format("missing" if value is None else "empty text")
    alike = _alike_at_the_start(value, other or "")
    is_out_of_sight = alike > _LONGEST_VALUE - _BEFORE_A_DIFFERENCE
    start = alike - _BEFORE_A_DIFFERENCE if is_out_of_sight else 0
    end = start + _LONGEST_VALUE
    text = f"{'…' if start else ''}{value[start:end]}{'…' if value[end:] else ''}"
    return Markup("<bdi>{}</bdi>").format(visible(text))


def _alike_at_the_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
