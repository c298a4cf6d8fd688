"""Which files make up a batch, and what is said about those that do not."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from support import csv, judge, rule, suite, write

ROWS = suite(rule("row_count", min=0))


def parquet(path, **columns):
    pq.write_table(pa.table(columns), write(path, ""))
    return Path(path)


def rows_and_notes(data):
    report = dqgate.check(data, ROWS)
    return report.summary.row_count, list(report.notes)


@pytest.mark.parametrize("data", ["out", "out/**/*.parquet", "out/**", "out/*", "*/**/part-*"])
def test_uncommitted_files_are_left_out_and_reported(data):
    parquet("out/part-00000.parquet", id=[1, 2])
    parquet("out/_temporary/0/task_01/part-00001.parquet", id=[3, 4])
    assert rows_and_notes(data) == (2, ["not read, as hidden or temporary: out/_temporary"])


@pytest.mark.parametrize("data", ["out/_temporary/*/*.csv", "o*/_temporary/*", "out/_t*/**/*.csv"])
def test_a_glob_that_names_such_a_folder_reads_it(data):
    csv("id / 1", "out/_temporary/0/a.csv")
    assert rows_and_notes(data) == (1, [])


@pytest.mark.parametrize("name", [".b.csv", "_b.json", "_2026/b.csv", "readme.csv"])
def test_a_file_that_may_be_data_is_not_passed_over_in_silence(name):
    csv("id / 1", "in/a.csv"), csv("id / 2", f"in/{name}")
    note = f"not read, as hidden or temporary: in/{Path(name).parts[0]}"
    assert rows_and_notes("in") == (1, [note])


def test_markers_need_no_note():
    csv("id / 1", "in/a.csv")
    for name in ("_SUCCESS", ".a.csv.crc", "README.txt", "notes.md", ".DS_Store", "_started_1"):
        write(f"in/{name}", "x")
    assert rows_and_notes("in") == (1, [])


def test_a_hidden_file_that_is_also_named_is_read_without_a_note():
    csv("id / 1", "in/a.csv"), csv("id / 2", "in/.b.csv")
    assert rows_and_notes(["in", "in/.b.csv"]) == (2, [])


def test_a_file_that_is_named_twice_is_read_once_and_reported():
    csv("id / 1", "in/a.csv")
    assert rows_and_notes(["in", "in/a.csv"]) == (
        1,
        ["named more than once, and read once: in/a.csv"],
    )
    Path("in/latest.csv").symlink_to("a.csv")
    assert rows_and_notes("in") == (1, ["named more than once, and read once: in/latest.csv"])


def test_a_link_cannot_give_a_file_two_folder_values():
    csv("id / 1", "in/day=1/a.csv")
    Path("in/day=2").symlink_to("day=1")
    with pytest.raises(dqgate.UsageError, match="two values of the folder key day"):
        dqgate.check("in", ROWS)


@pytest.mark.parametrize("data", ["in/*/*.csv", "in/**/*.csv"])
def test_a_glob_does_not_take_a_locked_folder_for_an_empty_one(monkeypatch, data):
    csv("id / 1", "in/a/x.csv"), csv("id / 2", "in/b/x.csv")
    access = os.access  # patched, as no mode locks out root
    monkeypatch.setattr(os, "access", lambda p, mode: Path(p).name != "b" and access(p, mode))
    with pytest.raises(dqgate.RunError, match="cannot read in/b"):
        dqgate.check(data, ROWS)


def test_notes_name_their_files():
    write("in/a.csv", "name,v\né,1\n".encode("cp1252"))
    csv("Some title / name,v / b,2 / ,", "in/b.csv")
    assert rows_and_notes("in")[1] == [
        "read as cp1252 (in in/a.csv)",
        "header found on line 2: 1 line above it left out (in in/b.csv)",
        "1 blank row left out (in in/b.csv)",
    ]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_schema_drift_sees_a_column_that_one_file_lost(form):
    if form == "csv":
        baseline = csv("symbol,volume / AAA,10 / BBB,20", "base.csv")
        csv("symbol,volume / AAA,11", "batch/a.csv"), csv("symbol / BBB", "batch/b.csv")
    else:
        baseline = parquet("base.parquet", symbol=["AAA"], volume=[10])
        parquet("batch/a.parquet", symbol=["AAA"], volume=[11])
        parquet("batch/b.parquet", symbol=["BBB"])
    result = judge(Path("batch"), rule("schema_drift"), baseline=baseline)
    assert (result.outcome, result.details["removed_columns"]) == ("failed", ["volume"])
    assert f"removed volume (from batch/b.{form})" in result.message
    assert judge(Path("batch"), rule("schema_drift"), baseline="batch").outcome == "passed"


@pytest.mark.parametrize(
    "document",
    [
        '{"ann@example.org": [{"id": 1}], "bob@example.org": [{"other": 1}]}',
        '{"ann@example.org": [{"id": 1}], "bob@example.org": [{"id": 2}]}',
        '{"id": 5, "ann@example.org": [{"id": 1}]}',
        '{"id": [1], "ann@example.org": [1, 2]}',
    ],
)
def test_a_sensitive_suite_shows_no_key_of_json_and_no_name_that_was_passed_over(document):
    write("in/a.json", document), write("in/_cat@example.org.json", document)
    checks = suite(rule("not_null", column="id"), columns={"email": {"sensitive": True}})
    assert "example.org" not in str(dqgate.check("in", checks).to_dict())
