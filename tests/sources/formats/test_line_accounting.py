"""Each line of a file is a row, a header, blank, or reported as left out."""

import csv as csv_module
import io
import json
import random
import re
import zipfile

import openpyxl
import pytest

import dqgate
from dqgate.sources.formats.delimited.reading import DelimitedFiles
from dqgate.sources.formats.excel import sheet_rows
from dqgate.sources.formats.json import reading
from support import THOROUGH, counts, csv, judge, rule, suite, write

ROWS = rule("row_count", min=0)
NOT_NEGATIVE = rule("range", column="v", min=0)


def sheets(name="data.xlsx", **rows_by_sheet):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in rows_by_sheet.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


@pytest.fixture(params=["csv", "xlsx"])
def saved(request):
    """Saves rows that are separated by ` / ` as CSV or as a workbook."""

    def as_workbook(text):
        rows = csv_module.reader(text.split(" / "))
        return sheets(A=[[int(c) if re.fullmatch(r"-?\d+", c) else c for c in r] for r in rows])

    return csv if request.param == "csv" else as_workbook


def refusal(data, *checks, **settings):
    report = dqgate.check(data, suite(*checks, **settings))
    assert report.status == "FAIL", str(report)
    return report["readable"].message


def rows_and_notes(data, *checks, **settings):
    report = dqgate.check(data, suite(ROWS, *checks, **settings))
    assert "readable" not in [check.name for check in report.failures], str(report)
    return report.summary.row_count, "; ".join(report.notes)


@pytest.mark.parametrize(
    "content",
    [
        "k,v\n1,1\n2,-1\n3,1\n",
        "k,v\r\n1,1\r\n\r\n2,-1\r\n,\r\n3,1",
        'Title\nk,v\n"a\n\nb",1\n2,-1\n',
        "v\n1\n-1\n\n3\n",
        "k,v\né,1\n2,-1\n".encode("utf-16"),
    ],
)
def test_a_line_that_the_csv_parser_loses_fails_the_file(monkeypatch, content):
    load = DelimitedFiles._load

    def load_and_lose_a_row(self, files):
        load(self, files)
        part = files[0].part
        self.reader.engine.execute(
            f"DELETE FROM {part.relation} WHERE {part.fields[-1].sql} = '-1'"
        )

    monkeypatch.setattr(DelimitedFiles, "_load", load_and_lose_a_row)
    csv("k,v / 1,1", "in/a.csv"), write("in/b.csv", content)
    assert "b.csv: not all of it is accounted for" in refusal("in", NOT_NEGATIVE)


def test_an_empty_line_that_is_lost_from_one_column_fails_the_file(monkeypatch):
    load = DelimitedFiles._load

    def load_and_lose_empty_lines(self, files):
        load(self, files)
        self.reader.engine.execute(f"DELETE FROM {files[0].part.relation} WHERE c0 IS NULL")

    monkeypatch.setattr(DelimitedFiles, "_load", load_and_lose_empty_lines)
    assert "accounted for" in refusal(csv("v / 1 /  / 2"), rule("not_null", column="v"))


def test_a_line_that_the_json_parser_loses_fails_the_file(monkeypatch):
    documents = reading.read_documents
    monkeypatch.setattr(
        reading, "read_documents", lambda stream: (d for d in documents(stream) if d["v"] != "-1")
    )
    data = write("a.jsonl", '{"v": 1}\n\n{"v": -1}\n{"v": 2}\n')
    assert "it has 3 lines, but 2 rows" in refusal(data, NOT_NEGATIVE)


def test_a_row_that_the_workbook_parser_loses_fails_the_file(monkeypatch):
    as_text = sheet_rows.as_text
    monkeypatch.setattr(sheet_rows, "as_text", lambda rows, reader: as_text(rows[:-1], reader))
    assert "a value in row 3" in refusal(sheets(A=[["v"], [1], [-1]]), NOT_NEGATIVE)


CELLS = [
    "a",
    "b c",
    "",
    " ",
    'say "x"',
    "x,y;z",
    "1\n2",
    "\n",
    "1\r\n\r\n2",
    "é\u2028",
    "#",
    "\x0b",
]
TITLES = ["Daily report", "# made by: a, b, c", "Prices, as of today", "Source: the exchange", ""]


