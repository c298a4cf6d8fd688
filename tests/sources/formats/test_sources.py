"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import dqgate
from support import counts, csv, failures, judge, rule, suite, write

HEADER = ["name", "date", "close"]
ROWS = [["Müller €", date(2026, 2, 3), 1234.5], ["NA", date(2026, 2, 13), -0.25]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
PLAIN = json.loads(json.dumps(RECORDS, default=str))
CLEAN = "name,date,close\nMüller €,2026-02-03,1234.5\nNA,2026-02-13,-0.25\n"
TYPES = {"name": "text", "date": "date", "close": "number"}


def read(data, columns=TYPES, **options):
    """The typed rows, as the samples of a query that returns them all."""
    check = rule("query", sql=f"SELECT {', '.join(columns)} FROM data")
    report = dqgate.check(data, suite(check, columns=columns, read=options))
    assert list(failures(report)) == ["query"], str(report)
    return report["query"].details["samples"]


def refusal(data, **options):
    report = dqgate.check(data, suite(rule("row_count", min=0), columns=TYPES, read=options))
    assert report.status == "FAIL"
    return report["readable"].message


def dated(first, second):
    return CLEAN.replace("2026-02-03", first).replace("2026-02-13", second)


SAVED = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "pipes": CLEAN.replace(",", "|"),
    "decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "accountants' minus": CLEAN.replace("-0.25", "(0.25)"),
    "typographer's minus": CLEAN.replace("-0.25", "\N{MINUS SIGN}0.25"),
    "padded numbers": CLEAN.replace(",2026", ", 2026").replace(",1234.5", ", 1.2345e3 "),
    "header case": CLEAN.replace("name,date,close", "Name, DATE ,C_lose"),
    "title": 'Prices, as of today\n\n# a "note\n' + CLEAN,
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "rule under the header": CLEAN.replace("close\n", "close\n----------\n"),
    "blank rows": CLEAN.replace("\nNA", "\n\n,,\n  \nNA") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "day first": dated("03/02/2026", "13/02/2026"),
    "month first": dated("2/3/26", "2/13/26"),
    "dots": dated("3.2.2026", "13.02.2026"),
    "compact": dated("20260203", "20260213"),
    "slashes": dated("2026/02/03", "2026/2/13"),
    "month names": dated("03-Feb-26", '"February 13, 2026"'),
    "times": dated("2026-02-03T00:00:00+08:00", "2026-02-13 11:59 PM"),
}
AS_JSON = {
    "list": json.dumps(PLAIN, indent=1),
    "lines": "\n\n".join(map(json.dumps, PLAIN)),
    "envelope": json.dumps({"n": 2, "links": [{"next": None}], "data": {"rows": PLAIN}}),
    "arrays": json.dumps({name: [row[name] for row in PLAIN] for name in HEADER}),
}


@pytest.mark.parametrize("name", [*SAVED, *AS_JSON])
def test_saved_forms_give_the_clean_rows(name):
    assert read(write("data.txt", (SAVED | AS_JSON)[name])) == PLAIN


@pytest.mark.parametrize(
    "frame",
    [
        list,
        pd.DataFrame,
        lambda records: pd.DataFrame(records).set_index("date"),
        lambda records: pd.DataFrame(records).astype(
            {"name": "category", "date": "datetime64[ns]"}
        ),
        pl.DataFrame,
        lambda records: pl.LazyFrame(records).cast({"name": pl.Categorical}),
        pa.Table.from_pylist,
        lambda records: pa.Table.from_pylist(records).to_reader(),
        lambda records: pyarrow.dataset.dataset(pa.Table.from_pylist(records)),
    ],
)
def test_frames_give_the_clean_rows(frame):
    assert read(frame(RECORDS)) == PLAIN


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("data.xlsx")
    return "data.xlsx"


def test_workbooks():
    assert (
        read(workbook(Notes=[["read me"]], Data=[["Prices"], [], HEADER, ROWS[0], [], ROWS[1]]))
        == PLAIN
    )
    twice = workbook(May=[HEADER, ROWS[0]], June=[HEADER, ROWS[1]])
    assert "read.sheet" in refusal(twice)
    assert read(twice, sheet="June") == PLAIN[1:]


def test_text_cells_may_have_a_decimal_comma_but_never_rescale_number_cells():
    assert read(workbook(A=[["close"], ["1,5"], [2]]), {"close": "number"})[0] == {"close": 1.5}
    mixed = workbook(A=[["close"], ["1,5"], ["2,5"], [1.234]])
    report = dqgate.check(mixed, suite(rule("range", column="close", max=10)))
    assert failures(report) == {"valid_values": 2}


def test_a_workbook_keeps_text_after_many_numbers():
    data = workbook(Data=[["close"], *([[0.1234567890123]] * 1600), ["abc"]])
    report = dqgate.check(data, suite(rule("range", column="close", min=0.1234567890123)))
    assert failures(report) == {"valid_values": 1}


