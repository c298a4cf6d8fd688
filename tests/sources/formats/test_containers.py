"""Compressed files, zip archives, Arrow, ORC and Avro."""

import gzip
import json
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import dqgate
from dqgate.sources.formats.packed import unpacking
from packing import PACKERS, TYPED_FORMATS, TYPED_READERS, UNPACKERS, as_avro, zipped
from support import counts, failures, judge, rule, suite, write
from workbooks import workbook

ROWS = b"k,v\na,1\nb,-1\nc,2\n"
RECORDS = [{"k": key, "v": -1.0 if key == "e" else 1.5} for key in "abcdef"]
POSITIVE = rule("range", column="v", min=0)


def refusal(data, **read):
    return dqgate.check(data, suite(POSITIVE), read=read)["readable"].message


def published(data, **options):
    """The bytes that consumers get once the bad row is held."""
    call = {"dataset": "d", "as_of": "2026-02-12", "publish_to": "lake", "hold_rows": 1}
    assert dqgate.Gate().run(data, suite(POSITIVE), **call, **options).may_flow
    [file] = Path("lake").glob("*/[!._]*")
    assert file.name == data.name
    return file.read_bytes()


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_packed_file_is_read_whatever_its_name_and_held_in_its_own_packing(suffix):
    data = write("download", PACKERS[suffix](ROWS))
    assert counts(judge(data, POSITIVE)) == (1, 3)
    assert UNPACKERS[suffix](published(data)) == b"k,v\na,1\nc,2\n"


@pytest.mark.parametrize("suffix", PACKERS)
def test_what_expands_too_far_is_refused(suffix, monkeypatch):
    monkeypatch.setattr(unpacking, "ANY_UNPACKED", 1_000_000)
    assert "expands" in refusal(write("d", PACKERS[suffix](b"v\n" + b"1\n" * 1_000_000)))


def test_the_limit_is_for_all_files_of_an_archive_together(monkeypatch):
    monkeypatch.setattr(unpacking, "ANY_UNPACKED", 1_000_000)
    part = gzip.compress(b"v\n" + b"1\n" * 300_000)
    assert "expands" in refusal(write("d.zip", zipped({"a.gz": part, "b.gz": part})))


@pytest.mark.parametrize("suffix", ["bz2", "xz", "zst"])
def test_every_stream_of_a_file_is_read_or_refused(suffix):
    first, second = PACKERS[suffix](ROWS), PACKERS[suffix](b"d,-5\n")
    assert counts(judge(write("d", first + second), POSITIVE)) == (2, 4)
    for rest in (second[:-4], b"x" + second[1:]):
        assert "cut short or damaged" in refusal(write("d", first + rest))


def test_the_name_within_the_packing_tells_the_format():
    line = b'{"v": -1, "items": [{"v": 1}, {"v": 2}]}'
    for data in (
        write("d.jsonl.xz", PACKERS["xz"](line)),
        write("d.zip", zipped({"d.jsonl": line})),
    ):
        assert counts(judge(data, POSITIVE)) == (1, 1)


def test_a_workbook_in_an_archive():
    book = workbook([["k", "v"], ["a", -1]]).read_bytes()
    assert counts(judge(write("d.zip", zipped({"in/d.xlsx": book})), POSITIVE)) == (1, 1)


def test_an_archive_of_one_table_is_read_as_a_folder_is():
    files = {"day=1/a.csv": ROWS, "day=2/b.csv": b"v;k\n-1;x\n", "README.txt": "Hello"}
    data = write("d.zip", zipped(files | {"__MACOSX/._a.csv": b"\0\5", "_SUCCESS": b""}))
    assert counts(judge(data, POSITIVE)) == (2, 4)
    assert counts(judge(data, POSITIVE, where="day = 2")) == (1, 1)
    run = dqgate.Gate().run(
        data, suite(POSITIVE), dataset="d", as_of="2026-02-12", publish_to="lake", hold_rows=2
    )
    assert run.state == "quarantined"


