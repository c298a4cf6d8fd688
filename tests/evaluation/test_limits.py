"""What is past a limit is refused, and what a run may take is held to."""

import gzip
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.engines.resources import Resources
from dqgate.gate.evidence.contract import read_contract
from dqgate.sources import limits
from dqgate.sources.formats.excel import size as workbook_size
from dqgate.sources.formats.packed import unpacking
from dqgate.suite import document
from support import csv, rule, suite, write

PRESENT = suite(rule("not_null", column="a"))


def test_the_engine_takes_what_the_environment_allows(monkeypatch):
    monkeypatch.setenv("DQGATE_THREADS", "3")
    monkeypatch.setenv("DQGATE_MEMORY_LIMIT", "300MB")
    with DuckEngine("UTC") as engine:
        assert engine.fetch("SELECT current_setting('threads')").rows == [(3,)]
        with pytest.raises(dqgate.RunError, match="--memory-limit"):
            engine.fetch("SELECT len(list(range)) FROM range(100000000)")
    assert Resources.of("2GiB", 1) == Resources(2 * 2**30, 1)


@pytest.mark.parametrize(
    "flags", [("--threads", 0), ("--memory-limit", "10MB"), ("--memory-limit", "2")]
)
def test_a_senseless_allowance_is_a_wrong_call(cli, flags):
    code, _, err = cli("check", csv("a / 1"), "--suite", "eod_prices", *flags)
    assert (code, flags[0] in err) == (2, True)


def test_gzip_that_expands_too_far_fails(monkeypatch):
    file = write("a.csv.gz", gzip.compress(b"a\n" + b"1\n" * 1_000_000))
    monkeypatch.setattr(unpacking, "ANY_UNPACKED", 1_000_000)
    assert "expands" in dqgate.check(file, PRESENT)["readable"].message


def test_a_workbook_that_expands_too_far_fails(monkeypatch):
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 2_000)
    monkeypatch.setattr(workbook_size, "MOST_UNPACKED", 1_000)
    assert "expands" in dqgate.check("a.xlsx", PRESENT)["readable"].message


def refusal(data):
    return dqgate.check(data, PRESENT)["readable"].message


def sheet(cells, shared=""):
    """A workbook whose sheet has this XML."""
    openpyxl.Workbook().save("a.xlsx")
    with zipfile.ZipFile("a.xlsx") as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    header = '<row><c t="inlineStr"><is><t>a</t></is></c></row><row><c><v>1</v></c></row>'
    parts["xl/worksheets/sheet1.xml"] = (
        f"<worksheet><sheetData>{header}{cells}</sheetData></worksheet>"
    )
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{shared}</t></si></sst>"
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return "a.xlsx"


@pytest.mark.parametrize(
    "cells",
    [
        '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>',
        '<row r="1048576">' + "<c/>" * 16_383 + "<c><v>1</v></c></row>",
    ],
    ids=["named", "counted"],
)
def test_a_sheet_with_a_far_cell_fails(cells):
    assert "reaches row 1,048,576 and column 16,384" in refusal(sheet(cells))


def test_a_far_cell_with_only_a_style_is_no_matter():
    assert dqgate.check(sheet('<row><c r="XFD1048576" s="0"/></row>'), PRESENT).passed


def test_a_cell_cannot_hide_another():
    assert "out of order" in refusal(sheet('<row><c r="A2"><v>2</v></c></row>'))


def test_a_shared_text_counts_wherever_it_is_used():
    assert "expands" in refusal(sheet('<row><c t="s"><v>0</v></c></row>' * 1001, "x" * 1_000_000))


WIDE = {
    "csv": lambda row: csv(f"{','.join(row)} / {','.join('1' * len(row))}"),
    "jsonl": lambda row: write("a.jsonl", "\n".join(json.dumps({key: 1}) for key in row)),
    "json": lambda row: write("a.json", json.dumps({key: [1] for key in row})),
    "xlsx": lambda row: sheet("<row>" + "<c><v>1</v></c>" * len(row) + "</row>"),
    "parquet": lambda row: pq.write_table(pa.Table.from_pylist([row]), "a.pq") or "a.pq",
    "arrow": lambda row: pa.Table.from_pylist([row]),
    "pandas": lambda row: pa.Table.from_pylist([row]).to_pandas(),
    "records": lambda row: [row],
}


