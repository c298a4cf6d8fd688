"""Small inputs on which other tools have given a wrong verdict, with the right one."""

import json
from math import inf, nan
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from support import counts, csv, failures, judge, rule, suite, write

POSITIVE = rule("close_positive", column="close", min=0)
PRESENT = rule("not_null", column="close")
ORDERED = rule("condition", sql="high >= low")


@pytest.fixture(params=["records", "pandas", "polars", "arrow", "parquet", "csv", "json"])
def table(request):
    """The same columns as each kind of source. An id keeps a row of NULLs from being blank."""

    def build(**columns):
        columns["row_id"] = list(range(len(next(iter(columns.values())))))
        records = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        if request.param == "records":
            return records
        if request.param == "json":
            return write("data.json", json.dumps(records))
        if request.param in ("pandas", "polars"):
            return pytest.importorskip(request.param).DataFrame(columns)
        if request.param == "arrow":
            return pa.table(columns)
        if request.param == "parquet":
            pq.write_table(pa.table(columns), "data.parquet")
        else:
            pytest.importorskip("pandas").DataFrame(columns).to_csv("data.csv", index=False)
        return Path(f"data.{request.param}")

    return build


def test_nan_does_not_rank_above_every_number(table):
    report = dqgate.check(table(close=[10.5, nan, None]), suite(PRESENT, POSITIVE))
    assert (counts(report["not_null"]), counts(report["close_positive"])) == ((2, 3), (0, 1))
    assert len(report["not_null"].details["samples"]) == 2


def test_infinity_is_not_positive(table):
    assert failures(dqgate.check(table(close=[inf]), suite(POSITIVE))) == {"valid_values": 1}


def test_unknown_is_shown(table):
    report = dqgate.check(table(high=[11, None, 12], low=[9, 9, None]), suite(ORDERED))
    assert report["condition"].details == {"violations": 0, "evaluated": 1, "passed_over": 2}
    assert "1 evaluated, 2 passed over" in str(report)


def test_nothing_evaluated_is_no_pass(table):
    assert judge(table(close=[None, None]), POSITIVE).outcome == "failed"


def test_nulls_in_a_key_are_equal(table):
    data = table(symbol=["A", "A", "B"], date=[None, None, "2026-02-12"])
    result = judge(data, rule("unique_key", key=["symbol", "date"]))
    assert counts(result) == (1, 3)
    assert [(row["symbol"], row["date"]) for row in result.details["samples"]] == [("A", None)] * 2


@pytest.mark.parametrize("name", ["header.csv", "zero.csv", "list.json", "rows.parquet"])
def test_empty_is_not_fresh(name):
    write("header.csv", "date\n"), write("zero.csv", ""), write("list.json", "[]")
    pq.write_table(pa.table({"date": pa.array([], pa.date32())}), "rows.parquet")
    report = dqgate.check(name, suite(rule("freshness", max_age="1d")))
    assert (report.status, list(failures(report))) == ("FAIL", ["not_empty"])


@pytest.mark.parametrize("name", ["prices.json", "prices.csv", "prices.jsonl"])
def test_an_api_error_is_not_data(name):
    report = dqgate.check(write(name, '{"Error Message": "Limit reached"}'), "eod_prices")
    assert (report.status, "Limit reached" in str(report)) == ("FAIL", True)


def test_no_rows_in_scope_is_skipped(table):
    result = judge(table(venue=["US"], close=[10]), {**PRESENT, "where": "venue = 'EU'"})
    assert (result.outcome, result.message) == ("skipped", "no rows in scope")


def test_zero_is_a_result(table):
    check = rule("metric", sql="count(*) FILTER (WHERE volume < 0)", min=0, max=0)
    result = judge(table(volume=[5, 7]), check)
    assert (result.outcome, result.details["value"]) == ("passed", 0)


def test_a_share_is_not_rounded():
    check = rule("range", options={"tolerance": "0%"}, column="v", min=0)
    result = judge(pa.table({"v": [-1] + [1] * 99_999}), check)
    assert (result.outcome, "0.001%" in result.message) == ("failed", True)
    assert "99.999%" in judge(pa.table({"v": [1] + [-1] * 99_999}), check).message


def test_what_is_shown_is_what_was_judged(table):
    result = judge(table(close=[-1, None, None, None]), {**POSITIVE, "tolerance": "50%"})
    assert (result.outcome, counts(result)) == ("failed", (1, 1))


def test_awkward_names(table):
    names = ["order", "netIncome", "adj close", "a.b", 'x"y', "it's", "_dq_file", "data"]
    checks = [rule("not_null", f"n{name}", column=name) for name in names]
    checks += [rule("unique_key", f"u{name}", key=name) for name in names]
    report = dqgate.check(table(**{name: [1, 1, None] for name in names}), suite(*checks))
    assert failures(report) == {check["name"]: 1 for check in checks}
    assert all(name in report[f"n{name}"].details["samples"][0] for name in names[:6])


def test_a_pattern_is_of_the_whole_value(table):
    data = table(cik=["0000000123", "x0000000123y"])
    assert counts(judge(data, rule("pattern", column="cik", regex="[0-9]{10}"))) == (1, 2)


