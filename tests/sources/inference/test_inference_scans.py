"""How many scans type inference takes, as `--explain` shows them."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from databases import create
from dqgate.authoring.open_dataset import opened
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.run_options import RunOptions
from support import csv, rule, suite, write

# Each column has one value above its limit, and that value is in batch 2.
COLUMNS = {
    "batch": ["1", "2", "2"],
    "count": ["7", "8", "10"],
    "price": [" 1.5", "n/a", "12.25"],
    "day": ["13/01/2026", "14/01/2026", "02/03/2026"],
    "moment": ["2026-01-13 10:00", "2026-01-14T10:00", "2026-03-02 10:00"],
}
LIMITS = {"count": 9, "price": 9, "day": "2026-02-15", "moment": "2026-02-15"}


def as_csv(columns):
    return csv(" / ".join(map(",".join, [columns, *zip(*columns.values(), strict=True)])))


def as_sqlite(columns):
    with closing(sqlite3.connect("data.db")) as connection:
        create(connection, "t", pa.table(columns))
    return dqgate.Table("sqlite:///data.db", "t")


@pytest.fixture(params=[as_csv, as_sqlite])
def save(request):
    return request.param


def at_most(limits):
    return suite(*(rule("range", name, column=name, max=limit) for name, limit in limits.items()))


def checked(data, limits, **options):
    """Returns the violations of each limit, and the queries."""
    queries = []
    report = dqgate.check(data, at_most(limits), explain=queries.append, **options)
    return [report[name].details["violations"] for name in limits], queries


def type_scans(queries):
    return sum("'plain|integer||'" in query for query in queries)


def test_all_text_columns_share_one_scan(save):
    violations, queries = checked(save(COLUMNS), LIMITS)
    assert (violations, type_scans(queries)) == ([1, 1, 1, 1], 1)


def test_more_columns_take_no_more_queries(save):
    data = save(COLUMNS)
    limits = {"count": 99, "price": 99, "day": "2027-01-01", "moment": "2027-01-01"}
    _, for_one = checked(data, {"count": 99})
    _, for_all = checked(data, limits)
    assert len(for_all) == len(for_one)


def test_the_columns_of_a_filter_have_one_scan_before_it(save):
    violations, queries = checked(save(COLUMNS), LIMITS, where="batch = 2 AND count > 0")
    assert (violations, type_scans(queries)) == ([1, 1, 1, 1], 2)


def test_other_rows_are_scanned_only_for_an_ambiguous_format(save):
    """The filter keeps 02/03/2026 alone, and the other rows show that it is in March."""
    violations, queries = checked(save(COLUMNS), LIMITS, where="count = 10")
    assert (violations, type_scans(queries)) == ([1, 1, 1, 1], 3)


@pytest.mark.parametrize("where", [None, "batch = 2"])
def test_native_types_take_no_scan(where):
    data = as_sqlite({"batch": [1, 2], "count": [7, 10], "price": [1.5, 12.25]})
    violations, queries = checked(data, {"count": 9, "price": 9}, where=where)
    assert (violations, type_scans(queries)) == ([1, 1], 0)


def test_a_filter_on_a_native_column_takes_no_scan_of_its_own():
    data = as_sqlite(COLUMNS | {"batch": [1, 2, 2]})
    violations, queries = checked(data, LIMITS, where="batch = 2")
    assert (violations, type_scans(queries)) == ([1, 1, 1, 1], 1)


def test_the_command_line_shows_the_scan(cli):
    checks = write("suite.yaml", json.dumps(at_most(LIMITS)))
    shown = cli("check", as_csv(COLUMNS), "--suite", checks, "--explain").out
    assert type_scans(shown.split(";\n")) == 1


def test_sqlite_reads_the_table_once_for_all_columns():
    as_sqlite(COLUMNS)
    with closing(sqlite3.connect("data.db")) as connection:
        _, queries = checked(dqgate.Table(connection, "t"), LIMITS)
        [scan] = [query for query in queries if type_scans([query])]
        steps = [row[-1] for row in connection.execute(f"EXPLAIN QUERY PLAN {scan}")]
    loops = [step for step in steps if step.split()[:2] == ["SCAN", "t"] or "LEFT-JOIN" in step]
    assert (loops[0], loops.count("SCAN t")) == ("SCAN t", 1)  # It is the outer loop.


def test_each_of_many_columns_gets_its_own_type(place):
    """With 27 columns, the positions take three digits and the CASE takes two levels."""
    values = [["1", "2"], ["1.5", "2"], ["2026-02-12", "2026-02-13"], ["a", "b"]]
    types = ["integer", "number", "date", "text"]
    data = place.put({f"c{index}": values[index % 4] for index in range(27)})
    queries = []
    checks = suite(rule("condition", sql=" AND ".join(f"c{i} >= c{i}" for i in range(27))))
    with opened(prepare_job(data, checks, RunOptions(explain=queries.append))) as measurer:
        found = [column.type for column in measurer.table.layout]
    assert (found, type_scans(queries)) == ([types[index % 4] for index in range(27)], 1)


@pytest.mark.parametrize(
    ("limit", "scans"),
    [
        ({"max_measures_per_scan": 3}, 2),
        ({"max_grouped_values_per_scan": 6}, 2),  # which two columns of three rows fill
        ({"max_grouped_values_per_scan": 2}, 4),
        ({"max_grouped_values_per_scan": 0}, 1),
    ],
)
def test_a_large_table_is_split_with_the_same_result(monkeypatch, limit, scans):
    monkeypatch.setattr(DuckEngine, "capabilities", replace(DuckEngine.capabilities, **limit))
    violations, queries = checked(as_csv(COLUMNS), LIMITS)
    assert (violations, type_scans(queries)) == ([1, 1, 1, 1], scans)


def test_columns_of_long_numbers_share_one_more_scan(save):
    """As doubles, 2**53 + 1 and its limit would be equal."""
    data = save({"a": ["9007199254740993.0", "1"], "b": ["9007199254740993", "1.0"]})
    violations, queries = checked(data, {"a": 2**53, "b": 2**53})
    assert violations == [1, 1]
    assert sum("[^eE]" in query for query in queries) == 1


def test_columns_whose_files_differ_share_one_scan():
    pq.write_table(pa.table({"a": [2**53 + 1], "b": [3]}), write("in/1.parquet", ""))
    pq.write_table(pa.table({"a": [0.5], "b": [0.5]}), "in/2.parquet")
    violations, queries = checked("in", {"a": 2**53, "b": 2})
    assert violations == [1, 1]
    assert sum("bool_or(test" in query for query in queries) == 1


@pytest.mark.parametrize(
    "written", ["2026/3/2", "20260302", "20260302 10:00", "2 Mar 2026", "Mar 2 2026", "02.03.26"]
)
def test_one_date_of_another_form_is_read_among_iso_dates(save, written):
    data = save({"k": ["1", "2"], "day": ["2026-01-13", written]})
    check = rule("allowed_values", column="day", values=["2026-01-13", "2026-03-02"])
    assert dqgate.check(data, suite(check, columns={"day": "date"})).passed