def random_file(chance, name):
    """Returns the ids of its rows, and the number of lines above its header."""
    delimiter, end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
    titles = chance.sample(TITLES, chance.choice([0, 0, 1, 4]))
    lines, ids = [*titles, delimiter.join(["id", "text", "more"])], []
    for number in range(chance.randrange(6)):
        lines += chance.sample(["", " ", delimiter * 2, delimiter], chance.choice([0, 0, 1, 2]))
        ids.append(f"{name}{number}")
        row = io.StringIO()
        csv_module.writer(row, delimiter=delimiter).writerow([ids[-1], *chance.sample(CELLS, 2)])
        lines.append(row.getvalue().removesuffix("\r\n"))
    text = end.join(lines) + end * chance.randrange(3)
    write(f"in/{name}.csv", text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])))
    return ids, len(titles)


@pytest.mark.parametrize("seed", range(300 if THOROUGH else 8))
def test_every_line_is_a_row_or_reported_whatever_the_neighbours(seed):
    chance = random.Random(seed)
    written = {name: random_file(chance, name) for name in "abcdef"}
    files = chance.sample([f"in/{name}.csv" for name in written], len(written))
    ids = [one for own, _ in written.values() for one in own]
    checks = rule("unique_key", key="id"), rule("allowed_values", column="id", values=ids)
    report = dqgate.check(files, suite(*checks))
    assert (report.status, report.summary.row_count) == ("PASS", len(ids)), str(report)
    for name, (_, titles) in written.items():
        about_it = "; ".join(note for note in report.notes if f"{name}.csv" in note)
        assert re.findall(r"(\d+) lines? above it left out", about_it) == [str(titles)][:titles]


DATA_ABOVE_A_HEADER = [
    "k,v / 1,-1 / 2,-1 / k,v,w / 3,1,1",
    "k,v / 1,-1 /  / k,v,w / 3,1,1",
    "k,v / a,bad / b,bad /  / k,v,w / c,ok,ok",
    "a,bad / b,bad /  / k,v,w / c,ok,ok",
    "a,bad /  / k,v,w / c,ok,ok",
    "a,-1 /  / k,v,w / c,1,1",
    "1,-1 / k,v,w / 3,1,1",
    "v / -1 / k,v,w / 3,1,1",
    "v / very bad / k,v,w / 3,ok,1",
    "-1 /  / k,v,w / 3,1,1",
    "code / AAA / BBB /  / k,v,w / CCC,1,1",
    "k;v / 1;-1 / k,v,w / 3,1,1",
    "Title / k,v / 1,-1 /  / k,v,w / 3,1,1",
    "x,y / 1,-1 /  / v,w / 1,1",
    "name,city / ann,paris /  / k,v,w / 1,1,1",
    "#1001,-1 /  / k,v,w / #1002,1,1",
]


@pytest.mark.parametrize("rows", DATA_ABOVE_A_HEADER)
def test_lines_that_may_be_data_are_not_taken_for_titles(saved, rows):
    checks = rule("not_null", "v", column="v"), rule("not_null", "w", column="w")
    assert "read.skip" in refusal(saved(rows), *checks)


@pytest.mark.parametrize("rows", DATA_ABOVE_A_HEADER)
def test_without_column_names_such_lines_are_refused_or_read(saved, rows):
    report = dqgate.check(saved(rows), suite(ROWS))
    if report.passed:
        assert report.summary.row_count == len([row for row in rows.split(" / ") if row]) - 1
    else:
        assert "read.skip" in report["readable"].message


def test_a_file_with_rows_above_a_second_header_is_not_published(cli):
    checks = write("s.yaml", json.dumps(suite(NOT_NEGATIVE, rule("not_null", column="w"))))
    options = "--dataset", "d", "--as-of", "2026-02-12", "--publish-to", "lake"
    data = csv(DATA_ABOVE_A_HEADER[0])
    assert cli("run", data, "--suite", checks, *options).code == 1
    assert not list(data.parent.glob("lake/**/*.csv"))