def test_text_is_not_retyped():
    checks = """
suite_version: 1
checks:
  - {name: allowed_values, params: {column: symbol, values: [NA, ON]}}
  - {name: ciks, type: allowed_values, params: {column: cik, values: [0000000123, 0000000456]}}
  - {name: pattern, params: {column: cik, regex: "[0-9]{10}"}}
"""
    report = dqgate.check(
        csv("cik,symbol / 0000000123,NA / 0000000456,ON"), write("s.yaml", checks)
    )
    assert [counts(check) for check in report.checks] == [(0, 2)] * 3


@pytest.mark.parametrize("kind", ["csv", "json", "records", "pandas"])
def test_no_sample_decides_a_type(kind):
    records = [{"volume": value} for value in [*range(30_000), "abc", 1.6]]
    data = {
        "csv": lambda: csv(" / ".join(["volume", *(str(row["volume"]) for row in records)])),
        "json": lambda: write("data.json", json.dumps(records)),
        "records": lambda: records,
        "pandas": lambda: pytest.importorskip("pandas").DataFrame(records),
    }[kind]()
    result = judge(data, {"name": "valid_values"}, {"columns": {"volume": "integer"}})
    assert result.details["samples"] == [{"volume": "abc"}, {"volume": "1.6"}]


def test_numbers_are_not_compared_as_text():
    report = dqgate.check(csv("high,low / 9,10 / 12,11 / abc,1"), suite(ORDERED))
    assert failures(report) == {"valid_values": 1, "condition": 1}


def test_a_date_is_not_midnight(table):
    check, monday = rule("freshness", max_age="1 open day"), "2026-02-16T21:00"
    result = judge(table(date=["2026-02-13"]), check, {"calendar": "weekdays"}, now=monday)
    assert result.outcome == "passed"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "chekcs:\n  - {name: row_count}",
            "s.yaml:2:1: unknown key 'chekcs'. Did you mean 'checks'?",
        ),
        (
            "checks:\n  - {name: not_empty, threshhold: 1}",
            "s.yaml:3:23: check 'not_empty': unknown",
        ),
    ],
)
def test_a_typo_does_not_drop_checks(cli, text, expected):
    finished = cli("check", csv("a / 1"), "--suite", write("s.yaml", f"suite_version: 1\n{text}"))
    assert (finished.code, expected in finished.err) == (2, True), finished.err


def test_one_column_does_not_sink_the_scan(table):
    checks = suite(rule("range", column="volume", min=0), POSITIVE)
    report = dqgate.check(table(symbol=["A"], close=[-1]), checks)
    assert (report["range"].outcome, counts(report["close_positive"])) == ("error", (1, 1))


def test_bad_rows_do_not_vanish(cli):
    checks = write("s.yaml", json.dumps(suite(POSITIVE, PRESENT)))
    data = csv("id,close / 1,10 / 2,-1 / 3,NULL")
    assert (
        cli("rows", data, "--suite", checks, "--output", "bad.csv", "--good", "good.csv").code == 0
    )
    assert Path("good.csv").read_text() == "id,close\n1,10\n"
    bad = "id,close,dq_failed_checks\n2,-1,close_positive\n3,NULL,not_null\n"
    assert Path("bad.csv").read_text() == bad


HEAD = "symbol,date,open,high,low,close"
GOOD, NEGATIVE = "A,2026-02-12,1,2,1,2", "B,2026-02-12,1,2,1,-5"


@pytest.mark.parametrize(
    "rows",
    [
        f"{HEAD} / {NEGATIVE} / {HEAD},volume / {GOOD},100",
        f"{HEAD} / {NEGATIVE} /  / {HEAD},volume / {GOOD},100",
        f"B,2026-02-12,-5 / {HEAD} / {GOOD}",
    ],
)
def test_data_is_not_taken_for_a_title(rows):
    assert dqgate.check(csv(rows), "eod_prices", as_of="2026-02-12").status == "FAIL"


def test_one_files_decimal_mark_does_not_rescale_anothers():
    csv("a;close / x;1,5 / y;2,5", "in/de.csv"), csv("a,close / z,1.234", "in/us.csv")
    stray = csv("a,close / x,1.234 / y,1.235 / " + 'z,"3,5"')
    assert "read.decimal" in dqgate.check(stray, suite(POSITIVE))["readable"].message
    assert counts(judge(["in"], rule("range", column="close", min=1, max=3))) == (0, 3)


@pytest.mark.parametrize(
    ("rows", "check"),
    [
        ("high,low / $9,$10", ORDERED),
        (
            "high,low / 9,10 / abc,- / 12,11",
            rule("query", sql="FROM (SELECT high AS h, low AS l FROM data) WHERE h < l"),
        ),
        ("x / -1", rule("condition", sql="sqrt(x) > 0")),
        ("x / -1 / 3", rule("condition", sql="x")),
        ("date / 2020-01-01 00:00 / 2026-02-13 23:00", rule("freshness", max_age="1h")),
    ],
)
def test_what_only_looks_true(rows, check):
    assert dqgate.check(csv(rows), suite(check), now="2026-02-12T01:00Z").status == "FAIL"