def test_an_archive_of_different_tables_needs_a_member():
    data = write(
        "d.zip", zipped({"Metadata.csv": "code,note\nA,x\n", "API_v2.csv": ROWS + b"d,3\n"})
    )
    assert "--read member=API_v2.csv" in refusal(data)
    report = dqgate.check(data, suite(POSITIVE), read={"member": "API_*"})
    assert failures(report) == {"range": 1}
    assert report.notes == ["read API_v2.csv from the zip archive, and not Metadata.csv"]
    assert "Did you mean 'API_v2.csv'?" in refusal(data, member="API_v1.csv")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "holds no data file"),
        ({"a.zip": zipped({"a.csv": ROWS})}, "another zip archive"),
        ({"a.csv": ROWS, "b.csv": b""}, "b.csv: the file is empty"),
        ({"a.csv": ROWS, "b.pdf": b"%PDF\0\2"}, "--read member=a.csv"),
        ({"t/_delta_log/0.json": "{}", "t/a.csv": ROWS}, "Delta table"),
    ],
)
def test_archives_that_are_refused(files, cause):
    assert cause in refusal(write("d.zip", zipped(files)))


def test_no_name_in_an_archive_is_written_or_shown_beside_a_mark():
    data = write("in/d.zip", zipped({"../k=ann/a.csv": ROWS, "/k=bob/b.csv": b"k,v\nx"}))
    report = dqgate.check(
        data, suite(POSITIVE, columns={"k": {"sensitive": True}}), read={"member": "*"}
    )
    assert report.status == "FAIL" and not {"ann", "bob"} & set(
        report.to_json().replace("=", " ").replace("/", " ").split()
    )
    assert list(Path().rglob("*.csv")) == []


@pytest.mark.parametrize("suffix", TYPED_FORMATS)
def test_a_typed_file_is_read_whatever_its_name_and_held_in_its_own_format(suffix):
    data = write("download", TYPED_FORMATS[suffix](RECORDS))
    assert counts(judge(data, POSITIVE)) == (1, 6)
    assert TYPED_READERS[suffix](published(data)) == [one for one in RECORDS if one["v"] > 0]


@pytest.mark.parametrize("suffix", TYPED_FORMATS)
def test_a_typed_file_keeps_its_types_and_its_nesting(suffix):
    moment = datetime(2026, 2, 12, 10, tzinfo=UTC)
    record = {
        "d": Decimal("1234567890123456.78"),
        "t": moment,
        "a": {"day": date(2026, 2, 12), "l": [1]},
    }
    if suffix == "avro":
        inner = [
            {"name": "day", "type": {"type": "int", "logicalType": "date"}},
            {"name": "l", "type": {"type": "array", "items": "int"}},
        ]
        fields = {
            "d": {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2},
            "t": {"type": "long", "logicalType": "timestamp-micros"},
            "a": {"type": "record", "name": "a", "fields": inner},
        }
        content = as_avro([record], fields, "snappy")
    else:
        content = TYPED_FORMATS[suffix]([record])
    checks = suite(
        rule("range", column="d", above="1234567890123456.78"),
        rule("allowed_values", "t", column="t", values=["2026-02-12T11:00:00+01:00"]),
        rule("allowed_values", "day", column="a.day", values=["2026-02-12"]),
        rule("condition", sql="a.l[1] = 1"),
    )
    assert failures(dqgate.check(write(f"d.{suffix}", content), checks)) == {"range": 1}


def test_an_arrow_stream_without_its_end_is_refused():
    assert "cut short" in refusal(write("d.arrows", TYPED_FORMATS["arrows"](RECORDS)[:-8]))


def test_a_float_of_avro_has_its_shortest_digits():
    data = write("d.avro", as_avro([{"v": 0.1}], {"v": ["null", "float"]}))
    assert counts(judge(data, rule("allowed_values", column="v", values=[0.1]))) == (0, 1)


def test_avro_without_its_extra_says_what_to_install(monkeypatch, cli):
    monkeypatch.setitem(sys.modules, "fastavro", None)
    checks = write("s.yaml", json.dumps(suite(POSITIVE)))
    code, _, err = cli("check", write("d.avro", b"Obj\1\0"), "--suite", checks)
    assert (code, "dqgate[avro]" in err) == (2, True)


def test_a_held_text_leaves_an_arrow_file_of_polars():
    texts = ["a text that is kept", "a text that is held"]
    pl.DataFrame({"k": texts, "l": [[one] for one in texts], "v": [1, -1]}).write_ipc("d.arrow")
    call = {"dataset": "d", "as_of": "2026-02-12", "publish_to": "lake", "hold_rows": 1}
    assert dqgate.Gate().run("d.arrow", suite(POSITIVE), **call).may_flow
    published = Path("lake/as_of_date=2026-02-12/d.arrow")
    assert pl.read_ipc(published).rows() == [(texts[0], texts[:1], 1)]
    assert b"is held" not in published.read_bytes()
