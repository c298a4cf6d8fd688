"""Blank text, timestamps with an offset, and which rows decide a column's type."""

import pytest

import dqgate
from support import counts, failures, judge, rule, suite, write


@pytest.mark.parametrize("blank", ["\xa0", "\u3000", " \u2003\t", "\u202f", "\x85", "\u200b"])
@pytest.mark.parametrize("kind", ["text", "integer", "number", "boolean", "date", "timestamp"])
def test_unicode_blanks_are_missing_in_every_type(blank, kind):
    value = "2026-02-12" if kind in ("date", "timestamp") else "1"
    data = write("data.csv", f"k,v\n1,{value}\n2,{blank}\n3,{blank}{value}{blank}\n")
    report = dqgate.check(data, suite(rule("not_null", column="v"), columns={"v": kind}))
    assert failures(report) == {"not_null": 1}


def test_unicode_blanks_are_missing_on_every_engine(place):
    blanks = ["\xa0", "\u3000\u2003", "\ufeff"]
    data = place.put({"s": [*blanks, "\u3000é"], "n": [*blanks, "\u30001"]})
    checks = [rule("not_null", name, column=name) for name in "sn"]
    report = dqgate.check(data, suite(*checks, columns={"n": "integer"}))
    assert failures(report) == {"s": 3, "n": 3}


@pytest.mark.parametrize(
    ("settings", "written", "day"),
    [
        ({"timezone": "America/New_York", "columns": {"t": "timestamp"}}, "02T01:00:00Z", "01"),
        ({"timezone": "UTC", "columns": {"t": "timestamp"}}, "01T23:00:00-05:00", "02"),
        ({"timezone": "America/New_York", "columns": {"t": "timestamp"}}, "02T01:00:00", "02"),
        ({"timezone": "America/New_York"}, "02T01:00:00Z", "02"),
        ({"timezone": "America/New_York", "columns": {"t": "date"}}, "02T01:00:00Z", "02"),
        ({"columns": {"t": "timestamp"}}, "01T23:00:00-05:00", "01"),
    ],
)
def test_text_with_an_offset_is_an_instant_where_the_suite_says_so(settings, written, day):
    check = rule("partition_matches", column="t")
    result = judge(f"t / 2013-01-{written}", check, settings, as_of=f"2013-01-{day}")
    assert counts(result) == (0, 1)


def test_rows_that_where_leaves_out_do_not_decide_a_type(place):
    columns = {
        "batch": [1, 1, 1, 2],
        "day": ["13/02/2026", "02/13/2026", "01/02/2026", "03/14/2026"],
        "amount": ["n.a.", "none yet", "to come", "9"],
    }
    checks = suite(
        rule("range", column="day", min="2026-03-14"), rule("condition", sql="amount > 10")
    )
    report = dqgate.check(place.put(columns), checks, where="batch = 2")
    assert failures(report) == {"condition": 1}


def test_rows_that_where_leaves_out_still_settle_an_ambiguous_date():
    check = rule("range", column="v", min="2026-02-01", max="2026-02-01")
    assert counts(judge("k,v / 1,13/02/2026 / 2,01/02/2026", check, where="k = 2")) == (0, 1)


def test_times_of_the_twelve_hour_clock(place):
    written = ["12:05 AM", "1:05 am", "12:05 PM", "1:05pm", "11:05 pM", "14:05"]
    data = place.put({"t": [f"2026-02-12 {time}" for time in written], "h": [0, 1, 12, 13, 23, 14]})
    checks = suite(rule("condition", sql="hour(t) = h"), columns={"t": "timestamp"})
    assert counts(dqgate.check(data, checks)["condition"]) == (0, 6)