@pytest.mark.parametrize(
    ("content", "words", "option", "first_row"),
    [
        (
            "date\n01/02/2026\n",
            "read.date_format",
            {"date_format": "%m/%d/%Y"},
            {"date": "2026-01-02"},
        ),
        ("date\n13/02/2026\n02/13/2026\n", "others the month", None, None),
        ("close;x\n1.234;a\n", "read.decimal", {"decimal": ","}, {"close": 1234}),
        ('close,x\n"1,234",a\n', "read.decimal", {"thousands": ","}, {"close": 1234}),
        ("close;x\n" + "8,794;a\n" * 30 + "8.9;a\n", "read.decimal", None, None),
        ("Close,CLOSE\n1,2\n", "--column", None, None),
        ("close,close\n1,2\n", "Rename", None, None),
        (
            '{"a": [{"close": 1}], "b": [{"close": 2}]}',
            "read.records",
            {"records": "b"},
            {"close": 2},
        ),
        ("close,x\n1,2\n3,4,5\n", "line 3 has more fields", None, None),
        ("Title\n\nclose,x\n1,2\n3\n4\n", "line 5 has fewer fields", None, None),
        ("close,x\n1,2,3\n4,5,6\n", "line 2 has more fields", None, None),
        ('close,x\n1,"2\n3,4\n', "quote", None, None),
        ('Title\nclose,x\n1,"2\n3,4\n', "quote", None, None),
        ('[{"close": 1}, {"clo', "cut short", None, None),
        ('{"close": 1}\n{"close": 2,}\n', "line 2", None, None),
        ('[{"close": 1, "close": 2}]', "same key twice", None, None),
        ('[{"close": 1}, 5]', "record 2", None, None),
        ('{"close": [1, 2], "name": ["a"]}', "differ in length", None, None),
        ("<!DOCTYPE html><title>502 Bad Gateway</title>", "502 Bad Gateway", None, None),
        (bytes(range(256)), "binary", None, None),
        (b"close,x\n" + b"1,2\n" * 200 + b"\0\0\0", "NUL", None, None),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-6], "gzip", None, None),
        (b"PK\x03\x04 cut short", "workbook", None, None),
    ],
)
def test_what_cannot_be_read_says_why(content, words, option, first_row):
    data = write("data.txt", content)
    assert words in refusal(data)
    if option:
        assert read(data, {name: TYPES[name] for name in first_row}, **option) == [first_row]


def test_options_for_what_is_not_worked_out():
    data = write("data.txt", "name:x\nskip:me\nname:date:close\nŽ:2026|34:-999\n".encode("cp1250"))
    options = {"encoding": "cp1250", "delimiter": ":", "skip": 2, "date_format": "%Y|%j"}
    assert read(data, **options, missing=[-999]) == [
        {"name": "Ž", "date": "2026-02-03", "close": None}
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["é", "™©®…", "Ångström ±5°", "„Größe“", "€€"])
def test_short_odd_text_keeps_its_characters(name, encoding):
    data = write("data.csv", f"name,x\n{name},1\n".encode(encoding))
    assert read(data, {"name": "text"}) == [{"name": name}]


def test_a_windows_character_late_in_a_large_file():
    data = write("data.csv", b"name,x\n" + b"a,1\n" * 300_000 + "é,1\n".encode("cp1252"))
    result = judge(data, rule("allowed_values", column="name", values=["a"]))
    assert result.details["samples"] == [{"name": "é", "x": "1"}]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("integer", ["5.1037237E7", " 5 ", "+5", "5.0"], ["1.6", "1_000", "0x10", "1e-30", "1e30"]),
        ("number", ["1.", ".5", "-1e3"], ["inf", "1e999", "+-1", "1d", "$1", "5%"]),
        ("boolean", ["TRUE", "no", "1"], ["2", "maybe"]),
        (
            "date",
            ["2024-02-29", "2026-2-3"],
            ["2026-02-30", "2026", "today", "2026-02-03 x", "26-02-03"],
        ),
        ("timestamp", ["2026-02-03", "2026-02-03T09:30Z"], ["2026-02-03 25:00", "infinity"]),
    ],
)
def test_what_is_readable(kind, good, bad):
    checks = suite({"name": "valid_values"}, columns={"v": kind})
    assert dqgate.check([{"v": value} for value in good], checks).status == "PASS"
    assert failures(dqgate.check([{"v": v} for v in bad], checks)) == {"valid_values": len(bad)}


def test_timestamps_in_text_are_instants():
    rows = "t / 2026-02-03 09:30:15.5 / 2026-02-03T14:30:15.500Z / 2026-02-03 8:00:15.5 PM +05:30"
    settings = {"timezone": "America/New_York", "columns": {"t": "timestamp"}}
    assert counts(judge(rows, rule("unique_key", key="t"), settings)) == (2, 3)


