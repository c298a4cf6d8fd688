"""A plain condition means without the SQL parser what it means with it."""

import re
from datetime import date
from unittest.mock import patch

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot.dialects.duckdb import DuckDB

import dqgate
from dqgate.suite_sql import parse
from dqgate.suite_sql.plain import plain_comparisons
from dqgate.suite_sql.tree import analyse
from support import THOROUGH, rule, suite

TABLE = pa.table(
    {
        "x": [0.1, -0.0, 2.0, float("nan"), float("inf"), 123456789.123456],
        "y": [0.1, 0.0, -1.0, 1.0, 1.0, None],
        "n": [0, 2, 2**53 + 1, None, -1, 1],
        "m": [0, 1, 2**53, 1, None, 1],
        "Name": ["a", "B", " ", None, "a.b", "2"],
        "digits": ["1", "2.0", "x", "", "-1", "0"],
        "day": [date(2026, 1, n) for n in range(1, 7)],
        "date": [date(2026, 1, 3)] * 6,
        "void": pa.nulls(6),
    }
)
names = st.sampled_from([*TABLE.column_names, "X", "name", "absent"])
constants = st.sampled_from(["0", "-1", "2.0", "0.1", "007", "123456789.123456", "'a'", "'a.b'"])
signs = st.sampled_from(["<", " <= ", ">", ">= ", " = ", "<>"])
comparisons = st.tuples(names, signs, names | constants).map("".join)
conditions = st.lists(comparisons, min_size=1, max_size=3).map(" and ".join)


def assert_read_alike(text):
    ours, theirs = parse(text, "condition"), analyse(text, "condition")
    for field in ("mentions", "tables", "parameters", "windowed", "may_read_unnamed"):
        assert getattr(ours, field) == getattr(theirs, field), text
    assert list(ours.needs.items()) == list(theirs.needs.items())
    assert {name.lower() for name in ours.needs} <= ours.words <= theirs.words | {"-1"}


@settings(max_examples=100 if THOROUGH else 12)
@given(st.lists(conditions, min_size=8, max_size=8))
def test_the_report_is_the_parsers(texts):
    for text in texts:
        assert plain_comparisons(text)
        assert_read_alike(text)
    checks = suite(*(rule("condition", f"c{n}", sql=text) for n, text in enumerate(texts)))
    with patch("dqgate.checks.builtin.custom.parse", analyse):
        expected = dqgate.check(TABLE, checks)
    assert dqgate.check(TABLE, checks).checks == expected.checks


def test_each_keyword_is_a_plain_name_only_if_the_parser_and_duckdb_agree():
    connection = duckdb.connect()
    words = {word for (word,) in connection.sql("SELECT #1 FROM duckdb_keywords()").fetchall()}
    for known in (DuckDB.Tokenizer.KEYWORDS, DuckDB.Parser.NO_PAREN_FUNCTION_PARSERS):
        words.update(re.findall(r"[a-z]\w+", " ".join(known).lower()))
    plain = [word for word in sorted(words) if plain_comparisons(f"{word} > 0")]
    assert {"date", "value", "year"} <= set(plain)
    for word in plain:
        text = f"{word} > -1 AND other > {word} AND {word} <> other"
        assert_read_alike(text)
        row = f'SELECT 1 AS "{word}", 2 AS other'
        assert connection.sql(f"SELECT {text} FROM ({row})").fetchall() == [(True,)]


@pytest.mark.parametrize(
    "text",
    ["a > 1e3", "a > '2026-01-01'", "a > b OR c > d", "a = 'x AND b = y'", "a > b;", "1 < a"],
)
def test_anything_else_goes_to_the_parser(text):
    assert plain_comparisons(text) == ()