@pytest.mark.parametrize("form", WIDE)
def test_too_many_columns_fail(form, monkeypatch):
    monkeypatch.setattr(limits, "MOST_COLUMNS", 3)
    assert "more than 3 columns" in refusal(WIDE[form](dict.fromkeys("abcd", 1)))
    assert dqgate.check(WIDE[form](dict.fromkeys("abc", 1)), suite(rule("row_count", min=1))).passed


def nested(levels):
    return "[" * levels + "]" * levels


def test_json_may_be_nested_so_far():
    assert dqgate.check(write("a.json", f'[{{"a": {nested(100)}}}]'), PRESENT).passed
    envelope = '{"x":' * 101 + '[{"a": 1}]' + "}" * 101
    for text in (f'[{{"a": {nested(101)}}}]', f'[{{"a": {nested(100_000)}}}]', envelope):
        assert "more than 100 levels" in refusal(write("a.json", text))
    record = {}
    record["a"] = record
    assert "more than 100 levels" in refusal([record])


def test_a_line_beyond_the_parsers_buffer_is_not_dropped():
    file = write("a.csv", b"a,b\n" + b"1,2\n" * 500 + b"," + b"x" * 33_000_000 + b"\n")
    assert "longer than 2,000,000 bytes" in refusal(file)


def test_a_long_record_fails():
    assert "record 2 is longer than" in refusal([{"a": "x"}, {"a": "é" * 8_000_001}])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#" * 2_000_001, "larger than 2,000,000 bytes"),
        ("a: " + "[" * 900_000, "30 levels"),
        ("- " * 900_000, "30 levels"),
        ("a: [" + "1," * 900_000 + "]", "1,000 values"),
        ("a: &a [1,1,1,1]\nb: &b [*a,*a,*a,*a]\nc: [" + "*b," * 50 + "]", "1,000 values"),
        ("a: &a " + "x" * 20_000 + "\nb: [" + "*a," * 600 + "]", "10,000,000 characters"),
        ('a: "\\ud800"', "half of a character"),
        ('a: "\\UFFFFFFFF"', "not valid YAML"),
        ("%YAML 1.7\n---\na: 1", "not valid YAML"),
    ],
    ids=range(9),
)
def test_a_suite_past_a_limit_is_refused(text, words, monkeypatch):
    monkeypatch.setattr(document, "MOST_NODES", 1000)
    with pytest.raises(dqgate.SuiteError, match=words):
        dqgate.Suite.load(write("s.yaml", text))


def test_extends_goes_only_so_deep():
    for n in range(22):
        write(f"s{n}.yaml", json.dumps(PRESENT | ({"extends": f"s{n - 1}.yaml"} if n else {})))
    assert dqgate.Suite.load("s20.yaml").checks
    with pytest.raises(dqgate.SuiteError, match="20 suites deep"):
        dqgate.Suite.load("s21.yaml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" " * 1_000_001, "at most 1,000,000 bytes"),
        (f'{{"a": {nested(100)}}}', "100 levels"),
        (nested(100_000), "100 levels"),
        ('{"row_count": 1, "row_count": 2}', "'row_count' twice"),
        ('{"a": "\\ud800"}', "not strict JSON"),
        ('{"run_id": "\\u0000"}', "NUL"),
    ],
    ids=range(6),
)
def test_a_contract_past_a_limit_is_refused(text, words):
    with pytest.raises(dqgate.UsageError, match=words):
        read_contract(write("c.json", text))


def test_too_many_groups_end_only_their_checks(monkeypatch):
    monkeypatch.setattr("dqgate.engines.execution.aggregates.MOST_GROUPS", 2)
    checks = [rule("not_null", name, {"by": [name]}, column="a") for name in "ab"]
    report = dqgate.check(csv("a,b / 1,x / 2,x / 3,y"), suite(*checks))
    assert (report["a"].outcome, report["b"].outcome) == ("error", "passed")
    assert "more than 2 groups" in report["a"].message
