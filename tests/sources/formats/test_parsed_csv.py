"""A large CSV file is parsed straight to types, with the result that reading it as text gives."""

import re
from collections import Counter
from datetime import date
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import dqgate
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sources.formats import text_file
from dqgate.sources.formats.delimited.parsed import chunks, values
from dqgate.sources.inference import value_formats
from executors import check_with_both, in_one_pass, passes_in
from support import THOROUGH, failures, rule, suite, write

# A parser may take these for numbers, or for integers, in ways that dqgate does not.
ODD_NUMBERS = [
    *("0x10", "1_000", "inf", "-Infinity", "nan(1)", "1e0005", "1e5", "1d5", "1f", "+1", " 1"),
    *("007", "-01.5", "1/2", "--1", "1-", "1.2.3", ".", "-", "1,5", "\uff11", "9007199254740993"),
]
PLAIN_NUMBERS = ["0", "-0", "1", "1.6", "-1.234", "0.123", "1234.567", "5.", ".5", "0.1" + "0" * 40]
MISSING = ["", "NA", "NaN", "null"]
DATES = ["2026-02-12", "2026-02-13", "1000-01-01"]
ODD_DATES = ["2026-02-30", "2026-2-3", "0001-01-01", "0999-01-01", "20260212", "2026-02-12 10:00"]


def kind_of(text):
    """Returns the kind that type inference gives a value, by Python's own patterns."""
    kinds = value_formats.NUMBER_KINDS
    return next((kind for kind in kinds if re.fullmatch(kinds[kind], text, re.ASCII)), None)


number_like = st.one_of(
    st.text("0123456789.-", max_size=7),
    st.text("019.-+e_xn/ ", max_size=5),
    st.from_regex(r"-?[1-9][0-9]{0,17}(\.[0-9]{1,25})?", fullmatch=True),
    st.floats().map(repr),
    st.sampled_from([*ODD_NUMBERS, *PLAIN_NUMBERS, *MISSING]),
)


@settings(max_examples=10_000 if THOROUGH else 400)
@given(st.lists(number_like | st.none(), min_size=1, max_size=3))
@example(["1.", "12"])
def test_what_the_parser_takes_for_numbers_are_ours(cells):
    converted = values.as_numbers(pa.array(["x", *cells], pa.string())[1:])
    if converted is None:
        return
    missing = ("", *value_formats.MISSING_TOKENS)
    texts = [None if cell is None or cell.lower() in missing else cell for cell in cells]
    assert converted.values.to_pylist() == [text and float(text) for text in texts]
    given = [text for text in texts if text]
    assert converted.kinds == Counter(map(kind_of, given))
    assert not any(re.search(value_formats.LONG_NUMBER, text) for text in given)
    assert converted.least_point3 == min((t for t in given if kind_of(t) == "point3"), default=None)


@pytest.mark.parametrize("text", ODD_NUMBERS)
def test_an_odd_number_leaves_its_column_as_text(text):
    assert values.as_numbers(pa.array([*PLAIN_NUMBERS, *MISSING]))
    assert values.as_numbers(pa.array(["1", text])) is None


@settings(max_examples=5000 if THOROUGH else 100)
@given(st.from_regex(r"[0-2][0-9]{3}-[01]?[0-9]-[0-3]?[0-9]", fullmatch=True))
def test_what_the_parser_takes_for_dates_are_ours(text):
    if converted := values.as_dates(pa.array([text, None, "NA"])):
        assert converted.values.to_pylist() == [date.fromisoformat(text), None, None]
        assert re.fullmatch(value_formats.ISO_DATE, text)


@given(st.text("a\r\n", max_size=20).map(str.encode))
def test_numpy_counts_line_ends_as_python_does(block):
    with patch.object(text_file, "_COMPARED_AT_ONCE", 3):
        for end in (b"\n", b"\r", b"\r\n"):
            assert text_file._count_with_numpy(end, block) == block.count(end)


