"""Headers of any height, notes, trailers and several tables, in text and in workbooks."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import dqgate
from support import counts, csv, failures, judge, rule, suite, write
from workbooks import workbook

POSITIVE = rule("range", column="v", min=0)
ROWS = "2026-02-10,a,1.5 / 2026-02-11,b,-1.5 / 2026-02-12,c,2.5"
OTHERS = "2025-01-01,x,-7.5 / 2025-01-02,y,-8.5"
HEADER = "day,k,v"
# Each of these holds the three rows, and needs these settings.
LAYOUTS = {
    "no header": (ROWS, {"header_rows": 0, "names": ["day", "k", "v"]}),
    "a title and no header": (
        f"Prices / {ROWS}",
        {"header_rows": 0, "names": "day,k,v", "skip": 1},
    ),
    "other names": (f"Tag,Name,Wert / {ROWS}", {"header_rows": 1, "names": "day,k,v"}),
    "two rows": (f"day,Quote, / ,k,v / {ROWS}", {"header_rows": 2}),
    "a group alone": (f",Quote, / {HEADER} / {ROWS}", {"header_rows": 2}),
    "a title and two rows": (f"Prices of 2026 / day,Quote, / ,k,v / {ROWS}", {"header_rows": 2}),
    "units": (f"{HEADER} / (ISO),,(EUR) / {ROWS}", {"skip_after_header": 1}),
    "a sentence": (f"{HEADER} / All in euro /  / {ROWS}", {"skip_after_header": 2}),
    "a total": (f"{HEADER} / {ROWS} / Total,,-2.5 /  / ", {"skip_footer": 1}),
    "a source": (f"{HEADER} / {ROWS} /  / Source: us", {"skip_footer": 2}),
    "the first table": (f"{HEADER} / {ROWS} /  / {HEADER} / {OTHERS}", {"block": 1}),
    "the second table": (f"{HEADER} / {OTHERS} /  / Daily / {HEADER} / {ROWS}", {"block": 2}),
    "no blank line": (f"{HEADER} / {ROWS} / Yearly / {HEADER} / {OTHERS}", {"block": 1}),
    "a gap in a table": (
        f"{HEADER} / {ROWS.replace(' / ', ' /  / ', 1)} /  / year,v / 2025,-1 / 2024,-2",
        {"block": 1},
    ),
    "all at once": (
        f"{HEADER} / {OTHERS} /  / {HEADER} / (ISO),,(EUR) / {ROWS} / Total,,-1 /  / Printed today",
        {"block": 2, "skip_after_header": 1, "skip_footer": 1},
    ),
}


def as_workbook(lines):
    return workbook([[cell or None for cell in line.split(",")] for line in lines.split(" / ")])


def as_german_utf16(lines):
    text = lines.replace(",", ";").replace(".", ",").replace(" / ", "\r\n")
    text = re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", text).replace("day;k;v", "DAY;K;V")
    return write("data.txt", text.encode("utf-16"))


@pytest.mark.parametrize("saved", [csv, as_workbook, as_german_utf16])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_rows_of_the_clean_file(saved, layout):
    lines, read = LAYOUTS[layout]
    days = rule("range", "days", column="day", min="2026-02-10", max="2026-02-12")
    report = dqgate.check(saved(lines), suite(POSITIVE, days), read=read)
    assert (report.summary.row_count, failures(report)) == (3, {"range": 1})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_holding_a_row_keeps_all_other_lines(layout):
    lines, read = LAYOUTS[layout]
    call = {"dataset": "d", "as_of": "2026-02-12", "publish_to": "lake", "hold_rows": 1}
    assert dqgate.Gate().run(csv(lines), suite(POSITIVE), read=read, **call).may_flow
    expected = Path("data.csv").read_text().replace("2026-02-11,b,-1.5\n", "")
    assert Path("lake/as_of_date=2026-02-12/data.csv").read_text() == expected


@pytest.mark.parametrize("saved", [csv, as_workbook])
@pytest.mark.parametrize("layout", ["two rows", "units", "a total", "the first table"])
def test_the_output_has_the_flag_to_paste(cli, saved, layout):
    data, checks = saved(LAYOUTS[layout][0]), write("s.yaml", json.dumps(suite(POSITIVE)))
    said = " ".join(cli("check", data, "--suite", checks).out.split())
    flag = shlex.split(re.search(r"\((--read \S+)\)", said)[1])
    report = json.loads(cli("check", data, "--suite", checks, *flag, "--json").out)
    assert (report["summary"]["row_count"], report["summary"]["checks_failed"]) == (3, 1)


@pytest.mark.parametrize("saved", [csv, as_workbook])
@pytest.mark.parametrize(
    ("read", "cause"),
    [
        ({"block": 2}, "read.block is 2, but it has 1 table"),
        ({"skip_footer": 9}, "read.skip_footer is 9"),
        ({"header_rows": 2}, "--read header_rows=1"),
        ({"header_rows": 9}, "read.header_rows is 9"),
        ({"header_rows": 1, "names": "a,v"}, "read.names has 2 names, but it has 3 columns"),
    ],
)
def test_a_setting_that_does_not_fit_the_file_is_refused(saved, read, cause):
    report = dqgate.check(saved(f"{HEADER} / {ROWS}"), suite(POSITIVE), read=read)
    assert cause in report["readable"].message


@pytest.mark.parametrize("saved", [csv, as_workbook])
@pytest.mark.parametrize("key", ["skip_footer", "skip_after_header"])
def test_data_that_a_setting_leaves_out_is_reported(saved, key):
    report = dqgate.check(saved(f"{HEADER} / {ROWS}"), suite(POSITIVE), read={key: 1})
    assert f"by read.{key}, with values that look like data" in " ".join(report.notes)


@pytest.mark.parametrize("last", ["2026-02-13,d,-1", "2026-02-13,d", "2026-02-13", "n/a,d,abc"])
def test_a_block_does_not_end_at_a_blank_line_before_a_row(last):
    report = dqgate.check(csv(f"{HEADER} / {ROWS} /  / {last}"), suite(POSITIVE), read={"block": 1})
    assert report.summary.row_count == 4 or "readable" in failures(report)


@pytest.mark.parametrize("saved", [csv, as_workbook])
@pytest.mark.parametrize(
    "below", [" / C,oops / D,-4 / E,5", "C, / D,halted / E,-4", " / C, / D,x / E,-4", " / C,"]
)
def test_a_bad_row_starts_no_table(saved, below):
    lines = f"k,v / A,1 / B,2 / {below}"
    rows = len([line for line in lines.split(" / ") if line]) - 1
    report = dqgate.check(saved(lines), suite(POSITIVE), read={"block": 1})
    assert report.summary.row_count == rows


@pytest.mark.parametrize("saved", [csv, as_workbook])
@pytest.mark.parametrize("years", ["2023,2024", "2024,2025"])
def test_tables_with_years_as_names(saved, years):
    lines = f"GDP / ,2023,2024 / AT,1.5,2.5 / BE,1.1,2.2 /  / CPI / ,{years} / AT,-7.5,-2.9"
    check = rule("range", column="2024", min=0)
    assert counts(judge(saved(lines), check, read={"block": 1})) == (0, 2)
    assert counts(judge(saved(lines), check, read={"block": 2})) == (1, 1)


def test_a_table_of_another_width_needs_no_blank_line():
    lines = "Statement,Field,Value / Statement,Title,Activity / Trades,k,qty,v / Trades,A,1,-3"
    assert counts(judge(lines, POSITIVE, read={"block": 2})) == (1, 1)


@pytest.mark.parametrize("saved", [csv, as_workbook])
@pytest.mark.parametrize("first", ["A,oops", "A,", "A,-1"])
def test_a_row_never_becomes_the_second_row_of_a_header(saved, first):
    data = saved(f"Title / k,v / {first} / B,2")
    report = dqgate.check(data, suite(POSITIVE), read={"header_rows": 2, "skip": 1})
    assert "--read header_rows=1" in report["readable"].message


def test_a_layout_setting_moves_no_sensitive_value():
    checks = suite(POSITIVE, columns={"k": {"sensitive": True}})
    book = workbook([["k", "v"], ["Ann Unseen", None], ["B", 2]], merged=["A2:B2"])
    for read in ({"header_rows": 2}, {"fill_merged": True}):
        report = dqgate.check(book, checks, read=read)
        assert "readable" in failures(report) and "Unseen" not in report.to_json()


@pytest.mark.parametrize("last", ["2026-02-1", "2026-02-13,d,oops"])
def test_a_damaged_row_in_place_of_the_trailer_is_reported(last):
    data = csv(f"{HEADER} / {ROWS} / {last}")
    report = dqgate.check(data, suite(POSITIVE), read={"skip_footer": 1})
    assert "look like data" in " ".join(report.notes)


def test_only_spark_may_leave_an_empty_file_without_a_header():
    read = {"header_rows": 0, "names": "[k, v]"}
    write("out/part-00000-a.csv", "")
    write("out/part-00001-a.csv", "A,1\nB,-1\n")
    assert counts(judge(Path("out"), POSITIVE, read=read)) == (1, 2)
    write("out/late.csv", "")
    assert "readable" in failures(dqgate.check("out", suite(POSITIVE), read=read))


@pytest.mark.parametrize(
    ("text", "names"),
    [("a,b,geo\t2023\nA,B,AT\t1.5", ["a,b,geo", "2023"]), ("a,\tb\nx,\t1", ["a", "b"])],
)
def test_tabs_beside_commas(cli, text, names):
    columns = json.loads(cli("profile", write("d.txt", text), "--json").out)["columns"]
    assert [column["name"] for column in columns] == names


def test_a_row_is_held_under_a_header_of_two_rows_in_a_workbook():
    book = as_workbook(LAYOUTS["two rows"][0])
    call = {"dataset": "d", "as_of": "2026-02-12", "publish_to": "lake", "hold_rows": 1}
    assert dqgate.Gate().run(book, suite(POSITIVE), read={"header_rows": 2}, **call).may_flow
    [published] = Path("lake").rglob("*.parquet")
    assert pq.read_table(published)["Quote v"].to_pylist() == ["1.5", "2.5"]


def test_backslashes_are_kept_unless_they_escape():
    rows = r'k,v / "27\"",1 / C:\temp,1 / "a\\",1 / "two\" / lines, \"x\"",-1'
    values = ['27"', r"C:\temp", "a\\", 'two"\nlines, "x"']
    checks = suite(POSITIVE, rule("allowed_values", column="k", values=values))
    for read in ({}, {"escape": "backslash"}, {"escape": "\\"}):
        assert failures(dqgate.check(csv(rows), checks, read=read)) == {"range": 1}
    assert "readable" in failures(dqgate.check(csv(rows), checks, read={"escape": '"'}))
    standard = rule("allowed_values", column="k", values=["C:\\"])
    assert counts(judge(r'k,v / "C:\",1', standard)) == (0, 1)


@pytest.mark.parametrize("by_ticker", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "frame"])
def test_yfinance_with_several_tickers(suffix, by_ticker):
    columns = pd.MultiIndex.from_product([["Close", "Open"], ["A", "B"]], names=["Price", "Ticker"])
    data = pd.DataFrame([[1, -1, 1, 1]], pd.DatetimeIndex(["2026-02-12"], name="Date"), columns)
    data = data.swaplevel(axis=1) if by_ticker else data
    if suffix != "frame":
        getattr(data, f"to_{suffix}")(f"d.{suffix}")
        data = Path(f"d.{suffix}")
    close = rule("range", column="B Close" if by_ticker else "Close B", min=0)
    report = dqgate.check(data, suite(close, rule("partition_matches")), as_of="2026-02-12")
    assert (report.summary.row_count, failures(report)) == (1, {"range": 1})
    assert judge(data, rule("range", column="close", min=0)).outcome == "error"


@pytest.mark.parametrize(("title", "gap"), [("Daily prices / ", ""), ("", " / ")])
def test_yfinance_under_a_title_or_with_empty_lines(title, gap):
    rows = f"{title}Price,Close,Open / {gap}Ticker,A,A / {gap}Date,, / 2026-02-12,-1,1"
    assert counts(judge(rows, rule("range", column="close", min=0))) == (1, 1)


def test_each_file_has_its_own_range_index_and_a_stale_one_is_ignored():
    Path("in").mkdir()
    for name, start in [("a", 10), ("b", 12)]:
        index = pd.RangeIndex(start, start + 6, 2, name="id")
        pd.DataFrame({"v": [1, 2, 3]}, index).to_parquet(f"in/{name}.parquet")
    assert counts(judge(Path("in"), rule("unique_key", key="id"))) == (2, 6)
    pq.write_table(pq.read_table("in/a.parquet").slice(1), "cut.parquet")
    assert judge(Path("cut.parquet"), rule("unique_key", key="id")).outcome == "error"


def test_an_unused_setting_is_noted():
    report = dqgate.check(write("d.json", '[{"v": 1}]'), suite(POSITIVE), read={"skip_footer": 1})
    assert "read.skip_footer is not used" in " ".join(report.notes)


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("skip_foter=1", "Did you mean 'skip_footer'?"),
        ("skip=x", "a whole number"),
        ("names=a,b", "needs header_rows"),
        ("escape=/", "write backslash"),
        ("currency=1", "write a sign"),
        ("trim", "NAME=VALUE"),
    ],
)
def test_a_wrong_flag_is_a_wrong_call(cli, flag, cause):
    code, _, err = cli("profile", csv("v / 1"), "--read", flag)
    assert (code, cause in err) == (2, True), err


def test_suggest_and_init_write_the_settings_that_they_were_given(cli):
    data = csv(f"{ROWS} / 3 rows")
    flags = ["--read", "header_rows=0", "--read", "names=day,k,v", "--read", "skip_footer=1"]
    assert cli("suggest", data, *flags, "--output", "s.yaml").code == 0
    assert cli("init", data, *flags, "--dataset", "d").code == 0
    for made in ("s.yaml", "dq/suites/d.yaml"):
        read = dqgate.Suite.load(made).to_dict()["read"]
        assert read == {"header_rows": 0, "names": ["day", "k", "v"], "skip_footer": 1}
        assert dqgate.check(data, made).status == "PASS"


def test_a_run_keeps_its_own_settings(cli):
    gate = dqgate.Gate()
    checks = suite(POSITIVE, rule("metric", sql="(SELECT count(*) FROM previous)", min=3))
    good = csv(f"{HEADER} / {ROWS.replace('-1.5', '1')}", "good.csv")
    assert gate.run(good, checks, dataset="d", as_of="2026-02-11").may_flow
    bad = csv(f"{HEADER} / {ROWS} / 3 rows")
    call = {"dataset": "d", "as_of": "2026-02-12", "read": {"skip_footer": 1}}
    run = gate.run(bad, checks, **call)
    assert failures(run.report) == {"range": 1}  # Yesterday's file has kept its last row.
    assert run.report.options["read"] == {"skip_footer": 1}
    assert "2026-02-11,b,-1.5" in cli("rows", run.gate_id).out
    assert cli("approve", run.gate_id, "--reason", "A refund.").code == 0
    assert gate.run(bad, checks, **call).may_flow
    assert not gate.run(bad, checks, **call | {"read": {"skip_footer": 2}}).may_flow
