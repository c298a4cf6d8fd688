"""Files as their publishers write them. A numbered test is one known case of its kind."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from packing import PACKERS
from support import counts, csv, failures, judge, rule, suite, write
from workbooks import workbook

YFINANCE = (
    "Price,Close,High,Low,Open,Volume / Ticker,ZZZ,ZZZ,ZZZ,ZZZ,ZZZ / Date,,,,,"
    " / 2026-02-10,10.5,11,10,10.2,100 / 2026-02-11,10.6,11,10,10.2,100"
    " / 2026-02-12,10.7,11,10,10.2,100"
)
WORLD_BANK = (
    '"Data Source","Some Indicators", /  / "Last Updated Date","2026-01-28", / '
    ' / "Country Name","Country Code","2023","2024", / "Aland","ALD","1.5","2.5",'
    ' / "Bland","BLD","3.5","", / "Cland","CLD","4.5","5.5",'
)
NOT_NEGATIVE = rule("range", column="v", min=0)


def parquet(name, **columns):
    pq.write_table(pa.table(columns), write(name, b""))
    return name


def profile(cli, *arguments):
    result = cli("profile", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)


def test_1_json_lines_of_one_line():
    line = '{"id":1,"total":-5,"items":[{"id":7,"total":2},{"id":8,"total":3}]}'
    result = judge(write("orders.jsonl", line), rule("range", column="total", min=0))
    assert counts(result) == (1, 1)


def test_2_the_length_of_a_json_list():
    records = [{"id": 1, "tags": ["a"]}, {"id": 2, "tags": []}]
    file = write("posts.jsonl", "\n".join(map(json.dumps, records)))
    for data in (file, records, pd.DataFrame(records), pl.DataFrame(records)):
        assert counts(judge(data, rule("condition", sql="len(tags) > 0"))) == (1, 2)
        assert counts(judge(data, rule("condition", sql="tags[1] = 'a'"))) == (0, 1)
    nested_number = write("n.jsonl", '{"a":{"q":5}}\n{"a":{"q":"5"}}')
    assert counts(judge(nested_number, rule("pattern", column="a", regex='."q": 5.'))) == (1, 2)


def test_3_a_column_that_one_file_lost():
    csv("symbol,volume / AAA,11", "batch/a.csv")
    batch = csv("symbol / BBB", "batch/b.csv").parent
    baseline = csv("symbol,volume / AAA,10 / BBB,20", "base.csv")
    result = judge(batch, rule("schema_drift"), baseline=baseline)
    assert result.details["removed_columns"] == ["volume"]


def test_4_cells_of_wide_spaces():
    data = "symbol,close / AAA,1 / \u00a0,2 / \u3000,3"
    assert counts(judge(data, rule("not_null", column="symbol"))) == (2, 3)


def test_5_a_formula_without_a_value():
    book = workbook([["qty", "v"], [1, "=A2*-1"], [2, 5]])
    assert "1 formula" in dqgate.check(book, suite(NOT_NEGATIVE))["readable"].message


def test_6_uncommitted_files_of_spark():
    parquet("out/part-00000.parquet", id=[1, 2])
    parquet("out/_temporary/0/task_01/part-00001.parquet", id=[3, 4])
    report = dqgate.check("out/**/*.parquet", suite(rule("row_count", min=4)))
    assert (report.status, report.summary.row_count) == ("FAIL", 2)


@pytest.mark.parametrize("within", ["0", "0.001"])
def test_7_long_amounts_that_differ(within):
    check = rule("reconcile", to="books", key="account", columns=["amount"], within=within)
    amounts = [Decimal("1234567890123456.79"), Decimal("10.50")]
    as_text = csv("account,amount / A,1234567890123456.79 / B,10.5", "ref.csv")
    for books in (as_text, parquet("ref.parquet", account=["A", "B"], amount=amounts)):
        data = "account,amount / A,1234567890123456.78 / B,10.50"
        assert judge(data, check, ref={"books": books}).details["different"] == 1


def test_8_no_header():
    data = csv("202601,  1.25, -0.40 / 202602,  1.35, -0.10 / 202603,  1.45,  0.20")
    checks = suite(NOT_NEGATIVE)
    assert "--read header_rows=0" in dqgate.check(data, checks)["readable"].message
    read = {"header_rows": 0, "names": ["month", "market", "v"]}
    assert counts(judge(data, NOT_NEGATIVE, {"read": read})) == (2, 3)


def test_9_three_titles(cli):
    titles = "Statement of account / Made for a customer / All amounts in euro"
    data = csv(f"{titles} / time,party,amount / 09:00,A,1 / 09:10,B,2 / 09:20,C,3")
    found = profile(cli, data)
    assert (found["row_count"], len(found["columns"])) == (3, 3)


@pytest.mark.parametrize("form", ["csv", "frame", "parquet", "gated frame"])
def test_10_yfinance(form):
    data = csv(YFINANCE)
    if form != "csv":
        data = pd.read_csv(data, header=[0, 1], index_col=0, parse_dates=True)
        assert data.columns.names == ["Price", "Ticker"] and data.index.name == "Date"
    if form == "parquet":
        data.to_parquet("d.parquet")
        data = "d.parquet"
    options = {"constant": {"symbol": "ZZZ"}, "as_of": "2026-02-12"}
    if form == "gated frame":
        report = dqgate.Gate().run(data, "eod_history", dataset="zzz", **options).report
    else:
        report = dqgate.check(data, "eod_history", **options)
    assert (report.status, report.summary.row_count) == ("PASS", 3)


def test_11_a_merged_title():
    rows = [[], [], ["Inflation"] * 4, [], ["No", "Period", "Inflation"]]
    rows += [[1, "January 2026", 2.5], [2, "February 2026", 2.6], [3, "March 2026", 2.4]]
    checks = suite(rule("unique_key", key="Period"), rule("not_null", column="Inflation"))
    report = dqgate.check(workbook(rows), checks)
    assert (report.status, report.summary.row_count) == ("PASS", 3)


def test_12_a_world_bank_download(cli):
    found = profile(cli, csv(WORLD_BANK))
    missing = {column["name"]: column["missing"] for column in found["columns"]}
    assert (found["row_count"], missing["2024"]) == (3, 1)
    assert cli("suggest", "data.csv", "--output", "s.yaml").code == 0
    assert dqgate.check("data.csv", "s.yaml").status == "PASS"


def test_13_gbk(cli):
    text = "日期,名称,收盘价\n2026-02-10,示例股份,10.5\n2026-02-11,示例股份,-1\n"
    data = write("d.csv", text.encode("gbk"))
    check = rule("range", column="收盘价", min=0)
    assert "--read encoding=gbk" in judge(data, check).message
    required = rule("schema_required_columns", required=["收盘价"])
    assert "--read encoding=gbk" in judge(data, required).message
    assert "read.encoding" in " ".join(profile(cli, data)["notes"])
    assert counts(judge(data, check, read={"encoding": "gbk"})) == (1, 2)


def test_14_the_escape_of_spark():
    rows = r'id,name,v / 1,"27\" screen",199 / 2,"say \"hi\", then go",-2 / 3,cable,5'
    folder = csv(rows, "out/part-00000-c000.csv").parent
    names = rule("allowed_values", column="name", values=['27" screen', 'say "hi", then go'])
    report = dqgate.check(folder, suite(NOT_NEGATIVE, names))
    assert (report.summary.row_count, failures(report)) == (3, {"range": 1, "allowed_values": 1})


def test_15_an_index_that_is_stored_as_a_range():
    frame = pd.DataFrame({"v": [5, 6, 7]}, index=pd.RangeIndex(1, 4, name="id"))
    frame.to_parquet("d.parquet")
    assert pq.read_schema("d.parquet").names == ["v"]
    checks = suite(rule("unique_key", key="id"), rule("range", column="id", max=2))
    assert failures(dqgate.check("d.parquet", checks)) == {"range": 1}


@pytest.mark.parametrize(("now", "minutes"), [("05:45", 5), ("06:15", 35), ("06:45", 5)])
def test_16_freshness_in_the_repeated_hour(now, minutes):
    data = "ts / 2025-11-02 00:50:00 / 2025-11-02 01:20:00 / 2025-11-02 01:40:00"
    check = rule("freshness", column="ts", max_age="30m")
    result = judge(data, check, {"timezone": "America/New_York"}, now=f"2025-11-02T{now}:00Z")
    assert result.details["age_hours"] * 60 == pytest.approx(minutes)
    assert result.passed is (minutes <= 30)


def test_17_nanosecond_keys():
    data = "ts,price / 2026-02-12 10:00:00.000000100,1 / 2026-02-12 10:00:00.000000200,2"
    assert counts(judge(data, rule("unique_key", key="ts"))) == (0, 2)


@pytest.mark.parametrize(("text", "different"), [("0.3", 0), ("0.3000001", 1)])
def test_18_float32_and_its_text(text, different):
    data = parquet("d.parquet", k=[1, 2], v=pa.array([0.1, 0.3], pa.float32()))
    check = rule("reconcile", to="src", key="k", columns=["v"])
    report = dqgate.check(data, suite(check), ref={"src": csv(f"k,v / 1,0.1 / 2,{text}")})
    assert report["reconcile"].details["different"] == different


@pytest.mark.parametrize("read", [{"thousands": ",", "decimal": "."}, {}])
def test_19_indian_digit_groups(read):
    data = csv('k,v / a,"1,23,456.50" / b,"12,34,567.00" / c,5.25')
    report = dqgate.check(data, suite(rule("range", column="v", max=1000000), read=read))
    assert failures(report) == {"range": 1}


@pytest.mark.parametrize("suffix", PACKERS)
def test_20_packed_files(suffix):
    data = write(f"d.csv.{suffix}", PACKERS[suffix](b"symbol,close\nAAA,1\nBBB,\n"))
    assert counts(judge(data, rule("not_null", column="close"))) == (1, 2)


@pytest.mark.filterwarnings("ignore:.epoch. date format")
def test_21_epochs():
    check = rule("freshness", column="ts", max_age="2h")
    now = "2026-02-12T12:00:00Z"
    data = csv("ts / 1770890400 / 1770894000")
    assert "epoch: s" in dqgate.check(data, suite(check), now=now)["valid_values"].message
    frame = pd.DataFrame({"ts": pd.to_datetime(["2026-02-12 10:00", "2026-02-12 11:00"])})
    of_pandas = write("d.json", frame.to_json(orient="records", date_format="epoch"))
    for file, unit in [(data, "s"), (of_pandas, "ms")]:
        settings = {"columns": {"ts": {"type": "timestamp", "epoch": unit}}}
        result = judge(file, check, settings, now=now)
        assert (result.outcome, result.details["age_hours"]) == ("passed", 1)


def test_22_a_path_as_a_column():
    records = [{"addr": {"city": "X"}}, {"addr": {"city": None}}, {"addr": None}]
    data = write("d.jsonl", "\n".join(map(json.dumps, records)))
    assert counts(judge(data, rule("not_null", column="addr.city"))) == (2, 3)
    renamed = {"columns": {"city": {"from": "addr.city"}}}
    assert counts(judge(data, rule("not_null", column="city"), renamed)) == (2, 3)
    assert counts(judge(data, rule("condition", sql="addr.city = 'Y'"))) == (1, 1)


@pytest.mark.parametrize("column", ["bid", "Price bid"])
def test_23_a_header_of_two_rows(column):
    rows = [["sym", "Price", None], [None, "bid", "ask"], ["A", 1, 2], ["B", -1, 3]]
    book = workbook(rows, merged=["A1:A2", "B1:C1"])
    checks = [rule("range", column=column, min=0), rule("not_null", column="sym")]
    report = dqgate.check(book, suite(*checks, read={"header_rows": 2}))
    assert (report.summary.row_count, failures(report)) == (2, {"range": 1})
    assert "--read header_rows=2" in " ".join(dqgate.check(book, suite(*checks)).notes)


def test_24_merged_cells():
    book = workbook([["region", "v"], ["EU", 1], [None, 2], [None, 3]], merged=["A2:A3"])
    check = rule("not_null", column="region")
    assert counts(judge(book, check, {"read": {"fill_merged": True}})) == (1, 3)
    report = dqgate.check(book, suite(check))
    assert failures(report) == {"not_null": 2}
    assert "--read fill_merged=true" in " ".join(report.notes)


def test_38_padded_text():
    data = csv("Symbol, Series,v / AAA, EQ,10")
    check = rule("range", column="v", max=1, options={"where": "Series = 'EQ'"})
    assert counts(judge(data, check, {"read": {"trim": True}})) == (1, 1)
    assert "--read trim=true" in " ".join(dqgate.check(data, suite(check)).notes)


@pytest.mark.parametrize("notes", [["Unit,Percent"], ["Unit,Percent", "Multiplier,One"]])
def test_39_and_42_notes_under_the_header(notes):
    data = csv(" / ".join(["date,v", *notes, "2026-02-10,1", "2026-02-11,-1", "2026-02-12,2"]))
    advice = f"--read skip_after_header={len(notes)}"
    assert advice in " ".join(dqgate.check(data, suite(NOT_NEGATIVE)).notes)
    report = dqgate.check(data, suite(NOT_NEGATIVE), read={"skip_after_header": len(notes)})
    assert (report.summary.row_count, failures(report)) == (3, {"range": 1})


def test_40_a_trailer():
    data = csv("k,name,v / a,x,1 / b,y,-1 / 2 rows")
    assert "--read skip_footer=1" in dqgate.check(data, suite(NOT_NEGATIVE))["readable"].message
    assert counts(judge(data, NOT_NEGATIVE, {"read": {"skip_footer": 1}})) == (1, 2)


def test_41_a_second_table():
    monthly = "Made from a database. /  / ,v,w / 202601, 1.5, 2.5 / 202602,-1.5, 2.5"
    yearly = " Annual figures  / ,v,w / 2024, 7.5, 8.5 / 2025, 1.5, 2.5 / 2026, 1.5, 2.5"
    data = csv(f"{monthly} /  / {yearly} /  / Copyright 2026")
    assert "--read block=1" in dqgate.check(data, suite(NOT_NEGATIVE))["readable"].message
    assert counts(judge(data, NOT_NEGATIVE, {"read": {"block": 1}})) == (1, 2)
    assert counts(judge(data, NOT_NEGATIVE, {"read": {"block": 2}})) == (0, 3)


def test_43_currency_signs():
    data = csv('k,v / a,-$694.48 / b,"$1,200.00" / c,($5.00)')
    assert "--read currency='$'" in dqgate.check(data, suite(NOT_NEGATIVE))["valid_values"].message
    values = rule("allowed_values", column="v", values=[-694.48, 1200, -5])
    report = dqgate.check(data, suite(NOT_NEGATIVE, values, read={"currency": "$"}))
    assert failures(report) == {"range": 2}


def test_cents_add_up_as_decimals():
    data = "net,tax,gross / 0.10,0.20,0.30 / 0.10,0.20,0.31"
    columns = dict.fromkeys(["net", "tax", "gross"], "decimal")
    result = judge(data, rule("condition", sql="net + tax = gross"), {"columns": columns})
    assert counts(result) == (1, 2)


def test_midnight_in_tokyo_needs_the_zone():
    data = parquet("d.parquet", date=[datetime(2026, 2, 11, 15, tzinfo=UTC)])
    for settings, status in [({}, "FAIL"), ({"timezone": "Asia/Tokyo"}, "PASS")]:
        checks = suite(rule("partition_matches"), **settings)
        assert dqgate.check(data, checks, as_of="2026-02-12").status == status


@pytest.mark.parametrize(
    ("written", "settings"),
    [
        (
            '"Thu, 12 Feb 2026 06:00:00 -0500"',
            {"read": {"date_format": "%a, %d %b %Y %H:%M:%S %z"}},
        ),
        (
            "2026-02-12 06:00 EST",
            {"read": {"date_format": "%Y-%m-%d %H:%M EST"}, "timezone": "America/New_York"},
        ),
        ("46065.458333333336", {"columns": {"ts": {"type": "timestamp", "epoch": "excel"}}}),
    ],
)
def test_other_spellings_of_a_time(written, settings):
    check = rule("freshness", column="ts", max_age="2h")
    result = judge(f"k,ts / a,{written}", check, settings, now="2026-02-12T12:00:00Z")
    assert result.details["age_hours"] == 1