def file_of(rows, name="data.csv", delimiter=",", end="\n", quoted=False):
    def cell(text):
        needs_quotes = quoted or re.search(f'["\n{delimiter}]', text)
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

    return write(name, "".join(delimiter.join(map(cell, row)) + end for row in rows))


def cells_of(plain, odd):
    """Most columns are all plain, and the others have an odd value or two."""
    some = st.lists(st.sampled_from(plain), min_size=1, max_size=4)
    return st.tuples(
        some, st.just([]) | st.just(MISSING) | st.lists(st.sampled_from(odd), max_size=2)
    )


HEADER = ["name", "day", "a", "b", "unread"]
CELLS = [
    cells_of(["A", "b", "NA", "1"], [" ", 'say "A"', "a,b;c", "two\nlines", "name", "é"]),
    cells_of(DATES, ODD_DATES),
    cells_of(PLAIN_NUMBERS, ODD_NUMBERS),
    cells_of(["1", "-2", "30"], ["1.6", "1.234", *ODD_NUMBERS]),
    cells_of(["x", "y"], ["1,5", '"']),
]
RULES = [
    *(rule("unique_key", key=key) for key in (["name", "day"], ["b"], ["a"], ["day", "b"])),
    *(rule("not_null", column=name) for name in ("name", "day", "a", "b")),
    *(rule("range", column=name, min=0.5, max=20) for name in "ab"),
    rule("range", options={"by": "name"}, column="a", min=1),
    rule("not_in_future", column="day"),
    rule("allowed_values", column="b", values=[1, 30]),
    rule("pattern", column="a", regex=r"\d\.\d"),
    rule("pattern", column="name", regex="[A-Z]+"),
    rule("condition", sql="a <= b"),
    rule("condition", sql="a * 2 > b"),
    rule("metric", sql="sum(b)", max=0),
    rule("null_rate_change"),
]
DECLARED = [{}, {}, {"a": "integer", "b": "number"}, {"a": "decimal", "day": "timestamp"}]


@settings(max_examples=400 if THOROUGH else 30)
@given(st.tuples(*CELLS), st.lists(st.sampled_from(RULES), min_size=2, max_size=7), st.data())
def test_the_report_is_that_of_reading_the_files_as_text(choices, rules, data):
    row = st.tuples(*(st.sampled_from([*plain * 3, *odd]) for plain, odd in choices))
    form = {
        "delimiter": data.draw(st.sampled_from(",,;\t")),
        "end": data.draw(st.sampled_from(["\n", "\r\n"])),
        "quoted": data.draw(st.booleans()),
    }
    batches = data.draw(st.lists(st.lists(row, min_size=3, max_size=25), min_size=1, max_size=2))
    files = [file_of([HEADER, *rows], f"{n}.csv", **form) for n, rows in enumerate(batches)]
    checks = [{**one, "name": f"c{index}"} for index, one in enumerate(rules)]
    given = suite(*checks, columns=data.draw(st.sampled_from(DECLARED)))
    memory = data.draw(st.sampled_from([10**9, 10**9, 400]))  # With little, the columns go to disk.
    with patch.object(DuckEngine, "memory_for_blocks", lambda _: memory):
        check_with_both(files, given, as_of="2026-02-12")


GOOD = "".join(f"S{n},2026-02-12,{n}.50,x\n" for n in range(1, 40))
TOP = "symbol,date,close,note\n"
PRICES = suite(
    rule("unique_key", key=["symbol", "date"]), rule("close_positive"), rule("not_in_future")
)


def parses_of(path, checks=PRICES):
    """Returns the report, and the statements in which DuckDB parses the whole file."""
    spying = patch.object(DuckEngine, "execute", autospec=True, side_effect=DuckEngine.execute)
    with in_one_pass(), spying as spy:
        report = dqgate.check(path, checks | {"causes": False})
    statements = (call.args[1] for call in spy.call_args_list)
    queries = (one for one in statements if not one.startswith(("SET", "CREATE OR REPLACE VIEW")))
    return report, [query for query in queries if path.name in query]


