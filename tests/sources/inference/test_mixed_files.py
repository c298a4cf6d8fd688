"""Each file of a batch is read as it would be alone, whichever checks read it."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from support import counts, csv, rule, suite, write

BIG = 2**53 + 1  # the first whole number that no double holds


def batch(*contents):
    """A folder with a file for each: rows of text, or an Arrow array as the column v."""
    Path("batch").mkdir()
    for number, content in enumerate(contents):
        if isinstance(content, str):
            csv(content, f"batch/{number}.{'json' if content.startswith('[') else 'csv'}")
        else:
            pq.write_table(pa.table({"v": content}), f"batch/{number}.parquet")
    return Path("batch")


def decimal(value, precision, scale):
    return pa.array([Decimal(value)], pa.decimal128(precision, scale))


def values_are(data, *values, **settings):
    """Whether the column v holds each of these once, and nothing else."""
    checks = [rule("range", f"v{n}", column="v", min=v, max=v) for n, v in enumerate(values)]
    report = dqgate.check(data, suite(*checks, **settings))
    expected = (len(values) - 1, len(values))
    return all(counts(report[check["name"]]) == expected for check in checks)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("files", "values"),
    [
        ([pa.array([1.234]), "k;v / 2;2,5"], ["1.234", "2.5"]),
        (["k,v / 1,2.5", "k;v / 2;3,5 / 3;1.500"], ["2.5", "3.5", "1500"]),
        (["k;v / 1;1.5 / 2;1.250", "k;v / 3;2,5 / 4;1.250"], ["1.5", "1.25", "2.5", "1250"]),
        (['[{"v": 1.234}]', "k;v / 2;2,5"], ["1.234", "2.5"]),
        (["k;v / 1;1,500", "k;v / 2;2,5"], ["1.5", "2.5"]),
        ([decimal("-0.4", 38, 10), decimal("7", 38, 0)], ["-0.4", "7"]),
        ([decimal("-0.4", 38, 10), decimal("1e30", 38, 0)], ["-0.4", "1e30"]),
        ([decimal("0.4", 38, 30), pa.array([BIG])], ["0.4", str(BIG)]),
        ([pa.array([-1]), pa.array([2**64 - 1], pa.uint64())], ["-1", str(2**64 - 1)]),
        ([pa.array([BIG]), pa.array([0.5, 2.0**53])], [str(BIG), "0.5", str(BIG - 1)]),
        ([pa.array([2**60 + 1]), pa.array([2.0**60])], [str(2**60 + 1), str(2**60)]),
        ([pa.array([0.1], pa.float32()), pa.array([0.2])], ["0.1", "0.2"]),
        ([pa.array([16777217]), pa.array([0.5], pa.float32())], ["16777217", "0.5"]),
        ([decimal("0.100000000000000001", 38, 18), pa.array([0.1])],
         ["0.100000000000000001", "0.1"]),
        ([decimal("0.100000000000000001", 38, 18), "v / 0.1"], ["0.100000000000000001", "0.1"]),
        (["v / 13.02.2026 / 01.03.2026", "v / 02/14/2026 / 01/03/2026"],
         ["2026-02-13", "2026-03-01", "2026-02-14", "2026-01-03"]),
        (["v / 01/02/2026", "v / 13/02/2026"], ["2026-02-01", "2026-02-13"]),
        ([pa.array([date(2026, 2, 1)]), pa.array([datetime(2026, 2, 1, 9)])],
         ["2026-02-01 00:00:00", "2026-02-01 09:00:00"]),
        ([pa.array([datetime(2026, 2, 1, 9)]), pa.array([datetime(2026, 2, 1, 9, tzinfo=UTC)])],
         ["2026-02-01T08:00:00Z", "2026-02-01T09:00:00Z"]),
        ([pa.array([1], pa.timestamp("ns")), pa.array([0], pa.timestamp("ms"))],
         ["1970-01-01 00:00:00.000000001", "1970-01-01 00:00:00"]),
    ],
)  # fmt: skip
def test_no_file_changes_the_values_of_another(files, values, order):
    assert values_are(batch(*files[::order]), *values, timezone="Europe/Berlin")


def test_exported_rows_keep_signed_and_unsigned_integers(cli):
    data = batch(pa.array([-1]), pa.array([2**64 - 1], pa.uint64()))
    write("suite.json", json.dumps(suite(rule("range", column="v", max=0))))
    cli("rows", data, "--suite", "suite.json", "--output", "bad.parquet")
    assert pq.read_table("bad.parquet")["v"].to_pylist() == [2**64 - 1]


def test_read_options_leave_stored_values_alone():
    assert values_are(
        batch(pa.array([1.234]), "k;v / 2;2,5"), "1.234", "2.5", read={"decimal": ","}
    )


def test_a_date_format_leaves_stored_dates_alone():
    data = batch(pa.array([date(2026, 2, 1)]), "v / 2026-03-04")
    assert values_are(data, "2026-02-01", "2026-04-03", read={"date_format": "%Y-%d-%m"})


@pytest.mark.parametrize(
    ("files", "bound"),
    [
        (["k;v / 2;1,500", "k,v / 1,2.5"], "2"),
        (["k;v / 2;1,500", "j;v / 1;2,5"], "2"),
        (["k;v / 2;1,500", "k;v / 1;2,5", "k;v / 1;2.5"], "2"),
        (["v / 01/02/2026", "v / 13/02/2026", "v / 02/13/2026"], "2026-01-01"),
        (["v / 01/02/2026", "k,v / 1,13/02/2026"], "2026-01-01"),
    ],
)
def test_a_file_that_its_like_do_not_settle_is_refused(files, bound):
    report = dqgate.check(batch(*files), suite(rule("range", column="v", min=bound)))
    assert "0.csv: column v" in report["readable"].message
    assert "ambiguous" in report["readable"].message


@pytest.mark.parametrize(
    ("rows", "value"),
    [
        ("v;w / 1.234;2,5", "1234"),
        ("v;w / 1.234;2.5", "1.234"),
        ("v\tw / 1.234\t2,5", "1234"),
        ("v,w / 01/02/2026,02/13/2026", "2026-01-02"),
        ("v,w / 01.02.2026,02.13.2026", "2026-01-02"),
    ],
)
def test_a_column_is_read_alike_whether_or_not_a_check_reads_the_next(rows, value):
    check = rule("range", column="v", min=value, max=value)
    for others in ([], [rule("not_null", column="w")]):
        assert counts(dqgate.check(csv(rows), suite(check, *others))["range"]) == (0, 1)


def test_a_list_in_another_column_does_not_make_a_thousand():
    report = dqgate.check(csv('v,tags / 1.234,"1,2"'), suite(rule("range", column="v", min=2)))
    assert "ambiguous" in report["readable"].message
