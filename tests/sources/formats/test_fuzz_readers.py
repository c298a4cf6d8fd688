"""Damaged data ends in a verdict, and passes only where another parser reads it whole too."""

import csv
import gzip
import io
import json
import re
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from mutating import ODD_VALUES, chances, damaged, reshaped
from packing import PACKERS, TYPED_FORMATS, UNPACKERS, zipped
from support import rule, suite, write

RECORDS = [
    {"id": n, "name": f'a "{n}",\nb', "day": f"2026-02-1{n}", "price": n + 0.5} for n in range(6)
]
SUITE = dqgate.Suite.load(
    suite(
        rule("not_null", column="id"),
        rule("range", column="price", min=0),
        rule("pattern", column="name", regex="(?s).*"),
        columns={"day": "date"},
    )
)


def rows_passed(data):
    """None where it is blocked."""
    report = dqgate.check(data, SUITE, threads=1)
    summary = json.loads(json.dumps(report.to_dict(), allow_nan=False))["summary"]
    return summary["row_count"] if report.passed else None


def as_csv():
    writer = csv.DictWriter(text := io.StringIO(), RECORDS[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(RECORDS)
    return text.getvalue().encode()


def as_parquet():
    pq.write_table(pa.Table.from_pylist(RECORDS), sink := io.BytesIO(), row_group_size=4)
    return sink.getvalue()


def packed(name):
    return PACKERS[name](as_csv())


def workbook_parts():
    book = openpyxl.Workbook()
    for row in [RECORDS[0], *(record.values() for record in RECORDS)]:
        book.active.append(list(row))
    book.active["C2"] = date(2026, 2, 10)
    book.save(sink := io.BytesIO())
    with zipfile.ZipFile(sink) as archive:
        names = [name for name in archive.namelist() if not re.search("docProps|theme", name)]
        return {name: archive.read(name) for name in names}


def csv_rows(content):
    text = io.StringIO(content.decode("latin-1"), newline="")
    header, *rows = [row for row in csv.reader(text) if "".join(row).strip()]
    assert all(len(row) >= len(header) and not "".join(row[len(header) :]) for row in rows)
    return len(rows)


def json_rows(content):
    return len(json.loads(content.decode("latin-1").removeprefix("ï»¿")))


def jsonl_rows(content):
    lines = content.removeprefix(b"\xef\xbb\xbf").splitlines()
    return len([json.loads(line.decode("latin-1")) for line in lines if line.strip()])


# Where a format has a checksum or a count of its own, nothing but every row will do.
FORMATS = {
    "csv": (as_csv, csv_rows),
    "csv.gz": (lambda: gzip.compress(as_csv(), mtime=0), lambda b: csv_rows(gzip.decompress(b))),
    "json": (lambda: json.dumps(RECORDS, indent=1).encode(), json_rows),
    "jsonl": (lambda: "\n".join(map(json.dumps, RECORDS)).encode(), jsonl_rows),
    "xlsx": (lambda: zipped(workbook_parts()), lambda _: len(RECORDS)),
    "parquet": (as_parquet, lambda _: len(RECORDS)),
    **{f"csv.{name}": (partial(packed, name), lambda _: len(RECORDS)) for name in PACKERS},
    # This writer adds no checksum.
    "csv.zst": (partial(packed, "zst"), lambda b: csv_rows(UNPACKERS["zst"](b))),
    **{
        name: (partial(write_typed, RECORDS), lambda _: len(RECORDS))
        for name, write_typed in TYPED_FORMATS.items()
    },
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_damaged_bytes(suffix):
    make, rows_in = FORMATS[suffix]
    whole = make()
    assert rows_passed(write(f"a.{suffix}", whole)) == len(RECORDS)
    for chance in chances(8):
        content = damaged(whole, chance)
        if (rows := rows_passed(write(f"a.{suffix}", content))) is not None:
            assert rows == rows_in(content), content


def test_damaged_xml_in_a_sound_archive():
    parts, sheet = workbook_parts(), "xl/worksheets/sheet1.xml"
    for chance in chances(10):
        name = chance.choice([sheet, chance.choice(list(parts))])
        changed = parts | {name: damaged(parts[name], chance)}
        if (rows := rows_passed(write("a.xlsx", zipped(changed)))) is not None:
            cells = ElementTree.fromstring(changed[sheet]).iterfind(".//{*}c[@r]")
            assert rows == len({re.sub(r"\D", "", c.get("r")) for c in cells}) - 1, changed[name]


def lengths_in(node):
    if isinstance(node, dict):
        return [length for value in node.values() for length in lengths_in(value)]
    return [len(node)] if isinstance(node, list) else []


def test_json_of_another_shape():
    columns = {name: [record[name] for record in RECORDS] for name in RECORDS[0]}
    for chance in chances(8):
        shape = chance.choice([{"page": 1, "data": {"rows": RECORDS[:2]}}, {"data": columns}])
        document = reshaped(shape, chance)
        if (rows := rows_passed(write("a.json", json.dumps(document)))) is not None:
            assert rows in lengths_in(document), document


def test_records_that_hold_anything():
    odd = [
        *ODD_VALUES,
        *(b"\xff", 10**5000, 1j, {1, 2}, {(1, 2): 3}, [10**5000], float("inf"), object),
        *(Decimal("sNaN"), Decimal("1e-999999"), Decimal("1e999999"), Decimal("-Infinity")),
        *(datetime.min.replace(tzinfo=UTC), datetime.max, date.min, time(1), timedelta.max),
        *(np.arange(3), np.datetime64("99999-01-01"), np.float16(1), np.timedelta64(1, "Y")),
    ]
    for chance in chances(8):
        records = reshaped(RECORDS[:2], chance, odd)
        assert rows_passed(records) in (None, len(records))


def test_a_path_that_is_not_utf8_is_named_as_the_cause():
    with pytest.raises(dqgate.UsageError, match=r"caf\\xe9.csv' is not UTF-8"):
        rows_passed(write("in/caf\udce9.csv", as_csv()).parent)


def test_the_default_json_of_pandas_is_told_its_fix():
    frame = pa.Table.from_pylist(RECORDS).to_pandas()
    report = dqgate.check(write("a.json", frame.to_json()), SUITE)
    assert "orient='records'" in report["readable"].message
    assert rows_passed(write("a.json", frame.to_json(orient="records"))) == len(RECORDS)
