"""The remainder of each kind of input, as another library reads it."""

import gzip
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from gating import DAY, files_in
from support import rule, suite, write

POSITIVE = suite(rule("close_positive"))


def published(data, checks=POSITIVE, as_of=DAY):
    """Holds the bad rows, and returns the published files by name."""
    gate = dqgate.Gate()
    run = gate.run(data, checks, dataset="eod", as_of=as_of, publish_to="lake", hold_rows="90%")
    assert run.rows_held, run.text(1000)
    assert gate.verify(run.contract, data=f"lake/as_of_date={as_of}")
    return files_in(f"lake/as_of_date={as_of}")


@pytest.mark.parametrize(
    ("encoding", "mark"),
    [
        ("utf-8", b""),
        ("utf-8", b"\xef\xbb\xbf"),
        ("cp1252", b""),
        ("utf-16-le", b"\xff\xfe"),
        ("utf-16-be", b"\xfe\xff"),
    ],
)
def test_delimited_text_keeps_its_bytes(encoding, mark):
    before = 'Kurse für März\r\n\r\nname;close\r\n"Müller\r\n& Söhne";1,50\r\n;\r\n'
    bad, after = '"Bäcker; ""alt""\n";-1,00\r\n', "Größe;  2,0"
    file = write("in.csv", mark + (before + bad + after).encode(encoding))
    assert published(file) == {"in.csv": mark + (before + after).encode(encoding)}


def test_in_a_single_column_an_empty_line_is_a_row():
    assert published(write("in.csv", "close\n1\n\n-1\n2\n\n")) == {"in.csv": b"close\n1\n\n2\n\n"}


def test_a_gzipped_file_is_packed_again_with_the_same_bytes_each_time():
    file = write("in.jsonl.gz", gzip.compress(b'{"close": 1.10}\n\n{"close":0}\n{ "close" : 2 }'))
    first = published(file)
    assert gzip.decompress(first["in.jsonl.gz"]) == b'{"close": 1.10}\n\n{ "close" : 2 }'
    assert published(file, as_of="2026-02-13") == first


@pytest.mark.parametrize(
    ("document", "left"),
    [
        ('[{"close": 1.10, "n": "é"}, {"close": 0}]', '[{"close": 1.10, "n": "é"}]'),
        (
            '{"id": 1e3, "rows": [{"close": 0}, {"close": 12345678901234567891}]}',
            '{"id": 1e3, "rows": [{"close": 12345678901234567891}]}',
        ),
        ('{"close": [1, 0, 2], "s": ["a", "b", null]}', '{"close": [1, 2], "s": ["a", null]}'),
    ],
)
def test_a_json_document_keeps_its_shape_and_its_digits(document, left):
    assert published(write("in.json", document)) == {"in.json": f"{left}\n".encode()}


def test_a_folder_keeps_its_layout_and_its_other_files():
    write("in/sym=A/x.jsonl", '{"close": 0}\n')
    write("in/sym=B/x.jsonl", '{"close": 1}\n{"close": 0}\n')
    write("in/sym=C/x.csv", "close,n\n0,1\n")
    write("in/sym=D/x.csv", "close,n\n3,1\n")
    assert published("in") == {
        "sym=B/x.jsonl": b'{"close": 1}\n',
        "sym=C/x.csv": b"close,n\n",
        "sym=D/x.csv": b"close,n\n3,1\n",
    }


TYPED = {
    "close": pa.array([1, 0, 2], pa.int8()),
    "money": pa.array([Decimal("0.10"), None, Decimal("-3.25")], pa.decimal128(9, 2)),
    "at": pa.array([1, 2, 1_700_000_000_123_456_789], pa.timestamp("ns", "Europe/Berlin")),
    "kind": pa.array(["a", "only held", "a"]).dictionary_encode(),
    "tags": pa.array([[1, None], [], None], pa.list_(pa.uint16())),
    "address": pa.array([{"zip": "1"}, None, {"zip": None}]),
    "ratio": pa.array([float("inf"), 0, -0.0], pa.float32()),
    "raw": pa.array([b"\0\1", b"ab", None], pa.binary(2)),
}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {
            "store_schema": False,
            "compression": "zstd",
            "store_decimal_as_integer": True,
            "row_group_size": 1,
        },
    ],
)
def test_parquet_keeps_its_schema_and_its_values(options):
    table = pa.table(TYPED)
    required = table.schema.set(0, table.schema.field(0).with_nullable(False))
    pq.write_table(table.cast(required.with_metadata({"owner": "desk"})), "in.parquet", **options)
    content = published("in.parquet")["in.parquet"]
    before, after = pq.ParquetFile("in.parquet"), pq.ParquetFile(pa.BufferReader(content))
    assert after.schema.equals(before.schema)
    assert after.schema_arrow.equals(before.schema_arrow, check_metadata=True)
    assert after.read().to_pylist() == before.read().take([0, 2]).to_pylist()
    compression = [file.metadata.row_group(0).column(0).compression for file in (before, after)]
    assert compression[0] == compression[1] and b"only held" not in content


