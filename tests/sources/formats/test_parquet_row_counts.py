"""Parquet files whose footers claim a wrong number of rows."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.sources.formats import parquet
from dqgate.sources.formats.parquet_footer import FooterReader
from executors import in_one_pass
from support import failures, rule, suite

CLOSES = [1.0] * 24 + [-1.0] + [1.0] * 10  # The bad value ends the first of two row groups.
FLAT = pa.table({"close": CLOSES})
LISTS = pa.table({"closes": [[close, close] for close in CLOSES]})
# DuckDB cannot list the row groups of a file with such a timestamp.
EXTREME = FLAT.append_column("until", pa.array([2**63 - 9] * 35, pa.timestamp("ms")))
POSITIVE = suite(rule("range", column="close", min=0))
ANY_ROWS = suite(rule("row_count", min=1))
WRONG_COUNTS = [-26, 0, 24, 26]


def encoded(count):
    """A small count as Thrift writes it: the mark of the next 64-bit field, and a zigzag byte."""
    return bytes([0x16, 2 * count if count >= 0 else -2 * count - 1])


def claimed(content):
    footer = pq.read_metadata(pa.BufferReader(content))
    return footer.num_rows, footer.row_group(0).num_rows


def write(path, table=FLAT, total=35, first_group=25):
    """Writes the table with one of these counts changed in its footer, as pyarrow confirms."""
    pq.write_table(table, path, row_group_size=25, store_schema=False)
    whole = Path(path).read_bytes()
    old, new = (35, total) if total != 35 else (25, first_group)
    places = [at for at in range(len(whole)) if whole.startswith(encoded(old), at)]
    changed = (whole[:at] + encoded(new) + whole[at + 2 :] for at in places)
    Path(path).write_bytes(next(one for one in changed if claimed(one) == (total, first_group)))
    return path


def assert_refused(report, name):
    assert not report.passed
    assert f"{name}: {parquet.MISCOUNTED}" in report["readable"].message


@pytest.mark.parametrize("count", WRONG_COUNTS)
@pytest.mark.parametrize(
    ("table", "checks"),
    [(FLAT, POSITIVE), (FLAT, ANY_ROWS), (LISTS, ANY_ROWS), (EXTREME, ANY_ROWS)],
    ids=["a column is read", "no column is read", "lists", "an extreme timestamp"],
)
def test_a_wrong_count_of_a_row_group_is_refused(count, table, checks):
    file = write("data.parquet", table, first_group=count)
    assert_refused(dqgate.check(file, checks), file)


@pytest.mark.parametrize("count", WRONG_COUNTS)
def test_it_is_refused_before_the_single_pass(count):
    file = write("data.parquet", first_group=count)
    with in_one_pass():
        assert_refused(dqgate.check(file, POSITIVE), file)


@pytest.mark.parametrize("count", WRONG_COUNTS)
@pytest.mark.parametrize("are_footers_usual", [True, False])
def test_it_is_named_among_many_small_files(count, are_footers_usual, monkeypatch):
    if not are_footers_usual:
        monkeypatch.setattr(FooterReader, "read", lambda *_: None)
    Path("in").mkdir()
    for number in range(60):
        write(f"in/{number:02}.parquet", first_group=count if number == 7 else 25)
    assert_refused(dqgate.check("in", ANY_ROWS), "in/07.parquet")


@pytest.mark.parametrize("total", [0, 34, 36])
def test_a_wrong_total_alone_loses_no_row(total):
    report = dqgate.check(write("data.parquet", total=total), POSITIVE)
    assert (report.summary.row_count, failures(report)) == (35, {"range": 1})


@pytest.mark.parametrize("table", [LISTS, EXTREME], ids=["lists", "an extreme timestamp"])
def test_the_total_confirms_what_the_columns_cannot(table):
    files = [write(name, table) for name in ("a.parquet", "b.parquet")]
    report = dqgate.check(files, ANY_ROWS)
    assert (report.passed, report.summary.row_count) == (True, 70)