@pytest.mark.parametrize(
    "titles",
    [
        "Payments",
        "Payments / Confidential",
        "Monthly payments / Some Bank plc / For internal use",
        "Monthly payments / All parties / In euro / 2026-02-12 / Not audited",
        "Account:,123 / Holder:,Ann Lee",
        "Account,123 / Currency,EUR / Holder,Ann Lee / ",
        "Data Source,Some Indicators, /  / Last Updated Date,2026-01-28, / ",
        "Payments,Payments,Payments,Payments / ",
        "# one, two / # three",
        "When,,How much",
        "Kontonummer,12345 / Inhaber,Ann / ",
        "Symbol,AAPL / Exchange,NASDAQ / Currency,USD / ",
    ],
)
@pytest.mark.parametrize("checks", [[], [rule("not_null", column="amount")]])
def test_titles_are_left_out_and_counted_whatever_the_suite(saved, titles, checks):
    data = saved(f"{titles} / time,party,amount / 09:00,A,1 / 10:00,B,2 / 11:00,C,3")
    rows, notes = rows_and_notes(data, *checks)
    assert rows == 3
    assert re.search(rf": {len(titles.split(' / '))} (line|row)s? above it left out", notes)


@pytest.mark.parametrize("rows", ["Name / Lee, Ann / Ray, Bob", "name / a,b / c,d"])
def test_one_column_with_commas_does_not_lose_its_first_value(rows):
    assert "read.skip" in refusal(csv(rows), ROWS)
    assert rows_and_notes(csv(rows), rule("not_null", column="name")) == (2, "")


def test_profile_finds_the_table_under_three_titles(cli):
    data = csv("Monthly payments / Some Bank / In euro / time,party,amount / 1,A,1 / 2,B,2 / 3,C,3")
    columns = json.loads(cli("profile", data, "--json").out)["columns"]
    assert [column["name"] for column in columns] == ["time", "party", "amount"]


@pytest.mark.parametrize("titles", [51, 400])
def test_too_many_titles_do_not_make_one_column(titles):
    data = csv(" / ".join(["a long note"] * titles + ["k;v"] + ["1;2"] * 500))
    assert "read.skip" in refusal(data, ROWS)
    assert rows_and_notes(data, read={"skip": titles})[0] == 500


def test_a_table_far_below_blank_lines_is_read(saved):
    assert rows_and_notes(saved(" / " * 200 + "k,v / 1,1"))[0] == 1


def test_lines_that_read_skip_leaves_out_are_reported(saved):
    rows, notes = rows_and_notes(saved(DATA_ABOVE_A_HEADER[0]), read={"skip": 3})
    assert rows == 1
    assert re.search("by read.skip: 3 (lines|rows) above it left out", notes)


def test_read_skip_cannot_leave_out_a_whole_file(saved):
    assert "read.skip is 5" in refusal(saved("k,v / 1,-1"), ROWS, read={"skip": 5})


def test_a_dashed_rule_is_reported():
    assert rows_and_notes(csv("k,v / ---,--- / 1,1")) == (1, "the dashed rule on line 2 left out")


@pytest.mark.parametrize(
    "rows",
    [
        "202601,  1.25, -0.40,  0.31 / 202602,  1.5, -0.1,  0.3 / 202603,  1.1, 0.40,  0.32",
        "AAA,10 / BBB,20",
        "Prices / AAA,2026-02-12,1.5 / BBB,2026-02-12,2.5",
        "ann,ann@example.org / bob,bob@example.org",
        "ann,123-45-6789 / bob,987-65-4321",
        "2023,x / 2024,y",
        "5 / 6",
    ],
)
def test_a_table_without_a_header_is_refused(saved, rows):
    assert "looks like data" in refusal(saved(rows), ROWS)


def test_the_refusal_of_a_first_row_keeps_its_cells_from_a_sensitive_suite():
    checks = suite(ROWS, columns={"ssn": {"sensitive": True}})
    report = dqgate.check(csv("ann,123-45-6789 / bob,987-65-4321"), checks)
    assert "looks like data" in report["readable"].message
    assert "6789" not in json.dumps(report.to_dict())


@pytest.mark.parametrize(
    "header", ["Country Name,2023,2024", "country,total,2024", "country,1/22/20,1/23/20"]
)
def test_years_and_dates_can_be_names(saved, header):
    assert rows_and_notes(saved(f"{header} / A,1.5,2 / B,3,4")) == (2, "")


@pytest.mark.parametrize(
    ("header", "settings"),
    [("0,1,2", {}), ("5,10,30", {"read": {"skip": 0}}), ("5,10,30", {"columns": {"5": "integer"}})],
)
def test_a_header_of_numbers_is_read_with_a_note(saved, header, settings):
    rows, notes = rows_and_notes(saved(f"{header} / 7,8,9 / 4,5,6"), **settings)
    assert (rows, "though it looks like data" in notes) == (2, True)


