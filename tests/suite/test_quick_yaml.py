"""The quick parser gives what ruamel gives, places included, or else declines."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqgate.errors import SuiteError
from dqgate.suite import document
from dqgate.suite.quick_yaml import quick_tree

ROOT = Path(__file__).parents[2]
PLAIN = [
    "a: 1",
    "---\n# note\na: 1 # note\n\n  # note\nb:\nc: ~\nd: 'null'\ne: [null, x]\n",
    "a:\r\n  b: c\r\n",
    "a:\n- b\n-   c: d\n    e:\n    - f\n- [g]\nh: i\n",
    "a:\n  - {b: c, d: [e, f,], g: {}}\n  - h\n",
    "a:\n  [b, # note\n   c\n  ]\n",
    '{\n  "a": [1, -2.5],\n  "b": "x\\\\d\\"\\n"\n}',
    "a: high >= low, [or] a#b {c}\nb: s3://x/y\nc: [s3://x, 10:30, two  words]\n",
    "'it''s': 'a: b # c'\n\"é\": [ü, 𝄞, x]\n",
    "a: 1\na: 2\n",
    "<<: {a: 1}\nb: 2\n",
    "<<:\nb: 2\n",
    "- a",
    "a: b\n  c",
    "a: 'b\n  c'",
    "a: [b\n  c]",
    "a: [b: c]",
    "a: {b}",
    "a:\n  -\n  - b",
    'a: "\\u00e9"',
    "a: 'b'#c",
]
NOT_PLAIN = [
    "a: [? ]",
    "%YAML 1.1\n---\na: 1",
    "",
    "a: &x 1\nb: *x",
    "a: !!str 1",
    "a: |\n  b",
    "a:\tb",
    "a: b: c",
    "a:\n    b: 1\n  c: 2",
    "a: 1\n---\nb: 2",
    "\ufeffa: 1",
    "a: b\u2028c",
    "k" * 1100 + ": 1",
    "a: " + "[" * 2000,
]
PIECES = [*" \n-?:,[]{}#&*!|>'\"%@`~\\<=.\t\r\x85\xa0éa1", ": ", "- ", " #", "\n  ", "---", "..."]


def described(value):
    """Returns all that a caller can see of a parsed value."""
    if isinstance(value, dict):
        return [(key, described(item)) for key, item in value.items()], vars(value)
    return ([*map(described, value)], vars(value)) if isinstance(value, list) else value


def outcome(parse, text, lenient):
    try:
        return described(parse(text, "s.yaml", lenient, lenient))
    except SuiteError as error:
        return str(error)


def assert_as_ruamel(text):
    for lenient in (False, True):
        expected = outcome(document._parse_in_full, text, lenient)
        assert outcome(document.parse_yaml, text, lenient) == expected, text


@pytest.mark.parametrize("text", PLAIN)
def test_plain_yaml_is_read_as_ruamel_reads_it(text):
    assert quick_tree(text.encode())
    assert_as_ruamel(text.encode())


@pytest.mark.parametrize("text", NOT_PLAIN, ids=lambda text: ascii(text[:20]))
def test_other_yaml_is_declined(text):
    assert quick_tree(text.encode()) is None


def test_the_built_in_suites_are_read_as_ruamel_reads_them():
    for path in (ROOT / "src/dqgate/suite/builtin").glob("*.yaml"):
        assert_as_ruamel(path.read_bytes())


@given(
    st.sampled_from(PLAIN),
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 2), st.sampled_from(["", *PIECES]))),
)
def test_an_edited_text_is_read_as_ruamel_reads_it(text, edits):
    for position, removed, added in edits[:4]:
        position %= len(text) + 1
        text = text[:position] + added + text[position + removed :]
        assert_as_ruamel(text.encode())


def test_a_badly_indented_block_of_text_is_an_error_with_its_place():
    with pytest.raises(SuiteError, match=r"s\.yaml:3:.*more indented"):
        document.parse_yaml(b">\n  \n    - b\n", "s.yaml")