@pytest.mark.parametrize(
    "body", ["Too Many Requests", '{"error": "Limit reached", "data": []}', NEGATIVE, "null"]
)
def test_an_error_is_no_empty_batch(body):
    assert dqgate.check(write("a.txt", body), "eod_prices", as_of="2026-02-14").status == "FAIL"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.csv", "Too Many Requests"),
        ("b.csv", "\n"),
        ("b.csv", "id,price\n1,-1\n"),
        ("_GSPC.csv", "close\n-1\n"),
        ("b.jsonl", '{"close": 1}\n{"Error Message": "Limit"}\n'),
    ],
)
def test_one_broken_file_among_good_ones(name, content):
    csv("id,close / 1,1", "in/a.csv"), write(f"in/{name}", content)
    assert dqgate.check("in", suite(POSITIVE)).status == "FAIL"


def test_a_spokesman_must_speak_for_every_row():
    tolerant = rule("not_null", column="high", options={"tolerance": 1})
    assert dqgate.check(csv("id,high,low / 1,, / 2,5,"), suite(ORDERED, tolerant)).status == "FAIL"


def test_a_mistyped_column_does_not_switch_a_check_off():
    data = csv(f"{HEAD},Vol / {GOOD},-100")
    report = dqgate.check(data, "eod_prices", as_of="2026-02-12", column={"volume": "Voll"})
    assert (report.status, "Did you mean 'Vol'" in str(report)) == ("FAIL", True)


@pytest.mark.parametrize(("ours", "theirs", "expected"), [(3, 1, [0, 2]), (1, 2, [1, 0])])
def test_a_double_load_does_not_reconcile(ours, theirs, expected):
    row, check = {"k": 1, "v": 1}, rule("reconcile", to="truth", key="k", columns="v")
    details = judge([row] * ours, check, ref={"truth": [row] * theirs}).details
    assert [details["missing"], details["extra"]] == expected


def test_a_skipped_check_still_reads_the_folder():
    data = csv("series_id,date,value,as_of_date / X,2026-01-01,1,", "as_of_date=2026-02-10/a.csv")
    assert dqgate.check(data, "macro", as_of="2026-02-12").status == "FAIL"


def test_a_nan_that_parquets_statistics_leave_out_is_still_missing():
    pq.write_table(pa.table({"x": [-1.0, -0.0, float("nan")]}), "nan.parquet")
    report = dqgate.check(
        "nan.parquet", suite(rule("not_null", column="x"), columns={"x": "number"})
    )
    assert failures(report) == {"not_null": 1}


def test_the_maximum_of_a_column_is_its_highest_value(table):
    highest = rule("condition", sql="close < (SELECT max(close) FROM data)")
    assert counts(judge(table(close=[1.5, 2.5, 2.0]), highest)) == (1, 3)


def test_equal_objects_in_a_polars_frame_repeat():
    polars = pytest.importorskip("polars")
    ids = polars.Series("id", [Path("a"), Path("a"), Path("b")], dtype=polars.Object)
    assert counts(judge(ids.to_frame(), rule("unique_key", key=["id"]))) == (1, 3)


@pytest.mark.parametrize(
    "sql",
    [
        "(SELECT CAST(data AS VARCHAR)) NOT LIKE '%TODO%'",
        "NOT EXISTS (SELECT 1 WHERE CAST(Data AS VARCHAR) LIKE '%TODO%')",
    ],
)
def test_a_subquery_on_the_whole_row_sees_every_column(sql):
    data = pa.table({"id": [1, 2], "note": ["fine", "TODO"]})
    assert counts(judge(data, rule("condition", sql=sql))) == (1, 2)


def test_a_column_by_its_position_is_refused():
    with pytest.raises(dqgate.SuiteError, match="name the column"):
        judge([{"a": 1}], rule("condition", sql="#1 > 0"))


@pytest.mark.parametrize("saved", [False, True])
def test_nanoseconds_with_a_zone(saved):
    noon = 1_770_897_600 * 10**9  # on 2026-02-12, in UTC
    moments = [noon, noon, noon + 1_000, noon + 86_400 * 10**9, None]
    data = pa.table({"at": pa.array(moments, pa.timestamp("ns", "Asia/Tokyo"))})
    if saved:
        pq.write_table(data, data := "a.parquet")
    checks = suite(
        rule("not_null", column="at"),
        rule("unique_key", key=["at"]),
        rule("not_in_future", column="at"),
        rule("freshness", column="at", max_age="1h"),
    )
    report = dqgate.check(data, checks, as_of="2026-02-12", now="2026-02-13T14:00Z")
    assert [counts(check) for check in report.checks[:3]] == [(1, 5), (1, 5), (1, 4)]
    assert report["freshness"].outcome == "failed"


def test_a_polars_frame_that_arrow_cannot_hold_is_unreadable():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"close": [[1]]}, schema={"close": polars.List(polars.Int128)})
    assert not dqgate.check(frame, suite(PRESENT))["readable"].passed
