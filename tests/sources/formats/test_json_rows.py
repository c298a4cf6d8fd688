"""Which part of a JSON file gives the rows, and that their values keep every digit."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import dqgate
from support import counts, judge, rule, suite, write

ORDER = {"id": 1, "total": -5, "items": [{"id": 7, "total": 2}, {"id": 8, "total": 3}]}
NOT_NEGATIVE = rule("range", column="total", min=0)
ROWS = suite(rule("row_count", min=0))


@pytest.mark.parametrize("name", ["a.jsonl", "a.ndjson", "part-00000-c000.json"])
@pytest.mark.parametrize(
    "more", [{"items": ORDER["items"]}, {"tags": []}, {"tags": ["a", "b", "c"]}, {}]
)
def test_the_only_line_of_json_lines_is_a_row(name, more):
    data = write(name, json.dumps({"id": 1, "total": -5, **more}) + "\n")
    assert counts(judge(data, NOT_NEGATIVE)) == (1, 1)
    assert dqgate.check(data, ROWS).summary.row_count == 1


def test_read_format_makes_a_line_a_row():
    data = write("a.txt", json.dumps(ORDER))
    assert counts(judge(data, NOT_NEGATIVE, {"read": {"format": "jsonl"}})) == (1, 1)


def test_profile_reads_one_line(cli):
    assert cli("profile", write("a.jsonl", '{"id":1,"total":5}')).code == 0


def test_a_part_file_of_one_record_counts_once():
    write("in/0.jsonl", f"{json.dumps(ORDER)}\n" * 2), write("in/1.jsonl", json.dumps(ORDER))
    assert dqgate.check("in", ROWS).summary.row_count == 3


@pytest.mark.parametrize(
    ("text", "read"),
    [
        (json.dumps(ORDER["items"]), {}),
        (json.dumps({"items": ORDER["items"]}, indent=1), {}),
        (json.dumps(ORDER), {"records": "items"}),
    ],
)
def test_a_document_under_the_name_of_json_lines_is_still_read(text, read):
    assert counts(judge(write("a.jsonl", text), NOT_NEGATIVE, {"read": read})) == (0, 2)


def test_a_document_that_may_be_one_record_is_refused():
    report = dqgate.check(write("a.json", json.dumps(ORDER)), suite(NOT_NEGATIVE))
    assert "read.records" in report["readable"].message


@pytest.mark.parametrize(
    ("document", "note"),
    [
        ({"a": [{"total": 1}]}, "read the records under a"),
        (
            {"a": [{"total": 1}], "b": {"c": [{"sum": -1}]}, "d": [[1, -1]], "e": []},
            "read the records under a, and not those under b.c, d",
        ),
        (
            {"id": 1, "total": 1, "items": [{"sum": -1}]},
            "read the document as one record, and not those under items",
        ),
        ({"id": 1, "total": [1]}, "read the document's arrays as columns"),
    ],
)
def test_the_choice_of_records_is_reported(document, note):
    checks = suite(NOT_NEGATIVE, columns={"id": {"optional": True}})
    assert list(dqgate.check(write("a.json", json.dumps(document)), checks).notes) == [note]


def test_a_list_competes_however_late_it_has_the_column():
    document = {"a": [{"total": 1}], "b": [{"id": 1}] * 100 + [{"total": -1}]}
    report = dqgate.check(write("a.json", json.dumps(document)), suite(NOT_NEGATIVE))
    assert "read.records" in report["readable"].message


MOMENT = "2026-02-12 10:00:00.000000100"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2**64 - 1, "18446744073709551615"),
        (np.uint64(2**64 - 1), "18446744073709551615"),
        (Decimal("0.1234567890123456789012"), "0.1234567890123456789012"),
        (np.float32(0.1), "0.1"),
        (np.datetime64(MOMENT), MOMENT),
        (pd.Timestamp(MOMENT), MOMENT),
        (pd.Timestamp(MOMENT, tz="UTC"), f"{MOMENT}+00:00"),
    ],
)
def test_a_value_in_a_list_of_dicts_keeps_its_digits(value, text):
    check = rule("allowed_values", column="v", values=[text])
    assert counts(judge([{"v": value}], check, {"columns": {"v": "text"}})) == (0, 1)


@pytest.mark.parametrize("number", ["18446744073709551615", "1234567890123456.78"])
def test_a_number_in_json_keeps_its_digits(number):
    check = rule("allowed_values", column="v", values=[number])
    data = write("a.jsonl", f'{{"v": {number}}}\n' * 2)
    assert counts(judge(data, check, {"columns": {"v": "text"}})) == (0, 2)


@pytest.mark.parametrize("saved", ["a.json", "a.jsonl", None])
@pytest.mark.parametrize(
    ("key", "columns"),
    [("Total", {}), ("TO_TAL", {}), ("sum", {"total": {"from": ["total", "sum"]}})],
)
def test_records_that_spell_a_key_in_two_ways_are_not_passed_over(saved, key, columns):
    data = records = [{"id": 1, "total": 5}, {"id": 2, key: -5}]
    if saved:
        lines = "\n".join(map(json.dumps, records))
        data = write(saved, lines if saved.endswith("l") else json.dumps(records))
    report = dqgate.check(data, suite(NOT_NEGATIVE, columns=columns))
    assert f"others as {key!r}" in report["readable"].message


@pytest.mark.parametrize(
    ("records", "columns"),
    [
        ([{"total": 5, "TOTAL": -1}, {"total": None, "TOTAL": -1}, {"id": 3}], {}),
        ([{"total": 5}, {"TOTAL": -1}], {"other": {"from": "TOTAL"}}),
    ],
)
def test_keys_that_differ_in_case_can_be_two_columns(records, columns):
    assert counts(judge(records, NOT_NEGATIVE, {"columns": columns})) == (0, 1)


def test_a_key_with_half_of_a_character_is_unreadable():
    records = [{"a": 1, "\ud800": 2}]
    for data in (records, write("a.json", json.dumps(records))):
        report = dqgate.check(data, suite(rule("not_null", column="a")))
        assert "name holds half of a character" in report["readable"].message