def test_duckdb_never_parses_a_regular_file_and_samples_are_still_as_written():
    path = write("data.csv", f'{TOP}{GOOD}S1,2026-02-12,-1.50,"a, b"\nS0,2026-02-12,abc,x\n')
    report, parses = parses_of(path)
    assert failures(report) == {"valid_values": 1, "unique_key": 1, "close_positive": 1}
    assert report["valid_values"].details["samples"][0]["close"] == "abc"
    assert [row["note"] for row in report["unique_key"].details["samples"]] == ["x", "a, b"]
    assert parses == []


def test_other_sql_reads_the_parsed_columns_too():
    checks = suite(
        rule("metric", sql="sum(close)", max=799), rule("condition", sql="close * 2 > 0")
    )
    report, parses = parses_of(write("data.csv", TOP + GOOD), checks)
    assert report["metric"].details["value"] == 39 * 40 / 2 + 39 / 2
    assert parses == []


def test_a_fraction_is_no_integer():
    path = write("data.csv", "id,n\n" + "a,1\n" * 50 + "b,1.6\nc,2.0\n")
    report = check_with_both(
        path, suite(rule("range", column="n", max=1), columns={"n": "integer"})
    )
    assert failures(report) == {"valid_values": 1, "range": 1}


@pytest.mark.parametrize(
    "line",
    [
        *(
            b"",
            b",,,",
            b' ,"", ,',
            b"S0,2026-02-12,1",
            b"S0,2026-02-12,1,x,y",
            TOP.strip().encode(),
        ),
        *(b'S0,2026-02-12,1,"a"b', b'S0,2026-02-12,1,a"b', b'S0,2026-02-12,1,"open'),
        *(
            b'S0,2026-02-12,1, "a"',
            b'S0,2026-02-12,1,"a\nS0,2026-02-12,1,b"',
            b"date,symbol,note,close",
        ),
        *(b"\xef\xbb\xbfS1,2026-02-12,1,x", b"S0,2026-02-12,1," + b"x" * 2_000_001),
    ],
    ids=lambda line: repr(line[:40]),
)
@pytest.mark.parametrize("at", [0, 7, 39])
def test_an_irregular_line_is_treated_as_duckdb_treats_it(line, at):
    lines = GOOD.encode().splitlines()
    lines.insert(at, line)
    check_with_both(write("data.csv", TOP.encode() + b"\n".join(lines)), PRICES)


def test_bytes_that_are_not_utf_8_fail_the_file_in_a_column_that_nothing_reads():
    path = write("data.csv", (TOP + GOOD * 20).encode() + b"S0,2026-02-12,1,\xff\n")
    report = check_with_both(path, PRICES | {"read": {"encoding": "utf-8"}})
    assert "line 782 is not UTF-8" in report["readable"].message


def test_a_parser_that_loses_a_line_is_not_believed(monkeypatch):
    split = chunks.split
    monkeypatch.setattr(
        chunks,
        "split",
        lambda lines, *rest: split(lines.replace(b"S0,2026-02-12,-1,x\n", b""), *rest),
    )
    report = check_with_both(write("data.csv", f"{TOP}S0,2026-02-12,-1,x\n{GOOD}"), PRICES)
    assert failures(report) == {"close_positive": 1}


def test_bad_rows_are_exported_as_written(cli):
    write("data.csv", f"{TOP}{GOOD}S0,2026-02-12,-1.50,x\n")
    write("suite.yaml", "suite_version: '1'\nchecks: [{name: close_positive}]\n")
    with in_one_pass():
        cli("rows", "data.csv", "--suite", "suite.yaml", "--output", "bad.csv")
        assert passes_in(
            cli("check", "data.csv", "--suite", "suite.yaml", "--explain").out.split("\n")
        )
    assert "S0,2026-02-12,-1.50,x" in Path("bad.csv").read_text()