@pytest.mark.parametrize(
    "rows",
    [
        ",name / r1,ann / r2,bob",
        "date,source, / x,y,z / p,q,r",
        "first name, last name / ann,lee / bob,ray",
        "id,tags / 1,a;b;c / 2,d;e;f",
        "name,v /  / a,abc / b,1",
    ],
)
def test_a_plain_first_line_stays_the_header(saved, rows):
    count, notes = rows_and_notes(saved(rows))
    assert (count, "above it" in notes) == (2, False)


def test_another_sheet_with_the_same_table_is_refused():
    data = sheets(May=[["k", "v"], [1, -1]], June=[["k", "v", "w"], [2, 1, 1]])
    assert "read.sheet" in refusal(data, NOT_NEGATIVE, rule("not_null", column="w"))


def test_other_sheets_are_named():
    data = sheets(Prices=[["k", "v"], [1, 1]], Names=[["k", "name"], [1, "a"]])
    notes = rows_and_notes(data, NOT_NEGATIVE, rule("not_null", column="k"))[1]
    assert notes == "read the sheet Prices, and not Names"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["k", "v"], [1, 1], ["#REF!", "#DIV/0!"], [2, 2], ["#N/A", "#N/A"]], (2, 4)),
        ([["v"], [1], [], [2]], (1, 3)),
    ],
)
def test_rows_of_missing_values_in_a_sheet_are_rows(rows, expected):
    assert (
        counts(judge(write("x", "").with_name(sheets(A=rows)), rule("not_null", column="v")))
        == expected
    )


def with_cell(xml):
    """A workbook with the rows `qty,v`, `1,B2` and `2,5`, in which B2 is this XML."""
    with zipfile.ZipFile(sheets(A=[["qty", "v"], [1, 777], [2, 5]])) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    parts[sheet], changes = re.subn('<c r="B2".*?</c>', xml, parts[sheet])
    assert changes == 1
    with zipfile.ZipFile(changed := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return write("data.xlsx", changed.getvalue())


@pytest.mark.parametrize("result", ["<v/>", "", "<v>0</v>"], ids=["openpyxl", "none", "XlsxWriter"])
def test_a_formula_that_was_never_computed_is_no_empty_cell(result):
    data = with_cell(f'<c r="B2"><f>A2*-1</f>{result}</c>')
    assert "1 formula with no computed value (B2)" in refusal(data, NOT_NEGATIVE)
    rows, notes = rows_and_notes(data, rule("not_null", column="qty"))
    assert (rows, notes) == (2, "1 formula with no computed value (B2) read as missing")


def test_a_last_row_of_formulas_is_seen():
    assert "(A3)" in refusal(sheets(A=[["v"], [1], ["=A2*-1"]]), NOT_NEGATIVE)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('<c r="B2"><f>A2*-1</f><v>-1</v></c>', (1, 2)),
        ('<c r="B2" t="str"><f>""</f><v></v></c>', (0, 1)),
    ],
)
def test_a_computed_formula_is_its_result(cell, expected):
    assert counts(judge(with_cell(cell), NOT_NEGATIVE)) == expected


@pytest.mark.parametrize(
    ("stored", "read"),
    [
        ("1770000000000000101", "1770000000000000101"),
        ("-1234567890123456.78", "-1234567890123456.78"),
        ("0.10000000000000001", "0.1"),
    ],
)
def test_a_number_in_a_sheet_keeps_its_digits(stored, read):
    check = rule("allowed_values", column="v", values=["5"])
    result = judge(with_cell(f'<c r="B2"><v>{stored}</v></c>'), check, {"columns": {"v": "text"}})
    assert result.details["samples"][0]["v"] == read


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_second_header_is_reported(mark):
    report = dqgate.check(csv(f"city,name / Oslo,ann / {mark}city,name / Bern,bob"), suite(ROWS))
    assert "1 row has the header's names as values" in "".join(report.notes)
    shifted = csv(f"city,name / Oslo,ann / {mark}name,city / bob,Bern")
    assert "a second header has the columns in another order" in refusal(shifted, ROWS)
    assert dqgate.check(shifted, suite(ROWS, read={"skip": 0})).summary.row_count == 3