@pytest.mark.parametrize(
    ("unit", "count"), [("us", 253_402_214_400_000_000), ("ns", 1_700_000_000_123_456_789)]
)
def test_old_timestamps_keep_the_year_9999_and_their_nanoseconds(unit, count):
    table = pa.table({"close": [0, 1], "at": pa.array([0, count], pa.timestamp(unit))})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    content = pa.BufferReader(published("in.parquet")["in.parquet"])
    after = pq.ParquetFile(content, coerce_int96_timestamp_unit=unit)
    assert after.schema.column(1).physical_type == "INT96"
    assert after.read()["at"].cast(pa.int64()).to_pylist() == [count]


def test_a_frame_is_published_as_parquet_and_is_left_as_it_was():
    at = datetime(2026, 2, 12, 9, tzinfo=UTC)
    frame = pd.DataFrame({"close": [1.5, 0.0], "at": [at, at]})
    [content] = published(frame).values()
    assert pq.read_table(pa.BufferReader(content)).to_pylist() == [{"close": 1.5, "at": at}]
    assert len(frame) == 2


@pytest.mark.slow  # the floors have no delta extra
def test_a_delta_table_is_published_as_parquet():
    from deltalake import write_deltalake

    write_deltalake("table", pa.table({"close": [0, 3]}))
    [content] = published("table").values()
    assert pq.read_table(pa.BufferReader(content)).to_pylist() == [{"close": 3}]
    with pytest.raises(dqgate.Blocked):
        dqgate.Gate().verify(dataset="eod", as_of=DAY, data="table")


def workbook(name, *rows):
    book = openpyxl.Workbook()
    for row in [["Prices"], [], ["symbol", "date", "close", "volume", "note", "open"], *rows]:
        book.active.append(row)
    Path(name).parent.mkdir(exist_ok=True)
    book.save(name)
    return name


def test_a_workbook_is_published_as_typed_parquet_and_read_as_before():
    drift = rule("schema_drift", options={"severity": "CRITICAL"})
    jump = rule("change_from_previous", key="symbol", column="close", max_change="1%")
    checks = suite(
        rule("close_positive"),
        drift,
        jump,
        read={"format": "xlsx"},
        columns={"desk": {"from_path": r"(\w+)\.xlsx"}},
    )
    good = [
        ["007", date(2026, 2, 12), 1.5, 10, "x", True],
        ["B", date(2026, 2, 12), 2, None, 3, False],
    ]
    gate = dqgate.Gate()
    flags = {"dataset": "eod", "publish_to": "lake", "hold_rows": 1}
    gate.run(workbook("in/eu.xlsx", *good), checks, as_of="2026-02-11", **flags)
    run = gate.run(
        workbook("in/eu.xlsx", good[0], ["C", date(2026, 2, 12), "n/v", 5], good[1]),
        checks,
        as_of=DAY,
        **flags,
    )
    assert [check.name for check in run.report.failures] == ["rows_held"]
    assert pq.ParquetFile(f"lake/as_of_date={DAY}/eu.parquet").read().to_pydict() == {
        "symbol": ["007", "B"],
        "date": [date(2026, 2, 12)] * 2,
        "close": [1.5, 2.0],
        "volume": [10, None],
        "note": ["x", "3"],
        "open": [True, False],
    }
    after = gate.run(workbook("in/eu.xlsx", *good), checks, as_of="2026-02-13", **flags)
    assert (after.report.status, after.report["change_from_previous"].details["evaluated"]) == (
        "PASS",
        2,
    )


def test_a_workbook_never_takes_the_name_of_another_file():
    workbook("in/x.xlsx", ["A", None, 0], ["B", None, 1])
    pq.write_table(pa.table({"close": [1]}), "in/x.parquet")
    run = dqgate.Gate().run(
        "in", POSITIVE, dataset="eod", as_of=DAY, publish_to="lake", hold_rows=1
    )
    assert run.state == "quarantined" and "the name of another file" in json.dumps(run.remarks)


def why_not_held(data):
    run = dqgate.Gate().run(
        data, POSITIVE, dataset="eod", as_of=DAY, publish_to="lake", hold_rows=1
    )
    assert run.state == "quarantined"
    return run.text(1000)


def test_a_pandas_index_is_kept_or_no_row_is_held():
    frame = pd.DataFrame({"close": [1, -1, 2]}, index=pd.RangeIndex(101, 104, name="id"))
    frame.to_parquet("a.parquet")
    assert "to_parquet(index=True)" in why_not_held("a.parquet")
    frame.to_parquet("a.parquet", index=True)
    published("a.parquet")
    assert list(pd.read_parquet(f"lake/as_of_date={DAY}/a.parquet").index) == [101, 103]


def test_a_sheet_with_a_repeated_header_is_not_converted():
    book = openpyxl.Workbook()
    for row in (["note", "close", "note"], ["a", 1, "b"], ["c", -1, "d"]):
        book.active.append(row)
    book.save("a.xlsx")
    assert "have the same name" in why_not_held("a.xlsx")
