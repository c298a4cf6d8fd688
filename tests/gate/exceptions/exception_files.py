"""Writes rows as a delivery in a random form, and compares what is published with it."""

import gzip
import json
from dataclasses import dataclass
from io import BytesIO
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from exception_model import UNREADABLE, Row

from support import write


@dataclass
class Text:
    """A file whose pieces each belong to a row, or else to None."""

    name: str
    pieces: list[tuple[Row | None, str]]
    encoding: str = "utf-8"

    def text_with(self, rows):
        return "".join(text for row, text in self.pieces if row is None or row in rows)

    def content(self):
        content = "".join(text for _, text in self.pieces).encode(self.encoding)
        return gzip.compress(content, mtime=0) if self.name.endswith(".gz") else content

    def assert_holds(self, content, rows):
        if ".jsonl" in self.name and not any(row in rows for row, _ in self.pieces):
            assert content is None  # JSON has no header, so a file without rows is left out.
            return
        plain = gzip.decompress(content) if self.name.endswith(".gz") else content
        assert plain == self.text_with(rows).encode(self.encoding)


def text_file(random, name, head, lines, newline, blanks, encoding="utf-8"):
    pieces = [(None, line + newline) for line in head]
    has_blank_lines = random.random() < 0.4
    for row, line in lines:
        pieces.append((row, line + newline))
        if has_blank_lines and random.random() < 0.3:
            pieces.append((None, random.choice(blanks) + newline))
    if random.random() < 0.3:
        pieces[-1] = pieces[-1][0], pieces[-1][1].removesuffix(newline)
    if encoding != "utf-8" or random.random() < 0.3:
        pieces.insert(0, (None, "\N{BYTE ORDER MARK}"))
    return Text(name + random.choice(["", "", "", ".gz"]), pieces, encoding)


def delimited(random, name, rows):
    delimiter = random.choice(",,;\t|")
    quotes_all = random.random() < 0.2
    names = random.sample(Row._fields, len(Row._fields))

    def cell(value):
        text = "" if value is None else str(value)
        if quotes_all or any(sign in text for sign in f'{delimiter}"\r\n'):
            return '"' + text.replace('"', '""') + '"'
        return text

    title = random.choice([[], [], [""], ["Closing prices"], ["Closing prices", ""]])
    head = [*title, delimiter.join(map(cell, names))]
    lines = [(row, delimiter.join(cell(getattr(row, name)) for name in names)) for row in rows]
    blanks = ["", "", delimiter * (len(names) - 1)]
    encoding = random.choice(["utf-8"] * 6 + ["utf-16-le", "utf-16-be"])
    newline = random.choice(["\n", "\r\n"])
    return text_file(random, f"{name}.csv", head, lines, newline, blanks, encoding)


def json_lines(random, name, rows):
    style = {
        "ensure_ascii": random.random() < 0.5,
        "separators": random.choice([(",", ":"), (" , ", ": ")]),
    }
    lines = [(row, json.dumps(row._asdict(), **style)) for row in rows]
    return text_file(random, f"{name}.jsonl", [], lines, random.choice(["\n", "\r\n"]), ["", "  "])


@dataclass
class Document:
    name: str
    rows: list[Row]
    is_nested: bool

    def value_with(self, rows):
        records = [row._asdict() for row in self.rows if row in rows]
        return {"source": "vendor", "records": records} if self.is_nested else records

    def content(self):
        return json.dumps(self.value_with(self.rows), indent=2).encode()

    def assert_holds(self, content, rows):
        if set(self.rows) & set(rows):
            assert json.loads(content) == self.value_with(rows)
        else:
            assert content is None


def document(random, name, rows):
    return Document(f"{name}.json", rows, random.random() < 0.5)


def table_of(rows):
    types = dict.fromkeys(Row._fields, pa.string())
    types |= {"id": pa.int64(), "day": pa.int16(), "lot": pa.uint8()}
    if any(row.close == UNREADABLE for row in rows):
        rows = [row._replace(close=None if row.close is None else str(row.close)) for row in rows]
    else:
        types["close"] = pa.float32()
    return pa.Table.from_pylist([row._asdict() for row in rows], pa.schema(types))


def records_with(table, rows):
    ids = {row.id for row in rows}
    return [record for record in table.to_pylist() if record["id"] in ids]


@dataclass
class Parquet:
    name: str
    table: pa.Table
    options: dict

    def content(self):
        pq.write_table(self.table, file := BytesIO(), **self.options)
        return file.getvalue()

    def assert_holds(self, content, rows):
        delivered = pq.ParquetFile(BytesIO(self.content()))
        published = pq.ParquetFile(BytesIO(content))
        assert published.schema.equals(delivered.schema)
        assert published.schema_arrow.equals(delivered.schema_arrow, check_metadata=True)
        assert published.read().to_pylist() == records_with(delivered.read(), rows)


def parquet(random, name, rows):
    table = table_of(rows)
    ids = table["id"]
    further = {
        "at": ids.cast(pa.timestamp(random.choice(["ms", "us"]), "UTC")),
        "fee": ids.cast(pa.decimal128(22, 3)),
        "tags": pa.array([[row.venue] * (row.id % 3) for row in rows]),
        "kind": table["venue"].dictionary_encode(),
    }
    for column, values in further.items():
        table = table.append_column(column, values)
    options = {
        "row_group_size": random.choice([2, 100]),
        "compression": random.choice(["none", "snappy", "zstd"]),
        "store_schema": random.random() < 0.7,
    }
    return Parquet(f"{name}.parquet", table.replace_schema_metadata({"by": "vendor"}), options)


class Files:
    """One file, or a folder in which the rows are spread over several."""

    def __init__(self, random, rows, writers):
        cuts = sorted(random.sample(range(1, len(rows)), len(writers) - 1))
        spans = pairwise([0, *cuts, len(rows)])
        self.files = [
            writer(random, f"part{start:02}", rows[start:stop])
            for writer, (start, stop) in zip(writers, spans, strict=True)
        ]
        paths = [write(f"in/{file.name}", file.content()) for file in self.files]
        self.data = "in" if cuts else paths[0]

    def assert_holds(self, published, rows):
        assert set(published) <= {file.name for file in self.files}
        for file in self.files:
            file.assert_holds(published.get(file.name), rows)


class Frame:
    def __init__(self, random, rows):
        self.data = self.table = table_of(rows)
        library = random.choice(["pyarrow", "pandas", "polars"])
        if library == "pandas":
            self.data = self.table.to_pandas()
        elif library == "polars":
            self.data = pytest.importorskip("polars").from_arrow(self.table)

    def assert_holds(self, published, rows):
        [content] = published.values()
        assert pq.read_table(BytesIO(content)).to_pylist() == records_with(self.table, rows)


WRITERS = {"csv": delimited, "jsonl": json_lines, "json": document, "parquet": parquet}
FORMS = [*WRITERS, "frame", "folder", "csv"]


def random_delivery(random, form, rows):
    if form == "frame":
        return Frame(random, rows)
    if form == "folder":
        writer = random.choice([delimited, *WRITERS.values()])
        return Files(random, rows, [writer] * random.randint(2, 4))
    return Files(random, rows, [WRITERS[form]])