@pytest.mark.parametrize("frame", [list, pd.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize(("zone", "violations"), [("UTC", 0), ("Europe/Zurich", 1)])
def test_a_stored_instant_has_its_date_in_the_suites_zone(frame, zone, violations):
    data = frame([{"date": datetime(2026, 2, 12, 23, 30, tzinfo=UTC)}])
    result = judge(data, rule("not_in_future"), {"timezone": zone}, as_of="2026-02-12")
    assert result.details["violations"] == violations


@pytest.mark.parametrize("values", [pa.array([0.1], pa.float32()), pa.array([Decimal("0.10")])])
def test_a_stored_value_at_its_limit_passes(values):
    assert judge(pa.table({"v": values}), rule("range", column="v", min=0.1, max=0.1)).passed


def test_columns_that_differ_only_in_case_stay_apart():
    data = pa.table({"a": [1, 1], "A": [1, None]})
    checks = rule("not_null", "lower", column="a"), rule("not_null", "upper", column="A")
    report = dqgate.check(data, suite(*checks, rule("condition", sql="A > 0")))
    assert (failures(report)["upper"], report["condition"].outcome) == (1, "error")
    assert report["lower"].passed


def test_a_nameless_header_cell_has_its_position():
    assert counts(judge(",close / 1,5 / 1,6", rule("unique_key", key="column0"))) == (1, 2)


def test_an_empty_line_in_one_column_is_a_missing_value():
    assert counts(judge(write("a.csv", "v\n1\n\n2\n\n\n"), rule("not_null", column="v"))) == (1, 3)


def test_outer_scalars_fill_in_for_absent_columns():
    body = {"name": "outer", "close": 9, "rows": [{"close": 1}, {"date": "2026-02-03"}]}
    assert read(write("data.json", json.dumps(body))) == [
        {"name": "outer", "date": None, "close": 1},
        {"name": "outer", "date": "2026-02-03", "close": None},
    ]


def parquet(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


@pytest.mark.parametrize("data", ["lake", "lake/*/*.parquet", "lake/**/*.parquet"])
def test_hive_partitions_become_columns(data):
    parquet("lake/name=a%2Fb/0.parquet", close=[1])
    parquet("lake/name=__HIVE_DEFAULT_PARTITION__/0.parquet", Close=[0.4])
    parquet("lake/name=c/0.parquet", close=[2])
    write("lake/_SUCCESS", ""), write("lake/.0.crc", "x")
    rows = read(data, {"name": "text", "close": "number"})
    assert {(row["name"], row["close"]) for row in rows} == {("a/b", 1), (None, 0.4), ("c", 2)}


def test_a_folder_does_not_replace_a_files_own_column():
    parquet("name=folder/0.parquet", name=["own"])
    assert read("name=folder", {"name": "text"}) == [{"name": "own"}]


def test_every_file_must_have_the_required_columns():
    csv("a,b / 1,2", "in/0.csv"), csv("b,a / 1,2", "in/1.csv"), parquet("in/2.parquet", a=[1])
    result = judge(Path("in"), rule("schema_required_columns", required=["a", "b"]))
    assert result.message == f"no column b in {Path('in/2.parquet')}"


def test_a_file_per_series():
    csv("close / 1", "AAA.csv"), csv("close / 2", "BBB.csv")
    columns = {"name": {"from_path": r"(\w+)\.csv"}, "close": "number"}
    assert read("*.csv", columns) == [{"name": "AAA", "close": 1}, {"name": "BBB", "close": 2}]


@pytest.mark.parametrize("stem", ["a[1]", "it's *", "日本 語"])
def test_awkward_paths(stem):
    parquet("a1.parquet", close=[9]), csv("close / 9", "a1.csv")
    parquet(f"{stem}.parquet", close=[1]), csv("close / 1", f"{stem}.csv")
    assert read([f"{stem}.parquet", f"{stem}.csv"], {"close": "number"}) == [{"close": 1}] * 2


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:4] + b"\xff" * 60 + b[64:]]
)
def test_damaged_parquet_is_unreadable(damage):
    (
        parquet("in/good.parquet", close=[1.5]),
        parquet("in/bad.parquet", close=[i / 3 for i in range(999)]),
    )
    write("in/bad.parquet", damage(Path("in/bad.parquet").read_bytes()))
    assert "bad.parquet" in refusal("in/bad.parquet")
    assert refusal("in")


def test_a_delta_table_is_not_read_as_a_folder():
    parquet("table/0.parquet", close=[1]), write("table/_delta_log/0.json", "{}")
    with pytest.raises(dqgate.UsageError, match="Delta"):
        dqgate.check("table", "eod_prices")
